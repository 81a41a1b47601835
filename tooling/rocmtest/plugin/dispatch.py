"""Puts our scheduler in charge of `-n`, and prepares the workers for it."""

import pickle
import shutil
import tempfile
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from rocmtest.plugin.context import from_controller, is_worker, send_to_worker
from rocmtest.plugin.gpu import needs_here
from rocmtest.plugin.leases import LEASE_FILE, POLL_SECONDS

#: A private folder for what xdist's messages have no room for.
_MAILBOX = pytest.StashKey[Path]()


class Filler(pytest.Item):
    """Not a test. See `_scheduler` for why workers are sent these."""

    def runtest(self) -> None:
        if self.name == "pause":
            time.sleep(POLL_SECONDS)


def _we_schedule(config: pytest.Config) -> bool:
    # Workers on other machines could neither read the mailbox nor use this machine's leases.
    local = all(spec.rpartition("*")[2].startswith("popen") for spec in config.option.tx)
    return config.option.dist == "load" and local


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    config = node.config
    if _we_schedule(config) and _MAILBOX not in config.stash:
        folder = config.stash[_MAILBOX] = Path(tempfile.mkdtemp(prefix="rocmtest-"))
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    mailbox = config.stash.get(_MAILBOX, None)
    send_to_worker(node, "mailbox", mailbox and mailbox / node.gateway.id)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config) -> object:
    from rocmtest.plugin._scheduler import Scheduler

    if _MAILBOX not in config.stash:
        return None
    scheduler = Scheduler(config, config.stash[_MAILBOX])
    config.pluginmanager.register(scheduler, "rocmtest-scheduler")
    return scheduler


@pytest.hookimpl(wrapper=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    config = session.config
    if is_worker(config) and (mailbox := from_controller(config, "mailbox")):
        needs = [needs_here(item) for item in session.items]
        mailbox.with_suffix(".needs").write_bytes(pickle.dumps(needs))
        config.stash[LEASE_FILE] = mailbox.with_suffix(".lease")
    yield


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    if LEASE_FILE not in session.config.stash:
        return (yield)
    session.items += [Filler.from_parent(session, name=name) for name in ("teardown", "pause")]
    try:
        return (yield)
    finally:
        del session.items[-2:]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if not isinstance(item, Filler):
        return None
    item.runtest()
    if nextitem is None:
        _tear_down_session(item)
    return True


def _tear_down_session(last: Filler) -> None:
    """pytest does this in the teardown of a worker's last item, and reports an error there."""
    hook = last.ihook
    hook.pytest_runtest_setup(item=last)
    call = pytest.CallInfo.from_call(
        lambda: hook.pytest_runtest_teardown(item=last, nextitem=None), "teardown"
    )
    if call.excinfo:
        hook.pytest_runtest_logreport(report=pytest.TestReport.from_item_and_call(last, call))

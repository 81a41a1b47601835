"""An xdist worker: it collects the controller's Python tests, and runs each under a lease."""

import functools
import pickle
import time
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from rocmtest.engine.dispatcher import TICK_SECONDS
from rocmtest.engine.pool import Lease
from rocmtest.model import path_in
from rocmtest.plugin import internals
from rocmtest.plugin.choosing.each_gpu import copy_for
from rocmtest.plugin.context import from_controller
from rocmtest.plugin.leases import LEASE, holding, needs_here, pool_of
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.needs import marks_of
from rocmtest.plugin.output import FOLDER
from rocmtest.plugin.recording.folding import notes_of

CHANNEL = "rocmtest.channel"


class Selection(NamedTuple):
    """The controller's Python tests."""

    #: The id and the folder of each.
    tests: list[tuple[str, str]]
    files: set[Path]
    #: False if one of xdist's schedulers sends them.
    we_dispatch: bool


_SELECTION = pytest.StashKey[Selection]()
_COLLECTED = pytest.StashKey[dict[pytest.Item, str]]()
_INDEX = pytest.StashKey[int]()


def has_only_python_tests(config: pytest.Config) -> bool:
    return _SELECTION in config.stash


def take_selection_from_controller(config: pytest.Config) -> None:
    if CHANNEL in internals.worker_input(config):
        config.stash[_SELECTION] = from_controller(config, "selection")
        config.option.lf = False
        # An id may name a native test, which is not collected here.
        config.args = list(dict.fromkeys(path_in(argument) for argument in config.args))


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    selection = config.stash.get(_SELECTION, None)
    unwanted = selection and collection_path not in selection.files and collection_path.is_file()
    return True if unwanted else None


def pytest_itemcollected(item: pytest.Item) -> None:
    if has_only_python_tests(item.config):
        item.config.stash.setdefault(_COLLECTED, {})[item] = item.nodeid


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    """Whatever was selected here, the controller's choice and order stand."""
    config, items = session.config, session.items
    if has_only_python_tests(config):
        by_id = defaultdict(list)
        for item in dict.fromkeys([*config.stash.get(_COLLECTED, {}), *items]):
            # A hook may have renamed it, here alone or in the controller too.
            for nodeid in {item.nodeid, config.stash.get(_COLLECTED, {}).get(item)}:
                by_id[nodeid].append(item)
        items.clear()
        for index, (nodeid, folder) in enumerate(config.stash[_SELECTION].tests):
            if same := by_id[nodeid] or copy_for(nodeid, by_id):
                items.append(same.pop() if len(same) > 1 else same[0])
                items[-1].stash[FOLDER], items[-1].stash[_INDEX] = folder, index
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool | None:
    config, items = session.config, session.items
    if not (has_only_python_tests(config) and config.stash[_SELECTION].we_dispatch):
        return None
    config.option.maxfail = 0  # the controller counts
    channel, last = internals.worker_input(config)[CHANNEL], None
    for index, likely_next, lease in map(pickle.loads, channel):
        item, nextitem = items[index], None if likely_next is None else items[likely_next]
        _tear_down_what_was_kept(last, item)
        run = functools.partial(config.hook.pytest_runtest_protocol, item=item, nextitem=nextitem)
        with holding(item, lease):
            internals.run_in_worker(config, index, run)
        last = item
        if session.shouldstop or session.shouldfail:
            break
        channel.send(("ran", index))
    _tear_down_what_was_kept(last, None)
    return True


def _tear_down_what_was_kept(last: pytest.Item | None, item: pytest.Item | None) -> None:
    """The last test kept its fixtures for one that may since have gone to another worker."""
    if last:
        call = pytest.CallInfo.from_call(
            lambda: internals.tear_down_all_but_for(last.session, item), "teardown"
        )
        if call.excinfo:
            report = pytest.TestReport.from_item_and_call(last, call)
            last.ihook.pytest_runtest_logreport(report=report)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(
    item: pytest.Item, nextitem: pytest.Item | None
) -> Generator[None, object, object]:
    """A test that our dispatcher did not start waits for its lease here, before any timeout."""
    if LEASE in item.stash or isinstance(item, NativeItem):
        return (yield)
    leases = _from_controller(item) if has_only_python_tests(item.config) else _from_own_pool(item)
    with holding(item, next(leases)):
        result = yield
    for lease in leases:  # it is moved off a sick device
        with holding(item, lease):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
    return result


def _from_controller(item: pytest.Item) -> Generator[Lease]:
    channel: Any = internals.worker_input(item.config)[CHANNEL]
    channel.send(("wants", item.stash[_INDEX]))
    while lease := pickle.loads(channel.receive()):
        yield lease
        channel.send(("ran", item.stash[_INDEX]))


def _from_own_pool(item: pytest.Item) -> Generator[Lease]:
    pool, needs, watcher = pool_of(item.config), needs_here(item, marks_of(item)), _Watcher()
    item.config.pluginmanager.register(watcher)
    try:
        for moved in (False, True):
            while not (lease := pool.acquire(needs)):
                time.sleep(TICK_SECONDS)
            try:
                yield lease.after_a_move() if moved else lease
            finally:
                pool.release(lease)
            for label in watcher.retired:
                pool.retire(label)
            if not watcher.moved:
                break
    finally:
        item.config.pluginmanager.unregister(watcher)


class _Watcher:
    def __init__(self) -> None:
        self.retired: set[str] = set()
        self.moved = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.retired.update(notes_of(report).get("retired", ()))
        self.moved |= notes_of(report).get("moved", False)

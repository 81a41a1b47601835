"""Gives each test its devices and slots for as long as it runs.

Under `-n`, the controller leases them as it dispatches (see `dispatch`). In a serial run, or with
another --dist mode, the test's own process waits for them here, before any timeout starts.
"""

import contextlib
import os
import pickle
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from rocmtest.config.rules import Needs, SchedulingError
from rocmtest.engine.devices import confining_variables
from rocmtest.engine.locks import Locks
from rocmtest.engine.pool import Lease, Pool
from rocmtest.plugin._reports import notes_of
from rocmtest.plugin.context import context_of, is_worker
from rocmtest.plugin.gpu import gpu_support_of, needs_here
from rocmtest.plugin.programs import programs_of

POLL_SECONDS = 0.05
WAITING = "Waiting for a GPU or slot that another run on this machine holds"
#: In a worker that the controller leases for: the file with the lease of its next GPU test.
LEASE_FILE = pytest.StashKey[Path]()
#: Set on a test whose device was retired, so that it runs again on another.
MOVE = pytest.StashKey[bool]()
_POOL = pytest.StashKey[Pool]()
_LEASE = pytest.StashKey[Lease]()
_SAID_WAITING = pytest.StashKey[bool]()


def pool_of(config: pytest.Config) -> Pool:
    if _POOL not in config.stash:
        locks = Locks(context_of(config).settings.lock_dir)
        config.add_cleanup(locks.close)
        config.stash[_POOL] = Pool(
            gpu_support_of(config).devices,
            locks,
            tests_per_gpu=config.option.tests_per_gpu,
            heavy_slots=config.option.heavy_slots,
        )
    return config.stash[_POOL]


def lease_of(item: pytest.Item) -> Lease:
    return item.stash.get(_LEASE, Lease())


def say_waiting(config: pytest.Config) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal and _SAID_WAITING not in config.stash:
        config.stash[_SAID_WAITING] = True
        terminal.write_line(WAITING)
        terminal.flush()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocmtest")
    group.addoption(
        "--tests-per-gpu", type=int, default=1, metavar="N", help="tests that may share a GPU"
    )
    group.addoption(
        "--heavy-slots",
        type=int,
        default=max(1, len(os.sched_getaffinity(0)) // 4),
        metavar="N",
        help="`heavy` tests that may run at once (default: one for every four cores)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    for name in ("tests-per-gpu", "heavy-slots"):
        if not 1 <= config.getoption(f"--{name}") <= 10_000:
            raise pytest.UsageError(f"--{name} must be from 1 to 10000")
    if not (is_worker(config) or config.option.collectonly):
        try:
            if lease := pool_of(config).acquire(Needs()):  # an unusable lock folder shows now
                pool_of(config).release(lease)
        except SchedulingError as error:
            raise pytest.UsageError(str(error)) from error


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(
    item: pytest.Item, nextitem: pytest.Item | None
) -> Generator[None, object, object]:
    config = item.config
    if LEASE_FILE in config.stash:
        if not (item.get_closest_marker("gpu") and needs_here(item).gpus):
            return (yield)
        with _confined(item, pickle.loads(config.stash[LEASE_FILE].read_bytes())):
            return (yield)
    pool, needs, moved_before = pool_of(config), needs_here(item), MOVE in item.stash
    while not (lease := pool.acquire(needs)):
        say_waiting(config)
        time.sleep(POLL_SECONDS)
    try:
        with _confined(item, lease._replace(moved=moved_before)):
            result = yield
    finally:
        pool.release(lease)
    if MOVE in item.stash and not moved_before:
        return config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
    return result


@contextlib.contextmanager
def _confined(item: pytest.Item, lease: Lease) -> Iterator[None]:
    """Our own environment changes too, for a test that uses the GPU by its own means."""
    item.stash[_LEASE] = lease
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _variables(item).items():
            patch.setenv(name, value)
        yield


def _variables(item: pytest.Item) -> dict[str, str]:
    devices = lease_of(item).devices
    return confining_variables(context_of(item.config).tree.platform, devices) if devices else {}


def pytest_runtest_setup(item: pytest.Item) -> None:
    if _LEASE not in item.stash:
        return
    if needs_here(item).gpus and not lease_of(item).devices:
        pytest.fail("too few GPUs are left for this test: sick ones were retired", pytrace=False)
    programs = programs_of(item)
    programs.variables |= _variables(item)
    programs.attempt = max(programs.attempt, 1 + lease_of(item).moved)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "setup" and (devices := lease_of(item).devices):
        notes_of(report)["devices"] = [device.label for device in devices]
    return report

"""Takes the place of pytest's loop over the tests, and of xdist's: the run dispatches them all.

Python tests run in this process in a serial run, and otherwise in xdist's workers, which start
only if there are such tests.
"""

import contextlib
import itertools
import os
from collections.abc import Sequence

import pytest

from rocmtest import process
from rocmtest.engine.pool import Lease
from rocmtest.model import Relations, Verdict
from rocmtest.plugin import attempt, display
from rocmtest.plugin.context import refusing, state_of
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.native_door import NativeDoor
from rocmtest.plugin.observer import Observer
from rocmtest.run import events
from rocmtest.run.door import Door, Executor, Supervisor
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Observation, Order, Test


def pytest_runtestloop(session: pytest.Session) -> bool | None:
    config, state = session.config, state_of(session.config)
    # As under xdist, a module that cannot be collected does not stop a parallel run.
    halted = session.testsfailed and not (
        state.dsession or config.option.continue_on_collection_errors
    )
    if halted or not (state.stages and state.options.keeps_records):
        return None
    if config.pluginmanager.has_plugin("dsession"):
        return None
    _execute(session, state.stages, state.stages.tests)
    if session.shouldfail:
        raise session.Failed(session.shouldfail)
    if session.shouldstop:
        raise session.Interrupted(session.shouldstop)
    return True


@pytest.hookimpl(tryfirst=True, specname="pytest_runtestloop")
def pytest_runtestloop_unless_refused(session: pytest.Session) -> bool | None:
    state = state_of(session.config)
    return bool(state.options.keeps_records and state.context.gpus.refusal) or None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    """Only a loop that is not ours gets here with a test that has no order."""
    stages = state_of(item.config).stages
    if not stages or attempt.has_order(item.config):
        return None
    test = stages.test_for(item)
    if not stages.context.options.runs_tests:  # This is --setup-only, or the like.
        if not isinstance(item, NativeItem):
            with attempt.under(item, Order(test, Lease(), stages.folder_of(test))):
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
    elif test.spec and test.relations and test.relations != Relations(test.relations.name):
        raise pytest.UsageError(
            f"{item.nodeid} depends on other tests, or they on it, which --dist=each and "
            "workers on other machines cannot honour; use -n or --shard"
        )
    else:
        _execute(item.session, stages, [test], nextitem)
    return True


def pytest_unconfigure(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin("dsession"):
        process.kill_orphans()  # A dead worker's programs are our children now.


def _execute(
    session: pytest.Session, stages: Stages, tests: Sequence[Test], after: pytest.Item | None = None
) -> None:
    """`after` is the item that someone else's loop will run next."""
    with contextlib.closing(_PytestDoor(session, stages, after)) as door, refusing():
        stages.execute(tests, door)


class _PytestDoor(Door):
    def __init__(self, session: pytest.Session, stages: Stages, after: pytest.Item | None) -> None:
        super().__init__()
        self._session, self._stages, self._after = session, stages, after
        is_parallel = stages.context.options.is_parallel
        self._natives = NativeDoor(session.config, stages.catalog, is_parallel=is_parallel)
        self._round = 1

    def close(self) -> None:
        self._natives.foreign.close()

    def python_executor(self, supervisor: Supervisor, tests: Sequence[Test]) -> Executor:
        config = self._session.config
        observer = config.pluginmanager.get_plugin(Observer.NAME)
        assert isinstance(observer, Observer)
        if dsession := state_of(config).dsession:
            from rocmtest.plugin.parallel.workers import Workers

            return Workers(self._session, dsession, supervisor, observer, tests)
        return _InThisProcess(supervisor, observer, self._after)

    def before(self, test: Test) -> tuple[Test, Verdict | None]:
        prepared = self._natives.before(test)
        if self._natives.foreign.of(test.item).setup:
            self.environ = dict(os.environ)
        return prepared

    def after(self, test: Test, seen: Observation) -> Observation:
        return self._natives.after(test, seen)

    def abandon(self, test: Test) -> None:
        self._natives.abandon(test)

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Finished | events.Retrying):
            if event.test and event.test.spec and event.seen:
                is_final = isinstance(event, events.Finished)
                self._natives.show(event.test, event.seen, event.result, is_final=is_final)
        elif isinstance(event, events.Started) and event.test and event.test.spec:
            self._natives.announce(event.test)
        elif isinstance(event, events.Progress) and event.round > self._round:
            self._round = event.round
            display.keep_one_report_each(self._session.config)  # pytest keeps every report.

    def wants_to_stop(self) -> bool:
        return bool(self._session.shouldfail or self._session.shouldstop)


class _InThisProcess(Executor):
    def __init__(
        self, supervisor: Supervisor, observer: Observer, after: pytest.Item | None
    ) -> None:
        self._supervisor, self._observer, self._after = supervisor, observer, after
        self._next: dict[pytest.Item, pytest.Item] = {}
        self._last: pytest.Item | None = None

    def expect(self, tests: Sequence[Test]) -> None:
        """pytest keeps a test's fixtures for the next, which relations may have changed."""
        self._next.update(itertools.pairwise(test.item for test in tests))

    def start(self, order: Order) -> None:
        item = order.test.item
        attempt.tear_down_what_was_kept(self._last, item)
        self._last, nextitem = item, self._next.get(item, self._after)
        self._observer.begin(None, order, self._supervisor)
        with attempt.under(item, order):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        self._observer.end(None)

    def report_unfinished(self) -> None:
        self._observer.end_all()

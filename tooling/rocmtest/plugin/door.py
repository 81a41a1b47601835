"""Replaces pytest's and xdist's loops over the tests, so that the run dispatches them all.

Python tests run in workers, unless this process has kept their items.
"""

import contextlib
import itertools
import os
from collections.abc import Sequence

import pytest

from rocmtest import process
from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Lease, Pool
from rocmtest.model import Needs, Relations, Verdict
from rocmtest.plugin import attempt, display
from rocmtest.plugin.context import refusing, state_of
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.native_door import NativeDoor
from rocmtest.plugin.observer import Observer
from rocmtest.plugin.placement import launcher_of, why_in_this_process
from rocmtest.run import events
from rocmtest.run.door import Door, Executor, Supervisor
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Observation, Order, Test


def pytest_runtestloop(session: pytest.Session) -> bool | None:
    config, state = session.config, state_of(session.config)
    # As under xdist, a module that cannot be collected does not stop a parallel run.
    halted = session.testsfailed and not (
        state.options.is_parallel or config.option.continue_on_collection_errors
    )
    if state.collector and state.stages and (halted or all(t.spec for t in state.stages.tests)):
        state.collector.dismiss()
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
    """Runs a test for another plugin's loop, such as xdist's, which gives it no order."""
    stages = state_of(item.config).stages
    if not stages or attempt.has_order(item.config):
        return None
    test = stages.test_for(item)
    # This happens under --setup-only and similar options.
    if not stages.context.options.runs_tests:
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
    """Executes the tests. `after` is the item that another plugin's loop will run next."""
    with contextlib.closing(_PytestDoor(session, stages, after)) as door, refusing():
        stages.execute(tests, door)


class _PytestDoor(Door):
    def __init__(self, session: pytest.Session, stages: Stages, after: pytest.Item | None) -> None:
        with state_of(session.config).view.as_the_user_had_it():
            self.environ = dict(os.environ)
        self._session, self._stages, self._after = session, stages, after
        is_parallel = stages.context.options.is_parallel
        self._natives = NativeDoor(session.config, stages.catalog, is_parallel=is_parallel)
        self._round = 1

    def close(self) -> None:
        self._natives.foreign.close()

    def python_executor(self, supervisor: Supervisor, tests: Sequence[Test]) -> Executor:
        config = self._session.config
        if isinstance(tests[0].item, pytest.Item):
            return _InThisProcess(config, supervisor, self._after)
        from rocmtest.run.python.workers import Workers

        collector, state_of(config).collector = state_of(config).collector, None
        return Workers(self._stages.context, launcher_of(self._session), supervisor, collector)

    def before(self, test: Test) -> tuple[Test, Verdict | None]:
        prepared = self._natives.before(test)
        if self._natives.foreign.of(test.item).setup:
            with state_of(self._session.config).view.as_the_user_had_it():
                self.environ = dict(os.environ)
        return prepared

    def after(self, test: Test, seen: Observation) -> Observation:
        return self._natives.after(test, seen)

    def abandon(self, test: Test) -> None:
        self._natives.abandon(test)

    def holds_up_the_run(self, test: Test) -> bool:
        return not test.spec and isinstance(test.item, pytest.Item)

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
    """Runs Python tests in pytest's own process, which keeps one lease from its first GPU test."""

    def __init__(
        self, config: pytest.Config, supervisor: Supervisor, after: pytest.Item | None
    ) -> None:
        self._state, self._supervisor, self._after = state_of(config), supervisor, after
        self._why = why_in_this_process(config, vars(config.option))
        observer = config.pluginmanager.get_plugin(Observer.NAME)
        assert isinstance(observer, Observer)
        self._observer = observer
        self._next: dict[pytest.Item, pytest.Item] = {}
        self._last: pytest.Item | None = None
        self._held: Lease | None = None

    def expect(self, tests: Sequence[Test]) -> None:
        """Notes which test follows which, since pytest keeps a test's fixtures for the next one."""
        self._next.update(itertools.pairwise(test.item for test in tests))

    def lease_for(self, job: Job, pool: Pool) -> Lease | None:
        # A test in the debugger gets no verdict, and only its programs use the devices.
        if not job.needs.gpus or job.test.policy.in_debugger:
            return super().lease_for(job, pool)
        rest, labels = job.needs.without_devices(), self._state.view.labels or ()
        if refusal := self._state.view.refusal(job.needs, self._state.context.gpus, self._why):
            lease = pool.acquire(rest)
            return lease and lease._replace(refusal=refusal)
        self._held = self._held or pool.acquire(Needs(len(labels), slots=0, devices=labels))
        lease = self._held and pool.acquire(rest)
        healthy = self._held and tuple(each for each in self._held.devices if each in pool.devices)
        return lease and lease._replace(devices=healthy or ())

    def start(self, order: Order) -> None:
        item = order.test.item
        attempt.tear_down_what_was_kept(self._last, item)
        self._last, nextitem = item, self._next.get(item, self._after)
        self._observer.begin(order, self._supervisor)
        with attempt.under(item, order):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        self._observer.end()

    def is_busy(self) -> bool:
        if self._supervisor.is_stalled and self._supervisor.are_gpus_wanted:
            self.stop()  # A native test needs the device, and this process cannot exit to free it.
        return False

    def stop(self) -> None:
        if self._held:
            self._state.context.pool.release(self._held)
            self._held = None

    def report_unfinished(self) -> None:
        self._observer.end(is_cut_short=True)

"""Takes the place of pytest's loop over the tests, and of xdist's: the engine dispatches them all.

Native tests run in threads of this process. Python tests run here in a serial run, and otherwise
in xdist's workers, which start only if there are such tests. All share one pool.
"""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import pytest

from rocmtest import process
from rocmtest.distribute.durations import estimates
from rocmtest.engine.backlog import Executor, Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.planning import plan
from rocmtest.engine.pool import Lease
from rocmtest.errors import SchedulingError
from rocmtest.model import Needs, Relations, split_pinned
from rocmtest.plugin.durations import known_durations
from rocmtest.plugin.internals import has_shared_fixtures, is_worker
from rocmtest.plugin.leases import SLOTS, holding, needs_here, pool_of
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.native.batching import Batches
from rocmtest.plugin.native.executor import NativeExecutor
from rocmtest.plugin.needs import marks_of
from rocmtest.plugin.options import runs_tests
from rocmtest.plugin.progress import Progress
from rocmtest.plugin.recording.folding import notes_of
from rocmtest.plugin.results import recorder_of
from rocmtest.plugin.rounds import Rounds
from rocmtest.plugin.selection import relations_of
from rocmtest.process.interrupts import ignore_interrupts
from rocmtest.process.this_system import PROGRAMS

#: xdist's own controller, put aside until there are Python tests for it.
_DSESSION = pytest.StashKey[Any]()


def pytest_plugin_registered(plugin: Any, plugin_name: str) -> None:
    if plugin_name != "dsession" or _DSESSION in plugin.config.stash:
        return
    from xdist.workermanage import parse_tx_spec_config

    config, specs = plugin.config, parse_tx_spec_config(plugin.config)
    # Other machines cannot use this one's leases, and `each` wants every test in every worker.
    # There xdist stays in charge, and each worker is a serial run of what it is sent.
    if config.option.dist != "each" and all(spec.startswith("popen") for spec in specs):
        config.stash[_DSESSION], config.stash[SLOTS], config.option.tx = plugin, len(specs), specs
        config.pluginmanager.unregister(plugin)
        if config.pluginmanager.has_plugin("terminaldistreporter"):
            config.pluginmanager.unregister(name="terminaldistreporter")


def pytest_runtestloop(session: pytest.Session) -> bool | None:
    config, parallel = session.config, _DSESSION in session.config.stash
    # As under xdist, a module that cannot be collected does not stop a parallel run.
    halted = session.testsfailed and not (parallel or config.option.continue_on_collection_errors)
    if halted or is_worker(config) or config.pluginmanager.has_plugin("dsession"):
        return None
    if not runs_tests(config):
        return None
    run_tests(session, session.items)
    if session.shouldfail:
        raise session.Failed(session.shouldfail)
    if session.shouldstop:
        raise session.Interrupted(session.shouldstop)
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> bool | None:
    """Only a loop that is not ours gets here with a native test."""
    if not isinstance(item, NativeItem):
        return None
    if runs_tests(item.config):
        if (relations := item.spec.relations) and relations != Relations(relations.name):
            raise pytest.UsageError(
                f"{item.nodeid} depends on other tests, or they on it, which --dist=each and "
                "workers on other machines cannot honour; use -n or --shard"
            )
        run_tests(item.session, [item])
    return True


def pytest_unconfigure(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin("dsession"):
        process.kill_orphans()  # a dead worker's programs are our children now


def run_tests(session: pytest.Session, items: Sequence[pytest.Item]) -> None:
    config, dsession = session.config, session.config.stash.get(_DSESSION, None)
    python_tests = [item for item in items if not isinstance(item, NativeItem)]
    with contextlib.ExitStack() as stack:
        stack.callback(PROGRAMS.end_lingering)
        progress = stack.enter_context(contextlib.closing(Progress(config)))
        dispatcher = Dispatcher(pool_of(config), progress, in_order=not dsession)
        listener = _Listener(session, dispatcher)
        config.pluginmanager.register(listener)
        stack.callback(config.pluginmanager.unregister, listener)
        natives = stack.enter_context(contextlib.closing(NativeExecutor(config, dispatcher)))
        here = _InThisProcess(dispatcher, progress)
        python: Executor | None = here
        workers = None
        if dsession and python_tests:
            from rocmtest.plugin.parallel.workers import Workers

            workers = Workers(session, dsession, dispatcher, python_tests)
            stack.callback(workers.close)
            python = workers.executor
        batches, rounds = Batches(config, dispatcher, natives), Rounds(config, dispatcher)

        def start_round() -> None:
            jobs = _jobs(config, items, natives, python)
            here.expect(jobs)
            batches.claim(jobs)
            progress.expect(dispatcher, jobs, len(items))
            dispatcher.add(jobs)
            if workers:
                workers.expect(jobs)

        def is_busy() -> bool:
            rounds.go_on(start_round)
            return workers.is_busy(more_to_come=rounds.may_go_on) if workers else False

        _journal_starts(config, dispatcher, items)
        start_round()
        if workers:
            workers.start()
        try:
            dispatcher.run(is_busy)
        except KeyboardInterrupt:
            config.add_cleanup(ignore_interrupts())  # another would cut the clearing up short
            raise


def _journal_starts(
    config: pytest.Config, dispatcher: Dispatcher, items: Sequence[pytest.Item]
) -> None:
    if recorder := recorder_of(config):
        recorder.expect([item.nodeid for item in items])
        dispatcher.on_start.append(lambda job, lease: recorder.note_start(job.id, lease))
        dispatcher.on_tick.append(recorder.kernel.catch_up)


def _jobs(
    config: pytest.Config, items: Iterable[pytest.Item], natives: Executor, python: Executor | None
) -> list[Job]:
    """With no `python`, one of xdist's schedulers has those tests."""
    jobs, mode = [], config.option.dist if _DSESSION in config.stash else "no"
    for item in items:
        if isinstance(item, NativeItem):
            jobs.append(Job(item.nodeid, item, natives, _native_needs(item, mode)))
        elif python:
            group = str(item.path) if mode == "load" and has_shared_fixtures(item) else ""
            needs = needs_here(item, marks_of(item))
            jobs.append(Job(item.nodeid, item, python, needs, group=group))
    known = known_durations(config)
    for job, seconds in zip(jobs, estimates([job.id for job in jobs], known), strict=True):
        job.seconds, job.is_timed = seconds, job.id in known
    option = vars(config.option)
    own_order = option.get("failedfirst") or option.get("newfirst")
    try:
        relations = [relations_of(job.test) for job in jobs]
        plan(jobs, relations, longest_first=mode in ("load", "worksteal") and not own_order)
    except SchedulingError as error:
        raise pytest.UsageError(str(error)) from error
    return jobs


def _native_needs(item: NativeItem, mode: str) -> Needs:
    """Tests that a --dist mode would send to one worker take turns instead."""
    if item.spec.verdict:
        return Needs()
    needs = needs_here(item, marks_of(item))
    slots, locks = item.spec.needs.slots, item.spec.needs.locks
    if needs.devices and item.kind.HAS_OWN_FOLDER:
        locks += (split_pinned(item.nodeid)[0],)
    if mode in ("loadfile", "loadscope"):
        scope = item.parent.nodeid if item.parent and mode == "loadscope" else item.path
        locks += (f"--dist {scope}",)
    elif mode == "loadgroup":
        marks = item.iter_markers("xdist_group")
        names = (m.args[0] if m.args else m.kwargs.get("name", "default") for m in marks)
        locks += tuple(f"--dist {name}" for name in names)
    return needs._replace(slots=slots, locks=locks) if slots > 1 or locks else needs


class _Listener:
    """Acts on the reports, wherever their tests ran."""

    def __init__(self, session: pytest.Session, dispatcher: Dispatcher) -> None:
        self._session, self._dispatcher = session, dispatcher

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            for label in notes_of(report).get("retired", ()):
                self._dispatcher.pool.retire(label)
            if notes_of(report).get("moved"):
                for job in self._dispatcher.running:
                    job.to_move |= job.id == report.nodeid
        if self._session.shouldfail or self._session.shouldstop:
            self._dispatcher.wind_down()


class _InThisProcess(Executor):
    def __init__(self, dispatcher: Dispatcher, progress: Progress) -> None:
        self._dispatcher, self._progress = dispatcher, progress
        self._next: dict[pytest.Item, pytest.Item] = {}

    def expect(self, jobs: Iterable[Job]) -> None:
        """pytest keeps a test's fixtures for the next, which relations may have changed."""
        own = sorted((job for job in jobs if job.executor is self), key=lambda job: job.position)
        self._next = dict(itertools.pairwise(job.test for job in own))

    def start(self, job: Job, lease: Lease) -> None:
        item = job.test
        self._progress.tick()
        with holding(item, lease):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=self._next.get(item))
        if item.session.shouldfail or item.session.shouldstop:
            self._dispatcher.wind_down()
        self._dispatcher.finish(job)

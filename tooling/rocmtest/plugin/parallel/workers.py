"""xdist's workers, as the controller sees them. `worker` is the other end.

Each has a channel of ours beside xdist's. Under `--dist load` we send down it a test together
with its lease, when both a worker and what the test needs are free. xdist's own way would not do:
a worker starts a test only once it has been sent the next, which ties that one to a busy worker.
In the other modes xdist's scheduler sends the tests, and the worker asks for each lease.
"""

import functools
import pickle
from collections.abc import Sequence
from typing import Any

import pytest

from rocmtest.engine.backlog import Executor, Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.pool import Lease
from rocmtest.plugin import internals
from rocmtest.plugin.context import send_to_worker
from rocmtest.plugin.leases import needs_here
from rocmtest.plugin.needs import marks_of
from rocmtest.plugin.output import folder_of
from rocmtest.plugin.parallel.scheduler import Scheduler, Worker
from rocmtest.plugin.parallel.worker import CHANNEL, Selection
from rocmtest.plugin.results import recorder_of
from rocmtest.process.interrupts import interrupt
from rocmtest.process.this_system import PROGRAMS


class Workers:
    def __init__(
        self,
        session: pytest.Session,
        dsession: Any,
        dispatcher: Dispatcher,
        tests: Sequence[pytest.Item],
    ) -> None:
        self._session, self._dsession, self._dispatcher = session, dsession, dispatcher
        self._tests, config = tests, session.config
        self._channels: dict[Worker, Any] = {}
        self._last_tests: dict[Worker, str] = {}
        self._requests = _Requests(dispatcher, self._channels)
        self._starting, self._is_closed, self._gave_up = 0, False, False
        config.option.tx = config.option.tx[: len(tests)]
        self._ours = Scheduler(config, dispatcher, tests, self._channels)
        config.pluginmanager.register(dsession, "dsession")
        config.pluginmanager.register(self)
        dsession.sched = config.hook.pytest_xdist_make_scheduler(config=config, log=dsession.log)
        #: None if one of xdist's schedulers has the tests.
        self.executor: Executor | None = self._ours if dsession.sched is self._ours else None

    def expect(self, jobs: Sequence[Job]) -> None:
        self._ours.expect(job for job in jobs if job.executor is self._ours)
        self._has_exclusive_tests = any(job.needs.exclusive for job in jobs)

    def start(self) -> None:
        self._starting = len(self._session.config.option.tx)
        # A Python that is starting up would disturb a test that has the machine to itself.
        self._dispatcher.paused = self._has_exclusive_tests
        notify = functools.partial(self._dispatcher.post, self._handle_event)
        internals.start_workers(self._dsession, self._session, notify)

    def is_busy(self, *, more_to_come: bool) -> bool:
        dsession, was_waiting = self._dsession, self._ours.more_to_come
        self._ours.more_to_come = more_to_come
        is_over = self._dispatcher.is_winding_down or (was_waiting and not more_to_come)
        if is_over and not self._ours.running:
            dsession.triggershutdown()
        if dsession.shuttingdown:
            self._give_up()
            for worker in [each for each in self._channels if each.shutting_down]:
                if self.executor and worker not in self._ours.running:
                    self._channels.pop(worker).close()
        elif not internals.has_live_workers(dsession):
            raise RuntimeError("xdist has no workers left")
        return not dsession.session_finished

    def close(self) -> None:
        """Workers that are still at a test would otherwise be given 10 s to finish it."""
        self._is_closed = True
        for worker in self._channels:
            if self._has_a_test(worker):
                interrupt(internals.process_of(worker))

    def _give_up(self) -> None:
        """On whatever Python tests have not started, such as after too many crashes."""
        self._dispatcher.paused = False
        if not self._gave_up and (self._ours.pending or self._ours.more_to_come):
            self._gave_up = True
            self._dispatcher.keep_only(lambda job: job.executor is not self._ours)

    def _handle_event(self) -> None:
        session, dsession, collected = self._session, self._dsession, self._session.testscollected
        if self._is_closed or not internals.has_live_workers(self._dsession):
            return
        self._dsession.loop_once()
        for worker in [each for each in self._channels if not internals.is_live(dsession, each)]:
            self.pytest_testnodedown(worker, None)  # xdist is silent after its internal error
        session.testscollected = collected  # xdist has put the number of Python tests there
        if self._dsession.shouldstop and not self._dispatcher.is_winding_down:
            session.shouldstop = self._dsession.shouldstop
            self._dispatcher.wind_down()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> Scheduler | None:
        return self._ours if config.option.dist == "load" else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Worker) -> None:
        channel = self._channels[node] = node.workerinput[CHANNEL] = node.gateway.newchannel()
        channel.setcallback(
            lambda message: self._dispatcher.post(functools.partial(self._hear, node, *message))
        )
        folders = [(item.nodeid, folder_of(item)) for item in self._tests]
        files = {item.path for item in self._tests}
        send_to_worker(node, "selection", Selection(folders, files, bool(self.executor)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Worker, ids: Sequence[str]) -> None:
        self._starting -= 1
        self._dispatcher.paused &= self._starting > 0
        if len(ids) < len(self._tests):
            absent = sorted({item.nodeid for item in self._tests} - set(ids))
            fault = f"Different tests were collected by worker {node.gateway.id}, which lacks:"
            text = "\n".join([fault, *absent[:20], "Test ids must be the same in every process."])
            self._report_fault(node, text)
            self._dsession.triggershutdown()
        elif recorder := recorder_of(self._session.config):
            pairs = zip((item.nodeid for item in self._tests), ids, strict=True)
            recorder.renamed |= {ours: theirs for ours, theirs in pairs if ours != theirs}

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Worker, error: object) -> None:
        self._channels.pop(node, None)
        # xdist charges a death to the test that was running, and overlooks any other.
        if error and error != "keyboard-interrupt" and not self._has_a_test(node):
            last = self._last_tests.get(node)
            when = f"after {last}, perhaps in a fixture's teardown" if last else "before any test"
            self._report_fault(node, f"worker {node.gateway.id} died {when}: {error}")
        if error:
            PROGRAMS.sweep()  # its programs are our children now
            if terminal := self._session.config.pluginmanager.get_plugin("terminalreporter"):
                terminal.write_line(f"[{node.gateway.id}] node down: {error}")
        elif node in self._ours.nodes:
            self._ours.remove_node(node)
        self._requests.forget(node)

    def _has_a_test(self, worker: Worker) -> bool:
        return worker in self._ours.running or self._requests.has_one_from(worker)

    def _report_fault(self, worker: Worker, text: str) -> None:
        report = pytest.CollectReport(worker.gateway.id, "failed", text, result=[])
        self._session.config.hook.pytest_collectreport(report=report)

    def _hear(self, worker: Worker, word: str, index: int) -> None:
        if self._is_closed or worker not in self._channels:
            return
        self._last_tests[worker] = self._tests[index].nodeid
        if word == "wants":
            self._requests.add(worker, self._tests[index])
        elif self.executor:
            self._ours.mark_test_complete(worker, index)
        else:
            self._requests.complete(worker)
        if self._dsession.sched.tests_finished:
            self._dsession.triggershutdown()


class _Requests(Executor):
    """Executes a test by answering the worker that asked for its lease."""

    def __init__(self, dispatcher: Dispatcher, channels: dict[Worker, Any]) -> None:
        self._dispatcher, self._channels = dispatcher, channels
        self._jobs: dict[Worker, Job] = {}
        self._count = 0

    def add(self, worker: Worker, item: pytest.Item) -> None:
        self._count -= 1
        needs = needs_here(item, marks_of(item))
        # It counts as started, since the worker cannot be told to do without it.
        job = Job(item.nodeid, worker, self, needs, priority=float("inf"), started=True)
        job.position, self._jobs[worker] = self._count, job
        self._dispatcher.add([job])

    def has_one_from(self, worker: Worker) -> bool:
        return worker in self._jobs

    def start(self, job: Job, lease: Lease) -> None:
        if job.test in self._channels:
            self._channels[job.test].send(pickle.dumps(lease))
        else:
            self._dispatcher.finish(job)

    def complete(self, worker: Worker) -> None:
        """The worker waits for another lease, on which to run the test again, or for None."""
        job = self._jobs[worker]
        if not job.to_move:
            self._channels[worker].send(pickle.dumps(None))
            del self._jobs[worker]
        self._dispatcher.finish(job)

    def forget(self, worker: Worker) -> None:
        if (job := self._jobs.pop(worker, None)) in self._dispatcher.running:
            self._dispatcher.finish(job)

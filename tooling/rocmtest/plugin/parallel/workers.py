"""The executor of Python tests in xdist's workers. `worker` is the other end.

Each worker has a channel of ours beside xdist's. Under `--dist load` we send an order down it when
both a worker and what the test needs are free. xdist's own way would not do: a worker starts a test
only once it has been sent the next, which ties that one to a busy worker. In the other modes
xdist's scheduler sends the tests, and the worker asks for the order of each.
"""

import contextlib
import functools
import pickle
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pytest

from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Lease, Pool
from rocmtest.plugin import internals
from rocmtest.plugin.context import context_of, send_to_worker
from rocmtest.plugin.observer import Observer
from rocmtest.plugin.parallel.scheduler import Scheduler
from rocmtest.plugin.parallel.worker import CHANNEL, Assignment
from rocmtest.process.interrupts import interrupt
from rocmtest.process.this_system import PROGRAMS
from rocmtest.run.door import Executor, Supervisor
from rocmtest.run.tests import Order, Test
from rocmtest.run.worker_choice import Worker


class Workers(Executor):
    def __init__(
        self,
        session: pytest.Session,
        dsession: Any,
        supervisor: Supervisor,
        observer: Observer,
        tests: Sequence[Test],
    ) -> None:
        self._session, self._dsession, self._supervisor = session, dsession, supervisor
        self._observer, self._tests, config = observer, tests, session.config
        self._index = {test.item: index for index, test in enumerate(tests)}
        self._portable = [replace(test, item=None) for test in tests]
        self._channels: dict[Worker, Any] = {}
        #: The test that each worker last spoke of, and those that wait for an order or have one.
        self._last_tests: dict[Worker, str] = {}
        self._asking: dict[pytest.Item, Worker] = {}
        #: Some of xdist's schedulers send a test again after it has taken its worker down.
        self._died_for_good: set[str] = set()
        self._is_closed = self._gave_up = False
        config.option.tx = config.option.tx[: min(len(tests), context_of(config).slots)]
        self._starting, self._ours = len(config.option.tx), Scheduler(config, len(tests))
        config.pluginmanager.register(dsession, "dsession")
        config.pluginmanager.register(self)
        dsession.sched = config.hook.pytest_xdist_make_scheduler(config=config, log=dsession.log)
        self.is_dealt_tests, self.is_starting = dsession.sched is self._ours, True
        notify = functools.partial(supervisor.post, self._handle_event)
        internals.start_workers(dsession, session, notify)

    # For the run

    def expect(self, tests: Sequence[Test]) -> None:
        self._ours.expect(tests if self.is_dealt_tests else ())

    def expect_no_more_rounds(self) -> None:
        self._ours.more_rounds = False

    def has_room(self) -> bool:
        return not self.is_dealt_tests or bool(self._ours.idle)

    def lease_for(self, job: Job, pool: Pool) -> Lease | None:
        if self.is_dealt_tests and self._ours.worker_for(job.group) is None:
            return None
        return pool.acquire(job.needs)

    def start(self, order: Order) -> None:
        test = order.test
        worker, after = (
            self._ours.assign(test) if self.is_dealt_tests else (self._asking[test.item], None)
        )
        self._observer.begin(worker, order, self._supervisor)
        if worker not in self._channels:  # It has died while it waited.
            self._observer.end(worker)
            return
        given = order.lease, order.folder, order.earlier, order.round, order.verdict, order.pause
        self._send(worker, (self._index[test.item], self._index.get(after), given))

    def is_busy(self) -> bool:
        dsession, ours = self._dsession, self._ours
        is_over = self._supervisor.is_winding_down or (self.is_dealt_tests and ours.tests_finished)
        if is_over and not ours.running:
            dsession.triggershutdown()
        if dsession.shuttingdown and self.is_dealt_tests:
            self._give_up()
            for worker in [each for each in self._channels if each.shutting_down]:
                if worker not in ours.running:
                    self._channels.pop(worker).close()
        elif not (dsession.shuttingdown or internals.has_live_workers(dsession)):
            raise RuntimeError("xdist has no workers left")
        is_between_rounds = self.is_dealt_tests and ours.more_rounds and not dsession.shuttingdown
        return not (dsession.session_finished or is_between_rounds)

    def stop(self) -> None:
        """Workers that are still at a test would otherwise be given 10 s to finish it."""
        self._is_closed = True
        for worker in filter(self._has_a_test, self._channels):
            interrupt(internals.process_of(worker))

    def report_unfinished(self) -> None:
        self._observer.end_all()

    # For xdist

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> Scheduler | None:
        return self._ours if config.option.dist == "load" else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Worker) -> None:
        channel = self._channels[node] = node.workerinput[CHANNEL] = node.gateway.newchannel()
        channel.setcallback(
            lambda message: self._supervisor.post(functools.partial(self._hear, node, *message))
        )
        send_to_worker(node, "assignment", Assignment(self._portable, self.is_dealt_tests))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Worker, ids: Sequence[str]) -> None:
        self._starting -= 1
        self.is_starting &= self._starting > 0
        if len(ids) < len(self._tests):
            absent = sorted({test.id for test in self._tests} - set(ids))
            fault = f"Different tests were collected by worker {node.gateway.id}, which lacks:"
            text = "\n".join([fault, *absent[:20], "Test ids must be the same in every process."])
            self._report_fault(node, text)
            self._dsession.triggershutdown()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Worker, error: object) -> None:
        self._channels.pop(node, None)
        # xdist charges a death to the test that was running, and overlooks any other.
        if error and error != "keyboard-interrupt" and not self._has_a_test(node):
            last = self._last_tests.get(node)
            when = f"after {last}, perhaps in a fixture's teardown" if last else "before any test"
            self._report_fault(node, f"worker {node.gateway.id} died {when}: {error}")
        if error:
            PROGRAMS.sweep()  # Its programs are our children now.
            if terminal := self._session.config.pluginmanager.get_plugin("terminalreporter"):
                terminal.write_line(f"[{node.gateway.id}] node down: {error}")
        elif node in self._ours.nodes:
            self._ours.remove_node(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport, sched: Any) -> None:
        if not (order := self._observer.order_in(worker := report.node)):
            return
        self._observer.note_death(worker, report)
        if not self.is_dealt_tests and self._observer.will_run_again(worker):
            try:
                sched.mark_test_pending(crashitem)
            except NotImplementedError:
                self._observer.forbid_rerun(worker)
        if not self._observer.will_run_again(worker):
            self._died_for_good.add(order.test.id)
        is_limit_ours = self._session.config.option.maxworkerrestart is None
        if is_limit_ours and not self._observer.decision_in(worker).verdict.outcome.is_bad:
            internals.allow_another_worker(self._dsession)

    def _handle_event(self) -> None:
        session, dsession, collected = self._session, self._dsession, self._session.testscollected
        if self._is_closed or not internals.has_live_workers(dsession):
            return
        before = list(self._channels)
        dsession.loop_once()
        for worker in (each for each in before if not internals.is_live(dsession, each)):
            if worker in self._channels:  # xdist is silent after a worker's internal error.
                self.pytest_testnodedown(worker, None)
            self._ours.release(worker)
            self._observer.end(worker, will_ask=not self.is_dealt_tests)
        session.testscollected = collected  # xdist has put the number of Python tests there.
        if dsession.shouldstop and not self._supervisor.is_winding_down:
            session.shouldstop = dsession.shouldstop

    def _hear(self, worker: Worker, word: str, index: int) -> None:
        if self._is_closed or worker not in self._channels:
            return
        test = self._tests[index]
        self._last_tests[worker] = test.id
        if word == "wants" and test.id in self._died_for_good:
            self._send(worker, None)
            return
        if word == "wants":
            self._asking[test.item] = worker
            self._supervisor.request(test, self)
            return
        # A worker that asked waits for another order, or for None.
        if not (self.is_dealt_tests or self._observer.will_run_again(worker)):
            del self._asking[test.item]
            self._send(worker, None)
        self._ours.release(worker)
        self._observer.end(worker)

    def _send(self, worker: Worker, message: object) -> None:
        with contextlib.suppress(OSError):  # It has died, as xdist is about to tell us.
            self._channels[worker].send(pickle.dumps(message))

    def _give_up(self) -> None:
        """On whatever Python tests have not started, such as after too many crashes."""
        self.is_starting = False
        if not (self._gave_up or self._ours.tests_finished):
            self._gave_up = True
            self._supervisor.give_up(self)

    def _has_a_test(self, worker: Worker) -> bool:
        return worker in self._ours.running or worker in self._asking.values()

    def _report_fault(self, worker: Worker, text: str) -> None:
        report = pytest.CollectReport(worker.gateway.id, "failed", text, result=[])
        self._session.config.hook.pytest_collectreport(report=report)

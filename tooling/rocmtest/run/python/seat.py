"""A lease on devices, and the thread that runs tests on them in one worker after another."""

import functools
import itertools
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from rocmtest.engine.pool import Lease
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import SchedulingError
from rocmtest.model import TIMEOUT, Outcome
from rocmtest.process.reachable import Left
from rocmtest.run import evidence
from rocmtest.run.context import Context
from rocmtest.run.python.birth import Birth
from rocmtest.run.python.death import Death, never_started, with_death
from rocmtest.run.python.inquiry import Inquiries, PastTest, WorkerAttempt
from rocmtest.run.python.link import Launcher, Ran
from rocmtest.run.python.worker import Stopped, Worker
from rocmtest.run.settle import settle
from rocmtest.run.tests import Observation, Order, Test, filled_in, nothing_seen


class SeatOwner(Protocol):
    """The parts of the executor that a seat's thread may use."""

    context: Context
    launcher: Launcher
    inquiries: Inquiries
    stopping: threading.Event

    def post(self, action: Callable[[], object]) -> None: ...
    def in_main_thread(self, action: Callable[[], object]) -> None: ...
    def tests_for(self, birth: Birth, test: Test) -> Sequence[Test]: ...

    # The following methods must be called through `post`.
    def ended(self, seat: "Seat", order: Order, attempt: WorkerAttempt) -> None: ...
    def died(self, birth: Birth | None, text: str) -> None: ...
    def left(self, seat: "Seat") -> None: ...


class _Run(NamedTuple):
    attempt: WorkerAttempt
    #: False if the process is gone, or cannot be trusted with another test.
    is_well: bool = True


class Seat:
    def __init__(
        self, owner: SeatOwner, birth: Birth, held: Lease, number: int, variables: dict[str, str]
    ) -> None:
        self._owner, self._context = owner, owner.context
        self.birth, self.held, self.number, self.variables = birth, held, number, variables
        #: The executor maintains these three. A seat that is not idle has a test, or is leaving.
        self.group, self.idle_since, self.is_leaving = "", 0.0, False
        self.since = time.monotonic()
        #: How long its latest worker took to start.
        self.start_seconds = 0.0
        self._worker: Worker | None = None
        #: These are the ids of the tests that the worker has collected. None means all tests.
        self._known: set[str] | None = None
        self._earlier: list[PastTest] = []
        #: A worker is in doubt after an error that may have broken a runtime which we cannot query.
        self._is_on_trial = self._is_in_doubt = False
        self._orders: queue.SimpleQueue[tuple[Order, Test | None] | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._serve, daemon=True)

    def adopt(self, collector: Worker) -> None:
        self._worker, self.start_seconds = collector, collector.start_seconds
        collector.stop = self._owner.stopping

    def give(self, order: Order, after: Test | None) -> None:
        self._orders.put((order, after))

    def leave(self) -> None:
        self.is_leaving = True
        self._orders.put(None)

    def _serve(self) -> None:
        owner, order = self._owner, None
        try:
            for order, after in iter(self._orders.get, None):
                began = time.time()
                attempt = self._attempt(order, after)
                owner.post(functools.partial(owner.ended, self, order, attempt))
            order = None
            if owner.stopping.is_set():
                raise Stopped
            self._dismiss()
        except BaseException as error:
            attempt = self._cut_short(began if order else 0.0)
            if order:
                owner.post(functools.partial(owner.ended, self, order, attempt))
            owner.post(functools.partial(self._pass_on, error))
        finally:
            owner.post(functools.partial(owner.left, self))

    def _pass_on(self, error: BaseException) -> None:
        """Raises the error in the run's thread. Stopping a run twice would lose results."""
        if not isinstance(error, Stopped):
            raise error
        if error.stop_the_run and not self._owner.stopping.is_set():
            error.stop_the_run()

    def _cut_short(self, began: float) -> WorkerAttempt:
        self.is_leaving, seen, reports = True, nothing_seen(began), None
        if worker := self._worker:
            worker.interrupt()
            if not self._is_on_trial:
                seen, reports = worker.link.take_reports(began)
            self._owner.post(functools.partial(worker.link.show_the_rest, with_errors=False))
        return WorkerAttempt(seen._replace(seconds=time.time() - began, may_repeat=False), reports)

    def _attempt(self, order: Order, after: Test | None) -> WorkerAttempt:
        if order.pause and self._owner.stopping.wait(order.pause):
            raise Stopped
        if self._worker and (death := self._worker.death_while_idle()):
            self._forget_worker(death)
        is_known = self._known is None or order.test.id in self._known
        if not is_known or (self._is_in_doubt and order.earlier.attempts):
            self._dismiss(is_well=not self._is_in_doubt)
        was_in_doubt = self._is_in_doubt
        earlier, (attempt, is_well) = self._earlier, self._run(order, after)
        if (
            not attempt.is_absent
            and len(earlier) > 1
            and self._is_suspicious(order, attempt, was_in_doubt)
        ):
            trial = functools.partial(self._trial, order)
            is_well = is_well and not was_in_doubt
            attempt = self._owner.inquiries.investigate(
                attempt, earlier[:-1], trial, is_well=is_well
            )
            self._is_on_trial = False
        return attempt

    def _is_suspicious(self, order: Order, attempt: WorkerAttempt, was_in_doubt: bool) -> bool:
        """Says whether a failure needs an inquiry.

        It needs none if it is known, or if a program or a sick device caused it.
        """
        seen = attempt.seen
        if not (order.test.needs.gpus and seen.verdict.outcome.is_bad) or order.earlier.attempts:
            return False
        if seen.ending or seen.endings or seen.sick or seen.verdict.missing:
            return False
        if order.round > 1 and not was_in_doubt:  # --repeat is itself the inquiry.
            return False
        policy = order.test.policy._replace(reruns=order.test.policy.reruns._replace(times=0))
        once = replace(order, test=replace(order.test, policy=policy))
        return settle(once, seen, ()).verdict.outcome.is_bad

    def _trial(self, order: Order, before: Sequence[Test]) -> WorkerAttempt:
        """Runs one trial.

        Its worker stays for later tests only if it ran nothing but the victim.
        """
        self._dismiss(is_well=not self._is_in_doubt)
        self._is_on_trial = True
        for test, after in itertools.pairwise([*before, order.test]):
            self._run(replace(order, test=test, folder=f"{order.folder}.before"), after)
        attempt, _ = self._run(replace(order, folder=f"{order.folder}.again"), None)
        if before:
            self._dismiss()
        return attempt

    def _run(self, order: Order, after: Test | None) -> _Run:
        began, test = time.time(), order.test
        if not self._worker and (failure := self._start_worker(test)):
            self._owner.post(functools.partial(self._owner.died, self.birth, failure))
            return _Run(WorkerAttempt(never_started(failure, began)), False)
        worker, began = self._worker, time.time()
        assert worker
        ran = worker.run(self._as_sent(order), after)
        if isinstance(ran, Ran) and ran.absence:
            seen = Observation(ran.absence, began, started=False, may_repeat=False)
            return _Run(
                WorkerAttempt(seen, None, True, ran.is_broken and bool(order.lease.devices))
            )
        seen, reports = worker.link.take_reports(began)
        if isinstance(ran, Death):
            seen, is_well = with_death(seen, ran, self._sandbox(order, began)), False
            self._owner.post(functools.partial(self._owner.died, None, worker.link.name))
        else:
            has_hung = seen.ending == TIMEOUT and not seen.endings
            is_well = ran.health.has_memory and not (ran.health.fault or has_hung)
            self._is_in_doubt |= (
                ran.raised_oddly and not ran.health.is_known and test.needs.gpus > 0
            )
            if ran.health.fault and seen.verdict.outcome is Outcome.PASSED:
                reason = f"the work that it left on the GPU ended with {ran.health.fault}"
                verdict = replace(seen.verdict, outcome=Outcome.FAILED, reason=reason)
                seen = seen._replace(verdict=verdict)
        attempt = WorkerAttempt(
            seen._replace(worker=worker.link.name, timeout_share=worker.timeout_share), reports
        )
        may_have_broken = not isinstance(ran, Ran) or (
            attempt.has_failed and not ran.health.is_known
        )
        has_lost = isinstance(ran, Ran) and ran.left_behind is Left.KILLED
        self._earlier.append(PastTest(test, seen.seconds, may_have_broken or has_lost))
        if is_well or not (test.needs.gpus or worker.is_gone):
            if isinstance(ran, Ran) and ran.left_behind is Left.WATCHED:
                self._dismiss()
            return _Run(attempt)
        self._dismiss(is_well=False)
        if not (seen.sick or self._is_on_trial):
            sick = evidence.sick_among(self._context, self._sandbox(order, began), order.lease)
            attempt = attempt._replace(seen=attempt.seen._replace(sick=sick))
        return _Run(attempt, False)

    def _start_worker(self, test: Test) -> str:
        """Starts a worker. Returns why that failed, or an empty string."""
        try:
            worker = self._worker = Worker(self._context, self._owner.launcher, self.variables)
        except SchedulingError as error:
            return str(error)
        tests = self._owner.tests_for(self.birth, test)
        worker.stop, self._known = self._owner.stopping, {each.id for each in tests}
        if isinstance(death := worker.start(tests, self._owner.in_main_thread), Death):
            self._forget_worker(None)
            return death.described(worker.link.name, "before any test")
        self.start_seconds = worker.start_seconds
        return ""

    def _as_sent(self, order: Order) -> Order:
        order = replace(order, pause=0.0) if order.pause else order
        if not (env := order.test.policy.env):
            return order
        filled = filled_in(env, self.number, [device.label for device in order.lease.devices])
        policy = order.test.policy._replace(env=tuple(filled.items()))
        return replace(order, test=replace(order.test, policy=policy))

    def _sandbox(self, order: Order, began: float) -> Sandbox:
        """Returns a sandbox that keeps what the test wrote, but nothing from an earlier run."""
        sandbox = evidence.new_sandbox(self._context, order, self._context.settings.environ)
        sandbox.has_folder = (
            os.path.isdir(order.folder) and os.path.getmtime(order.folder) > began - 0.05
        )
        return sandbox

    def _dismiss(self, *, is_well: bool = True) -> None:
        """Ends the worker.

        If a test has broken it, the errors of its exit are not reported again.
        """
        if worker := self._worker:
            death = None if worker.is_gone else worker.close(is_well=is_well)
            self._forget_worker(death, with_errors=is_well and not self._is_on_trial)

    def _forget_worker(self, death: Death | None, *, with_errors: bool = True) -> None:
        assert self._worker
        link, owner = self._worker.link, self._owner
        owner.post(functools.partial(link.show_the_rest, with_errors=with_errors))
        if death and with_errors:
            last = self._earlier and self._earlier[-1].test.id
            when = f"after {last}, perhaps in a fixture's teardown" if last else "before any test"
            owner.post(
                functools.partial(
                    owner.launcher.report_fault, link.name, death.described(link.name, when)
                )
            )
        self._worker, self._known, self._earlier, self._is_in_doubt = None, None, [], False

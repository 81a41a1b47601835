"""Runs the selected tests.

The dispatcher chooses a job, an executor gets an order for it and reports an observation, and
`settle` decides what that means. The listeners are told through events.
"""

import functools
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from rocmtest.engine.backlog import Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.forecast import Forecast
from rocmtest.engine.pool import Lease
from rocmtest.kinds.base import Kind
from rocmtest.model import Outcome, Result
from rocmtest.process.interrupts import ignore_interrupts
from rocmtest.run import events
from rocmtest.run.batching import Batching, Services
from rocmtest.run.context import Context
from rocmtest.run.door import Door, Executor
from rocmtest.run.known_cases import KnownCases
from rocmtest.run.native import NativeExecutor
from rocmtest.run.planning import (
    needs_here,
    plan_jobs,
    reason_not_to_start,
    reason_whatever_the_lease,
)
from rocmtest.run.results import result_of
from rocmtest.run.settle import Decision, Final, Move, Retry, settle
from rocmtest.run.tests import Earlier, Observation, Order, Test, in_turns


class _Pending(NamedTuple):
    """A test that is to run again."""

    last: events.Retrying
    earlier: Earlier
    pause: float


class Execution:
    """Owns the dispatcher, and acts as the Supervisor of the executors."""

    def __init__(
        self,
        context: Context,
        kinds: Mapping[str, Kind],
        door: Door,
        publish: events.Listener,
        folder_of: Callable[[Test], str],
        together: Collection[str],
        known_cases: KnownCases,
    ) -> None:
        self._context, self._door, self._publish = context, door, publish
        self._folder_of, options = folder_of, context.options
        self._dispatcher = Dispatcher(context.pool, self, in_order=not options.is_parallel)
        self.post = self._dispatcher.post
        self._natives = NativeExecutor(context, kinds, self, door, known_cases)
        self._executors: list[Executor] = [self._natives]
        self._jobs: dict[Order, Job] = {}
        given = self._order_for, self._jobs, self.observed, self._retire, self._count, publish
        services = Services(*given, lambda job, seconds: self._forecast.finished(job, seconds))
        self._batches = Batching(context, self._dispatcher, self._natives, door, together, services)
        self._pending: dict[str, _Pending] = {}
        #: These reruns have been granted. They count towards the run's limit on reruns.
        self._reruns: set[tuple[str, int, int]] = set()
        self._round = self._done = self._total = self._failures = 0
        self._forecast, self._together = Forecast((), context.pool), together

    def run(self, tests: Sequence[Test], durations: Mapping[str, float]) -> None:
        try:
            if python_tests := [test for test in tests if not test.spec]:
                self._executors.append(self._door.python_executor(self, python_tests))
                tests = self._executors[-1].arrange(list(map(self._beside_its_polluters, tests)))
            self._run_rounds(tests, durations)
        except KeyboardInterrupt:
            # A second interrupt would spoil the reports.
            self._context.resources.callback(ignore_interrupts())
            raise
        finally:
            self._close()

    def _run_rounds(self, tests: Sequence[Test], durations: Mapping[str, float]) -> None:
        options, (natives, *others) = self._context.options, self._executors
        python, deadline = others[0] if others else natives, time.monotonic() + options.most_seconds
        while True:
            self._round += 1
            jobs = plan_jobs(
                self._batches.needing_jobs(tests, durations),
                lambda test: natives if test.spec else python,
                self._context.gpus,
                durations,
                longest_first=options.starts_longest_first,
            )
            self._batches.plan(jobs)
            self._done, self._total = 0, len(tests)
            self._forecast = Forecast(jobs, self._context.pool)
            own = sorted((j for j in jobs if not j.test.spec), key=lambda job: job.position)
            python.expect([job.test for job in own])
            self._dispatcher.add(jobs)
            if self._round == options.most_rounds:
                break
            self._dispatcher.run()
            if self.is_winding_down or time.monotonic() >= deadline or not self._done:
                break
        python.expect_no_more_rounds()
        self._dispatcher.run()

    def _close(self) -> None:
        """Reports the tests that have ended. Running tests are stopped, and count as errors."""
        for executor in self._executors:
            executor.stop()
        self._dispatcher.handle_what_was_posted()
        for executor in self._executors:
            executor.report_unfinished()
        self._batches.report_unfinished()
        for pending in self._pending.values():
            self._publish(events.Finished(pending.last.result))

    # For the dispatcher

    def start(self, job: Job, lease: Lease) -> None:
        self._publish(events.Started(job.id, _labels(lease), test=job.test))
        if self._batches.start(job, lease):
            return
        assert isinstance(job.executor, Executor)
        job.group = job.test.group  # A rerun must not join a batch.
        job.executor.start(self._order_for(job, lease))

    def is_busy(self) -> bool:
        if self._door.wants_to_stop():
            self._dispatcher.wind_down()
        are_busy = [executor.is_busy() for executor in self._executors]
        for executor in self._executors:
            executor.lacks_gpus = False
        return any(are_busy)

    def tick(self) -> None:
        def limit(job: Job) -> float | None:
            scale = self._context.options.timeout_scale
            return job.test.policy.scaled_timeout(scale) if job.test else None

        now, held = time.monotonic(), self._dispatcher.running
        elapsed = {job: now - running.since for job, running in held.items()}
        running = []
        for job, each in held.items():
            test, since = job.current or job.id, job.current_since or each.since
            running.append(events.Running(test, _labels(each.lease), now - since, limit(job)))
        left = functools.partial(self._forecast.seconds_left, elapsed)
        done = self._done + self._batches.also_done
        self._publish(events.Progress(done, self._total, self._round, running, left))

    def waits_for_another_run(self) -> None:
        self._publish(events.Waiting())

    # For the executors

    def observed(self, order: Order, seen: Observation) -> None:
        job, test = self._jobs.pop(order), order.test
        if test.spec:
            seen = self._door.after(test, seen)
        decision, pending = self.preview(order, seen), self._pending.pop(test.id, None)
        before = pending.last.result.attempts if pending else ()
        result = result_of(self._context, order, seen, decision, before)
        self._retire(seen.sick, test.id)
        if isinstance(decision, Final):
            job.failed = seen.verdict.outcome not in (Outcome.PASSED, Outcome.SKIPPED)
            self._done += 1
            self._count(result)
            self._forecast.finished(job, seen.seconds)
            self._publish(events.Finished(result, test, seen))
        else:
            earlier = Earlier(
                len(result.attempts), order.earlier.was_moved or type(decision) is Move
            )
            retrying, pause = events.Retrying(result, test, seen), getattr(decision, "pause", 0.0)
            self._pending[test.id] = _Pending(retrying, earlier, pause)
            self._publish(retrying)
        again = not isinstance(decision, Final)
        if again and isinstance(job.executor, Executor):
            job.executor.expect([test])
        if self._door.wants_to_stop():
            self._dispatcher.wind_down()
        self._dispatcher.finish(job, again=again)

    def preview(self, order: Order, seen: Observation) -> Decision:
        options = self._context.options
        decision = settle(order, seen, options.required)
        if isinstance(decision, Retry) and options.most_reruns is not None:
            rerun = order.test.id, order.round, order.earlier.attempts
            if rerun not in self._reruns and len(self._reruns) >= options.most_reruns:
                return settle(order, seen._replace(may_repeat=False), options.required)
            self._reruns.add(rerun)
        return decision

    def put_back(self, order: Order, test: Test) -> None:
        job = self._jobs.pop(order)
        assert isinstance(job.executor, Executor)
        job.test, job.needs = (
            test,
            job.needs._replace(gpus=needs_here(test, self._context.gpus).gpus),
        )
        job.executor.expect([test])
        self._dispatcher.finish(job, again=True, is_urgent=False)

    def is_not_to_start(self, job: Job) -> bool:
        return bool(reason_whatever_the_lease(job, job.test, self._context.gpus))

    def give_up(self, executor: Executor) -> None:
        self._dispatcher.keep_only(lambda job: job.executor is not executor)

    @property
    def is_winding_down(self) -> bool:
        return self._dispatcher.is_winding_down

    @property
    def is_stalled(self) -> bool:
        return not self._dispatcher.running

    @property
    def are_gpus_wanted(self) -> bool:
        return any(executor.lacks_gpus for executor in self._executors)

    # Orders

    def _beside_its_polluters(self, test: Test) -> Test:
        """Keeps an order-dependent failure in one worker with the tests that caused it."""
        is_entangled = not test.spec and test.id in self._together
        return in_turns(test, ["order-dependent"]) if is_entangled else test

    def _order_for(self, job: Job, lease: Lease) -> Order:
        test, verdict = self._door.before(job.test) if job.test.spec else (job.test, None)
        verdict = verdict or reason_not_to_start(job, test, self._context.gpus, lease)
        _, earlier, pause = self._pending.get(test.id) or (None, Earlier(), 0.0)
        # A rerun leaves the folder of the failed attempt alone.
        folder = self._folder_of(test) + self._suffix(earlier.attempts + 1)
        order = Order(test, lease, folder, earlier, self._round, verdict, pause)
        self._jobs[order] = job
        return order

    def _suffix(self, attempt: int = 1) -> str:
        of_round = f".round{self._round}" if self._round > 1 else ""
        return f".attempt{attempt}{of_round}" if attempt > 1 else of_round

    def _count(self, result: Result) -> None:
        self._failures += result.outcome.is_bad
        if 0 < self._context.options.maxfail <= self._failures:
            self._dispatcher.wind_down()

    def _retire(self, sick: Mapping[str, str], after: str) -> None:
        for label, why in sick.items():
            self._context.pool.retire(label)
            self._publish(events.Retired(label, why, after))


def _labels(lease: Lease) -> tuple[str, ...]:
    return tuple(device.label for device in lease.devices)

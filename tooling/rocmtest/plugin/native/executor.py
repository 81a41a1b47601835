"""Runs native tests in the engine's threads, and tells pytest how each attempt ended."""

import functools
import os
import socket
import time
from collections.abc import Callable
from dataclasses import replace

import pytest

from rocmtest.engine.backlog import Executor, Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.pool import Lease
from rocmtest.engine.sandbox import Sandbox
from rocmtest.engine.threads import Threads
from rocmtest.model import INTERRUPTED, Attempt, Outcome, Result, Verdict, first_line, pinned_id
from rocmtest.plugin import internals
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.leases import PINNED
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.native.attempt import NativeAttempt, forestalling_verdict
from rocmtest.plugin.native.foreign_hooks import ForeignHooks, Hooks
from rocmtest.plugin.native.reports import details_of, report_of, reports_of
from rocmtest.plugin.needs import Marks, marks_of, timeout_of
from rocmtest.plugin.recording.evidence import endings_of, new_sandbox
from rocmtest.plugin.recording.folding import notes_of
from rocmtest.plugin.results import recorder_of
from rocmtest.reports.run_file import line_of

_PASSED = Verdict(Outcome.PASSED)


class NativeExecutor(Executor):
    def __init__(self, config: pytest.Config, dispatcher: Dispatcher) -> None:
        self._config, self._dispatcher = config, dispatcher
        self.threads, self._foreign = Threads(dispatcher.post), ForeignHooks(config)
        self._environ, self._host = dict(os.environ), socket.gethostname()
        self._recorder = recorder_of(config)
        #: Whether the terminal shows no more of a test than one letter when it ends.
        self._is_quiet = not internals.shows_each_test(config)
        #: Nor the name of its file when it starts.
        self._is_brief = dispatcher.pool.slots > 1 and self._is_quiet
        #: Passes that are in the journal, and that pytest will hear of at the next tick.
        self._untold: list[NativeAttempt] = []
        dispatcher.on_tick.insert(0, self._tell_of_passes)
        self.in_flight: dict[Job, NativeAttempt] = {}
        #: Called once every program has been ended.
        self.on_interrupt: list[Callable[[], None]] = []
        #: Of the tests that are to run again: their attempts so far, and the pause before the next.
        self._earlier: dict[Job, tuple[tuple[Attempt, ...], float]] = {}

    def start(self, job: Job, lease: Lease) -> None:
        if any(self._foreign.of(job.test)) or not self._is_brief:
            self._announce(job)
        attempt = self.in_flight[job] = self.prepare(job, lease)
        if attempt.verdict:
            self._end(job, attempt.run())
        else:
            pause = self._earlier.get(job, ((), 0.0))[1]
            work = functools.partial(self._run_after, pause, attempt) if pause else attempt.run
            self.threads.submit(work, functools.partial(self._end, job))

    def prepare(self, job: Job, lease: Lease, sandbox: Sandbox | None = None) -> NativeAttempt:
        item: NativeItem = job.test
        hooks, marks = self._foreign.of(item), marks_of(item)
        verdict = forestalling_verdict(item, marks, hooks)
        if hooks.setup:  # it may have changed either
            marks, self._environ = marks_of(item), dict(os.environ)
        sandbox = sandbox or self.sandbox_for(job, lease, marks=marks)
        attempt = NativeAttempt(item, item.kind, self._number_of(job), lease, sandbox, verdict)
        attempt.decide_whether_to_run(marks, {s.test.name: s for s in job.setups if s.failed})
        return attempt

    def sandbox_for(
        self, job: Job, lease: Lease, place: str = "", marks: Marks | None = None
    ) -> Sandbox:
        item, stop = job.test, self.threads.stop
        timeout = timeout_of(marks or marks_of(item)) or item.spec.timeout
        environ = {**self._environ, "PYTEST_CURRENT_TEST": f"{job.id} (call)"}
        return new_sandbox(item, self._number_of(job), lease, environ, timeout, stop, place)

    def announce_batch(self, first: Job) -> None:
        if self._is_quiet and not (self._is_brief or any(self._foreign.of(first.test))):
            self._announce(first)

    def end_in_batch(self, job: Job, attempt: NativeAttempt) -> None:
        if any(self._foreign.of(job.test)) or not self._is_quiet:
            self._announce(job)
        self._end(job, attempt)

    def abandon(self, attempt: NativeAttempt) -> None:
        """One that was prepared, and came to no verdict."""
        if any(hooks := self._foreign.of(attempt.item)):
            hooks.run(attempt.item, "teardown")

    def close(self) -> None:
        """What has ended is still reported. What is running is ended, and is an error."""
        try:
            self.threads.close()
            self._dispatcher.handle_what_was_posted()
            for action in self.on_interrupt:
                action()
            self._tell_of_passes()
        finally:
            self._foreign.close()
            if self._recorder:
                for job, attempt in self.in_flight.items():
                    attempt.verdict = Verdict(Outcome.ERROR, INTERRUPTED)
                    attempt.seconds = time.time() - attempt.start
                    self._recorder.add(self._result(job, attempt))

    def _announce(self, job: Job) -> None:
        item = job.test
        self._foreign.relay(item).pytest_runtest_logstart(nodeid=job.id, location=item.location)

    def _number_of(self, job: Job) -> int:
        return len(self._earlier[job][0]) + 1 if job in self._earlier else 1

    def _run_after(self, pause: float, attempt: NativeAttempt) -> NativeAttempt:
        self.threads.stop.sleep(pause)
        return attempt.run()

    def _end(self, job: Job, attempt: NativeAttempt) -> None:
        hooks = self._foreign.of(attempt.item)
        if self._can_wait(attempt, hooks) and self._recorder:
            self._recorder.add(self._result(job, attempt))
            self._untold.append(attempt)
        else:
            self._tell(job, attempt, hooks)
        self.in_flight.pop(job, None)
        self._dispatcher.finish(job, again=job in self._earlier, seconds=attempt.seconds)

    def _can_wait(self, attempt: NativeAttempt, hooks: Hooks) -> bool:
        """Telling pytest of many passes at once takes a third of the time of doing so singly."""
        plain = attempt.verdict == _PASSED and attempt.number == 1 and not attempt.notes
        return plain and (self._is_quiet if attempt.batch else self._is_brief) and not any(hooks)

    def _tell_of_passes(self) -> None:
        untold, self._untold = self._untold, []
        for attempt in untold:
            self._foreign.relay(attempt.item).pytest_runtest_logreport(report=report_of(attempt))

    def _tell(self, job: Job, attempt: NativeAttempt, hooks: Hooks) -> None:
        self._tell_of_passes()
        item, reports = attempt.item, reports_of(attempt, hooks)
        report = reports[-2] if any(hooks) else reports[0]
        result = self._result(job, attempt)
        if result.outcome.is_bad and (pause := self._pause_before_rerun(job, attempt)) is not None:
            self._earlier[job] = result.attempts, pause
            vars(report)["outcome"] = "rerun"  # pytest-rerunfailures' word for it
        else:
            self._earlier.pop(job, None)
        excused = attempt.xfail_reason is not None and result.outcome is not Outcome.PASSED
        job.failed = result.outcome.is_bad or excused
        in_worker = internals.is_worker(self._config)
        notes_of(report).update(attempt.notes)
        notes_of(report)["result"] = line_of(result) if in_worker else result
        relay = self._foreign.relay(item)
        for each in reports:
            relay.pytest_runtest_logreport(report=each)
        relay.pytest_runtest_logfinish(nodeid=job.id, location=item.location)

    def _pause_before_rerun(self, job: Job, attempt: NativeAttempt) -> float | None:
        """None if it is not to run again."""
        if "retired" in attempt.notes and attempt.lease.movable:
            job.moved = True
            return 0.0
        hopeless = attempt.item.spec.verdict or any(setup.failed for setup in job.setups)
        if hopeless or not hasattr(self._config.option, "reruns"):
            return None
        assert attempt.verdict
        failures = attempt.number - 1 if job.moved else attempt.number
        return internals.rerun_delay(attempt.item, failures, attempt.verdict.reason)

    def _result(self, job: Job, attempt: NativeAttempt) -> Result:
        item, verdict, sandbox, lease = (
            attempt.item,
            attempt.verdict,
            attempt.sandbox,
            attempt.lease,
        )
        assert verdict
        if item.user_properties:
            given = {str(key): str(value) for key, value in item.user_properties}
            verdict = replace(verdict, properties=tuple((given | dict(verdict.properties)).items()))
        passed, is_bad = verdict.outcome is Outcome.PASSED, verdict.outcome.is_bad
        this = Attempt(
            attempt.start,
            attempt.seconds,
            self._host,
            f"slot{lease.slots[0]}" if self._dispatcher.pool.slots > 1 else "main",
            tuple(device.label for device in lease.devices),
            "" if passed else first_line(verdict.reason),
            endings_of(sandbox),
        )
        home, limit = attempt.batch or sandbox, (sandbox.timeout or 0) * sandbox.timeout_scale
        started = not all(finished.never_started for finished in home.finished)
        on_gpu = started and lease.devices and gpu_support_of(self._config).gpus
        return Result.of(
            job.id,
            verdict,
            (*self._earlier.get(job, ((), 0.0))[0], this),
            details=details_of(attempt) if is_bad else "",
            output=attempt.notes.get("output", "") if is_bad else "",
            repeat=attempt.notes.get("repeat", "") if is_bad else "",
            stack=attempt.notes.get("stack", "") if is_bad else "",
            folder=home.path if home.has_folder else None,
            timeout_share=attempt.seconds / limit if attempt.batch and limit else 0.0,
            used_gpu=bool(on_gpu) and verdict.outcome is not Outcome.SKIPPED,
            title=item.spec.title and pinned_id(item.spec.title, item.stash.get(PINNED, ())),
            unsupported=item.spec.unsupported,
        )

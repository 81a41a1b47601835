"""Runs the process of one batch, and turns what it showed into an observation of each test."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.batching.batch import Batch
from rocmtest.kinds.batching.shared import PASSED, Step, Watcher
from rocmtest.model import Outcome, TestSpec, Verdict
from rocmtest.process.log import shortened
from rocmtest.run import evidence
from rocmtest.run.context import Context
from rocmtest.run.races import with_races
from rocmtest.run.tests import Observation, Order

#: This function makes the observation of how the named test ended.
Observe = Callable[[str, Step], Observation]


class BatchProcess:
    def __init__(
        self, context: Context, first: Order, specs: Sequence[TestSpec], sandbox: Sandbox
    ) -> None:
        """All tests of the batch share the lease and the limits of the first."""
        self._context, self.first, self.sandbox = context, first, sandbox
        policy = first.test.policy
        self.batch = Batch(specs, expects_failures=bool(policy.excuse or policy.expect))
        self.program = self.batch.program
        self.sick: Mapping[str, str] = {}
        #: This is set if the program ends badly whichever cases it runs.
        self.program_fault: Observation | None = None
        #: The timeout of each test, or 0.
        self.limit = (sandbox.timeout or 0.0) * sandbox.timeout_scale
        self._start = time.time()

    def run(self, watcher: Watcher, *, is_fault_reported: bool) -> None:
        """Runs the batch. This is called in a worker thread."""
        context, sandbox = self._context, self.sandbox
        # An error is ignored here, since each test will meet it again when it runs alone.
        with contextlib.suppress(RocmtestError, OSError):
            self.batch.run(sandbox, watcher)
        self.sick = evidence.probe_devices(context, sandbox, self.first.lease)
        if self.batch.program_fault and not is_fault_reported:
            self._examine_the_fault(sandbox.twin("one-case"))

    def _examine_the_fault(self, sandbox: Sandbox) -> None:
        context = self._context
        with contextlib.suppress(RocmtestError, OSError):
            self.batch.show_the_programs_fault(sandbox)
        reason = f"every process of this program ends badly: {self.batch.program_fault}"
        seen = Observation(Verdict(Outcome.FAILED, reason), self._start, may_repeat=False)
        seen = evidence.with_programs(context, self.first, sandbox, seen)
        seen, headline = evidence.with_diagnosis(context, self.first, sandbox, seen)
        reason = f"{headline}\n\n{reason}" if headline else reason
        self.program_fault = seen._replace(verdict=replace(seen.verdict, reason=reason))
        self.sick = {**self.sick, **seen.sick}

    def _tidy(self) -> None:
        """Removes the batch's folder if nothing failed, unless the user keeps all folders."""
        batch = self.batch
        has_failures = batch.again or batch.program_fault or (batch.trial and batch.trial.failures)
        is_kept = has_failures or evidence.is_folder_kept(self._context, self.first)
        if batch.settled and self.sandbox.has_folder and not is_kept:
            self.sandbox.discard()
            self.sandbox.has_folder = False

    def observer(self) -> Observe:
        context, sandbox, trial = self._context, self.sandbox, self.batch.trial
        is_shown = context.options.show_output or (trial and trial.failures)
        outputs = trial.printed().by_test if trial and is_shown else {}
        with_gpu_use = evidence.gpu_use_in(context, self.first.lease, sandbox)
        passed = with_races(context, sandbox, PASSED)  # A race fails the whole batch.
        self._tidy()
        folder = sandbox.path if sandbox.has_folder else None

        def observe(name: str, step: Step) -> Observation:
            verdict, start, seconds = step
            if verdict.outcome is Outcome.PASSED and passed is not PASSED:
                verdict = passed
            is_wanted = outputs and (context.options.show_output or verdict.outcome.is_bad)
            output = shortened(outputs.get(name, ""), whole=folder) if is_wanted else ""
            share = self.limit and seconds / self.limit
            return with_gpu_use(
                Observation(
                    verdict, start, seconds, timeout_share=share, folder=folder, output=output
                )
            )

        return observe

"""Runs a test alone.

If it passes now but failed in a batch, this finds the tests that caused it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from rocmtest.engine import bisection
from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.batching.shared import NO_SEED, SharedProgram, Trial, unwatched
from rocmtest.model import Outcome, TestSpec, Verdict

#: The last run gets the failing test's timeout once for each of its tests, but at most this many
#: times.
_MOST_TIMEOUTS = 10


@dataclass
class Suspicion:
    """Records how a test failed in a batch. It replaces that test's payload for the rerun."""

    test: TestSpec
    #: The tests of that batch that began, in order, and the names of those that failed.
    order: Sequence[TestSpec]
    failed: Collection[str]
    reason: str
    folder: str
    seed: int
    #: This is added to the message if the failure turns out to depend on the order.
    note: str = ""
    #: This is set after a fruitless investigation, so that a further rerun is an ordinary one.
    is_spent: bool = False

    def as_spec(self) -> TestSpec:
        return replace(self.test, payload=self)


def run_alone(spec: TestSpec, sandbox: Sandbox) -> Verdict:
    program, suspicion = spec.batch_key, spec.payload
    assert isinstance(program, SharedProgram)
    if not isinstance(suspicion, Suspicion):
        return _alone(program, spec, sandbox, NO_SEED)
    if suspicion.is_spent:
        return _alone(program, suspicion.test, sandbox, NO_SEED)
    verdict = _alone(program, suspicion.test, sandbox, suspicion.seed)
    if verdict.outcome.is_bad:
        suspicion.is_spent = True
        return verdict
    return _Inquiry(program, suspicion, sandbox).verdict(verdict)


def _alone(program: SharedProgram, spec: TestSpec, sandbox: Sandbox, seed: int) -> Verdict:
    """Runs one test. A fault of the whole program is reported once, and does not fail the test."""
    verdict = program.alone(spec, sandbox, seed)
    faults = [fault for fault, is_own in program.exit_faults.copy().items() if is_own]
    if verdict.outcome.is_bad and any(fault in verdict.reason for fault in faults):
        trial = program.together([spec], sandbox.twin("again"), seed, unwatched)
        if program.has_own_fault(trial) and spec.name in trial.ended:
            return trial.ended[spec.name].verdict
    return verdict


class _Inquiry:
    def __init__(self, program: SharedProgram, suspicion: Suspicion, sandbox: Sandbox) -> None:
        self._program, self._suspicion, self._sandbox = program, suspicion, sandbox
        self._victim = suspicion.test

    def verdict(self, alone: Verdict) -> Verdict:
        suspicion, known = self._suspicion, self._program.polluters
        before = suspicion.order[: [t.name for t in suspicion.order].index(self._victim.name)]
        # A test that fails may well leave its process broken, and is reported itself.
        failed = [test for test in before if test.name in suspicion.failed]
        if failed and self._fails_after(failed):
            return alone
        for test in [test for test in before if test.name in known][: bisection.MOST_POLLUTERS]:
            if self._fails_after([test]):
                return self._shown_after([test], alone)
        search = bisection.find_polluters(before, bisection.MOST_TRIALS)
        if polluters := bisection.run_trials(search, self._fails_after):
            known.update(bisection.named_polluters([test.name for test in polluters]))
            return self._shown_after(polluters, alone)
        suspicion.is_spent = True
        return Verdict(
            Outcome.FAILED,
            "it failed in a batch, but neither alone nor after the same cases again: "
            f"{suspicion.reason}\n\nThe output of that batch is in {suspicion.folder}",
        )

    def _try(self, tests: Sequence[TestSpec]) -> Trial:
        """Runs the tests in an empty folder, since a leftover file can cause a failure too."""
        twin = self._sandbox.twin("bisection")
        return self._program.together(tests, twin, self._suspicion.seed, unwatched)

    def _has_fault(self, trial: Trial) -> bool:
        return bool(trial.fault) and not self._program.has_own_fault(trial)

    def _fails_after(self, tests: Sequence[TestSpec]) -> bool:
        trial = self._try([*tests, self._victim])
        if self._victim.name in trial.failures:
            return True
        # A fault that the others have without the victim says nothing about it.
        return self._has_fault(trial) and not self._has_fault(self._try(tests))

    def _shown_after(self, polluters: Sequence[TestSpec], alone: Verdict) -> Verdict:
        """Reproduces the failure in the test's own sandbox, so that its output and repeat.sh show
        it.
        """
        from rocmtest.process.secrets import secrets_in, shell_words

        sandbox, suspicion, names = self._sandbox, self._suspicion, [t.name for t in polluters]
        sandbox.timeout = sandbox.timeout and sandbox.timeout * min(len(names) + 1, _MOST_TIMEOUTS)
        trial = self._program.together([*polluters, self._victim], sandbox, suspicion.seed, None)
        reason = trial.failures.get(self._victim.name) or trial.fault or suspicion.reason
        does = "is skipped" if alone.outcome is Outcome.SKIPPED else "passes"
        parts = [
            bisection.order_dependent(names, reason, alone=does),
            suspicion.note,
            f"To see it: {shell_words(trial.command, secrets_in(trial.finished.env or {}))}",
        ]
        text = "\n\n".join(filter(None, parts))
        after = bisection.named_polluters(names)
        return Verdict(Outcome.FAILED, text, after=after, is_order_dependent=True)

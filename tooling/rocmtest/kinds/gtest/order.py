"""Finds the cases that make another fail when they run before it."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rocmtest.engine import bisection
from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.gtest.cases import Case, run_cases
from rocmtest.kinds.gtest.events import events_for
from rocmtest.kinds.gtest.report import Report, judge
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome, Verdict
from rocmtest.process import Finished
from rocmtest.process.secrets import secrets_in, shell_words


@dataclass
class Suspicion:
    """How a case failed in a batch."""

    #: The cases of that batch that ended, in order.
    order: Sequence[Case]
    reason: str
    folder: str
    may_have_skipped: bool = False
    #: Once it has been looked into in vain, a rerun is an ordinary one.
    is_spent: bool = False


class ProgramCase(NamedTuple):
    """The payload of a test."""

    program: Program
    case: Case
    suspicion: Suspicion | None = None


def try_together(
    program: Program, cases: Sequence[Case], sandbox: Sandbox
) -> tuple[Report | None, Finished]:
    """In an empty folder, since a file can pollute too."""
    twin = sandbox.twin("bisection")
    with events_for(twin) as events:
        return run_cases(program, cases, twin, events.flags, events.last_progress)


def shortest_start(
    cases: Sequence[Case], shows: Callable[[Sequence[Case]], bool], at_least: int = 0
) -> int:
    """How many of the first cases it takes, given that all of them together do."""
    low, high = at_least, len(cases)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if shows(cases[:middle]) else (middle + 1, high)
    return high


class Inquiry:
    """Into a case that failed in a batch, and then did not alone."""

    def __init__(self, program_case: ProgramCase, sandbox: Sandbox, known: set[str]) -> None:
        """`known` are the polluters found in this program so far, and are tried first."""
        assert program_case.suspicion
        self._program, self._case = program_case.program, program_case.case
        self._suspicion = program_case.suspicion
        self._sandbox, self._known = sandbox, known

    def verdict(self, alone: Verdict) -> Verdict:
        suspicion, name = self._suspicion, self._case.name
        if suspicion.may_have_skipped and alone.outcome is Outcome.SKIPPED:
            return alone
        before = list(itertools.takewhile(lambda case: case.name != name, suspicion.order))
        for known in [case for case in before if case.name in self._known][
            : bisection.MOST_POLLUTERS
        ]:
            if self._fails_after([known]):
                return self._shown_after([known], alone)
        search = bisection.find_polluters(before, bisection.MOST_TRIALS)
        self._last_outcome = alone.outcome
        if polluters := bisection.run_trials(search, self._fails_after):
            self._known.update(bisection.named_polluters([case.name for case in polluters]))
            return self._shown_after(polluters, alone)
        if suspicion.may_have_skipped and self._last_outcome is Outcome.SKIPPED:
            return alone
        suspicion.is_spent = True
        return Verdict(
            Outcome.FAILED,
            "it failed in a batch, but neither alone nor after the same cases again: "
            f"{suspicion.reason}\n\nThe output of that batch is in {suspicion.folder}",
        )

    def _outcome_after(self, cases: Sequence[Case]) -> Outcome:
        report, finished = try_together(self._program, [*cases, self._case], self._sandbox)
        outcome = judge(self._case.name, report, finished).outcome
        own = report.verdict_on(self._case.name).outcome if report else None
        if outcome.is_bad and not (own and own.is_bad) and self._have_a_fault(cases):
            return own or Outcome.PASSED
        return outcome

    def _have_a_fault(self, cases: Sequence[Case]) -> bool:
        """Of their own, which says nothing about ours."""
        report, finished = try_together(self._program, cases, self._sandbox)
        return report is None or bool(report.fault(finished))

    def _fails_after(self, cases: Sequence[Case]) -> bool:
        self._last_outcome = self._outcome_after(cases)
        return self._last_outcome.is_bad

    def _shown_after(self, polluters: Sequence[Case], alone: Verdict) -> Verdict:
        """This last run is the test's own, so that its output and repeat.sh have it."""
        sandbox, names = self._sandbox, tuple(case.name for case in polluters)
        sandbox.timeout = sandbox.timeout and sandbox.timeout * min(len(names) + 1, 10)
        report, finished = run_cases(self._program, [*polluters, self._case], sandbox)
        shown = judge(self._case.name, report, finished)
        reason = shown.reason if shown.outcome.is_bad else self._suspicion.reason
        words = [word for word in finished.command if not word.startswith("--gtest_output=")]
        does = "passes" if alone.outcome is Outcome.PASSED else "is skipped"
        reason = bisection.order_dependent(names, reason, alone=does)
        reason += f"\n\nTo see it: {shell_words(words, secrets_in(finished.env or {}))}"
        return Verdict(Outcome.FAILED, reason, after=bisection.named_polluters(names))

"""Finds out whether a GPU test fails by itself, or because of a test that ran before it.

Each trial needs a new process, whose imports may take many seconds, so the trials are limited.
"""

import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rocmtest.engine.bisection import (
    MOST_POLLUTERS,
    find_polluters,
    named_polluters,
    order_dependent,
    run_trials,
)
from rocmtest.model import Outcome
from rocmtest.run.tests import Observation, Test

#: After this many failures in a row have also failed alone, more and more of the following ones get
#: no inquiry.
_FUTILE_INQUIRIES = 2
_MOST_BISECTIONS = 5
#: This finds one polluter among 4,000 tests.
_MOST_TRIALS = 14
#: The suspects are the latest tests whose times add up to at most this many seconds.
_SUSPECTS_SECONDS = 120.0
_NOT_ASKED = "It was not run again alone, since the failures before it had also failed alone."


class WorkerAttempt(NamedTuple):
    seen: Observation
    #: These are the reports from which the door shows the attempt.
    reports: Any = None
    #: This is true if the worker lacked the test, or would have skipped it. `seen` says why.
    is_absent: bool = False
    #: This is true if its module raised an error in the worker. Trying other devices must not hide
    #: that.
    is_broken: bool = False

    @property
    def has_failed(self) -> bool:
        return self.seen.verdict.outcome.is_bad or bool(self.seen.teardown_error)


class PastTest(NamedTuple):
    """A test that has run in a worker."""

    test: Test
    seconds: float
    #: This is true if we killed its processes, or if it failed and the runtime could not be asked
    #: about the damage. A later test that fails because of it is not at fault.
    is_to_blame: bool


#: A trial runs these tests and then the victim in a new process, and returns the victim's attempt.
Trial = Callable[[Sequence[Test]], WorkerAttempt]


class Inquiries:
    """The inquiries of a run.

    All seats share one instance, so its limits apply to the whole run.
    """

    def __init__(self, timeout_scale: float) -> None:
        self._most_seconds, self._lock = _SUSPECTS_SECONDS * timeout_scale, threading.Lock()
        self._futile = self._to_skip = 0
        self._bisections = itertools.count()
        self._polluters: set[str] = set()

    def investigate(
        self, first: WorkerAttempt, earlier: Sequence[PastTest], trial: Trial, *, is_well: bool
    ) -> WorkerAttempt:
        """Returns the attempt that counts. `is_well` describes the process of the first attempt."""
        if is_well and self._is_skipped():
            return _with_reason(first, None, _NOT_ASKED)
        alone = trial([])
        self._count(was_futile=alone.has_failed)
        if alone.has_failed:
            return first

        def fails_after(tests: Sequence[Test]) -> bool:
            return trial(tests).has_failed

        # The difference must show twice, or a test that fails by chance could be taken for a
        # victim.
        blamed = self._latest([each for each in earlier if each.is_to_blame])
        if blamed and fails_after(blamed) and not fails_after([]) and fails_after(blamed):
            doubt = f"it passed in a new worker, after {blamed[-1].id} had broken its first one"
            verdict = replace(alone.seen.verdict, doubt=doubt)
            return alone._replace(seen=alone.seen._replace(verdict=verdict))
        suspects = self._latest(earlier)
        polluters = self._find(suspects, fails_after)
        reason = first.seen.teardown_error or first.seen.verdict.reason
        does = "passes" if alone.seen.verdict.outcome is Outcome.PASSED else "is skipped"
        if polluters:
            names = [test.id for test in polluters]
            first = _with_reason(first, order_dependent(names, reason, alone=does))
            after = named_polluters(names)
            verdict = replace(first.seen.verdict, after=after, is_order_dependent=True)
            return first._replace(seen=first.seen._replace(verdict=verdict, may_repeat=False))
        which = (
            "the same tests"
            if len(suspects) == len(earlier)
            else f"the last {len(suspects)} of them"
        )
        return _with_reason(
            first,
            f"it failed after other tests, but neither alone nor after {which} again: {reason}",
        )

    def _is_skipped(self) -> bool:
        with self._lock:
            self._to_skip -= 1
            return self._to_skip >= 0

    def _count(self, *, was_futile: bool) -> None:
        with self._lock:
            self._futile = self._futile + 1 if was_futile else 0
            beyond = self._futile - _FUTILE_INQUIRIES
            self._to_skip = 4 ** (beyond + 1) if beyond >= 0 else 0

    def _latest(self, earlier: Sequence[PastTest]) -> list[Test]:
        spent = itertools.accumulate((each.seconds for each in reversed(earlier)), initial=0.0)
        count = sum(seconds <= self._most_seconds for seconds in spent)
        return [each.test for each in earlier[-count:]]

    def _find(
        self, suspects: list[Test], fails_after: Callable[[Sequence[Test]], bool]
    ) -> Sequence[Test]:
        for known in [test for test in suspects if test.id in self._polluters][:MOST_POLLUTERS]:
            if fails_after([known]):
                return [known]
        has_trials = next(self._bisections) < _MOST_BISECTIONS
        found = run_trials(find_polluters(suspects, _MOST_TRIALS if has_trials else 1), fails_after)
        self._polluters.update(named_polluters([test.id for test in found]))
        return found


def _with_reason(attempt: WorkerAttempt, reason: str | None, note: str = "") -> WorkerAttempt:
    """Puts a new reason above the attempt's traceback, and a note below it."""
    seen = attempt.seen
    details = "\n\n".join(filter(None, [reason, seen.details, note]))
    if reason:
        seen = seen._replace(verdict=replace(seen.verdict, outcome=Outcome.FAILED, reason=reason))
    return attempt._replace(seen=seen._replace(details=details))

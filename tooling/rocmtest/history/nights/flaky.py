"""Tells a test that fails by chance from one that broke, or that broke and was fixed."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from rocmtest.history.nights import night
from rocmtest.history.nights.window import FAILURES, PASSES, Window

_PROOFS = night.PASSED_ON_RERUN + night.FAILED_SOME_ROUNDS
#: In these states a test may have failed by chance.
_SUSPECT = FAILURES + night.PASSED_ON_RERUN
_STREAK = re.compile(f"[{FAILURES}]+|[{PASSES}]+")
_FAILING = re.compile(f"[{FAILURES}]+")
_ONSET = re.compile(f"(?<=[{PASSES}])[{FAILURES}]")
#: A streak of N equal outcomes between two changes weighs 1/N. Two isolated failures are enough.
_ENOUGH_WEIGHT = 2.0
#: A test is no longer flaky if its own failure rate makes its last streak less likely than this.
_BROKEN_CHANCE, _MENDED_CHANCE = 0.001, 0.01
_LEAST_TO_BE_BROKEN, _LEAST_TO_BE_MENDED = 3, 20
_LEAST_IN_AN_OUTAGE, _LEAST_IN_A_SMALL_ONE = 10, 3
#: Tests that were among the failures of this many outages are flaky as a group.
_LEAST_TIMES_TOGETHER = 3


class Flakiness(NamedTuple):
    #: These count the runs in which it failed at least once, and those in which it passed or
    #: failed.
    failures: int
    runs: int
    evidence: str
    #: This is the window's row that has the last of those failures.
    last: int


def flaky_tests(window: Window) -> dict[int, Flakiness]:
    common = outages(window)
    found = {t: flakiness(window, *window.results(t), common) for t in window.tests_with(_SUSPECT)}
    return {test: each for test, each in found.items() if each}


def flakiness(
    window: Window, rows: Sequence[int], states: str, common: Collection[int]
) -> Flakiness | None:
    """Returns the evidence that a test is flaky, or None if it is not.

    `states` are its passes and failures in those `rows` of the window. The last may be a failure in
    a run that is not stored yet. `common` has the rows of the window's outages.
    """
    for streak in reversed(list(_FAILING.finditer(states))) if common else ():
        start, end = streak.span()
        if rows[start] in common and end < len(states):
            rows, states = [*rows[:start], *rows[end:]], states[:start] + states[end:]
    if not (evidence := _evidence(window, rows, states)) or _has_settled(states):
        return None
    last = len(states.rstrip(night.PASSED)) - 1
    return Flakiness(len(states) - states.count(night.PASSED), len(states), evidence, rows[last])


def _evidence(window: Window, rows: Sequence[int], states: str) -> str:
    if any(proof in states for proof in _PROOFS):
        return "it failed and passed within one run"
    streaks = list(_STREAK.finditer(states))
    for failed, passed in pairwise(streaks):
        # After a longer streak it is likelier that the machine or a dependency was mended.
        if len(failed[0]) == 1 and failed[0] in FAILURES:
            before, after = (window.rows[rows[each.start()]].origin for each in (failed, passed))
            if before.commit and (before.commit, before.build) == (after.commit, after.build):
                return "it failed and then passed at one commit"
    if sum(1 / len(streak[0]) for streak in streaks[1:-1]) >= _ENOUGH_WEIGHT:
        return f"its outcome changed {len(streaks) - 1} times"
    return ""


def _has_settled(states: str) -> bool:
    """Whether it has lately failed, or passed, for longer than its flakiness explains."""
    is_failing = states[-1] in FAILURES
    before = states.rstrip(
        night.FAILED + night.ERROR + night.QUARANTINED if is_failing else night.PASSED
    )
    streak = len(states) - len(before)
    if is_failing:
        rate = sum(map(before.count, FAILURES)) / len(before) if before else 0
        return streak >= _LEAST_TO_BE_BROKEN and rate**streak < _BROKEN_CHANCE
    rate = before.count(night.PASSED) / len(before)
    return streak >= _LEAST_TO_BE_MENDED and rate**streak < _MENDED_CHANCE


def outages(window: Window) -> set[int]:
    """Finds the runs in which so many tests began to fail that the machine was probably at fault.

    A run is no outage if it is explained by a group of tests that keeps failing together.
    """
    onsets: dict[int, list[int]] = defaultdict(list)
    for test in window.tests_with(FAILURES):
        rows, states = window.results(test)
        for onset in _ONSET.finditer(states):
            onsets[rows[onset.start()]].append(test)
    if not onsets:
        return set()
    usual = statistics.median_low(len(onsets.get(at, ())) for at in range(1, len(window.rows)))

    def are_many(count: int, at: int) -> bool:
        of_a_small_run = max(2 * usual + _LEAST_IN_A_SMALL_ONE, window.rows[at].size * 0.75)
        return count >= min(2 * usual + _LEAST_IN_AN_OUTAGE, of_a_small_run)

    crowded = {at for at, tests in onsets.items() if are_many(len(tests), at)}
    # However often most tests fail at once, that is more likely the machine than the tests.
    partial = [at for at in crowded if 2 * len(onsets[at]) <= window.rows[at].size]
    times = Counter(test for at in partial for test in onsets[at])
    others = {at: sum(times[test] < _LEAST_TIMES_TOGETHER for test in onsets[at]) for at in partial}
    return crowded - {at for at, count in others.items() if not are_many(count, at)}

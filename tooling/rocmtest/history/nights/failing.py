"""Finds out since when tests have been failing."""

from collections.abc import Iterable
from dataclasses import dataclass

from rocmtest.history.nights.store import Row
from rocmtest.history.nights.window import FAILURES, PASSES, Window


@dataclass
class Streak:
    """The consecutive failures at the end of a test's results. There may be none."""

    runs: int = 0
    first_bad: Row | None = None
    last_good: Row | None = None


def streaks(window: Window, tests: Iterable[int]) -> dict[int, Streak]:
    """Follows each test's failures back to its last pass, even beyond the window."""
    found = {}
    for test in tests:
        states = window.column(test).decode()
        good = max(map(states.rfind, PASSES))
        starts = [at for letter in FAILURES if (at := states.find(letter, good + 1)) >= 0]
        found[test] = Streak(
            sum(states.count(letter, good + 1) for letter in FAILURES),
            window.rows[min(starts)] if starts else None,
            window.rows[good] if good >= 0 else None,
        )
    unended = {test: streak for test, streak in found.items() if not streak.last_good}
    for row in window.earlier() if unended else ():
        states = window.store.states(row.id).decode()
        for test, streak in list(unended.items()):
            state = states[test] if test < len(states) else "\0"
            if state in FAILURES:
                streak.runs, streak.first_bad = streak.runs + 1, row
            elif state in PASSES:
                unended.pop(test).last_good = row
        if not unended:
            break
    return found

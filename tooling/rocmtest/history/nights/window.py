"""The recent runs of one place, as a table with a column for each test."""

import statistics
from array import array
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, islice

from rocmtest.history.nights import night
from rocmtest.history.nights.night import Place
from rocmtest.history.nights.store import Row, Store

#: How many of each test's results a question looks at, unless the user says otherwise.
LAST = 100
#: The window may hold this many runs for each result that is asked for. Otherwise small runs, such
#: as those of a quick tier, would push out the full runs.
_MOST_ROWS_FOR_EACH = 5
_COVERAGE = 2 / 3


def marking(letters: str) -> bytes:
    """Makes a table for `bytes.translate` that gives 1 for these states and 0 for any other."""
    return bytes(chr(byte) in letters for byte in range(256))


PASSES = night.PASSED + night.PASSED_ON_RERUN
FAILURES = night.BAD + night.QUARANTINED
#: A skip or an expected failure says nothing of whether a test has changed.
TELLING = marking(PASSES + FAILURES)
ENDED = marking("".join(night.WORDS))
_PRESENT = marking("".join(night.WORDS) + night.NO_RESULT)


class Window:
    def __init__(self, store: Store, place: Place, branch: str = "", last: int = LAST) -> None:
        self.store, self.place, self.branch, self.last = store, place, branch, last
        recent = list(islice(store.rows(place, branch), last * _MOST_ROWS_FOR_EACH))
        wanted = last * max((row.size for row in recent), default=0)
        #: These are the window's runs, oldest first.
        self.rows: list[Row] = []
        for row in recent:
            if wanted > 0:
                self.rows.append(row)
            wanted -= row.size
        self.rows.reverse()
        states = [store.states(row.id) for row in self.rows]
        self.width = max(map(len, states), default=0)
        self._states = b"".join(each.ljust(self.width, b"\0") for each in states)
        self._messages: dict[int, dict[int, str]] = {}
        self._is_replaced: dict[int, bool] = {}
        self._masks: dict[int, int] = {}

    def column(self, test: int) -> bytes:
        """Returns the test's state in each row."""
        return self._states[test :: self.width] if test < self.width else bytes(len(self.rows))

    def seconds(self, test: int) -> "array[float]":
        return self._seconds[test :: self.width] if test < self.width else array("f")

    def results(self, test: int, which: bytes = TELLING) -> tuple[list[int], str]:
        """Returns the rows and states of a test's last results. `which` comes from `marking`."""
        column = self.column(test)
        marks = column.translate(which)
        rows = list(compress(range(len(column)), marks))
        return rows[-self.last :], bytes(compress(column, marks))[-self.last :].decode()

    def tests_with(self, letters: str) -> Iterator[int]:
        """Yields the tests that have one of these states in any row."""
        table, found = marking(letters), 0
        for at in range(len(self.rows)):
            found |= int.from_bytes(self.row_states(at).translate(table), "little")
        return compress(range(self.width), found.to_bytes(self.width, "little"))

    def row_states(self, at: int) -> bytes:
        return self._states[at * self.width : (at + 1) * self.width]

    def message(self, test: int, at: int) -> str:
        if at not in self._messages:
            self._messages[at] = self.store.messages(self.rows[at].id)
        return self._messages[at].get(test, "")

    def earlier(self) -> Iterator[Row]:
        """Yields the runs before the window, newest first."""
        return islice(self.store.rows(self.place, self.branch), len(self.rows), None)

    def is_gone(self, test: int) -> bool:
        """Whether the test was removed or renamed, as far as the later runs can tell."""
        column = self.column(test).rstrip(b"\0")
        at = len(column) - 1
        if at < 0:
            return True
        if at not in self._is_replaced:
            later = reversed(range(at + 1, len(self.rows)))
            self._is_replaced[at] = any(self._covers(each, at) for each in later)
        return self._is_replaced[at]

    def usual_seconds(self) -> dict[int, float]:
        """Returns the median time of each test's passes, or its longest time if it never passed."""
        found, passed = {}, marking(PASSES)
        for test in self.tests_with("".join(night.WORDS)):
            column, seconds = self.column(test), self.seconds(test)
            times = list(compress(seconds, column.translate(passed)))
            found[test] = statistics.median(times[-self.last :]) if times else max(seconds)
        return found

    def _covers(self, later: int, at: int) -> bool:
        """Whether a later run has most of a run's tests, and did not deselect the others."""
        had = self._mask(at).bit_count()
        kept = (self._mask(at) & self._mask(later)).bit_count()
        if self.row_states(at).count(night.ERROR.encode()) == had:
            return True  # Its tests could not be listed, and the errors stood for them.
        deselected = self.rows[later].deselected - self.rows[at].deselected
        return kept >= max(_COVERAGE * (had - 1), 1) and 2 * deselected < had - kept

    def _mask(self, at: int) -> int:
        if at not in self._masks:
            self._masks[at] = int.from_bytes(self.row_states(at).translate(_PRESENT), "little")
        return self._masks[at]

    @cached_property
    def _seconds(self) -> "array[float]":
        table = array("f")
        for row in self.rows:
            table += (own := self.store.seconds(row.id))
            table.frombytes(bytes((self.width - len(own)) * table.itemsize))
        return table

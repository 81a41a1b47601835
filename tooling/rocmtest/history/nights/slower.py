"""Finds the tests that have become slower, in one step or little by little."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from operator import truediv
from statistics import median, median_low
from typing import NamedTuple

from rocmtest.history.nights.window import PASSES, Window, marking

#: A slowdown below either of these is not reported, however certain it is.
_LEAST_RATIO, _LEAST_SECONDS = 1.25, 0.1
_LEAST_RESULTS, _LEAST_SLOW = 5, 3
#: The current level and each earlier one are medians of this many results.
_BLOCK = 10
#: The certainty is in standard errors. With few results it is raised, as their noise is unknown.
_CERTAINTY, _CAUTION = 4.0, 100.0
#: The logarithm of the growth must exceed this divided by the number of results. For five results,
#: that is a factor of 1.8.
_GROWTH_OF_FEW = 3.0
_LEAST_NOISE = 0.02
#: If a test has been as slow before, its slow streak must be less likely than this.
_CHANCE = 1e-5
#: The machine's pace is measured by tests that take long enough to be timed well.
_LEAST_PACERS, _PACERS_TRIED, _PACER_SECONDS = 20, 1000, 0.01
_PASSED = marking(PASSES)


class Slowdown(NamedTuple):
    before: float
    now: float
    #: The index of the first of the slow results.
    since: int
    #: Whether most of it came at once.
    is_step: bool


def slower_tests(
    window: Window, tests: Sequence[int] = ()
) -> Iterator[tuple[int | None, Slowdown]]:
    """Yields the slowdown of each of the `tests`, or of every test if none is given.

    A slowdown that most tests share is given once, for the test None, relative to the usual time.
    `since` is a row of the window.
    """
    pace = _pace(window)
    paced = [at for at, factor in enumerate(pace) if factor][-window.last :]
    if common := slowdown([pace[at] for at in paced]):
        yield None, common._replace(since=paced[common.since])
    pace = [factor or 1.0 for factor in pace]
    for test in tests or window.tests_with(PASSES):
        marks, seconds = window.column(test).translate(_PASSED), window.seconds(test)
        evened = filter(None, compress(map(truediv, seconds, pace), marks))
        if found := slowdown(list(evened)[-window.last :]):
            # The answer has the real times and not the corrected ones, so those must have grown.
            rows = _timed_passes(window, test)[-window.last :]
            before = found.before * median(pace[at] for at in rows[: found.since])
            if _is_worth_saying(before, now := _present([seconds[at] for at in rows])):
                yield test, Slowdown(before, now, rows[found.since], found.is_step)


def _timed_passes(window: Window, test: int) -> list[int]:
    marks, seconds = window.column(test).translate(_PASSED), window.seconds(test)
    return [at for at in compress(range(len(marks)), marks) if seconds[at]]


def slowdown(times: Sequence[float]) -> Slowdown | None:
    """Finds a lasting slowdown in `times`, which are oldest first and above zero."""
    if not _may_be_slower(times):
        return None
    logs, present = list(map(math.log, times)), _present(times)
    noise = max(_noise(logs), _LEAST_NOISE)
    certainty = _CERTAINTY + _CAUTION / len(times) ** 2
    for recent in (_LEAST_SLOW, _BLOCK):
        now = median(logs[-recent:])
        for before, count in sorted(_levels(logs[:-recent])):
            # A median is about a quarter less certain than a mean.
            error = 1.25 * noise * math.sqrt(1 / recent + 1 / count)
            if not _is_worth_saying(math.exp(before), math.exp(now)):
                break
            growth = max(now, math.log(present)) - before
            if now - before < certainty * error or growth < _GROWTH_OF_FEW / len(times):
                continue
            if not (since := _slow_since(logs, (before + now) / 2)):
                continue
            longer_side = max(logs[:since], logs[since:], key=len)
            if now - before < certainty * math.hypot(error, _wander(longer_side)):
                continue
            around = median(logs[since : since + 3]) - median(logs[max(since - 3, 0) : since])
            is_step = min(logs[since] - logs[since - 1], around) >= 0.6 * growth
            while not is_step and since > 1 and logs[since - 1] > before + growth / 8:
                since -= 1
            # One of many levels may be low by chance, so the whole past must be quicker too.
            if _is_worth_saying(usual := math.exp(median_low(logs[:since])), math.exp(now)):
                return Slowdown(usual, present, since, is_step)
    return None


def _is_worth_saying(before: float, now: float) -> bool:
    return now >= max(before * _LEAST_RATIO, before + _LEAST_SECONDS)


def _may_be_slower(times: Sequence[float]) -> bool:
    """This quick check spares nearly all tests the rest of the work."""
    if len(times) < _LEAST_RESULTS:
        return False
    least, now, _ = sorted(times[-_LEAST_SLOW:])
    ordered = sorted(times)
    if least >= ordered[len(times) // 2]:
        return _is_worth_saying(ordered[len(times) // 20], now)
    # Otherwise it could only have been slow for most of its history.
    start = min(median_low(times[:count]) for count in (_LEAST_RESULTS, len(times) // 3 + 1))
    return _is_worth_saying(start, median(times[-_BLOCK:]))


def _present(times: Sequence[float]) -> float:
    """Returns the current duration. While that is still rising, a median would lag behind."""
    last = list(times[-_LEAST_SLOW:])
    return last[-1] if last == sorted(last) else median(last)


def _levels(past: Sequence[float]) -> Iterator[tuple[float, int]]:
    """Yields the median and the count of all results, of the first few, and of each block."""
    if len(past) >= 2:
        blocks = (past[max(end - _BLOCK, 0) : end] for end in range(len(past), 0, -_BLOCK))
        for part in (past, past[: max(len(past) // 3, 2)], *(b for b in blocks if len(b) > 4)):
            yield median_low(part), len(part)


def _noise(logs: Sequence[float], apart: int = 1) -> float:
    """Estimates the noise from neighbouring results, so that steps and drifts do not count."""
    steps = [after - before for before, after in zip(logs, logs[apart:], strict=False)]
    drift = median(steps)
    sizes = sorted(abs(step - drift) for step in steps)
    kept = sizes[: -max(len(sizes) // 5, 1)]
    # For normal noise, the mean of the lower four fifths of these is 0.79 of its deviation.
    return sum(kept) / len(kept) / 0.79


def _wander(logs: Sequence[float]) -> float:
    """Estimates the noise that lasts for days, which no median averages out."""
    if len(logs) < _BLOCK:
        return 0.0
    near, far = _noise(logs), _noise(logs, min(len(logs) // 3, _BLOCK))
    # Both levels wander, and a stretch that was chosen for being low understates it.
    return 2 * math.sqrt(max(far**2 - 1.5 * near**2, 0))


def _slow_since(logs: Sequence[float], limit: float) -> int | None:
    """Finds where the times went over the limit for good, unless earlier slow spells explain it."""
    slow = [each > limit for each in logs]
    if not all(slow[-_LEAST_SLOW:]):
        return None
    # This finds the latest of the splits that leave the fewest results on the wrong side.
    since, best, lead = len(slow), 0, 0
    for at in range(len(slow) - 1, 0, -1):
        lead += 1 if slow[at] else -1
        if lead > best:
            since, best = at, lead
    # Just before the split, a drift has its noise on both sides of the limit.
    earlier = slow[: max(since - best // 2, since // 2, 1)] if best >= _BLOCK else slow[:since]
    longest = max((len(list(spell)) for is_slow, spell in groupby(earlier) if is_slow), default=0)
    is_explained = (sum(earlier) / len(earlier)) ** best > _CHANCE or best <= 2 * longest
    return None if is_explained else since


def _pace(window: Window) -> list[float]:
    """Returns how much slower than usual each run was, or 0 if it has too few timed tests."""
    ratios: list[list[float]] = [[] for _ in window.rows]
    tests = list(window.tests_with(PASSES))
    for test in tests[:: max(len(tests) // _PACERS_TRIED, 1)]:
        rows, seconds = _timed_passes(window, test), window.seconds(test)
        usual = median(seconds[at] for at in rows) if len(rows) >= _LEAST_RESULTS else 0
        for at in rows if usual >= _PACER_SECONDS else ():
            ratios[at].append(seconds[at] / usual)
    return [median(each) if len(each) >= _LEAST_PACERS else 0.0 for each in ratios]

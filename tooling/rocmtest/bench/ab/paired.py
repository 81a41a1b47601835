"""Judges pairs of measurements, or asks for another pair.

The interval is that of a signed-rank test on the pairs' ratios, so noise need not be normal. Ranks
are capped (Winsorized), since a busy machine spoils many pairs badly. The change and the ends of
its interval are then all among the means of two ratios that are closer in order than the cap.
"""

import functools
import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from rocmtest.history.records import percent_better
from rocmtest.model import Outcome

MOST_PAIRS = 30
CONFIDENCE = 0.99
#: How sure it must be of the threshold's side to stop early. See tooling/perf/perf_ab.py.
_TO_STOP_EARLY = 0.8


class Change(NamedTuple):
    """A change and its interval in percent, where a positive value is an improvement."""

    estimate: float
    low: float
    high: float


def head_goes_first(pair: int) -> bool:
    """HEAD goes first in every other pair, so that neither warm-up nor order favours a side."""
    return pair % 2 == 1


def judge_pairs(
    base: Sequence[float], head: Sequence[float], flag: str, threshold: float
) -> tuple[Outcome, Change] | None:
    """Returns None to ask for another pair, and UNKNOWN if the scores are too noisy to tell."""
    ratios = sorted(math.log(new / old) for old, new in zip(base, head, strict=True))
    if (beyond := _beyond(len(ratios), CONFIDENCE)) < 0:
        return None
    cap = _highest_rank(len(ratios))
    means = ((one + other) / 2 for n, one in enumerate(ratios) for other in ratios[n : n + cap])
    changes = sorted(percent_better(math.exp(mean), 1, flag) for mean in means)
    change = Change(statistics.median(changes), changes[beyond], changes[-1 - beyond])
    is_last, inner = len(ratios) >= MOST_PAIRS, _beyond(len(ratios), _TO_STOP_EARLY)
    worst, best = [change.estimate] * 2 if is_last else (changes[inner], changes[-1 - inner])
    if best < -threshold and change.high < 0:
        return Outcome.FAILED, change
    if worst >= -threshold and change.low > -2 * threshold:
        return Outcome.PASSED, change
    return (Outcome.UNKNOWN, change) if is_last else None


def _highest_rank(pairs: int) -> int:
    return math.ceil(pairs / 3)


@functools.cache
def _beyond(pairs: int, confidence: float) -> int:
    """Counts the means beyond each end of the interval. It is -1 for too few pairs."""
    # This counts the ways to choose the ranks' signs, by the sum of the positive ranks.
    ways = [1]
    for rank in (min(each, _highest_rank(pairs)) for each in range(1, pairs + 1)):
        ways = [a + b for a, b in zip(ways + [0] * rank, [0] * rank + ways, strict=True)]
    tail = (1 - confidence) / 2 * (1 << pairs)
    return sum(count <= tail for count in itertools.accumulate(ways)) - 1

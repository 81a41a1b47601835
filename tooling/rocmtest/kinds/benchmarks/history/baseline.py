"""The last known good score of a series, and its noise, from the runs that did not fail."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

#: How many of the earliest runs, and of the latest, a baseline rests on.
WINDOW = 20
_FEW_RUNS = 5
_MEDIAN_STEP_OF_UNIT_NOISE = 0.954


@dataclass(frozen=True)
class GoodRun:
    score: float
    samples: Sequence[float]
    software: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Baseline:
    score: float
    #: How many measurements the score is the median of.
    weight: int = 1
    #: The relative standard deviation of one measurement; None if there is only one.
    noise: float | None = None
    #: None when a server gave a bare score.
    software: Mapping[str, str] | None = None
    #: How many runs the noise is known from.
    runs: int = 1
    #: The latest scores, failing ones too, oldest first.
    trend: Sequence[float] = ()


def baseline_of(runs: Sequence[GoodRun], flag: str) -> Baseline | None:
    """`runs` are oldest first. Those between the first and the last WINDOW may be left out."""
    if not runs:
        return None
    sign = 1 if flag == "H" else -1

    def level(window: Sequence[GoodRun]) -> float:
        # Of two middle scores the worse, so that one freak result cannot raise the bar.
        return sign * statistics.median_low(sign * run.score for run in window)

    # The latest runs follow an improvement. The earliest stay put, so a slow drift shows.
    latest, earliest = runs[-WINDOW:], runs[: max(3, min(WINDOW, len(runs) // 2))]
    window = max(latest, earliest, key=lambda window: sign * level(window))
    # Only suspects are measured again, so later samples would count bad nights several times.
    kept = None if len(latest) < _FEW_RUNS else 1
    samples = [sample for run in latest for sample in run.samples[:kept]]
    weight = sum(len(run.samples[:3]) for run in window) if len(window) < 3 else len(window)
    return Baseline(level(window), weight, noise_of(samples), window[-1].software, len(latest))


def noise_of(scores: Sequence[float]) -> float | None:
    """From the steps between neighbours, which a drift hardly changes, without the freak ones."""
    steps = [abs(math.log(after) - math.log(before)) for before, after in pairwise(scores)]
    if not steps:
        return None
    freak = 5 * statistics.median(steps) / _MEDIAN_STEP_OF_UNIT_NOISE
    return math.sqrt(statistics.fmean(step**2 for step in steps if step <= freak) / 2)

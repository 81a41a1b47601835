"""Works out the baseline of a series, and its noise, from the runs that did not fail."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

#: A baseline uses at most this many of the earliest runs, and this many of the latest.
WINDOW = 20
_FEW_RUNS = 5
_MEDIAN_STEP_OF_UNIT_NOISE = 0.954


@dataclass(frozen=True)
class GoodRun:
    score: float
    samples: Sequence[float]
    software: Mapping[str, str] = field(default_factory=dict)
    #: False if its verdict was UNKNOWN, and nobody accepted it.
    judged: bool = True


@dataclass(frozen=True)
class Baseline:
    score: float
    #: The score is the median of this many measurements.
    weight: int = 1
    #: The relative standard deviation of one measurement; None if there is only one.
    noise: float | None = None
    #: This is None if a server gave only the score.
    software: Mapping[str, str] | None = None
    #: The noise was estimated from this many runs.
    runs: int = 1
    #: The latest scores, failing ones too, oldest first.
    trend: Sequence[float] = ()


def baseline_of(runs: Sequence[GoodRun], flag: str) -> Baseline | None:
    """`runs` are oldest first. Those between the first and the last WINDOW may be left out."""
    if not runs:
        return None
    sign = 1 if flag == "H" else -1
    window, latest = _baseline_window(runs, sign), runs[-WINDOW:]
    # Only suspects are measured again, so later samples would count bad nights several times.
    kept = None if len(latest) < _FEW_RUNS else 1
    samples = [sample for run in latest for sample in run.samples[:kept]]
    # A stand-in has no samples, and adds nothing to the baseline's certainty.
    own = [run for run in window if run.samples]
    weight = max(1, sum(len(run.samples[:3]) for run in own) if len(own) < 3 else len(own))
    level = _level(window, sign)
    return Baseline(level, weight, noise_of(samples), window[-1].software, len(latest))


def _baseline_window(runs: Sequence[GoodRun], sign: int) -> Sequence[GoodRun]:
    """Ignores a worse run that was not judged, or a regression would become the new normal.

    It cannot just be left out: only the lucky runs of a noisy case would remain, and raise the bar
    until healthy ones failed. So it stands in as the baseline of its time, or as the worst score
    that has passed since.
    """
    counted = list(runs[:1])
    window: Sequence[GoodRun] | None = None
    for place, run in enumerate(runs[1:], 1):
        if not run.judged:
            window = window or _best_window(counted, sign)
            if sign * run.score < (level := sign * _level(window, sign)):
                floor = min(
                    [level, *(sign * later.score for later in runs[place:] if later.judged)]
                )
                stand_in = GoodRun(sign * floor, (), window[-1].software)
                counted.append(run if sign * run.score >= floor else stand_in)
                continue
        counted.append(run)
        window = None
    return window or _best_window(counted, sign)


def _best_window(runs: Sequence[GoodRun], sign: int) -> Sequence[GoodRun]:
    """Chooses the latest or the earliest runs, whichever are better.

    The latest runs follow an improvement. The earliest never change, so a slow drift shows.
    """
    latest, earliest = runs[-WINDOW:], runs[: max(3, min(WINDOW, len(runs) // 2))]
    return max(latest, earliest, key=lambda window: sign * _level(window, sign))


def _level(window: Sequence[GoodRun], sign: int) -> float:
    """Takes the worse of two middle scores, so that one outlier cannot raise the baseline."""
    return sign * statistics.median_low(sign * run.score for run in window)


def noise_of(scores: Sequence[float]) -> float | None:
    """Estimates the noise from neighbouring scores, ignoring outliers.

    A drift hardly changes it.
    """
    steps = [abs(math.log(after) - math.log(before)) for before, after in pairwise(scores)]
    if not steps:
        return None
    outlier = 5 * statistics.median(steps) / _MEDIAN_STEP_OF_UNIT_NOISE
    return math.sqrt(statistics.fmean(step**2 for step in steps if step <= outlier) / 2)

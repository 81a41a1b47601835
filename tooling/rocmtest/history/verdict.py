"""Judges a benchmark's samples against its baseline, for a run and for the pages alike."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from rocmtest.history.baseline import Baseline, noise_of
from rocmtest.history.records import (
    ABOVE_MAXIMUM,
    BELOW_MINIMUM,
    DEFAULT_THRESHOLD,
    Record,
    percent_better,
)
from rocmtest.model import Bounds, Outcome, Verdict

NO_BASELINE = "no baseline yet"
TOO_NOISY = "too noisy to tell"
#: No case fails on fewer samples, and a new one starts its baseline with this many.
CONFIRMATIONS = 3
# These are in standard errors. tooling/perf/perf_verdict.py measures how often they are wrong.
_CLEARLY_FINE = 0.7
_CLEARLY_WORSE = 2.0
BEYOND_NOISE = 2.5
# The variance of a median of normal samples, relative to that of their mean.
_MEDIAN_VARIANCE = 1.4


@dataclass(frozen=True)
class Rule:
    #: A score may be this many percent worse than its baseline.
    threshold: float = DEFAULT_THRESHOLD
    most_samples: int = 9
    #: A suspected regression may be measured for this many more seconds, which is called a watch.
    longest_watch: float = 120.0


def judge(
    samples: Sequence[float],
    flag: str,
    baseline: Baseline | None,
    rule: Rule,
    *,
    watched: bool = False,
) -> Verdict | None:
    """Judges positive samples, or returns None if another measurement is needed."""
    count = len(samples)
    if baseline is None:
        return Verdict(Outcome.UNKNOWN, NO_BASELINE) if count >= CONFIRMATIONS else None
    score = statistics.median(samples)
    loss = -percent_better(score, baseline.score, flag)
    error = 100 * _standard_error(samples, baseline)
    # The second sample of a suspect would only be averaged with the first.
    if count % 2 == 0 and count < rule.most_samples:
        return None
    if loss <= rule.threshold - _CLEARLY_FINE * error:
        return Verdict(Outcome.PASSED)
    if count < CONFIRMATIONS:
        return None
    # Noise is a ratio, and a throughput cannot lose more than 100% however bad it gets.
    distance = 100 * abs(math.log(score) - math.log(baseline.score))
    # The first few runs have not yet shown how much one run differs from the next.
    # A watch has shown part of that, since it outlasts a machine's slow spells.
    noise = BEYOND_NOISE * error * (1 + (1 if watched else 4) / baseline.runs**2)
    if watched:
        # So many samples would also show the luck in a baseline, which the threshold allows for.
        noise += rule.threshold
    regressed = loss > rule.threshold and distance > noise
    if count < rule.most_samples and not (
        regressed and distance > rule.threshold + _CLEARLY_WORSE * error
    ):
        return None
    limits = f"threshold {rule.threshold:g}%, noise {noise:.1f}%"
    if regressed:
        return Verdict(Outcome.FAILED, f"{loss:.1f}% worse over {count} measurements ({limits})")
    if loss > rule.threshold or BEYOND_NOISE * error > 2 * rule.threshold:
        return Verdict(Outcome.UNKNOWN, f"{TOO_NOISY}: {-loss:+.1f}% ({limits})")
    return Verdict(Outcome.PASSED)


def still_fails(record: Record, baseline: Baseline | None, *, is_accepted: bool) -> bool:
    """Whether this failed result would still fail against today's baseline."""
    if not record.can_be_accepted:
        return True
    if record.has_vanished:
        return baseline is not None
    if is_accepted:
        return False
    if baseline is None or baseline.score == record.lkg:
        return True  # The run has already given its verdict against this one.
    samples = record.samples or (record.score or 0.0,)
    rule = Rule(record.extras.get("threshold", DEFAULT_THRESHOLD), most_samples=len(samples))
    verdict = judge(samples, record.series.flag, baseline, rule)
    return not (verdict and verdict.outcome is Outcome.PASSED)


def outside(bounds: Bounds, score: float, unit: str) -> str:
    """Says which of its minimum and maximum a score breaks, if any."""
    least, most = bounds
    if least is not None and score < least:
        return f"{score:g} {unit} {BELOW_MINIMUM} {least:g}"
    if most is not None and score > most:
        return f"{score:g} {unit} {ABOVE_MAXIMUM} {most:g}"
    return ""


def _standard_error(samples: Sequence[float], baseline: Baseline) -> float:
    """Returns the standard error of the ratio between the samples' median and the baseline."""
    usual = baseline.noise or 0.0
    if len(samples) < CONFIRMATIONS:
        return usual * math.sqrt(1 + _MEDIAN_VARIANCE / baseline.weight)
    today = noise_of(samples) or 0.0
    # Where runs differ far more than samples within a run do, measuring again does not help.
    between_runs = max(0.0, usual**2 - (2 * today) ** 2)
    within_run = max(today**2, usual**2 - between_runs)
    of_samples = between_runs + _MEDIAN_VARIANCE * within_run / len(samples)
    return math.sqrt(of_samples + _MEDIAN_VARIANCE * max(usual, today) ** 2 / baseline.weight)

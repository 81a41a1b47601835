"""Decides whether one stored result is a regression from another."""

import math

from rocmtest.errors import RocmtestError
from rocmtest.history.baseline import Baseline, noise_of
from rocmtest.history.records import Record, percent_better
from rocmtest.history.verdict import BEYOND_NOISE, TOO_NOISY, Rule
from rocmtest.model import Outcome, Verdict


class CannotTell(RocmtestError):
    """A gate found no regression, and could not rule one out."""

    exit_code = 3


def judge_change(
    before: Record | None, after: Record, known: Baseline | None, rule: Rule
) -> Verdict:
    """Compares two results. `known` is their series' baseline, which says how noisy it is."""
    if before is None and after.score is None and after.status.is_bad:
        # A program that breaks leaves one record under its own name, in place of its scores.
        return Verdict(Outcome.FAILED, after.reason)
    if before is None or (before.score is None and before.status is not Outcome.PASSED):
        return Verdict(Outcome.UNKNOWN, "the first run has no result")
    if after.score is None:
        return Verdict(Outcome.FAILED if after.status.is_bad else Outcome.PASSED, after.reason)
    if not (before.score and after.score and before.series == after.series):
        return Verdict(Outcome.UNKNOWN, "the scores cannot be compared")
    loss = -percent_better(after.score, before.score, after.series.flag)
    threshold = after.extras.get("threshold", rule.threshold)
    if loss <= threshold:
        return Verdict(Outcome.PASSED)
    sides = (before.samples or [before.score], after.samples or [after.score])
    spread = max((known and known.noise) or 0, *(noise_of(samples) or 0 for samples in sides))
    noise = 100 * BEYOND_NOISE * spread * math.sqrt(sum(1 / len(samples) for samples in sides))
    said = f"{loss:.1f}% worse (threshold {threshold:g}%, noise {noise:.1f}%)"
    # A run that failed has already shown that its loss is more than noise.
    if after.status.is_bad or 100 * abs(math.log(after.score / before.score)) > noise:
        return Verdict(Outcome.FAILED, said)
    return Verdict(Outcome.UNKNOWN, f"{TOO_NOISY}: {said}")

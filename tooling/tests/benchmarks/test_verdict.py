"""The rule itself. tooling/perf/perf_verdict.py measures its error rates."""

import itertools
import statistics

import pytest

from rocmtest.history.baseline import GoodRun, baseline_of
from rocmtest.history.verdict import Rule, judge
from rocmtest.model import Outcome

STEADY = [100, 100.5, 99.5, 100] * 5


def night(history, samples, flag="H", **rule):
    baseline = baseline_of([GoodRun(score, [score]) for score in history], flag)
    supply = itertools.cycle(samples)
    taken = [next(supply)]
    while not (verdict := judge(taken, flag, baseline, Rule(**rule))):
        taken.append(next(supply))
    return verdict, taken


@pytest.mark.parametrize(
    ("history", "samples", "flag", "outcome", "count"),
    [
        (STEADY, [99], "H", Outcome.PASSED, 1),
        (STEADY, [150], "H", Outcome.PASSED, 1),
        (STEADY, [50], "L", Outcome.PASSED, 1),
        (STEADY, [90], "H", Outcome.FAILED, 3),
        (STEADY, [110], "L", Outcome.FAILED, 3),
        (STEADY, [70, 100, 100, 100, 100], "H", Outcome.PASSED, 5),
        ([0.3] * 9, [0.285], "H", Outcome.PASSED, 1),
        ([0.3] * 9, [0.2849], "H", Outcome.FAILED, 3),
        ([100, 900, *STEADY[:6]], [100], "H", Outcome.PASSED, 1),
        ([100, 88, 110, 95, 108, 90] * 3, [40], "H", Outcome.FAILED, 3),
    ],
)
def test_verdicts(history, samples, flag, outcome, count):
    verdict, taken = night(history, samples, flag)
    assert (verdict.outcome, len(taken)) == (outcome, count)


def test_unknown_says_which():
    verdict, taken = night([], [100])
    assert (verdict.outcome, verdict.reason, len(taken)) == (Outcome.UNKNOWN, "no baseline yet", 3)
    for steady_today in (88, 99):
        verdict, taken = night([100, 88, 110, 95, 108, 90] * 3, [steady_today])
        assert (verdict.outcome, len(taken)) == (Outcome.UNKNOWN, 9)
        assert verdict.reason.startswith("too noisy to tell")


def test_a_short_history_needs_more_evidence():
    assert night([100, 102], [92, 95, 93.5])[0].outcome is Outcome.UNKNOWN
    assert night([100, 102] * 10, [92, 95, 93.5])[0].outcome is Outcome.FAILED


def test_the_rule_can_be_changed():
    assert night(STEADY, [90], threshold=15)[0].outcome is Outcome.PASSED
    assert len(night([100, 80, 120] * 6, [90], most_samples=4)[1]) == 4


@pytest.mark.parametrize("before", [1, 5, 20, 100])
@pytest.mark.parametrize("rate", [1, 0.1])
def test_a_drift_is_caught_before_it_totals_ten_percent(before, rate):
    history = (STEADY * 5)[:before]
    for nights in itertools.count(1):
        verdict, taken = night(history, [100 - rate * nights])
        if verdict.outcome is Outcome.FAILED:
            break
        history.append(statistics.median(taken))
    assert 5 < rate * nights < 10


def test_an_improvement_becomes_the_baseline():
    assert night(STEADY + [120] * 11, [100])[0].outcome is Outcome.FAILED

"""A suspect is watched, so that a machine's slow spell is not taken for a regression."""

import itertools
import json

import pytest

from rocmtest.bench import execute
from rocmtest.bench.watch import Watch
from rocmtest.history.baseline import GoodRun, baseline_of
from rocmtest.history.verdict import Rule
from rocmtest.model import Outcome

BASELINE = baseline_of([GoodRun(s, [s]) for s in [100, 100.5, 99.5, 100] * 5], "H")
#: Prints the next line of `times`, and the last for ever.
SCRIPT = "echo >>calls; echo took $(head -n $(wc -l <calls) times | tail -n 1) ms"


@pytest.mark.parametrize(
    ("first", "then", "outcome", "samples", "count"),
    [
        ([], 100, Outcome.PASSED, [100], 1),
        ([], 90, Outcome.FAILED, [90] * 3, 33),
        ([75] * 25, 100, Outcome.PASSED, [100], 28),
        # A spell neither hides a regression nor adds to it.
        ([65] * 10, 90, Outcome.FAILED, [90] * 3, 33),
        ([90] * 3, 65, Outcome.FAILED, [90] * 3, 33),
        ([90] * 5 + [100] * 2, 90, Outcome.FAILED, [90] * 3, 33),
    ],
)
def test_verdicts(first, then, outcome, samples, count):
    watch, taken = Watch("H", BASELINE, Rule()), 0
    supply = itertools.chain(first, itertools.repeat(then))
    while not (verdict := watch.verdict()):
        watch.add(next(supply))
        taken += 1
    assert (verdict.outcome, watch.samples, taken) == (outcome, samples, count)


def test_in_a_run(extended, here, monkeypatch):
    def night(times, **verdict):
        entry = {"name": "a", "command": ["sh", "-c", SCRIPT], "pattern": r"took (\S+)"}
        sections = {"Benchmarks": [entry | {"unit": "ms", "direction": "L"}], "Verdict": verdict}
        (here / "config.yml").write_text("Config: " + json.dumps(sections))
        (here / "times").write_text("".join(f"{time}\n" for time in times))
        (here / "calls").write_text("")
        record = extended("custom").records["a"]
        return record["status"], record["score"], len((here / "calls").read_text())

    spell, pauses = [125] * 12 + [100], []
    monkeypatch.setattr(execute, "SECONDS_PER_WATCHED", 1000)
    monkeypatch.setattr(execute, "sleep", pauses.append)
    assert night([100]) == ("UNKNOWN", 100, 3) and not pauses
    assert night(spell, MaxWatchSeconds=0) == ("FAIL", 125, 3) and not pauses
    assert night(spell) == ("PASS", 100, 15)
    assert len(pauses) == 12 and all(0 < pause < 1000 for pause in pauses)
    assert night([125]) == ("FAIL", 125, 33)


def test_a_lasting_slowdown_after_one_night_keeps_failing(extended, here):
    entry = {"name": "a", "command": ["sh", "-c", SCRIPT], "pattern": r"took (\S+)"}
    entries = [entry | {"unit": "GB/s", "direction": "H"}]
    (here / "config.yml").write_text("Config: " + json.dumps({"Benchmarks": entries}))

    def night(level):
        scores = [level * factor for factor in (1, 1.04, 0.98, 1.02, 0.97)] * 20
        (here / "times").write_text("".join(f"{score}\n" for score in scores))
        (here / "calls").write_text("")
        record = extended("custom").records["a"]
        return record["status"], record["lkg_score"]

    assert list(map(night, [1000, 800, 800])) == [("UNKNOWN", None), *[("FAIL", 1000)] * 2]

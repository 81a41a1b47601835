"""Checks the speed-ups that a causal profile predicts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rocmtest.traces.causal import CausalProfile, Speedup
from rocmtest.traces.checks.verdict import near, table, verdict
from rocmtest.traces.errors import BadRequest

__all__ = ["ExpectedSpeedup", "check_causal"]


@dataclass(frozen=True)
class ExpectedSpeedup:
    """`name` and `point` are regular expressions to search for. The numbers are percentages."""

    name: str
    point: str
    virtual_speedup: int
    speedup: float
    tolerance: float

    def selects(self, name: str, point: str) -> bool:
        try:
            return bool(re.search(self.name, name) and re.search(self.point, point))
        except re.error as error:
            raise BadRequest(f"{error.pattern!r} is not a regular expression: {error}") from None


def check_causal(
    profile: CausalProfile,
    expected: Iterable[ExpectedSpeedup] = (),
    *,
    allow_noise: bool = False,
    min_experiments: int = 2,
) -> str:
    """The profile has experiments, and each expectation matches speed-ups that all meet it.

    `allow_noise` widens a tolerance by the larger standard deviation of the point and its baseline.
    """
    speedups = profile.speedups(min_experiments)
    baselines = {(s.name, s.point): s for s in speedups if s.virtual_speedup == 0}

    def misses(each: ExpectedSpeedup) -> Iterator[str]:
        tried = (s for s in speedups if s.virtual_speedup == each.virtual_speedup)
        matching = [s for s in tried if each.selects(s.name, s.point)]
        if not matching:
            yield _why_none(profile, each, min_experiments)
        for s in matching:
            noise = max(s.stddev, baselines[s.name, s.point].stddev) if allow_noise else 0
            if not abs(s.speedup - each.speedup) <= each.tolerance + noise:
                allowed = f", with {noise:.2f} allowed for noise" if allow_noise else ""
                yield f"{s.speedup:.2f}% for {s.name!r}{allowed}"

    progressed = any(run.visits for run in profile.experiments)
    failures = [] if progressed else ["expected experiments that pass a progress point, found none"]
    for each in expected:
        wanted = f"{each.speedup:g}% +/- {each.tolerance:g} at {each.point!r}"
        wanted += f" from making {each.name!r} {each.virtual_speedup}% faster"
        failures += [f"expected {wanted}, found {found}" for found in misses(each)]
    return verdict(profile.source, failures, speedup_table(speedups) if speedups else "")


SPEEDUP_HEADER = ("experiment", "progress point", "virtual %", "speed-up %", "stddev", "runs")


def speedup_row(s: Speedup) -> tuple[object, ...]:
    return s.name, s.point, s.virtual_speedup, f"{s.speedup:.2f}", f"{s.stddev:.2f}", s.experiments


def speedup_table(speedups: Iterable[Speedup]) -> str:
    return table([SPEEDUP_HEADER, *map(speedup_row, speedups)])


def _why_none(profile: CausalProfile, expected: ExpectedSpeedup, needed: int) -> str:
    runs = [run for run in profile.experiments if run.visits]
    counts = Counter(run.virtual_speedup for run in runs if expected.selects(run.name, run.point))
    if not counts:
        names = {text for run in runs for text in (run.name, run.point)}
        return "no such experiment" + (near(expected.name, names) or near(expected.point, names))
    tried = ", ".join(f"{count} at {virtual}%" for virtual, count in sorted(counts.items()))
    return f"too few experiments ({tried}); it and the baseline need {needed} each"

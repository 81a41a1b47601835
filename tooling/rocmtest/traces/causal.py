"""Reads causal profiles, and works out the speed-ups that their experiments predict."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rocmtest.traces.files import StrPath, load_json, shaped_as

__all__ = ["CausalProfile", "Experiment", "Speedup", "read_causal"]

ROOT_KEYS = ("rocprofsys", "omnitrace")


@dataclass(frozen=True)
class Experiment:
    """How often one progress point was passed while one function or line was sped up."""

    name: str
    point: str
    virtual_speedup: int
    duration: int
    visits: int


@dataclass(frozen=True)
class Speedup:
    """The program's predicted speed-up and its standard deviation, both in percent."""

    name: str
    point: str
    virtual_speedup: int
    speedup: float
    stddev: float
    experiments: int


@dataclass(frozen=True)
class CausalProfile:
    source: str
    experiments: Sequence[Experiment] = field(repr=False)

    def speedups(self, min_experiments: int = 2) -> list[Speedup]:
        """One for each virtual speed-up that, like its baseline, was tried often enough."""
        groups: dict[tuple[str, str, int], list[Experiment]] = defaultdict(list)
        for run in self.experiments:
            if run.visits > 0 and run.duration > 0:
                groups[run.name, run.point, run.virtual_speedup].append(run)
        enough = {key: runs for key, runs in groups.items() if len(runs) >= min_experiments}
        return [
            _speedup(runs, _period(enough[name, point, 0]))
            for (name, point, _), runs in sorted(enough.items())
            if (name, point, 0) in enough
        ]


def _period(runs: Sequence[Experiment]) -> float:
    return sum(run.duration for run in runs) / sum(run.visits for run in runs)


def _speedup(runs: Sequence[Experiment], baseline: float) -> Speedup:
    def percent(period: float) -> float:
        return 100 * (baseline - period) / baseline

    each = [percent(_period([run])) for run in runs]
    mean = sum(each) / len(each)
    stddev = math.sqrt(sum((value - mean) ** 2 for value in each) / max(len(each) - 1, 1))
    first, speedup = runs[0], percent(_period(runs))
    return Speedup(first.name, first.point, first.virtual_speedup, speedup, stddev, len(runs))


def read_causal(path: StrPath, *more: StrPath) -> CausalProfile:
    """The experiments of all the files together."""
    profiles = [parse_causal(each, load_json(each)) for each in (path, *more)]
    experiments = [run for profile in profiles for run in profile.experiments]
    return CausalProfile(", ".join(profile.source for profile in profiles), experiments)


def parse_causal(path: StrPath, document: Any) -> CausalProfile:
    with shaped_as(path, "causal JSON"):
        root = document[next((key for key in ROOT_KEYS if key in document), ROOT_KEYS[0])]
        return CausalProfile(str(path), list(_experiments(root["causal"]["records"])))


def _whole(value: Any) -> int:
    """Wider numbers would overflow the floats of the speed-ups."""
    if (number := int(value)).bit_length() > 64:
        raise ValueError("a number does not fit in 64 bits")
    return number


def _experiments(records: Any) -> Iterator[Experiment]:
    for record in records:
        for run in record["experiments"]:
            selection, info = run["selection"], run["selection"]["info"]
            name = (
                info["dfunc"] if selection["symbol_address"] else f"{info['file']}:{info['line']}"
            )
            virtual, duration = _whole(run["virtual_speedup"]), _whole(run["duration"])
            for point in run["progress_points"]:
                yield Experiment(
                    str(name), str(point["name"]), virtual, duration, _whole(point["delta"])
                )

"""What the speed measurements share.

A measurement is a module `tooling/perf/perf_TOPIC.py` with a generator
`measure(scratch: Path) -> Iterator[Figure]`. `nox -s perf [-- TOPIC...]` runs them, as does
`python tooling/perf [TOPIC...]`.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_OUTSIDE_SETTINGS = ("BENCHMARK_DB_", "GITHUB_", "ROCMTEST_", "ROCPROFSYS_")


@dataclass(frozen=True)
class Figure:
    """A ratio or a rate, with its target if it has one."""

    what: str
    value: float
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        too_low = self.at_least is not None and self.value < self.at_least
        return not (too_high or too_low)


def own_environment(scratch: Path) -> dict[str, str]:
    """A deliberate regression must reach no real history or summary."""
    environ = {k: v for k, v in os.environ.items() if not k.startswith(_OUTSIDE_SETTINGS)}
    return environ | {"ROCMTEST_LOCK_DIR": str(scratch / "locks")}


def cpu_clock() -> float:
    """CPU seconds of this process and of the children it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def side_by_side(
    *actions: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = cpu_clock
) -> list[float]:
    """The best time of each action. They take turns, so that all meet the same machine load."""
    best = [float("inf")] * len(actions)
    for _ in range(repeats):
        for index, action in enumerate(actions):
            start = clock()
            action()
            best[index] = min(best[index], clock() - start)
    return best

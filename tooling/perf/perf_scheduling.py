"""Whole runs of tests that sleep, against the least time that four slots could take."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

from commands import command
from measure import Figure, side_by_side
from naps import SLOTS, build_naps, ctest, rocmtest_run

_PYTHON_TESTS = """
import time, pytest

@pytest.mark.parametrize("milliseconds", {})
def test_it(milliseconds):
    time.sleep(milliseconds / 1000)
"""


def measure(scratch: Path) -> Iterator[Figure]:
    chance = random.Random(1)
    weights = [chance.lognormvariate(0, 1.5) for _ in range(120)]
    sleeps = [round(100_000 * weight / sum(weights)) for weight in weights]
    bound = max(sum(sleeps) / SLOTS, max(sleeps)) / 1000
    native, mixed = scratch / "native", scratch / "mixed"
    build_naps(native, sleeps)
    build_naps(mixed, sleeps[::2])
    (mixed / "test_mine.py").write_text(_PYTHON_TESTS.format(sleeps[1::2]))
    runs = [
        command(*rocmtest_run(), cwd=native),
        command(*rocmtest_run(), "test_hit.py", "test_mine.py", cwd=mixed),
        command(*ctest(), cwd=native),
    ]
    for run in runs:
        run()  # which learns the durations
    ours, both, theirs = side_by_side(*runs, repeats=1, clock=time.monotonic)
    detail = f"the bound is {bound:.1f} s, the longest test {max(sleeps) / 1000:.1f} s"
    yield Figure("skewed suite / lower bound", ours / bound, at_most=1.05, detail=detail)
    yield Figure("half of it as Python tests / lower bound", both / bound, at_most=1.15)
    yield Figure("CTest / lower bound", theirs / bound)

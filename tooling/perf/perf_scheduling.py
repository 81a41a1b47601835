"""Whole runs beside plain xdist and CTest: a skewed suite, and many empty tests."""

import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from commands import ROCMTEST, command
from measure import Figure, side_by_side

_WORKERS = 4
_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int count, char** words) {
  if (atoi(words[1])) usleep(1000 * atoi(words[1]));
  return puts("PASSED") < 0;
}
"""
_BARE_TEST = """
import subprocess, pytest

@pytest.mark.parametrize("milliseconds", {})
def test_it(milliseconds):
    subprocess.run([{!r}, str(milliseconds)], check=True)
"""


def measure(scratch: Path) -> Iterator[Figure]:
    yield from _skewed(scratch / "skewed")
    yield from _empty(scratch)


def _skewed(folder: Path) -> Iterator[Figure]:
    chance = random.Random(1)
    weights = [chance.lognormvariate(0, 1.5) for _ in range(120)]
    sleeps = [round(100_000 * weight / sum(weights)) for weight in weights]
    bound = max(sum(sleeps) / _WORKERS, max(sleeps)) / 1000
    ours, xdist, ctest = _runners(folder, sleeps)
    ours()  # these two learn the durations
    ctest()
    seconds = side_by_side(ours, xdist, ctest, repeats=1, clock=time.monotonic)
    detail = f"the bound is {bound:.1f} s, the longest test {max(sleeps) / 1000:.1f} s"
    yield Figure("second run / lower bound", seconds[0] / bound, at_most=1.10, detail=detail)
    yield Figure("plain xdist / lower bound", seconds[1] / bound)
    yield Figure("CTest's second run / lower bound", seconds[2] / bound)


def _empty(scratch: Path) -> Iterator[Figure]:
    runners = _runners(scratch / "1000", [0] * 1000)
    ours, xdist, ctest = side_by_side(*runners, repeats=3, clock=time.monotonic)
    detail = f"{ours:.2f} s against {xdist:.2f} s"
    yield Figure("1,000 empty tests / bare xdist", ours / xdist, at_most=1.5, detail=detail)
    yield Figure("1,000 empty tests / CTest", ours / ctest, detail=f"CTest took {ctest:.2f} s")
    runners = _runners(scratch / "10000", [0] * 10_000)
    large, large_xdist = side_by_side(*runners[:2], repeats=1, clock=time.monotonic)
    yield Figure("time per test at 10,000 / at 1,000", large / ours / 10, at_most=1.0)
    yield Figure("10,000 empty tests / bare xdist", large / large_xdist)


def _runners(folder: Path, sleeps: Sequence[int]) -> list[Callable[[], None]]:
    """The same native tests under rocmtest, plain xdist and plain CTest."""
    for name in ("src", "bare", "ctest"):
        (folder / name).mkdir(parents=True)
    lines = "".join(f" * RUN_NAMED: %t t{n} {sleep}\n" for n, sleep in enumerate(sleeps))
    (folder / "src/nap.c").write_text(f"/*\n * BUILD: %t %s\n{lines} */{_PROGRAM}")
    command(*ROCMTEST, "build", "--platform=host", "--hit=src", cwd=folder)()
    program = str(folder / "build/directed_tests/nap")
    (folder / "bare/test_bare.py").write_text(_BARE_TEST.format(list(sleeps), program))
    tests = "".join(f'add_test(t{n} "{program}" {sleep})\n' for n, sleep in enumerate(sleeps))
    (folder / "ctest/CTestTestfile.cmake").write_text(tests)
    # Whatever other plugins this environment has would pad both sides.
    only_xdist = ("--disable-plugin-autoload", "-p", "xdist", "-n", _WORKERS)
    return [
        command(*ROCMTEST, "run", *only_xdist, "-p", "rerunfailures", cwd=folder),
        command(sys.executable, "-m", "pytest", *only_xdist, "bare", cwd=folder),
        command("ctest", f"-j{_WORKERS}", "--test-dir", "ctest", cwd=folder),
    ]

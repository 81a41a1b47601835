"""What an empty native test costs, beside plain CTest and as suites grow."""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from commands import command
from measure import Figure, side_by_side
from naps import build_naps, ctest, rocmtest_run

_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
open("peak", "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
"""
_ENTRY_RUNS = 10


def measure(scratch: Path) -> Iterator[Figure]:
    small, medium, large = folders = [scratch / str(count) for count in (1000, 10_000, 100_000)]
    for folder in folders:
        build_naps(folder, [0] * int(folder.name))
    yield from _beside_ctest(small, repeats=10, at_most=1.5)
    yield from _beside_ctest(medium, repeats=2, at_most=0.6)
    yield from _under_ctest(small, large)
    yield from _growth(small, medium, large)


def _beside_ctest(folder: Path, repeats: int, at_most: float) -> Iterator[Figure]:
    runs = [
        command(*rocmtest_run(), cwd=folder),
        command(*rocmtest_run(), "--ctest=ctest", cwd=folder),
        command(*ctest(), cwd=folder),
    ]
    *ours, theirs = side_by_side(*runs, repeats=repeats)
    for kind, seconds in zip(("HIT", "CTest"), ours, strict=True):
        what = f"{int(folder.name):,} empty {kind} tests / plain CTest"
        detail = f"{seconds:.2f} s against {theirs:.2f} s"
        yield Figure(what, seconds / theirs, at_most=at_most, detail=detail)


def _growth(*folders: Path) -> Iterator[Figure]:
    """Each is a first run: a new output folder, and no durations."""
    counts, seconds, kibibytes = [int(folder.name) for folder in folders], [], []
    for folder in folders:
        fresh = ("--output-dir=fresh", "--durations-file=fresh.json", "--cache-clear")
        run = command(sys.executable, "-c", _PEAK_MEMORY, *rocmtest_run(), *fresh, cwd=folder)
        seconds += side_by_side(run, repeats=1)
        kibibytes.append(int((folder / "peak").read_text()))
    for name, unit, totals in (
        ("time", "ms", [1000 * s for s in seconds]),
        ("memory", "KiB", kibibytes),
    ):
        each = [total / count for total, count in zip(totals, counts, strict=True)]
        detail = ", ".join(f"{v:.2f} {unit} at {n:,}" for v, n in zip(each, counts, strict=True))
        yield Figure(f"{name} per test at 100,000 / at 10,000", each[2] / each[1], 1, detail=detail)


def _under_ctest(*folders: Path) -> Iterator[Figure]:
    """The command that CTest runs for one of our tests, without CTest's own cost."""

    def entry(folder: Path):
        text = (folder / "build/CTestTestfile.cmake").read_text()
        run = command(*shlex.split(re.search(r"(?m)^add_test\(\S+ (.*)\)$", text)[1]), cwd=folder)
        return lambda: [run() for _ in range(_ENTRY_RUNS)]

    bare = command(sys.executable, "-S", "-c", "", cwd=folders[0])
    times = side_by_side(
        *map(entry, folders), lambda: [bare() for _ in range(_ENTRY_RUNS)], repeats=20
    )
    small, large, python = (1000 * seconds / _ENTRY_RUNS for seconds in times)
    detail = f"starting a bare Python takes {python:.0f} ms"
    yield Figure("ms for one of our tests under CTest", small, at_most=40, detail=detail)
    yield Figure("the same in a tree of 100,000 / of 1,000", large / small, at_most=1.1)

"""What an empty native test costs, beside plain CTest and as suites grow."""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from commands import ROCMTEST, command
from measure import Figure, side_by_side
from naps import SLOTS, build_naps, ctest, rocmtest_run

_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
open("peak", "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
"""
_ENTRY_RUNS = 10


def measure(scratch: Path) -> Iterator[Figure]:
    tiny, small, medium, large = folders = [scratch / str(10**n) for n in range(2, 6)]
    for folder in folders:
        build_naps(folder, [0] * int(folder.name))
    yield _beside(_direct(tiny), ctest(), tiny, "CTest tests / plain CTest", 20, at_most=3)
    yield _beside(_direct(small), ctest(), small, "CTest tests / plain CTest", 10, at_most=1)
    yield _beside(_direct(medium), _make(medium), medium, "CTest tests / make", 3, at_most=2)
    yield _beside(rocmtest_run(), ctest(), small, "HIT tests / plain CTest", 10, at_most=1.5)
    yield _beside(rocmtest_run(), ctest(), medium, "HIT tests / plain CTest", 2, at_most=0.6)
    yield from _under_ctest(small, large)
    yield from _growth(small, medium, large)


def _direct(folder: Path) -> list[object]:
    return [*ROCMTEST, "run", "-n", SLOTS, f"--ctest={folder / 'ctest'}"]


def _make(folder: Path) -> list[object]:
    """It starts the same programs, with no shell between."""
    names = " ".join(f"t{n}" for n in range(int(folder.name)))
    rules = f".PHONY: all {names}\nall: {names}\n{names}:\n\t@build/directed_tests/nap 0\n"
    (folder / "Makefile").write_text(rules)
    return ["make", f"-j{SLOTS}"]


def _beside(
    ours: list[object], theirs: list[object], folder: Path, what: str, repeats: int, at_most: float
) -> Figure:
    runs = command(*ours, cwd=folder), command(*theirs, cwd=folder)
    seconds, peer = side_by_side(*runs, repeats=repeats)
    detail = f"{seconds:.2f} s against {peer:.2f} s"
    return Figure(f"{int(folder.name):,} empty {what}", seconds / peer, at_most, detail=detail)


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

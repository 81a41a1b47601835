"""Python tests with leases, against the same tests under plain `pytest -n 2`."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from commands import ROCMTEST, command, environment
from measure import Figure, side_by_side

_PLUGINS = ("--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures")
_LEASES = ("--gpu-pool=0,1", "--gpus=1", "--output-dir=out")
_FUNCTION = "@pytest.mark.parametrize('n', range(100))\ndef test_{name}(n): pass\n"


def measure(scratch: Path) -> Iterator[Figure]:
    ours, theirs = _commands(scratch, "empty", files=3)
    times = side_by_side(command(*ours, cwd=scratch), command(*theirs, cwd=scratch), repeats=3)
    yield _ratio("3,000 empty tests with leases / pytest -n 2, CPU time", times, "s", 1.3)
    # One test of each file is chosen, so that no worker can leave a file out.
    ours, theirs = _commands(scratch, "large", "-k", "test_3[7]", files=100)
    times = side_by_side(command(*ours, cwd=scratch), command(*theirs, cwd=scratch), repeats=2)
    yield _ratio("100,000 collected and 100 run / pytest -n 2, CPU time", times, "s", 1.2)
    memory = [_peak_memory(words, scratch) for words in (ours, theirs)]
    yield _ratio("the same, peak memory of all processes", memory, "MiB", 1.2)


def _commands(scratch: Path, name: str, *more: str, files: int) -> tuple[list[str], list[str]]:
    """Each file has 1,000 tests."""
    (folder := scratch / name).mkdir()
    (folder / "pytest.ini").write_text("[pytest]\n")
    functions = "".join(_FUNCTION.format(name=number) for number in range(10))
    for number in range(files):
        (folder / f"test_{number}_.py").write_text(f"import pytest\n{functions}")
    shared = [name, *_PLUGINS, "-n2", "-q", *more]
    return [*ROCMTEST, "run", *shared, *_LEASES], [sys.executable, "-m", "pytest", *shared]


def _ratio(what: str, values: Sequence[float], unit: str, at_most: float) -> Figure:
    detail = f"{values[0]:.1f} {unit} against {values[1]:.1f} {unit}"
    return Figure(what, values[0] / values[1], at_most=at_most, detail=detail)


def _peak_memory(words: Sequence[str], cwd: Path) -> float:
    """In MiB. Processes are known by their folder, since ours have sessions of their own."""
    peak = 0
    with subprocess.Popen(words, cwd=cwd, env=environment(cwd), stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, sum(_resident(each, cwd) for each in Path("/proc").glob("[0-9]*")))
            time.sleep(0.1)
    return peak * os.sysconf("SC_PAGE_SIZE") / 2**20


def _resident(process: Path, cwd: Path) -> int:
    try:
        is_ours = (process / "cwd").samefile(cwd)
        return int((process / "statm").read_text().split()[1]) if is_ours else 0
    except OSError:
        return 0

"""What an empty GoogleTest case costs in a batch, beside an empty function under bare pytest."""

import sys
from collections.abc import Iterator
from pathlib import Path

from commands import ROCMTEST, command
from measure import Figure, side_by_side

_SOURCE = Path(__file__).parents[1] / "tests/gtest/scripted.cpp"
_FEW, _MANY = 20_000, 200_000


def measure(scratch: Path) -> Iterator[Figure]:
    command("g++", "-O2", _SOURCE, "-o", "cases", "-lgtest", "-pthread", cwd=scratch)()
    (scratch / "test_bare.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(_FEW)))

    def ours(count: int, *more: str):
        cache = f"ROCMTEST_CACHE_DIR={scratch}/cache-{count}"
        words = ("run", "--gtest=cases", "--gtest-batch=auto", f"--output-dir=out-{count}", *more)
        return command("env", f"MANY={count}", cache, *ROCMTEST, *words, cwd=scratch)

    pytest = (sys.executable, "-m", "pytest", "--disable-plugin-autoload", "test_bare.py")
    runs = command(*pytest, cwd=scratch), ours(_FEW), ours(_FEW, "-n", "4"), ours(_MANY)
    bare, serial, parallel, many = side_by_side(*runs, repeats=3)
    for how, seconds in (("serial", serial), ("-n 4", parallel)):
        detail = f"{seconds:.2f} s against {bare:.2f} s"
        yield Figure(f"{_FEW:,} cases, {how} / bare pytest", seconds / bare, 1, detail=detail)
    few, lots = 1000 * serial / _FEW, 1000 * many / _MANY
    detail = f"{lots:.3f} ms against {few:.3f} ms"
    yield Figure(f"time per case at {_MANY:,} / at {_FEW:,}", lots / few, 1, detail=detail)

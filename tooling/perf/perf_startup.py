"""Collecting the bundled suites from a warm .pyz, against doing so in a virtual environment."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from commands import ROCMTEST, command
from measure import Figure, side_by_side

_COLLECT = ("--collect-only", "-q")


def measure(scratch: Path) -> Iterator[Figure]:
    command(*ROCMTEST, "build", "--platform=host", "--build-type=Debug", cwd=scratch)()
    command(*ROCMTEST, "install", "--prefix=prefix", cwd=scratch)()
    # The plugins that the .pyz has, and no others.
    plugins = ("--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures")
    pyz = "prefix/share/rocprofiler-systems/tests/rocprofsys-tests.pyz"
    packed, plain = side_by_side(
        command(sys.executable, pyz, *_COLLECT, cwd=scratch),
        command(*ROCMTEST, "run", *plugins, *_COLLECT, cwd=scratch),
        repeats=10,
        clock=time.monotonic,
    )
    detail = f"{packed:.2f} s against {plain:.2f} s"
    yield Figure("warm .pyz / virtual environment", packed / plain, at_most=1.2, detail=detail)

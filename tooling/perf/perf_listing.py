"""How the cost of a CTest tree grows: listing its tests, and tests whose programs are missing."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from commands import ROCMTEST, environment
from measure import Figure, side_by_side

from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.kinds.ctest.listing import CTestTree

#: As gtest_discover_tests writes a case.
_TEST = """add_test(Suite.Case{n} {program} --gtest_filter=Suite.Case{n})
set_tests_properties(Suite.Case{n} PROPERTIES WORKING_DIRECTORY "{folder}"
  SKIP_REGULAR_EXPRESSION SKIPPED)
"""


def measure(scratch: Path) -> Iterator[Figure]:
    trees = [_tree(scratch, count, sys.executable) for count in (3000, 30_000)]
    yield _ratio("listing 30,000 CTest tests of one file / 3,000", *map(_listing, trees))
    trees = [_tree(scratch, count, "./absent") for count in (500, 5000)]
    yield _ratio("running 5,000 CTest tests with no program / 500", *map(_failing_run, trees))


def _ratio(what: str, small: Callable[[], None], large: Callable[[], None]) -> Figure:
    few, many = side_by_side(small, large, repeats=3)
    return Figure(what, many / few, at_most=12, detail=f"{many:.2f} s against {few:.2f} s")


def _tree(scratch: Path, count: int, program: str) -> Path:
    (folder := scratch / str(count)).mkdir()
    tests = (_TEST.format(n=n, program=program, folder=folder) for n in range(count))
    (folder / "CTestTestfile.cmake").write_text("".join(tests))
    return folder


def _listing(folder: Path) -> Callable[[], None]:
    """Without the start of a run, which would flatter the ratio."""

    def list_tests() -> None:
        with scratch_sandbox(os.environ, timeout=None) as sandbox:
            found = CTestTree(folder, Settings.read()).entries(sandbox)
        if len(found) != int(folder.name):
            sys.exit(f"{len(found)} tests were listed in {folder}")

    return list_tests


def _failing_run(folder: Path) -> Callable[[], None]:
    command, env = [*ROCMTEST, "run", "-n4", "--ctest=."], environment(folder)

    def run() -> None:
        finished = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if finished.returncode != 1:
            sys.exit(
                f"{command} should have failed:\n{(finished.stdout + finished.stderr)[-3000:]}"
            )

    return run

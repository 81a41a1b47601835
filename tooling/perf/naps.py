"""Native tests that only sleep, as a HIT tree of ours and as a plain CTest tree."""

import re
from collections.abc import Sequence
from pathlib import Path

from commands import ROCMTEST, command

SLOTS = 4
_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int count, char** words) {
  if (atoi(words[1])) usleep(1000 * atoi(words[1]));
  return puts("PASSED") < 0;
}
"""


def build_naps(folder: Path, milliseconds: Sequence[int]) -> None:
    """Makes `build` and `ctest` in the folder."""
    for name in ("src", "ctest"):
        (folder / name).mkdir(parents=True)
    lines = "".join(f" * RUN_NAMED: %t t{n} {sleep}\n" for n, sleep in enumerate(milliseconds))
    (folder / "src/nap.c").write_text(f"/*\n * BUILD: %t %s\n{lines} */{_PROGRAM}")
    command(*ROCMTEST, "build", "--platform=host", "--hit=src", cwd=folder)()
    program = folder / "build/directed_tests/nap"
    tests = (f'add_test(t{n} "{program}" {sleep})\n' for n, sleep in enumerate(milliseconds))
    (folder / "ctest/CTestTestfile.cmake").write_text("".join(tests))
    # It names the real ctest. The one that pip puts on PATH starts a Python first.
    cache = re.search(r"CMAKE_CTEST_COMMAND.*", (folder / "build/CMakeCache.txt").read_text())[0]
    (folder / "ctest/CMakeCache.txt").write_text(cache)
    (folder / "real-ctest").symlink_to(cache.partition("=")[2])


def rocmtest_run() -> list[object]:
    """With the plugins of an installed rocmtest, whatever others this environment has."""
    plugins = ("--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures")
    return [*ROCMTEST, "run", *plugins, "-n", SLOTS]


def ctest() -> list[object]:
    return ["./real-ctest", f"-j{SLOTS}", "--test-dir", "ctest"]

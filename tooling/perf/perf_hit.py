"""Scanning a HIT tree against only reading it, and what sharing an object saves."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from commands import ROCMTEST, command
from measure import Figure, side_by_side

from rocmtest.kinds.hit.plan import plan
from rocmtest.kinds.hit.scan import Root, scan
from rocmtest.kinds.hit.selection import Selection
from rocmtest.workspace import sources

# The proportions of HIP's rocm-5.7.1 tree: 360 files of 7 KB, 260 annotated, 409 tests.
_FILES = 360
_BODY = "  HIPCHECK(hipMemcpy(out, in, n * sizeof(float), hipMemcpyDefault));  /* copy */\n" * 88
_BLOCK = """/* HIT_START
 * BUILD: %t %s ../test_common.cpp NVCC_OPTIONS -std=c++11 EXCLUDE_HIP_PLATFORM nvidia
 * TEST: %t
{} * HIT_END
 */
"""


def measure(scratch: Path) -> Iterator[Figure]:
    roots = [_generate(scratch / str(count), count) for count in (_FILES, 10 * _FILES)]
    actions = [partial(action, root) for root in roots for action in (_read, _plan)]
    read, planned, read_large, planned_large = side_by_side(*actions, repeats=15)
    detail = f"{planned * 1000:.1f} ms against {read * 1000:.1f} ms"
    yield Figure("scan and plan 360 files / read them", planned / read, at_most=8, detail=detail)
    yield Figure("the same at 3,600 files", planned_large / read_large, at_most=8)
    yield Figure("time per file at 3,600 / at 360", planned_large / planned / 10, at_most=1.5)
    for platform in ["host", "amd"] if shutil.which("hipcc") else ["host"]:
        builds = [_build(scratch / f"{platform}-{share}", platform, share) for share in (0, 1)]
        apart, shared = side_by_side(*builds, repeats=1)
        what = f"{platform} build with test_common.cpp compiled per target / once"
        yield Figure(
            what, apart / shared, at_least=1.5, detail=f"{apart:.0f} s against {shared:.0f} s"
        )


def _generate(root: Path, count: int) -> Path:
    for number in range(count):
        path = root / f"topic{number // 12}" / f"hipCase{number}.cpp"
        path.parent.mkdir(parents=True, exist_ok=True)
        named = " * TEST_NAMED: %t %t-large -N 256M --tests 0x1\n" * (number % 5 < 3)
        path.write_text(_BLOCK.format(named) * (number % 18 < 13) + _BODY)
    return root


def _read(root: Path) -> None:
    for folder, _, names in os.walk(root):
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                file.read()


def _plan(root: Path) -> None:
    assert len(plan(scan([Root("directed_tests", root)]), Selection.of("amd")).tests) > _FILES


def _build(folder: Path, platform: str, share: int) -> "partial[None]":
    """Builds a copy of our HIP suite. A flag of its own makes each target compile everything."""
    shutil.copytree(sources.ROOT / "suites/hip", folder / "src")
    for number, path in enumerate(folder.glob("src/*/*.cpp")):
        flag = f"test_common.cpp HIPCC_OPTIONS -DOWN={0 if share else number}"
        path.write_text(path.read_text().replace("test_common.cpp", flag))
    command(*ROCMTEST, "configure", "--platform", platform, "--hit", "src", cwd=folder)()
    return partial(command("cmake", "--build", "build", "--target", "directed_tests", cwd=folder))

"""What `rocmtest ctest` adds to a run, and what it takes to select from a large tree."""

from collections.abc import Iterator
from pathlib import Path

from commands import ROCMTEST, command
from measure import Figure, side_by_side

from cmake import CMAKE_BIN_DIR

_TEST = "add_test(t{n} true)\nset_tests_properties(t{n} PROPERTIES LABELS tier{tier})\n"


def measure(scratch: Path) -> Iterator[Figure]:
    small, large = _tree(scratch, 1000), _tree(scratch, 10_000)
    front, plain = side_by_side(
        command(*ROCMTEST, "ctest", "-j4", cwd=small),
        command(*ROCMTEST, "run", "--ctest=.", "-n4", cwd=small),
    )
    detail = f"{front:.2f} s against {plain:.2f} s"
    yield Figure("1,000 empty tests: ctest / run --ctest", front / plain, 1.3, detail=detail)
    words = ("-L", "^tier0$", "-j4")
    ours, real = side_by_side(
        command(*ROCMTEST, "ctest", *words, cwd=large),
        command(f"{CMAKE_BIN_DIR}/ctest", *words, cwd=large),
        repeats=3,
    )
    detail = f"{ours:.2f} s against {real:.2f} s"
    yield Figure("100 of 10,000 tests by label: ours / the real ctest", ours / real, detail=detail)


def _tree(scratch: Path, count: int) -> Path:
    (folder := scratch / str(count)).mkdir()
    tests = (_TEST.format(n=n, tier=n % 100) for n in range(count))
    (folder / "CTestTestfile.cmake").write_text("".join(tests))
    return folder

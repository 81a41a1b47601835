"""CHECK_NEAR, from the header alone."""

from pathlib import Path

import pytest

from rocmtest.workspace import sources
from support import run, write_files

PASSING = [
    *("at the limit", "added up", "other ranges", "two steps", "a step from zero"),
    *("same infinity", "allowed nans"),
]
BAD_TOLERANCE = "must be finite and not negative"
FAILING = {
    "worst": "is 9, expected 4 within 1 (element 2, the worst; 2 of 4 differ)",
    "three steps": "expected 1 within 2.38e-07",
    "two steps from zero": "within 1.4e-45",
    "nan": "is nan, expected 1 within 1 (element 1, the worst; 3 of 3 differ)",
    "both nan": "is nan, expected nan",
    "finite for infinite": "is 1, expected inf",
    "opposite infinity": "is -inf, expected inf",
    "large integers": "is 18446744073709551613, expected 18446744073709551615 within 1 ",
    "empty": "has 0 elements and its reference 0",
    "longer": "has 3 elements and its reference 2",
    **dict.fromkeys(["negative tolerance", "nan tolerance", "infinite tolerance"], BAD_TOLERANCE),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Two sources include the header, and -ffast-math lets the compiler forget about NaN."""
    folder = write_files(tmp_path_factory.mktemp("near"), {"b.cpp": "#include <rocmtest/test.h>"})
    flags = ["-std=c++17", "-O1", "-ffast-math", "-Wall", "-Wextra", "-Werror", "-pthread"]
    flags += [f"-isystem{sources.INCLUDE}/host", f"-I{sources.HELPERS}"]
    run("c++", *flags, Path(__file__).with_name("tolerance.cpp"), "b.cpp", cwd=folder)
    return folder / "a.out"


def test_comparisons(program, subtests):
    for name in PASSING:
        with subtests.test(name):
            assert "checks: 1" in run(program, name).stdout
    for name, message in FAILING.items():
        with subtests.test(name):
            shown = run(program, name, expect=1).stdout
            assert message in shown and "tolerance.cpp:" in shown and "PASSED" not in shown

import pytest

from rocmtest.kinds.hit.check import check
from rocmtest.kinds.hit.scan import Root, scan
from rocmtest.kinds.hit.selection import Selection
from support import REPOSITORY, rocmtest


def problems(folder, lines, end=" * HIT_END\n"):
    (folder / "a.cpp").write_text(f"/* HIT_START\n * BUILD: %t %s\n{lines}\n{end} */\n")
    return check(scan([Root("t", folder)]), [Selection.of("amd")])


@pytest.mark.parametrize(
    ("lines", "line", "message", "fatal"),
    [
        (" * TSET: %t", 3, "unknown directive TSET; did you mean TEST?", False),
        (" * Run: %t", 3, "did you mean RUN?", False),
        (" * RUN %t", 3, "this line is ignored", False),
        (" RUN: %t", 3, "this line is ignored", False),
        (" * RUN: %t EXCLUDE_PLATFORM amd", 3, "did you mean EXCLUDE_HIP_PLATFORM?", False),
        (" * RUN: %t HIPCC_OPTIONS -g", 3, "unknown keyword HIPCC_OPTIONS", False),
        (" * RUN: %t EXCLUDE_HIP_PLATFORM NVCC", 3, "unknown platform NVCC", False),
        (" * TEST: %t EXCLUDE_HIP_PLATFORM nvidia nvcc", 3, "unknown platform nvcc", False),
        (" * RUN: other", 3, "t/other, which is never built", False),
        (" * BUILD: b gone.cpp", 3, "missing source", False),
        (" * RUN: %t a b\n * RUN: %t ab", 4, "duplicate test name t/aab.tst, first at", True),
        (" * BUILD: %t %s", 3, "duplicate target t/a", True),
        (" * BUILD: b %s DEPENDS c", 3, "DEPENDS names t/c", True),
        (" * BUILD: b %s DEPENDS b", 3, "circle", True),
        (" * BUILD: ../../b %s", 3, "outside its root", True),
        (" * BUILD: b/ %s", 3, "no file can be named t/b/", True),
        (f" * BUILD: {'b' * 256} %s", 3, "no file can be named", True),
        (" * RUN_NAMED: %t", 3, "needs at least 2 words", True),
    ],
)
def test_each_mistake(tmp_path, lines, line, message, fatal):
    (problem,) = problems(tmp_path, lines)
    assert (problem.path, problem.line, problem.fatal) == (str(tmp_path / "a.cpp"), line, fatal)
    assert message in problem.message


def test_a_block_left_open(tmp_path):
    (problem,) = problems(tmp_path, " * RUN: %t", end="")
    assert (problem.line, problem.message) == (1, "this HIT_START has no HIT_END")


def test_remarks_and_disabled_lines_are_no_mistakes(tmp_path):
    lines = " * // RUN: %t\n * XXRUN: %t\n * TODO: more\n * BUILD_CMD: x %cc %s -o %T/y\n * RUN: y"
    assert problems(tmp_path, lines) == []


def test_the_command(tmp_path):
    problems(tmp_path, " * RUN: other EXCLUDE_HIP_PLATFORM hcc rocclr")
    assert f"{tmp_path}/a.cpp:3: warning:" in rocmtest("hit", "check", tmp_path, expect=1).stdout
    rocmtest("hit", "check", tmp_path, "--platform", "hcc")
    assert "Problems: 0" in rocmtest("hit", "check", REPOSITORY / "suites/hip").stdout

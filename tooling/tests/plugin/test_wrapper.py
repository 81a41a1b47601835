"""--wrapper and the `wrapper` key, with real valgrind where it is installed."""

import shutil

import pytest

from ctest.trees import ours, test, tree_of
from support import rocmtest, run, write_files

NOTING = '#!/bin/sh\nexport SEEN="$SEEN[$1]"; shift; exec "$@"'


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_valgrind_fails_a_test_that_passes_alone(tmp_path):
    source = "#include <stdlib.h>\nint main(void) { char* p = malloc(4); p[4] = 1; return 0; }"
    write_files(tmp_path, {"overrun.c": source})
    run("cc", "-w", "overrun.c", "-o", "overrun", cwd=tmp_path)
    tree = tree_of(tmp_path / "t", f"add_test(a {tmp_path}/overrun)")
    ours(tree, expect=0)
    result = ours(tree, "--wrapper", "valgrind -q --error-exitcode=9", expect=1).results["a"]
    assert result["message"] == "overrun exited with 9" and "Invalid write" in result["output"]
    assert "Invalid write" in run(tmp_path / "out/a/repeat.sh", expect=9).stdout


def test_the_files_wrapper_goes_before_the_flags(tmp_path):
    config = """
        wrapper = "./note all"
        [[tests]]
        match = "::own"
        wrapper = "./note 'its own'"
        [[tests]]
        match = "::none"
        wrapper = ""
        """
    write_files(tmp_path, {"note": NOTING, "rocmtest.toml": config})
    seen = {"plain": "[all][$x *]", "own": "[its own][$x *]", "none": "[$x *]"}
    tree = tree_of(tmp_path / "t", *(test(n, f"""[ "$SEEN" = '{s}' ]""") for n, s in seen.items()))
    shown = ours(tree, "--wrapper", "./note '$x *'", expect=0).stdout
    assert "3 passed" in shown and f"wrapper: {tmp_path}/note '$x *'" in shown
    assert f"{tmp_path}/note" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
def test_a_python_tests_programs_get_it(pytester, run_suite, workers):
    write_files(pytester.path, {"note": NOTING})
    pytester.makepyfile(
        test_it="""
        def test_it(run_program):
            assert run_program(["/bin/sh", "-c", '[ "$SEEN" = [a] ]']).ok
        """
    )
    run_suite("--wrapper=./note a", *workers).assert_outcomes(passed=1)


def test_googletest_cases_get_it_and_their_listing_does_not(sample, tmp_path):
    shown = rocmtest(
        "run", "--gtest", sample, "--wrapper=true", "-x", cwd=tmp_path, expect=1
    ).stdout
    assert "1 failed" in shown


def test_a_missing_program_does_not_become_an_expected_failure(tmp_path):
    lines = f"add_test(a {tmp_path}/gone)\nset_tests_properties(a PROPERTIES WILL_FAIL ON)"
    ours(tree_of(tmp_path / "t", lines), "--wrapper=env", expect=1)


@pytest.mark.parametrize(
    ("flag", "config", "cause"),
    [
        ("no-such-tool -q", "", "--wrapper names no-such-tool, which is not a program"),
        ("env 'a", "", "--wrapper cannot be split"),
        ("", 'wrapper = ["env"]', "a command in quotes"),
        ("", 'wrapper = "env \'a"', "cannot be split"),
    ],
)
def test_mistakes(pytester, run_suite, flag, config, cause):
    write_files(pytester.path, {"rocmtest.toml": config})
    result = run_suite(f"--wrapper={flag}")
    assert result.ret == 4 and cause in result.stderr.str()

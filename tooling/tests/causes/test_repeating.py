"""--repeat, --repeat-for and --rerun-from."""

import shutil

import pytest

from ctest.trees import ours, results_in, test, tree_of
from gtest.running import run_cases
from support import rocmtest, write_files

EVERY_THIRD = "echo >> {0}; test $(( $(wc -l < {0}) % 3 )) != 2"


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_test_has_one_result_and_a_rate(tmp_path, workers):
    shaky = EVERY_THIRD.format(tmp_path / "n")
    python = f"""
        import os, pytest
        def test_shaky(run_program): run_program(["sh", "-c", "{shaky}"])
        def test_steady(run_program): run_program(["true"])
        def test_skips(): pytest.skip("no fan")
    """
    write_files(tmp_path, {"test_it.py": python})
    tree_of(
        tmp_path,
        test("make", "touch made", FIXTURES_SETUP="f"),
        test("shaky", f"test -e made || exit 0; {EVERY_THIRD.format('m')}", FIXTURES_REQUIRED="f"),
        test("tidy", "rm made", FIXTURES_CLEANUP="f"),
    )
    words = ("--ctest=.", "test_it.py", "--repeat=6", "-n", workers, "--output-dir=out")
    shown = rocmtest("run", *words, cwd=tmp_path, expect=1).stdout
    results = results_in(tmp_path / "out")
    assert {name: (r["outcome"], r["failures"], r["runs"]) for name, r in results.items()} == {
        **dict.fromkeys(["shaky", "test_shaky"], ("failed", 2, 6)),
        **dict.fromkeys(["make", "tidy", "test_steady"], ("passed", 0, 6)),
        "test_skips": ("skipped", 0, 0),
    }
    assert " 33.3%  2 of 6  test_it.py::test_shaky" in shown
    assert "2 failed, 3 passed, 1 skipped" in shown
    rounds = sorted(path.name for path in (tmp_path / "out").glob("*.round*"))
    assert rounds == ["shaky.round2", "shaky.round5", "test_shaky.round2", "test_shaky.round5"]


def test_for_a_time_or_until_the_first_failure(tmp_path):
    tree = tree_of(tmp_path / "ct", test("a", "sleep 0.2"), test("b", EVERY_THIRD.format("n")))
    assert (
        1 <= ours(tree, "--repeat-for=1s", "test_ctest.py::a", expect=0).results["a"]["runs"] <= 5
    )
    assert ours(tree, "--repeat-for=1h30m", "-x", expect=1).results["b"]["runs"] == 2
    shown = rocmtest("run", "--repeat-for=10", cwd=tmp_path, expect=4).stdout
    assert "'10' is not a time such as 90s" in shown


def test_what_failed_or_never_started_runs_again_elsewhere(tmp_path):
    tests = [test("good", "true"), test("bad", "test -e fixed"), test("later", "true")]
    ours(tree_of(tmp_path / "here/ct", *tests), "-x", expect=1)
    shutil.copytree(tmp_path / "here/out", tmp_path / "there/out")
    before = (tmp_path / "there/out/results.json").read_text()
    write_files(tree_of(tmp_path / "there/build", *tests), {"fixed": ""})

    def again(*more, expect):
        words = ("run", "--ctest=build", "--output-dir=out", *more)
        return rocmtest(*words, cwd=tmp_path / "there", expect=expect).stdout

    assert "2 passed, 1 deselected" in again("--rerun-from", "out", expect=0)
    assert "no test failed in that run" in again(
        "--rerun-from=out/rerun", "--output-dir=o", expect=5
    )
    again("--rerun-from=out", "--no-such-flag", expect=4)
    assert "nowhere" in again("--rerun-from=nowhere", expect=4)
    tree_of(tmp_path / "there/build", test("bad", "exit 9", SKIP_RETURN_CODE=9), tests[2])
    assert "only skipped here: test_ctest.py::bad" in again("--rerun-from=out", expect=1)
    tree_of(tmp_path / "there/build", *tests[:2])
    assert "1 tests are not here" in again("--rerun-from=out", expect=1)
    assert (tmp_path / "there/out/results.json").read_text() == before


def test_an_order_dependent_failure_comes_with_its_polluter(scripted, tmp_path):
    cases, batch = "S.A=spoil S.B=pass S.C=victim", "--gtest-batch=auto"
    cache = {"ROCMTEST_CACHE_DIR": tmp_path / "cache"}
    finished = run_cases(scripted, tmp_path, cases, batch, "--repeat=2", env=cache, expect=1)
    assert finished.results["S.C"]["failures"] == 2
    (tmp_path / "out").rename(tmp_path / "old")
    for again in ("--lf", "--lf", "--rerun-from=old"):
        finished = run_cases(scripted, tmp_path, cases, again, "-n2", env=cache, expect=1)
        assert finished.outcomes == {"S.A": "passed", "S.C": "failed"}

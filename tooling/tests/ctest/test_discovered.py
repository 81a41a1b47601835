"""Batches of the one-case tests that CMake's and Catch2's own scripts register."""

import pytest

from catch2.compiled import VERSIONS, catch2_sample
from ctest.trees import direct, ours, tree_of, verdicts
from gtest.running import process_count, run_cases
from support import run, write_files

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(discovered NONE)
enable_testing()
add_executable(cases IMPORTED)
set_target_properties(cases PROPERTIES IMPORTED_LOCATION [[{}]])
include(GoogleTest)
gtest_discover_tests(cases DISCOVERY_MODE PRE_TEST TEST_PREFIX unit:
  PROPERTIES ENVIRONMENT SHOW=SHOW LABELS quick FAIL_REGULAR_EXPRESSION "said by S.Loud")
"""


@pytest.mark.measured
def test_gtest_discover_tests(scripted, tmp_path):
    write_files(tmp_path, {"CMakeLists.txt": PROJECT.format(scripted.as_posix())})
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    cases = "S.A=show S.Skip=skip S.Bad=fail S.Loud=say S.Quiet=say S.DISABLED_B=fail S.Dies=crash"
    tree = ("--ctest=build", "--label=quick")
    alone, batched = (
        run_cases(None, tmp_path, cases, *tree, *more, env={"MANY": 12}, expect=1)
        for more in ((), ("--batch=auto",))
    )
    assert batched.outcomes == alone.outcomes and alone.outcomes["unit:S.Loud"] == "failed"
    assert process_count(batched) <= 8 < process_count(alone)


def test_only_tests_with_the_same_settings_share_a_process(scripted, tmp_path):
    def one(name, *words, **more):
        return direct(name, scripted, f"--gtest_filter=S.{name}", *words, **more)

    tests = [one("A"), one("B"), one("C", ENVIRONMENT="X=1"), one("D", WILL_FAIL="TRUE")]
    tests += [one("E", "--gtest_output=xml:e.xml"), one("F", PASS_REGULAR_EXPRESSION="never")]
    tree_of(tmp_path / "ct", *tests, one("Gone"))
    cases = " ".join(f"S.{name}=pass" for name in "ABCDEF")
    finished = run_cases(None, tmp_path, cases, "--ctest=ct", "--gtest-batch=auto", expect=1)
    assert process_count(finished) == 5 and (tmp_path / "ct/e.xml").exists()
    assert sorted(n for n, each in finished.outcomes.items() if each != "passed") == [
        *("D", "F", "Gone")
    ]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.measured
def test_catch_discover_tests(version, tmp_path, tmp_path_factory):
    program = catch2_sample(version, tmp_path_factory)
    names = ["passes", "copy - int, float", "fill [2D] <a::b>", "Stream", "#42", "should fail"]
    names += ["skips", "skips by the macro", "skips through the stream", "fails", "crashes"]
    more = {"SKIP_RETURN_CODE": 4, "FAIL_REGULAR_EXPRESSION": "ran <Stream>"}
    escaped = str.maketrans({each: f"\\{each}" for each in ",[]"})
    tests = (direct(name, program, name.translate(escaped), **more) for name in names)
    tree = tree_of(tmp_path / "ct", *tests)
    alone, batched = (ours(tree, *words).results for words in ((), ("--batch=auto",)))
    assert verdicts(batched) == verdicts(alone) and alone["Stream"]["outcome"] == "failed"
    assert sum("batch." in (result["folder"] or "") for result in batched.values()) >= 6

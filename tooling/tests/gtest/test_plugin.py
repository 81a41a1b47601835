"""`rocmtest run --gtest`, from a folder with no build tree."""

import pytest

from gtest.junit import cases_of, message, outcome
from support import ABORTED, rocmtest, write_files

OUTCOMES = {
    "Good.First": "passed",
    "Good.Second": "passed",
    "Good.Skips": "skipped",
    "Good.DISABLED_Later": "skipped",
    "DISABLED_Old.Fails": "skipped",
    "Typed/0.Halves": "failure",
    "Typed/1.Halves": "passed",
    "Small/Sizes.IsEven/0": "passed",
    "Small/Sizes.IsEven/1": "failure",
    "DISABLED_Large/Sizes.IsEven/0": "skipped",
    "Bad.Asserts": "failure",
    "Bad.Exits": "failure",
    "Bad.Crashes": "failure",
    "Bad.CrashesAtExit": "failure",
    "BadSetUp.Empty": "failure",
    "Odd.a-b:c": "passed",
}


def test_each_case_is_a_test_under_xdist(sample, tmp_path):
    hostile = {"GTEST_FILTER": "None", "GTEST_REPEAT": 2, "GTEST_OUTPUT": "json"}
    hostile |= {"GTEST_TOTAL_SHARDS": 3, "GTEST_SHARD_INDEX": 2}
    arguments = ["--gtest", sample, "-n", "2", "-k", "not Hung"]
    cases = cases_of(tmp_path, *arguments, env=hostile, expect=1)
    assert {name: outcome(case) for name, case in cases.items()} == OUTCOMES
    assert {case.get("classname") for case in cases.values()} == {"test_gtest.gtest-sample"}
    assert "sample.cpp:" in message(cases["Bad.Asserts"])
    assert "sums are off: größe \ufffd ]]>" in message(cases["Bad.Asserts"])
    assert "exited with 0 before GoogleTest wrote" in message(cases["Bad.Exits"])
    assert ABORTED in message(cases["Bad.Crashes"])
    assert ABORTED in message(cases["Bad.CrashesAtExit"])
    assert "no communicator" in message(cases["BadSetUp.Empty"])
    assert message(cases["Good.Skips"]) == "needs two GPUs"
    assert "GetParam() = 7" in cases["Small/Sizes.IsEven/1"].find("failure").text
    assert "TypeParam = int" in cases["Typed/0.Halves"].find("failure").text
    assert cases["Good.Second"].find(".//property").attrib == {
        "name": "bandwidth",
        "value": "12 GB/s",
    }


def test_disabled_cases_run_when_asked(sample, tmp_path):
    arguments = ["--gtest", sample, "--gtest-run-disabled", "-k", "DISABLED"]
    cases = cases_of(tmp_path, *arguments, expect=1)
    assert [outcome(case) for case in cases.values()] == ["passed", "failure", "passed"]


def test_a_case_is_chosen_by_its_id_and_gets_arguments(sample, tmp_path):
    case = "test_gtest.py::gtest-sample::Small/Sizes.IsEven/0"
    arguments = ["--gtest", sample, "--gtest-arg=--size=4 5", "--show-output", case]
    output = rocmtest("run", *arguments, cwd=tmp_path).stdout
    assert "1 passed" in output
    assert "argument [--size=4 5]" in output


def test_plain_pytest_takes_the_option_and_markers_apply(sample, run_suite, pytester):
    pytester.makepyfile(test_other="def test_not_asked_for(): assert False")
    pytester.makeconftest("""
        import pytest
        def pytest_collection_modifyitems(items):
            for item in items:
                item.add_marker(pytest.mark.timeout(0.2))
    """)
    result = run_suite("--gtest", sample, "-k", "Hung or not_asked_for")
    result.assert_outcomes(failed=1, deselected=len(OUTCOMES))
    result.stdout.fnmatch_lines(["*timed out after 0.2 s*"])


def test_a_crash_while_listing_is_an_error(sample, tmp_path):
    output = rocmtest(
        "run", "--gtest", sample, cwd=tmp_path, env={"QUIRK": "crash"}, expect=2
    ).stdout
    assert f"{ABORTED} while listing its cases" in output
    assert "no driver" in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--gtest=absent", "absent does not exist"),
        ("--gtest=notes.txt", "notes.txt is not an executable file"),
        ("--gtest-arg=x", "--gtest-arg needs --gtest"),
    ],
)
def test_bad_arguments(run_suite, pytester, argument, cause):
    write_files(pytester.path, {"notes.txt": ""})
    result = run_suite(argument)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert cause in result.stderr.str()

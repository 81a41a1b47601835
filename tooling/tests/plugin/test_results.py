"""One result per test: subtests, reruns, JUnit and the exit status."""

from xml.etree import ElementTree

import pytest

from support import rocmtest

MIXED = """
import os, pathlib, pytest

def test_one_check_skipped(subtests):
    with subtests.test("a"):
        assert True
    with subtests.test("b"):
        pytest.skip("no decoder")

def test_all_checks_skipped(subtests):
    for name in "ab":
        with subtests.test(name):
            pytest.skip("no decoder")

def test_checks_fail(subtests):
    for number in range(3):
        with subtests.test("odd", number=number):
            assert number % 2, f"{number} is even"

def test_body_fails_after_a_check(subtests):
    with subtests.test("early"):
        assert 0, "early fault"
    assert 0, "late \\x1b\\x00 <fault>"

@pytest.fixture
def broken():
    yield
    raise RuntimeError("teardown fault")

def test_teardown(broken):
    pass

@pytest.mark.xfail(reason="known")
def test_known():
    assert 0

class TestNames:
    @pytest.mark.parametrize("value", ["a::b"])
    def test_it(self, value, record_property):
        record_property("value", value)
"""
FLAKY = """
import pathlib

def first_time(name):
    mark = pathlib.Path(__file__).with_name(name)
    first = not mark.exists()
    mark.touch()
    return first

def test_body():
    assert not first_time("body")

def test_check(subtests):
    with subtests.test("once"):
        assert not first_time("check")
"""
both_ways = pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["serial", "xdist"])


def junit_cases(pytester):
    suite = ElementTree.parse(pytester.path / "junit.xml").find("testsuite")
    cases = suite.findall("testcase")
    assert len(cases) == int(suite.get("tests")) == len({case.get("name") for case in cases})
    return {case.get("name"): case for case in cases}


def tags(case):
    return [child.tag for child in case if child.tag not in ("properties", "system-out")]


@both_ways
def test_subtests_fold_into_one_result(pytester, run_suite, workers):
    pytester.makepyfile(test_mixed=MIXED)
    result = run_suite("--junit-xml=junit.xml", *workers)
    cases = junit_cases(pytester)
    assert {name: tags(case) for name, case in cases.items()} == {
        "test_one_check_skipped": [],
        "test_all_checks_skipped": ["skipped"],
        "test_checks_fail": ["failure"],
        "test_body_fails_after_a_check": ["failure"],
        "test_teardown": ["error"],
        "test_known": ["skipped"],
        "test_it[a::b]": [],
    }
    failure = cases["test_checks_fail"].find("failure")
    assert failure.get("message").startswith("2 of 3 checks failed: [odd number=0]")
    assert "2 is even" in failure.text
    both = cases["test_body_fails_after_a_check"].find("failure").text
    assert "early fault" in both and "<fault>" in both
    assert cases["test_it[a::b]"].get("classname") == "test_mixed.TestNames"
    assert cases["test_it[a::b]"].find("properties/property").get("value") == "a::b"
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["Skipped tests, by cause:", "*1  no decoder", "Skipped checks*", "*1  no decoder"]
    )
    result.stdout.fnmatch_lines(["*2 failed, 3 passed, 1 skipped*"])


@both_ways
def test_a_rerun_is_one_result_that_passes(pytester, run_suite, workers):
    pytester.makepyfile(FLAKY)
    assert run_suite("--junit-xml=junit.xml", "--reruns=1", *workers).ret == 0
    assert [tags(case) for case in junit_cases(pytester).values()] == [["flakyFailure"]] * 2


@both_ways
def test_a_run_of_only_skips_does_not_pass(pytester, run_suite, workers):
    pytester.makepyfile("import pytest\ndef test_it(): pytest.skip('nothing here')")
    result = run_suite(*workers)
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    result.stdout.fnmatch_lines(["*every test was skipped*"])


def test_a_module_that_cannot_be_imported_is_an_error_in_junit(pytester, run_suite):
    pytester.makepyfile(test_broken="import no_such_module")
    assert run_suite("--junit-xml=junit.xml").ret != 0
    assert tags(junit_cases(pytester)["test_broken"]) == ["error"]


def test_an_interrupted_test_is_not_a_pass(pytester, run_suite):
    pytester.makepyfile("def test_it(): raise KeyboardInterrupt")
    run_suite("--junit-xml=junit.xml", "-n", "0")
    assert tags(junit_cases(pytester)["test_it"]) == ["error"]


def test_listing_tests_is_not_judged_as_a_run(pytester, run_suite, tree):
    pytester.makepyfile("def test_it(): assert 0")
    assert run_suite("--collect-only").ret == 0
    assert not (tree.root / "rocprof-sys-pytest-output").exists()


def test_other_pytest_runs_are_left_alone(pytester):
    pytester.makepyfile("import pytest\ndef test_it(): pytest.skip()")
    result = pytester.runpytest_subprocess()
    assert result.ret == 0
    result.stdout.no_fnmatch_line("*rocmtest summary*")


def test_a_check_that_fails_in_a_fixture_fails_the_run(pytester, run_suite):
    pytester.makepyfile(
        """
        import pytest

        @pytest.fixture
        def watched(subtests):
            yield
            with subtests.test("no leaks"):
                assert 0

        def test_it(watched): pass
        """
    )
    assert run_suite("--junit-xml=junit.xml").ret == 1
    assert "[no leaks]" in junit_cases(pytester)["test_it"].find("error").get("message")


def test_a_skip_on_the_rerun_does_not_excuse_a_failure(pytester, run_suite):
    pytester.makepyfile(
        "import pytest\nseen = []\ndef test_other(): pass\n"
        "def test_it():\n    if seen: pytest.skip('gone')\n    seen.append(1)\n    assert 0"
    )
    run_suite("--reruns=1").assert_outcomes(passed=1, failed=1)


def test_expected_failures_that_never_ran_checked_nothing(pytester, run_suite):
    pytester.makepyfile("import pytest\n@pytest.mark.xfail(run=False)\ndef test_it(): pass")
    assert run_suite().ret == pytest.ExitCode.NO_TESTS_COLLECTED


@both_ways
def test_an_xfail_does_not_hide_a_failed_check(pytester, run_suite, workers):
    pytester.makepyfile(
        """
        import pytest

        def test_it(subtests):
            with subtests.test("real"):
                assert 0, "a real fault"
            pytest.xfail("something else is known")
        """
    )
    result = run_suite("--junit-xml=junit.xml", *workers)
    assert result.ret == 1
    result.assert_outcomes(failed=1)
    assert "a real fault" in junit_cases(pytester)["test_it"].find("failure").get("message")


@pytest.mark.parametrize("how", [(), ("--gpu-pool=0",), ("-n", "2"), ("-n", "2", "--dist=each")])
def test_a_suites_properties_reach_the_reports_once(pytester, tree, how):
    pytester.makepyfile(
        test_it="""
        import pytest

        @pytest.fixture(scope="session", autouse=True)
        def facts(record_testsuite_property):
            record_testsuite_property("torch", 2.13)
            yield
            record_testsuite_property("peak", "<1 GiB")

        @pytest.mark.parametrize("_", range(4))
        def test_it(_): pass
        """
    )
    rocmtest("run", "test_it.py", "--output-dir=out", *how, cwd=pytester.path)
    rocmtest("report", "merge", "out", "-o", "merged", cwd=pytester.path)
    for folder in ("out", "merged"):
        listed = ElementTree.parse(f"{folder}/junit.xml").findall("testsuite/properties/*")
        pairs = [(each.get("name"), each.get("value")) for each in listed]
        assert pairs.count(("torch", "2.13")) == pairs.count(("peak", "<1 GiB")) == 1


def test_no_reason_for_a_skip_passes_a_run_that_checked_nothing(pytester, run_suite):
    skip = "pytest.skip('disabled on purpose for gfx90a')"
    pytester.makepyfile(f"import pytest\ndef test_it(): {skip}")
    result = run_suite()
    result.assert_outcomes(skipped=1)
    assert result.ret == 5

"""The isolated runner's scenarios, built plain and under the address and behaviour sanitizers."""

import json
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from gtest.compiled import PROGRAMS, compiled
from support import is_running, wait_until, write_files

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
BUILDS = {
    "plain": WARNINGS,
    "sanitized": ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
}
SELF_CHECKING = [
    name
    for source in sorted(PROGRAMS.glob("*.hpp"))
    for name in re.findall(r"TEST\(Holds, (\w+)\)", source.read_text())
]


class Ran:
    def __init__(self, program, folder, tests, *arguments, env=None):
        report = folder / "report.xml"
        finished = subprocess.run(
            [program, f"--gtest_filter={tests}", f"--gtest_output=xml:{report}", *arguments],
            cwd=folder,
            env=os.environ | (env or {}),
            capture_output=True,
            timeout=120,
        )
        self.code = finished.returncode
        self.out, self.err = (s.decode("latin-1") for s in (finished.stdout, finished.stderr))
        assert "Sanitizer" not in self.err and "runtime error" not in self.err, self.err
        self.xml = ElementTree.parse(report)
        self.failures = [failure.text for failure in self.xml.iter("failure")]
        self.properties = [p.get("value").split(" (")[0] for p in self.xml.iter("property")]
        self.results = self.lines("RESULT")

    def lines(self, label):
        return re.findall(rf"(?m)^{label} (.*)$", self.out)

    def failure_with(self, text):
        (found,) = [failure for failure in self.failures if text in failure]
        return found


@pytest.fixture(scope="session", params=BUILDS)
def program(request, tmp_path_factory):
    flags = BUILDS[request.param]
    return compiled(tmp_path_factory, request.param, PROGRAMS / "scenarios.cpp", *flags)


@pytest.fixture
def scenario(program, tmp_path):
    return lambda *arguments, **options: Ran(program, tmp_path, *arguments, **options)


@pytest.fixture(params=["fork", "exec"])
def either_way(request, scenario):
    env = {"ROCMTEST_ISOLATED_EXEC": "1" if request.param == "exec" else "0"}
    return lambda tests: scenario(tests, env=env)


def place_of(comment):
    lines = (PROGRAMS / "verdicts.hpp").read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))
    return f"{PROGRAMS}/verdicts.hpp:{number}\n"


@pytest.mark.parametrize("name", SELF_CHECKING)
def test_holds(scenario, name):
    ran = scenario(f"Holds.{name}")
    assert (ran.code, ran.failures) == (0, []), ran.out + ran.err
    assert [case.get("result") for case in ran.xml.iter("testcase")] == ["completed"]


def test_assertions_reach_the_parents_report_with_their_places(either_way):
    ran = either_way("Verdict.Assertions")
    assert (ran.code, len(ran.failures)) == (1, 3)
    assert ran.failure_with("first <&> message").startswith(place_of("line of the first"))
    assert ran.failure_with("last message").startswith(place_of("line of the last"))
    assert 'Isolated case "sums"' in ran.failure_with("from a thread")
    assert ran.out.count("last message") == 1
    assert ran.results == ["sums|00|1|Test failed with exit code 1"]


@pytest.mark.parametrize("by_exec", ["0", "1"])
def test_a_leak_fails_its_case_under_the_sanitizer(program, request, by_exec):
    env = os.environ | {"ROCMTEST_ISOLATED_EXEC": by_exec}
    ran = subprocess.run([program, "--gtest_filter=Verdict.Leaks"], env=env, capture_output=True)
    is_sanitized = request.node.callspec.params["program"] == "sanitized"
    assert ran.returncode == is_sanitized and b"RESULT tidy|10|" in ran.stdout
    assert (b"RESULT leaks|00|1|" in ran.stdout) == is_sanitized


def test_only_a_finished_body_passes(either_way):
    ran = either_way("Verdict.Endings")
    assert ran.code == 1
    assert ran.results == [
        "crash after PASSED|00|-6|Terminated by signal 6",
        "exit 0|00|0|Test failed with exit code 0",
        "exit 4|00|4|Test failed with exit code 4",
        "_exit 0|00|0|Test failed with exit code 0",
        "exception|00|1|Test failed with exit code 1",
        "throws int|00|2|Test failed with exit code 2",
        "fails then skips|00|1|Test failed with exit code 1",
        "fails then crashes|00|-9|Terminated by signal 9",
        "its fork finishes the body|00|0|Test failed with exit code 0",
        "good|10|0|",
    ]
    assert "[  PASSED  ] 1 test." in ran.out
    assert ran.failure_with("dying words").startswith(place_of("line of the batch"))
    assert "before its body finished" in ran.failure_with('"exit 0"')
    assert "Uncaught exception: no comm" in ran.failure_with('"exception"')
    assert '"fails then crashes"' in ran.failure_with("before the crash")
    assert "1 passed, 9 failed, 0 skipped" in ran.out


def test_an_earlier_failure_neither_hides_nor_taints_a_case(either_way):
    ran = either_way("Verdict.AfterAnEarlierFailure")
    assert ran.results == ["bad|00|1|Test failed with exit code 1", "good|10|0|"]
    assert len(ran.failures) == 2


def test_a_batch_that_only_skipped_shows_as_skipped(either_way):
    ran = either_way("Verdict.OnlySkips")
    assert (ran.code, ran.xml.find(".//testcase").get("result")) == (0, "skipped")
    assert "needs two GPUs" in ran.xml.find(".//skipped").text
    assert ran.results == ["a|01|4|Test skipped", "b|01|4|Test skipped"]


def test_each_case_appears_in_xml_and_json(scenario, tmp_path):
    ran = scenario("Verdict.SomeSkips")
    assert (ran.code, ran.xml.find(".//testcase").get("result")) == (0, "completed")
    assert ran.properties == ["skipped: skips", 'passed: say "hi"']
    scenario("Verdict.SomeSkips", "--gtest_output=json:report.json")
    test = json.loads((tmp_path / "report.json").read_text())["testsuites"][0]["testsuite"][0]
    assert test["isolated_case_1"].endswith("needs two GPUs")


def test_repeated_and_odd_names_all_run(either_way):
    ran = either_way("Verdict.SameNames")
    assert ran.properties == ["passed: twin", "failed: twin", r"failed: a\0b"]
    assert ran.failure_with("the second twin") != ran.failure_with("the one with a NUL")


def test_endless_failures_are_cut_short(scenario):
    ran = scenario("Verdict.EndlessFailures")
    assert len(ran.failures) == 1000
    assert "left out" in ran.failures[-1]


def test_a_nested_failure_reaches_the_top(either_way):
    failure = either_way("Verdict.InnerFailure").failure_with("deep")
    assert 'case "outer": Isolated case "inner"' in failure


def test_bad_settings_fail_with_their_cause(scenario):
    ran = scenario("Interface.BadSettings")
    causes = ["empty name", "no body", "negative timeout", 'name: "A=B"', "NUL byte in the value"]
    assert all(cause in failure for cause, failure in zip(causes, ran.failures, strict=True))


def test_an_empty_batch_fails(scenario):
    ran = scenario("Interface.NothingRegistered")
    assert (ran.code, ran.lines("RETURNED")) == (1, ["0"])


def test_a_recorded_failure_counts(scenario):
    ran = scenario("Interface.OwnResult")
    assert (ran.code, ran.results) == (1, ["own|00|-1|it broke", "good|10|0|"])


def test_stopping_names_what_was_not_run(scenario, tmp_path):
    ran = scenario("Interface.StopOnFirstFailure")
    assert ran.properties == ["passed: quiet", "skipped: skips", "failed: fails", "not run: later"]
    assert not (tmp_path / "later").exists()
    assert "passed: quiet" not in ran.out


def test_stopping_lets_running_cases_finish(scenario):
    ran = scenario("Parallel.StopLetsRunningCasesFinish")
    assert ran.properties == ["passed: slow", "failed: fails", "not run: later"]


def test_forgotten_cases_fail_their_own_test(scenario, tmp_path):
    ran = scenario("Forgotten.*")
    (failure,) = ran.xml.findall(".//testcase[@name='Registers']/failure")
    assert 'never run: "left behind", "also left"' in failure.text
    assert (len(ran.failures), ran.results) == (1, ["own|10|0|"])
    assert "[       OK ] Forgotten.Registers" not in ran.out
    assert not (tmp_path / "ran").exists()


def test_cases_forgotten_by_a_suite_fail_the_program(scenario):
    ran = scenario("ForgottenBySuite.*")
    assert ran.code == 1
    assert 'never run: "too late"' in ran.out


def test_clear_warns_by_name(scenario):
    ran = scenario("Cleared.Warns")
    assert ran.code == 0
    assert re.findall(r"never run: (.*)", ran.err) == ['"dropped"']


def test_the_parent_enforces_timeouts(scenario):
    assert scenario("Process.Timeouts").results == [
        "deaf|00|3|Test timed out",
        "stopped|00|3|Test timed out",
        "zero is no limit|10|0|",
        "longest|10|0|",
    ]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_cases_end_with_their_parent(program, tmp_path, number):
    command = [program, "--gtest_filter=Process.Hangs"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as parent:
        wait_until((tmp_path / "case.pid").exists)
        case, *others = (
            int((tmp_path / f"{name}.pid").read_text()) for name in ("case", "grandchild", "daemon")
        )
        parent.send_signal(number)
        assert parent.wait() == -number
        left = list(filter(is_running, others))
        for pid in left:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(case))
        if number == signal.SIGTERM:
            assert left == []
            assert "interrupted during hangs" in parent.stdout.read()


def test_a_case_that_cannot_start_fails(scenario):
    ran = scenario("Process.NoDescriptorsLeft")
    assert ran.results == ["no pipes|00|1|Test could not be started: Too many open files"]
    assert '"no pipes"' in ran.failure_with("could not be started")


def test_megabytes_and_nul_bytes_arrive_whole(scenario):
    ran = scenario("Process.Megabytes")
    assert (ran.code, ran.out.count("\0"), ran.err.count("\1")) == (0, 5 << 20, 5 << 20)
    assert (ran.out.count("once only"), ran.out.count("after the NULs")) == (1, 1)


def test_a_flood_keeps_its_start_and_end(scenario):
    ran = scenario("Process.TooMuchOutput")
    kept = [part for part in re.split(r"\.+", ran.err) if part]
    assert kept == ["the start", "\n[", f" {32 << 20} bytes left out ", "]\n", "the end"]


def test_exec_keeps_the_command_line_and_the_library_path(scenario):
    words = ["--size", "two words", ""]
    ran = scenario("Exec.KeepsArguments*", *words, env={"LD_LIBRARY_PATH": "/some/lib"})
    assert ran.lines("WORD")[3:6] == [f"[{word}]" for word in words]
    assert (ran.code, ran.lines("PATHS")) == (0, ["/some/lib (unset)"])


def test_a_child_that_never_reaches_its_case_fails(scenario):
    ran = scenario("Exec.NeverReached")
    assert ran.results == ["unreached|00|0|Test failed with exit code 0"]
    assert "took another way" in ran.failure_with("never reached")


def test_exec_finds_its_test_under_repeats_shards_and_parameters(scenario):
    flags = ["--gtest_also_run_disabled_tests", "--gtest_repeat=2", "--gtest_shuffle"]
    shard = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "1"}
    ran = scenario("Two/*", *flags, env=shard)
    assert (ran.code, ran.lines("VALUE")) == (0, ["20", "20"])


def test_exec_is_refused_where_it_cannot_return(scenario):
    assert '"inner"' in scenario("Exec.InsideACase").failure_with("cannot be re-executed")
    ran = scenario("None", env={"OUTSIDE_A_TEST": "1"})
    assert [result[:20] for result in ran.results] == [
        "forked|10|0|",
        "bad|00|1|Test failed",
        "re-executed|00|1|Tes",
    ]
    assert ran.code == 1


def test_the_pool_comes_from_the_drivers(scenario, tmp_path):
    write_files(tmp_path, {"dev/nvidia0": "", "dev/nvidiactl": ""})
    assert scenario("Parallel.DevicesUnderThisFolder").lines("DEVICE") == ["0"]
    nodes = tmp_path / "sys/class/kfd/kfd/topology/nodes"
    write_files(nodes, {"0/gpu_id": "0\n", "1/gpu_id": "4107\n", "2/gpu_id": "51219\n"})
    assert scenario("Parallel.DevicesUnderThisFolder").lines("DEVICE") == ["0", "1"]

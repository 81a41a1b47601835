"""Many cases in one process, each with its own verdict."""

import json
import signal
import subprocess
import sys

import pytest

from gtest.junit import cases_of, outcome
from gtest.running import process_count, run_cases
from gtest.test_plugin import OUTCOMES
from support import ABORTED, LEASE, WINDOWS, rocmtest, run, wait_until, write_files

AUTO = "--gtest-batch=auto"


def test_passing_cases_share_a_process_and_a_folder(scripted, tmp_path):
    cases = "S.Slow=slow S.Skip=skip S.Die=die S.Property=property S.a-b=pass"
    finished = run_cases(scripted, tmp_path, cases, AUTO, env={"MANY": 9000}, expect=0)
    # A name that is not plain keeps the filter over 128 KiB. On Windows a death test starts anew.
    assert process_count(finished) == (2 if WINDOWS else 1)
    assert "9004 passed, 1 skipped" in finished.stdout
    assert [path.name for path in (tmp_path / "out").iterdir() if path.is_dir()] == ["batch.1"]
    assert finished.results["S.Skip"]["message"] == "needs two GPUs"
    assert finished.results["S.Property"]["properties"] == [["size in <MB>", "4"]]
    seconds = {name: each["attempts"][0]["seconds"] for name, each in finished.results.items()}
    assert seconds["S.Slow"] >= 0.39
    assert min(seconds.values()) < 0.39


@pytest.mark.parametrize("parallel", [(), ("-n", "2")])
def test_each_bad_end_is_charged_to_its_case(scripted, tmp_path, parallel):
    write_files(tmp_path, {"rocmtest.toml": '[[tests]]\nmatch = "S."\ntimeout = 1.5'})
    causes = {
        "fail": "wrong sum",
        "crash": ABORTED,
        "exit": "exited with 0",
        "hang": "timed out after 1.5 s",
        "crash-at-exit": f"{ABORTED} outside the case",
    }
    cases = "S.Skip=skip S.Forge=forge S.Next=pass "
    cases += " ".join(f"S.Before{n}=pass S.Bad{n}={action}" for n, action in enumerate(causes))
    finished = run_cases(scripted, tmp_path, cases, AUTO, *parallel, expect=1)
    bad = {name for name, each in finished.outcomes.items() if each != "passed"}
    assert bad == {"S.Skip", "S.Forge", *(f"S.Bad{n}" for n in range(5))}
    assert len(finished.outcomes) == 13
    assert finished.outcomes["S.Skip"] == "skipped"
    for number, cause in enumerate(causes.values()):
        assert cause in finished.results[f"S.Bad{number}"]["message"]


def test_verdicts_are_those_of_one_process_each_but_for_shared_state(sample, tmp_path):
    cases = cases_of(tmp_path, "--gtest", sample, AUTO, "-k", "not Hung", expect=1)
    assert {name: outcome(case) for name, case in cases.items()} == OUTCOMES | {
        "Good.Second": "failure"
    }


def test_the_timeout_is_for_each_case_and_so_is_the_output(scripted, tmp_path):
    write_files(tmp_path, {"rocmtest.toml": '[[tests]]\nmatch = "S."\ntimeout = 2\nbatch = 9'})
    cases = " ".join(f"S.Slow{n}=slow" for n in range(6)) + " S.A=say S.AB=say"
    finished = run_cases(scripted, tmp_path, cases, "--show-output", expect=0)
    assert process_count(finished) == 1
    assert finished.results["S.Slow0"]["timeout_share"] >= 0.19
    shown = finished.stdout.partition("::S.A -")[2].partition("::S.AB -")[0]
    assert "said by S.A\n" in shown
    assert "said by S.AB" not in shown


@pytest.mark.parametrize(
    ("victim", "spoilers"),
    [("victim", ["S.C7"]), ("crash-if-spoilt", ["S.C0"]), ("victim-of-two", ["S.C3", "S.C19"])],
)
def test_the_polluter_is_named_with_commands_that_show_it(scripted, tmp_path, victim, spoilers):
    names = [f"S.C{n}" for n in range(20)]
    cases = " ".join(f"{name}={'spoil' if name in spoilers else 'pass'}" for name in names)
    cases += f" S.Victim={victim} S.Last=pass"
    finished = run_cases(scripted, tmp_path, cases, AUTO, expect=1)
    assert "1 failed, 21 passed" in finished.stdout
    result = finished.results["S.Victim"]
    said = f"order-dependent: it passes alone, but fails after {' and '.join(spoilers)}: "
    assert result["message"].startswith(said)
    direct = result["details"].partition("To see it: ")[2].splitlines()[0]
    assert f"={':'.join(spoilers)}:S.Victim" in direct
    assert run(direct, shell=True, env={"CASES": cases}, expect=None).returncode
    repeated = run(result["repeat"], shell=True, env={"CASES": cases}, expect=1).stdout
    assert f"1 failed, {len(spoilers)} passed" in repeated


def test_sizes_and_who_shares_a_process(scripted, tmp_path):
    rules = """
        [[tests]]
        match = "Alone."
        batch = 1
        [[tests]]
        match = "Env.B"
        env = { SHOWN = "b" }
        [[tests]]
        match = "Known."
        xfail = "it crashes"
        ending = "crash"
    """
    write_files(tmp_path, {"rocmtest.toml": rules})
    cases = "Alone.A=pass Alone.B=pass Env.A=show Env.B=show Known.A=crash"
    env = {"MANY": 5, "SHOW": "SHOWN", "ROCPROFSYS_KEEP_TEST_OUTPUT": "OFF"}
    finished = run_cases(scripted, tmp_path, cases, "--gtest-batch=3", "-v", env=env, expect=0)
    assert process_count(finished) == 2 + 1 + 1 + 2
    assert all(len(each) == 1 for each in finished.processes.values())
    assert [finished.results[f"Env.{n}"]["properties"][0][1] for n in "AB"] == ["", "b"]
    assert finished.stdout.count(" PASS [") == 9
    assert not [path for path in (tmp_path / "out").iterdir() if path.is_dir()]


def test_a_batch_holds_a_lease_and_a_run_without_one_says_so(scripted, tmp_path):
    shared = ("-n", "2", "--gpu-pool=4,5", "--gtest-batch=2")
    cases, env = "S.A=show S.B=show S.C=show S.D=show", {"SHOW": LEASE}
    assert (
        "4 tests ran in parallel with no lease"
        in run_cases(scripted, tmp_path, cases, *shared).stdout
    )
    finished = run_cases(scripted, tmp_path, cases, *shared, "--gpus=1", env=env, expect=0)
    assert "no lease" not in finished.stdout
    assert sorted(each["properties"][0][1] for each in finished.results.values()) == list("4455")


def test_foreign_hooks_set_up_and_tear_down_in_pairs(scripted, run_suite, pytester, monkeypatch):
    monkeypatch.setenv("CASES", "S.A=pass S.Unwanted=crash S.B=fail S.C=pass")
    pytester.makeconftest("""
        import pytest
        open_ones = []
        def pytest_runtest_setup(item):
            open_ones.append(item.name)
            if "Unwanted" in item.name:
                pytest.skip("not here")
        def pytest_runtest_teardown(item):
            open_ones.remove(item.name)
        def pytest_unconfigure():
            print("left open:", open_ones)
    """)
    pytester.makepyfile(
        test_gtest="from rocmtest.plugin.gtest import GTestPrograms\nall = GTestPrograms()"
    )
    result = run_suite("--gtest", scripted, AUTO, "test_gtest.py")
    result.assert_outcomes(passed=2, failed=1, skipped=1)
    assert "left open: []" in result.stdout.str()


def test_exitfirst_starts_no_further_batch(scripted, tmp_path):
    cases = "S.A=pass S.B=fail S.C=pass S.D=pass S.E=pass S.F=pass"
    finished = run_cases(scripted, tmp_path, cases, "--gtest-batch=3", "-x", expect=1)
    assert finished.outcomes == {"S.A": "passed", "S.B": "failed", "S.C": "passed"}
    assert len(finished.whole["not_started"]) == 3


@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
def test_an_interrupt_names_the_running_case(scripted, tmp_path, monkeypatch, how):
    monkeypatch.setenv("CASES", "S.A=pass S.F=fail S.S=skip S.B=hang S.C=pass")
    command = [sys.executable, "-m", "rocmtest", "run", "--gtest", scripted, AUTO, "--output-dir=."]
    journal, results = tmp_path / "results.jsonl", tmp_path / "results.json"
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as running:
        wait_until(lambda: journal.exists() and 'S.B", "after"' in journal.read_text())
        running.send_signal(signal.Signals[how])
    if how == "SIGKILL":
        rocmtest("report", "merge", ".", cwd=tmp_path, expect=1)
        results = tmp_path / "merged-results/results.json"
    ended = {r["id"][-3:]: r["outcome"] for r in json.loads(results.read_text())["results"]}
    assert ended.pop("S.C", None) != "passed"
    assert ended == {"S.A": "passed", "S.F": "failed", "S.S": "skipped", "S.B": "error"}
    assert "wrong sum" in results.read_text()


def test_the_start_suggests_batches_when_starting_dominates(scripted, tmp_path):
    write_files(tmp_path, {"slow-start": f'#!/bin/sh\nsleep 0.06\nexec "{scripted}" "$@"\n'})
    finished = run_cases("slow-start", tmp_path, "", "-v", "-n", "4", env={"MANY": 20}, expect=0)
    assert "try --batch auto" in finished.stdout.partition(" PASS ")[0]


def test_a_crash_does_not_hide_an_earlier_suites_teardown(scripted, tmp_path):
    finished = run_cases(scripted, tmp_path, "S.A=pass S.B=leak S.C=pass T.A=crash", AUTO, expect=1)
    assert [name for name, each in sorted(finished.outcomes.items()) if each != "passed"] == [
        "S.B",
        "T.A",
    ]

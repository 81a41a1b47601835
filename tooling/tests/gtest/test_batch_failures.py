"""A batch hides nothing that a case shows alone, and its failures cost few starts."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from gtest.running import process_count, run_cases
from support import WINDOWS, run, wait_until, write_files

AUTO = "--batch=auto"


def cases_with(count, usual, **special):
    return " ".join(f"S.C{n}={special.get(f'C{n}', usual)}" for n in range(count))


def failed_in(finished):
    return sorted(name for name, outcome in finished.outcomes.items() if outcome == "failed")


@pytest.mark.parametrize("beside", ["flaky", "crash"])
def test_a_leak_shows_beside_another_failure(scripted, tmp_path, beside):
    """AddressSanitizer exits with 1 for a leak, as GoogleTest does for a failure."""
    cases = cases_with(9, "pass", C2="exit-with-1", C6=beside)
    finished = run_cases(scripted, tmp_path, cases, AUTO, "--reruns=1", expect=1)
    assert failed_in(finished) == (["S.C2"] if beside == "flaky" else ["S.C2", "S.C6"])


@pytest.mark.parametrize("culprits", [[20], [797], [20, 21, 22, 400]])
def test_a_sticky_error_fails_only_its_culprits(scripted, tmp_path, culprits):
    cases = cases_with(800, "victim", **{f"C{n}": "sticky" for n in culprits})
    finished = run_cases(scripted, tmp_path, cases, AUTO, expect=1)
    assert failed_in(finished) == [f"S.C{n}" for n in culprits]
    assert len(finished.outcomes) == 800 and process_count(finished) <= 20


def test_a_sticky_error_of_a_case_that_passes_is_one_failure_that_names_it(scripted, tmp_path):
    cases = cases_with(800, "victim", C20="spoil")
    finished = run_cases(scripted, tmp_path, cases, AUTO, expect=1)
    assert failed_in(finished) == ["S.C21"]
    assert finished.results["S.C21"]["after"] == ["S.C20"]
    assert len(finished.outcomes) == 800 and process_count(finished) <= 20


def test_unrelated_failures_each_fail_with_their_own_output(scripted, tmp_path):
    cases = cases_with(24, "pass", **{f"C{n}": "fail" for n in range(0, 24, 2)})
    finished = run_cases(scripted, tmp_path, cases, AUTO, "-n", "2", expect=1)
    assert len(failed_in(finished)) == 12 and len(finished.processes["S.C1"]) == 2
    assert all(name in finished.results[name]["output"] for name in failed_in(finished))


@pytest.mark.parametrize("size", ["auto", "399"])
@pytest.mark.measured
def test_a_fault_at_every_exit_is_one_failure_of_the_program(scripted, tmp_path, size):
    cases = cases_with(799, "exit-with-23", C0="pass", C7="fail")
    finished = run_cases(scripted, tmp_path, cases, "--batch", size, expect=1)
    assert failed_in(finished) == ["S.C7", scripted.stem]
    assert "exited with 23" in finished.results[scripted.stem]["message"]
    assert len(finished.outcomes) == 800 and process_count(finished) <= 20
    if not WINDOWS:
        run(
            "sh",
            f"{finished.results[scripted.stem]['folder']}/repeat.sh",
            env={"CASES": cases},
            expect=23,
        )


def test_an_entry_can_excuse_the_programs_fault(scripted, tmp_path):
    rules = f'[[tests]]\nmatch = "{scripted.stem}$"\nquarantine = "the runtime leaks"'
    write_files(tmp_path, {"rocmtest.toml": rules})
    finished = run_cases(scripted, tmp_path, cases_with(9, "exit-with-23"), AUTO, expect=0)
    assert Counter(finished.outcomes.values()) == {"passed": 9, "quarantined": 1}


def test_known_failures_share_a_process_of_their_own(scripted, tmp_path):
    write_files(tmp_path, {"rocmtest.toml": '[[tests]]\nmatch = "S.C"\nxfail = "wrong"'})
    cases = cases_with(300, "fail") + " T.A=pass T.B=pass"
    finished = run_cases(scripted, tmp_path, cases, AUTO, expect=0)
    assert Counter(finished.outcomes.values()) == {"xfailed": 300, "passed": 2}
    assert process_count(finished) == 2
    cases = cases_with(30, "fail", C3="pass", C5="crash", C8="sticky", C9="victim")
    finished = run_cases(scripted, tmp_path, cases, AUTO, expect=1)
    assert failed_in(finished) == ["S.C3", "S.C5", "S.C9"]


def test_a_large_run_has_the_results_of_a_small_one(scripted, tmp_path):
    """In a large run most cases have no job, and their passes are copies of one result."""
    cases, runs = "S.A=pass S.B=pass S.Skip=skip S.Bad=fail S.P=property S.Z=pass", []
    for many in (1, 1500):
        finished = run_cases(scripted, tmp_path, cases, AUTO, env={"MANY": many}, expect=1)
        assert len(finished.results) == 6 + many and not finished.whole["not_started"]
        lines = map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())
        journalled = [{**line, "format": 0} for line in lines if "id" in line]
        assert journalled == [{**each, "format": 0} for each in finished.whole["results"]]
        varying = dict.fromkeys(["attempts", "timeout_share", "output"])
        runs.append({n: r | varying for n, r in finished.results.items() if n.startswith("S.")})
    assert runs[0] == runs[1]


def test_a_program_that_draws_its_cases_runs_whole(scripted, tmp_path):
    words = ("S.A=pass S.B=fail", AUTO, "--gtest-filter=-S.B")
    finished = run_cases(scripted, tmp_path, *words, env={"DRAW": "pass"}, expect=0)
    assert "runs whole" in finished.stdout and len(finished.processes) == 2
    finished = run_cases(scripted, tmp_path, *words, env={"DRAW": "fail"}, expect=1)
    assert [check["name"][:6] for check in finished.results["cases"]["checks"]] == ["Drawn."]


@pytest.mark.skipif(WINDOWS, reason="it needs a terminal, and GoogleTest's events")
def test_the_terminal_shows_the_progress_within_a_batch(scripted, tmp_path, monkeypatch):
    import os

    monkeypatch.setenv("CASES", "S.A=pass S.B=slow S.C=hang S.D=pass")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("CI", raising=False)
    (ours, theirs), shown = os.openpty(), bytearray()
    command = [sys.executable, "-m", "rocmtest", "run", "--gtest", scripted, AUTO, "--output-dir=o"]

    def has_run_for_a_second():
        shown.extend(os.read(ours, 1 << 16))
        return b"0:01  " in shown

    with subprocess.Popen(command, cwd=tmp_path, stdout=theirs) as running:
        try:
            wait_until(has_run_for_a_second)
        finally:
            running.terminate()
    os.close(ours), os.close(theirs)
    heading, line = shown.decode().partition("0:01  ")[0].splitlines()[-2], shown.decode()
    assert "2 of 4 done" in heading and f"0:01  {scripted.name}::S.C" in line


def test_exitfirst_stops_at_the_programs_own_fault(scripted, tmp_path):
    cases = cases_with(12, "exit-with-23")
    finished = run_cases(scripted, tmp_path, cases, "--batch=3", "-x", expect=1)
    assert failed_in(finished) == [scripted.stem] and len(finished.whole["not_started"]) >= 6

"""What someone who reads a CI job's log finds there, through either door."""

import os
import shlex
import signal

import pytest

from ctest.trees import results_in, test, tree_of
from endings.live import RUN, LiveRun
from support import rocmtest, run, wait_until, write_files

both_doors = pytest.mark.parametrize("door", [(), ("--tb=short",)], ids=["direct", "pytest"])
HANGS = 'echo $$ >>"$PIDS"; exec sleep 600'


@pytest.mark.parametrize(
    "words", [["--ctest=."], ["--ctest=.", "--tb=short"], ["test_it.py", "-n1"]], ids=str
)
def test_the_log_of_a_killed_job_has_the_failure(tmp_path, words):
    tree_of(tmp_path, test("test_a", "echo wrong $((6 * 7)); false"), test("test_b", HANGS))
    python = f"""
        def test_a():
            print("wrong", 6 * 7)
            assert 0
        def test_b(run_program): run_program(["sh", "-c", {HANGS!r}])
    """
    write_files(tmp_path, {"test_it.py": python})
    with LiveRun(tmp_path, *words, "--durations-file=none.json") as live:
        live.wait_for_pids(1)
        os.killpg(live.process.pid, signal.SIGKILL)
        assert "test_a" in live.shown and "wrong 42" in live.shown
        wait_until(lambda: not live.survivors)


@both_doors
def test_after_a_few_failures_of_one_cause_each_has_a_line(tmp_path, door):
    alike = (test(f"alike{n}", f"echo output $((100 + {n})); false") for n in range(8))
    tree_of(tmp_path, *alike, test("other", "echo output $((200)) is wrong; false"))
    shown = rocmtest("run", "--ctest=.", *door, cwd=tmp_path, expect=1).stdout
    assert [shown.count(f"\noutput {n}") for n in (100, 102, 103, 107, 200)] == [1, 1, 0, 0, 1]
    assert all(f"] alike{n}: " in shown for n in range(8))
    assert shown.count("Failures, by cause") == 1
    assert shown.index("Failures, by cause") > shown.rindex("] other: ")


@both_doors
def test_a_long_test_is_named_while_it_runs(tmp_path, door):
    waits = "until grep -q 'SLOW.*patient' out/pytest-output.txt; do sleep 0.05; done"
    tree_of(tmp_path, test("patient", waits, TIMEOUT=4))
    rocmtest("run", "--ctest=.", "--output-dir=out", *door, cwd=tmp_path)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_long_python_test_is_named_while_it_runs(tmp_path, workers):
    python = """
        import pathlib, pytest, re, time
        def test_quick(): pass
        @pytest.mark.timeout(2)
        def test_patient():
            shown, end = pathlib.Path("shown"), time.time() + 60
            while not re.search("SLOW.*test_patient", shown.read_text()):
                assert time.time() < end
                time.sleep(0.05)
    """
    write_files(tmp_path, {"test_it.py": python})
    with LiveRun(tmp_path, "test_it.py", workers) as live:
        assert live.wait() == 0, live.shown
        assert live.shown.count("SLOW") == 1


@both_doors
def test_a_stopped_run_shows_what_its_hung_test_printed(tmp_path, door):
    tree_of(tmp_path, test("a", f"echo step $((6 * 7)); {HANGS}"))
    with LiveRun(tmp_path, "--ctest=.", *door) as live:
        live.wait_for_pids(1)
        live.process.terminate()
        assert live.wait() == 2 and "step 42" in live.shown


@both_doors
def test_the_run_outlasts_whoever_reads_its_output(tmp_path, door):
    tree_of(tmp_path, test("a", "until [ -e gone ]; do sleep 0.05; done; false"), test("b", "true"))
    command = shlex.join([*RUN, "--ctest=.", "--output-dir=out", *door])
    for output in ("| (head -c1; exec <&-; touch gone)", ">&-"):
        run("sh", "-c", f"({command}; echo $? >status) {output}", cwd=tmp_path)
        assert (tmp_path / "status").read_text() == "1\n"
        assert len(results_in(tmp_path / "out")) == 2


@pytest.mark.parametrize("flag", ["-V", "-VV", "--extra-verbose"])
def test_ctests_verbose_flags_run_the_tests_and_show_their_output(tmp_path, flag):
    tree_of(tmp_path, test("a", "echo $((6 * 7))"), test("b", "false"))
    assert "\n42\n" in rocmtest("run", "--ctest", ".", flag, cwd=tmp_path, expect=1).stdout


def test_the_help_is_short_and_points_to_pytests(tmp_path):
    ours = rocmtest("run", "--ctest", "nowhere", "--help", cwd=tmp_path).stdout
    assert len(ours.splitlines()) < 200 and "--gpu-pool" in ours and "--pytest-help" in ours
    assert "--pdb" not in ours
    assert "--pdb" in rocmtest("run", "--ctest", "nowhere", "--pytest-help", cwd=tmp_path).stdout


@both_doors
def test_a_pattern_matches_a_tests_own_name(tmp_path, door):
    tests = [test("std::vector", "touch started"), test("plain", "true"), test("third", "false")]
    rules = """
        [[tests]]
        match = ["test", "std::vector$"]
        skip = "it hangs"
        [[tests]]
        match = "test_ctest.py::th"
        xfail = "why"
    """
    write_files(tree_of(tmp_path, *tests), {"rocmtest.toml": rules})
    shown = rocmtest("run", "--ctest=.", "--output-dir=out", *door, cwd=tmp_path).stdout
    outcomes = {name: each["outcome"] for name, each in results_in(tmp_path / "out").items()}
    assert outcomes == {"std::vector": "skipped", "plain": "passed", "third": "xfailed"}
    assert not (tmp_path / "started").exists()
    assert "std::vector\n" in shown and 'match = "test" in' in shown


def test_a_reader_that_leaves_early_costs_no_report(tmp_path):
    tree_of(tmp_path, *(test(f"t{n}", "sleep 0.05; false") for n in range(4)))
    os.system(f"cd '{tmp_path}' && rocmtest run --ctest=. --output-dir=out | head -n 1 >/dev/null")
    assert len(results_in(tmp_path / "out")) == 4

"""Crashes and hangs, under the real gdb."""

import shutil
import sys
from pathlib import Path

import pytest

from ctest.trees import ours, results_in, test, tree_of
from support import rocmtest, run, write_files

LINE = "copied 4096 bytes"
CRASH = "SIGSEGV in fill at faulty.cpp:11 (in a second run)"


def entries(faulty, *ways):
    lines = (f"add_test({way} [[{faulty}]] {way})\n" for way in ways)
    return "".join(lines) + "set_tests_properties(hang PROPERTIES TIMEOUT 1)\n"


def test_the_cause_the_stacks_and_the_last_line(second_runs, faulty, tmp_path):
    lines = entries(faulty, "fine", "crash", "assert", "throw", "hang")
    script = test("script", f'ls; "{faulty}" crash; exit $?')
    script += f"add_test(wrapped timeout 100 [[{faulty}]] crash)"
    runs = tmp_path / "runs.txt"
    finished = ours(tree_of(tmp_path / "a b", lines, script), "-n2", env={"RUNS": runs}, expect=1)
    results = finished.results
    assert {results[name]["message"] for name in ("crash", "script", "wrapped")} == {CRASH}
    assert f"   3  {CRASH}\n" in finished.stdout
    assert results["crash"]["stack"].count("#0 ") == 1
    assert results["assert"]["message"].endswith("Assertion `how.empty()' failed (SIGABRT)")
    assert "what(): no device" in results["throw"]["message"]
    assert results["hang"]["message"] == "timed out after 1 s in waitForQueue at faulty.cpp:13"
    assert "in spinOnFlag () at" in results["hang"]["stack"]
    for name in ("crash", "script", "assert", "throw", "hang"):
        assert " in main (" in results[name]["stack"]
        assert results[name]["output"].count(LINE) == 1
    assert "in spinOnFlag () at" in finished.stdout
    assert "in spinOnFlag () at" in (tmp_path / "out/junit.xml").read_text()
    assert [runs.read_text().split().count(way) for way in ("fine", "hang")] == [1, 1]


def test_a_crash_behind_cmake(second_runs, faulty, tmp_path):
    start = f"execute_process(COMMAND [[{faulty}]] crash COMMAND_ERROR_IS_FATAL ANY)"
    write_files(tmp_path, {"start.cmake": start})
    lines = f"add_test(env cmake -E env A=1 [[{faulty}]] crash)\n"
    lines += f"add_test(script cmake -P [[{tmp_path}/start.cmake]])\n"
    lines += test("only says so", "echo expected a Segmentation fault; exit 1")
    results = ours(tree_of(tmp_path / "tree", lines), expect=1).results
    assert results["env"]["message"] == results["script"]["message"] == CRASH
    assert results["only says so"]["stack"] == ""


def test_a_crash_that_does_not_come_again_leaves_its_folder_as_it_was(
    second_runs, faulty, tmp_path
):
    tests = f"""
        def test_once(run_program): run_program(["{faulty}", "once", "{tmp_path}/crashed"])
        def test_crash(run_program): run_program(["{faulty}", "crash"])
    """
    write_files(tmp_path, {"test_it.py": tests})
    rocmtest("run", "test_it.py", "--output-dir=out", "-n2", cwd=tmp_path, expect=1)
    results = results_in(tmp_path / "out")
    assert results["test_crash"]["message"] == CRASH
    assert "SIGSEGV" in results["test_once"]["message"]
    assert "did not crash again" in results["test_once"]["stack"]
    assert not Path(results["test_once"]["folder"], "result.txt").exists()


def test_a_core_file_takes_the_place_of_the_second_run(gdb, faulty, tmp_path):
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
        pytest.skip("core files are not written to the working folder here")
    tree_of(tmp_path, f"add_test(once [[{faulty}]] once crashed)")
    command = (sys.executable, "-m", "rocmtest", "run", "--ctest=.", "--output-dir=out")
    run("sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh", *command, cwd=tmp_path, expect=1)
    result = results_in(tmp_path / "out")["once"]
    assert result["message"] == "SIGSEGV in fill at faulty.cpp:11"
    assert LINE in result["output"]
    assert not (tmp_path / "result.txt").exists()
    assert (tmp_path / "core").exists() and not list(tmp_path.glob("out/**/core"))


def test_without_a_debugger_the_lines_are_kept_and_the_lack_is_said(second_runs, faulty, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("ctest", "stdbuf"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    env = {"PATH": tmp_path / "bin", "CUDA_PATH": tmp_path, "ROCMTEST_DEBUGGER": None}
    results = ours(tree_of(tmp_path / "ct", entries(faulty, "crash", "hang")), env=env).results
    for result in results.values():
        assert "there is no rocgdb, cuda-gdb or gdb here" in result["stack"]
        assert LINE in result["output"]
    assert results["hang"]["stack"].count("\nthread ") == 2


def test_a_debugger_that_may_not_attach_or_is_not_there(second_runs, faulty, tmp_path):
    write_files(tmp_path, {"gdb": "#!/bin/sh\necho 'ptrace: Operation not permitted.'\n"})
    tree = tree_of(tmp_path / "ct", entries(faulty, "crash", "hang"))
    results = ours(tree, env={"ROCMTEST_DEBUGGER": tmp_path / "gdb"}, expect=1).results
    assert "ptrace_scope" in results["hang"]["stack"]
    assert "Operation not permitted" in results["crash"]["stack"]
    shown = rocmtest("run", "--ctest", tree, cwd=tree, env={"ROCMTEST_DEBUGGER": "nix"}, expect=4)
    assert "ROCMTEST_DEBUGGER names nix, which is not a program" in shown.stdout

"""A run touches only the files that rocmtest wrote, and only if it runs tests."""

import os
import signal
import subprocess
import sys

import pytest

from ctest.trees import test, tree_of
from endings.live import PLAIN_PYTEST, RUN, LiveRun, stored
from support import rocmtest, run, wait_until, write_files

both_doors = pytest.mark.parametrize("door", [(), ("--tb=short",)], ids=["direct", "pytest"])
USUAL = ("run", "--ctest=.", "--output-dir=last", "--junit-xml=copy.xml")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def after_a_run(tmp_path):
    rocmtest(*USUAL, cwd=tree_of(tmp_path, test("a", "true")))
    return tmp_path


@pytest.mark.parametrize(
    "flag",
    ["--help", "--pytest-help", "--fixtures", "--setup-plan", "--setup-only", "--markers", "--co"],
)
def test_looking_at_the_tests_leaves_the_last_reports(after_a_run, flag):
    before = contents(after_a_run)
    rocmtest(*USUAL, flag, cwd=after_a_run)
    assert contents(after_a_run) == before


@both_doors
@pytest.mark.parametrize(
    "mistake", ["--typo", "--ctest=nowhere", "--tier=none", "test_ctest.py::b"]
)
def test_a_refused_run_keeps_its_baseline_but_not_as_a_current_report(after_a_run, door, mistake):
    before = (after_a_run / "last/results.json").read_bytes()
    rocmtest(*USUAL, "--compare-with=last", mistake, *door, cwd=after_a_run, expect=4)
    assert (after_a_run / "last/results.json").read_bytes() == before
    assert not any((after_a_run / name).exists() for name in ("copy.xml", "last/report.html"))
    assert rocmtest("report", "merge", "last", cwd=after_a_run, expect=None).returncode
    rocmtest(*USUAL, "--compare-with=last", *door, cwd=after_a_run)
    assert stored(after_a_run / "last")["comparison"]
    rocmtest("report", "merge", "last", cwd=after_a_run)


@pytest.mark.parametrize(
    "name",
    [
        "results.json",
        "results.jsonl",
        "junit.xml",
        "report.html",
        "timeline.pftrace",
        "pytest-output.txt",
    ],
)
def test_a_users_file_of_the_same_name_is_never_lost(tmp_path, name):
    write_files(tree_of(tmp_path, test("a", "true")), {name: '<testsuites/>{"format": 3}'})
    before = contents(tmp_path)
    rocmtest(
        "run",
        "--ctest=.",
        "--output-dir=.",
        "--typo",
        f"--junit-xml={name}",
        cwd=tmp_path,
        expect=4,
    )
    assert name in rocmtest("run", "--ctest=.", "--output-dir=.", cwd=tmp_path, expect=4).stdout
    assert contents(tmp_path) == before


def test_nor_by_a_merge(after_a_run):
    write_files(after_a_run, {"mine/results.json": "[]"})
    rocmtest("report", "merge", "last", "--output-dir=mine", cwd=after_a_run, expect=1)
    assert (after_a_run / "mine/results.json").read_text() == "[]"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_start_up_leaves_no_old_report(after_a_run, number):
    """The run gets the signal while it imports what it needs in order to read its arguments."""
    hook = f"""
        import os, sys
        def signal_once(event, arguments, sent=[]):
            if event == "import" and arguments[0] == "rocmtest.cli._places" and not sent:
                sent.append(os.kill(os.getpid(), {int(number)}))
        sys.addaudithook(signal_once)
    """
    write_files(after_a_run, {"site/sitecustomize.py": hook})
    env = {**os.environ, "PYTHONPATH": f"{after_a_run / 'site'}:{os.environ['PYTHONPATH']}"}
    command = [sys.executable, "-m", "rocmtest", *USUAL]
    with subprocess.Popen(
        command,
        cwd=after_a_run,
        env=env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as started:
        assert started.wait() != 0
    assert not list(after_a_run.glob("last/results*")) and not (after_a_run / "copy.xml").exists()


@pytest.mark.parametrize("launcher", [RUN, PLAIN_PYTEST], ids=["rocmtest", "pytest"])
def test_a_signal_while_the_workers_exit_still_gives_reports(tmp_path, launcher):
    conftest = """
        import os, time
        def pytest_unconfigure(config):
            if hasattr(config, "workerinput"):
                print(os.getpid(), file=open(os.environ["PIDS"], "a"), flush=True)
                time.sleep(600)
    """
    write_files(tmp_path, {"conftest.py": conftest, "test_it.py": "def test_it(): pass"})
    with LiveRun(tmp_path, "test_it.py", "-n1", launcher=launcher) as live:
        live.wait_for_pids(1)
        live.process.terminate()
        assert live.wait() == 2
        wait_until(lambda: not live.survivors)
    assert stored(tmp_path / "out")["outcomes"] == {"test_it": "passed"}


def test_a_slip_in_the_junit_name_leaves_another_tools_file(tmp_path):
    write_files(tmp_path, {"theirs.xml": '<?xml version="1.0"?>\n<testsuites name="x"/>'})
    run(*RUN, "--junit-xml=theirs.xml", "--typo", cwd=tmp_path, expect=4)
    assert (tmp_path / "theirs.xml").exists()

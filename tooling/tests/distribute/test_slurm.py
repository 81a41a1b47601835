"""On real Slurm. `ci/with-slurm COMMAND` provides a one-node cluster."""

import json
import os
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from ctest.trees import ours, test, tree_of
from rocmtest.distribute import slurm
from rocmtest.distribute.slurm import Array
from support import is_running, rocmtest, run, wait_until, write_files

needs_slurm = pytest.mark.skipif(
    not os.environ.get("ROCMTEST_OWN_SLURM"), reason="needs Slurm: run under ci/with-slurm"
)
SUITE = """
import os, signal, pytest

@pytest.mark.parametrize("number", range(4))
def test_it(number, record_property, run_program):
    record_property("job", os.environ["SLURM_JOB_NAME"] + os.environ["SLURM_JOB_PARTITION"])
    if os.environ["SLURM_ARRAY_TASK_ID"] == os.environ.get("DOOMED"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.kill(os.getppid(), 9)  # the warden, which would otherwise report on it
        os.kill(os.getpid(), 9)
    if "STALL" in os.environ:
        run_program(["sh", "-c", 'echo $$ >>"$STALL"; exec sleep 600'])
"""


@pytest.fixture
def folder(tmp_path, tree, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "100%a here", {"test_it.py": SUITE}))
    return tmp_path / "100%a here"


@needs_slurm
def test_an_array_runs_and_a_lost_shard_is_reported(folder):
    options = ["--slurm-partition=tests", "--slurm-time", "5", "--sbatch=--job-name='a b'"]
    options += ["--junit-xml=j.xml"]
    filtered = {"SQUEUE_NAMES": "another job"}
    shown = rocmtest("run", "test_it.py", "--slurm", "2", *options, env=filtered).stdout
    assert "2 completed" in shown and "4 passed" in shown
    stored = json.loads((folder / "rocprof-sys-pytest-output/results.json").read_text())
    assert [result["properties"] for result in stored["results"]] == [[["job", "a btests"]]] * 4
    assert (folder / "j.xml").is_file()

    doomed = {"DOOMED": 2, "SBATCH_EXPORT": "NONE", "ROCMTEST_SLURM_LATENCY": 0.5}
    shown = rocmtest("run", "test_it.py", "--slurm=2", env=doomed, expect=1).stdout
    assert "shard 2/2 was lost (Slurm last said FAILED)" in shown and "2 passed, 2 error" in shown
    assert "it was running: test_it.py::test_it[" in shown  # which one follows from the durations


@needs_slurm
def test_a_lost_task_is_made_up_once_and_a_failure_is_not_tried_again(folder):
    # The program kills its run, and the warden that is the parent of that. Either would react to
    # the other's death, so the warden is frozen first and killed last.
    kill = "warden=$(cut -d' ' -f4 /proc/$PPID/stat); kill -STOP $warden; kill -9 $PPID $warden"
    dies = f"[ -e died ] || {{ touch died; {kill}; sleep 60; }}"
    tests = {"a": "true", "b": "[ -e failed ] || { touch failed; false; }", "c": dies, "d": "true"}
    tree = tree_of(folder / "tree", *(test(k, f"echo {k} >>ran; {v}") for k, v in tests.items()))
    finished = ours(tree, "--slurm=1", env={"ROCMTEST_SLURM_LATENCY": 0}, expect=1)
    assert (tree / "ran").read_text().split() == list("abccd")
    assert (
        finished.stdout.endswith("3 passed, 1 failed\n") and "does not pass" not in finished.stdout
    )


@needs_slurm
def test_a_preempted_task_is_made_up(folder):
    run("scontrol", "create", "PartitionName=low", "Nodes=node", "PriorityTier=0")
    urgent = "sbatch --partition=tests --cpus-per-task=4 --output=/dev/null --wrap=true"
    yields = f"[ -e asked ] || {{ touch asked; {urgent}; sleep 120; }}"
    tree = tree_of(folder / "tree", test("a", "true"), test("b", yields), test("c", "true"))
    shown = ours(tree, "--slurm=1", "--slurm-partition=low", expect=0).stdout
    assert "Slurm last said PREEMPTED" in shown and shown.endswith("3 passed\n")


@pytest.mark.parametrize(
    ("state", "jobs"), [("NODE_FAIL", 2), ("FAILED", 2), ("CANCELLED", 1), ("TIMEOUT", 1)]
)
def test_which_tasks_with_no_result_are_submitted_again(folder, state, jobs):
    sbatch = '#!/bin/sh\necho "$*" >>jobs; echo 7\n'
    squeue = f"#!/bin/sh\necho 1 CANCELLED; echo 2 {state}\n"
    write_files(folder / "bin", {"sbatch": sbatch, "squeue": squeue})
    env = {"PATH": folder / "bin", "ROCMTEST_SLURM_LATENCY": 0}
    rocmtest("run", "test_it.py", "--slurm=2", env=env, expect=4)
    arrays = re.findall(r"--array=(\S+)", (folder / "jobs").read_text())
    assert arrays == ["1-2", "2-2"][:jobs]


@needs_slurm
def test_ctrl_c_cancels_the_job(folder):
    pids = folder / "pids"
    with subprocess.Popen(
        [sys.executable, "-m", "rocmtest", "run", "test_it.py", "--slurm=1", "--sbatch=-Jstalls"],
        env={**os.environ, "STALL": str(pids)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as submitter:
        wait_until(lambda: pids.exists() and pids.read_text())
        submitter.send_signal(signal.SIGINT)
    assert submitter.returncode == pytest.ExitCode.INTERRUPTED
    wait_until(lambda: not run("squeue", "--noheader", "--name=stalls").stdout)
    wait_until(lambda: not is_running(int(pids.read_text())))


@needs_slurm
@pytest.mark.parametrize(
    ("option", "cause"), [("--slurm-partition=x", "partition"), ("--slurm-gpus=9", "gres")]
)
def test_what_sbatch_refuses_is_shown(folder, option, cause):
    assert cause in rocmtest("run", "test_it.py", "--slurm=2", option, expect=4).stdout


def test_a_job_on_another_cluster_is_followed_there_and_cancelled_if_unseen(folder):
    stand_ins = dict.fromkeys(("squeue", "scancel"), '#!/bin/sh\necho "${0##*/} $*" >>calls\n')
    write_files(folder / "bin", {**stand_ins, "sbatch": "#!/bin/sh\necho '77;other'\n"})
    shown = rocmtest(
        "run", "test_it.py", "--slurm=2", env={"PATH": folder / "bin"}, expect=4
    ).stdout
    assert "shard 2/2 was lost" in shown
    asked, cancelled = (folder / "calls").read_text().splitlines()
    assert (
        asked.startswith("squeue --clusters=other") and cancelled == "scancel --clusters=other 77"
    )


def test_without_slurm(folder):
    shown = rocmtest("run", "test_it.py", "--slurm=2", env={"PATH": "/nowhere"}, expect=4).stdout
    assert "needs Slurm's commands on PATH" in shown


@needs_slurm
def test_a_shard_that_cannot_start_is_shown_with_the_reason(folder):
    run("scontrol", "create", "PartitionName=short", "Nodes=node", "MaxTime=1")
    command = ["run", "test_it.py", "--slurm=2", "--slurm-partition=short", "--slurm-time=600"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([sys.executable, "-m", "rocmtest", *command], stdout=log) as submitter,
    ):
        try:
            wait_until(lambda: "2 pending (PartitionTimeLimit)" in (folder / "log").read_text())
        finally:
            submitter.terminate()


@pytest.mark.parametrize("state", ["COMPLETED None", "FAILED NonZeroExitCode"])
def test_results_that_the_file_system_shows_late_are_waited_for(folder, monkeypatch, state):
    stand_ins = {"sbatch": "#!/bin/sh\necho 7\n", "squeue": f"#!/bin/sh\necho 1 {state}\n"}
    write_files(folder / "bin", stand_ins)
    sights = [{"shard-1/other": ""}, {"shard-1/results.json": ""}, {"shard-1/results.json": "{}"}]
    clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: write_files(folder, sights.pop(0)))
    monkeypatch.setattr(slurm, "time", clock)
    array = Array(
        {1: ["run", "--token=hunter2"]}, folder, folder, [], {"PATH": str(folder / "bin")}
    )
    assert array.run(print)[1].has_result and not sights
    assert not any("hunter2" in path.read_text() for path in folder.glob("*.*"))

"""Whatever ends a run, its results are kept, it is not green, and nothing of it runs on."""

import os
import random
import signal
import time

import pytest

from ctest.trees import test, tree_of
from endings.live import INVOKE, PLAIN_PYTEST, RUN, LiveRun, stored
from rocmtest.engine.devices import pool_devices
from rocmtest.engine.locks import Locks
from rocmtest.engine.pool import Pool
from rocmtest.model import Needs
from support import is_running, rocmtest, run, wait_until, write_files

pytestmark = pytest.mark.usefixtures("tree")
HEAD = """
import ctypes, os, signal, subprocess, time, pytest

def note(pid):
    with open(os.environ["PIDS"], "a") as file: print(pid, file=file)

def leave_a_daemon():
    note(subprocess.Popen(["sleep", "600"], start_new_session=True, env={"PATH": "/bin"}).pid)
"""
HANGS = """
def test_done(): pass

@pytest.mark.gpu
def test_hangs(run_program):
    leave_a_daemon()
    run_program(["sh", "-c", 'trap "" TERM; echo $$ >> "$PIDS"; exec sleep 600'])
"""


def with_tests(folder, source):
    return write_files(folder, {"test_it.py": HEAD + source})


@pytest.mark.parametrize(
    "launcher", [RUN, PLAIN_PYTEST, INVOKE], ids=["rocmtest", "pytest", "invoke"]
)
@pytest.mark.parametrize(
    ("call", "how"),
    [("ctypes.CDLL(None).exit(0)", "exited with 0"), ("ctypes.string_at(0)", "SIGSEGV")],
    ids=["exit", "segfault"],
)
def test_native_code_that_ends_a_serial_run(tmp_path, launcher, call, how):
    with_tests(tmp_path, f"def test_a(): pass\ndef test_b(): {call}\ndef test_c(): pass")
    arguments = ("test_it.py", "--output-dir=out", "--junit-xml=copy.xml")
    shown = run(*launcher, *arguments, cwd=tmp_path, expect=1).stdout
    result = stored(tmp_path / "out")
    assert result["outcomes"] == {"test_a": "passed", "test_b": "error"}
    assert result["not_started"] == ["test_it.py::test_c"]
    assert how in shown and "it was running: test_it.py::test_b" in shown
    assert how in (tmp_path / "copy.xml").read_text()


def test_a_crash_after_the_reports(tmp_path):
    with_tests(tmp_path, "import atexit\ndef test_it(): atexit.register(ctypes.string_at, 0)")
    rocmtest("run", "test_it.py", "--output-dir=out", cwd=tmp_path, expect=1)
    result = stored(tmp_path / "out")
    assert result["outcomes"] == {"test_it": "passed"} and "SIGSEGV" in result["faults"][0]


@pytest.mark.parametrize("hook", ["pytest_terminal_summary", "pytest_unconfigure"])
def test_a_run_can_be_stopped_after_its_reports(tmp_path, hook):
    with_tests(tmp_path, "def test_it(): pass")
    write_files(
        tmp_path, {"conftest.py": f"{HEAD}def {hook}(): note(os.getpid()); time.sleep(600)"}
    )
    with LiveRun(tmp_path, "test_it.py") as live:
        live.wait_for_pids(1)
        live.process.terminate()
        assert live.wait() == 2
    assert stored(tmp_path / "out")["outcomes"] == {"test_it": "passed"}


@pytest.mark.parametrize(
    "first", ["import numpy", "import threading; threading.Timer(600, print).start()"]
)
def test_a_conftest_that_starts_threads_and_then_loads_the_plugin(tmp_path, first):
    with_tests(tmp_path, "def test_a(): assert 0\ndef test_b(): ctypes.CDLL(None).exit(0)")
    write_files(tmp_path, {"conftest.py": f"{first}\npytest_plugins = ['rocmtest.plugin']"})
    assert (
        "test_a" in run("pytest", "test_it.py", "--output-dir=out", cwd=tmp_path, expect=1).stdout
    )
    assert stored(tmp_path / "out")["outcomes"] == {"test_a": "failed", "test_b": "error"}


def test_native_code_that_ends_the_run_while_it_collects(tmp_path):
    with_tests(tmp_path, "ctypes.CDLL(None).exit(0)")
    rocmtest("run", "test_it.py", "--output-dir=out", cwd=tmp_path, expect=1)
    assert "exited with 0" in stored(tmp_path / "out")["faults"][0]


@pytest.mark.parametrize("workers", [0, 2])
def test_what_a_python_test_started_does_not_outlive_the_run(tmp_path, workers):
    with_tests(tmp_path, "def test_it(): leave_a_daemon()")
    with LiveRun(tmp_path, "test_it.py", "-n", workers) as live:
        assert live.wait() == 0 and len(live.pids) == 1 and not live.survivors


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("victim", ["front", "run", "group"])
def test_sigkill(tmp_path, workers, victim):
    with_tests(tmp_path, HANGS)
    other = Pool(
        pool_devices([], "0"), Locks(tmp_path / "locks"), slots=1, tests_per_gpu=1, heavy_slots=1
    )
    with LiveRun(tmp_path, "test_it.py", "--gpu-pool=0", "-n", workers) as live:
        live.wait_for_pids(2)
        journal = tmp_path / "out/results.jsonl"
        wait_until(lambda: '"id": "test_it.py::test_done"' in journal.read_text())
        assert not other.acquire(Needs(gpus=1))
        front, _, itself = live.three
        os.kill({"front": front, "run": itself, "group": -front}[victim], signal.SIGKILL)
        wait_until(lambda: other.acquire(Needs(gpus=1)))
        assert not live.survivors and live.wait() != 0
    shown = rocmtest("report", "merge", "out", cwd=tmp_path, expect=1).stdout
    assert "it was running: test_it.py::test_hangs" in shown
    merged = stored(tmp_path / "merged-results")
    assert merged["outcomes"] == {"test_done": "passed", "test_hangs": "error"}


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("presses", [0, 1, 5], ids=["SIGTERM", "Ctrl-C", "Ctrl-C five times"])
def test_a_request_to_stop(tmp_path, workers, presses):
    with_tests(tmp_path, HANGS)
    with LiveRun(tmp_path, "test_it.py", "-n", workers) as live:
        live.wait_for_pids(2)
        live.process.send_signal(signal.SIGINT if presses else signal.SIGTERM)
        for _ in range(presses - 1):
            time.sleep(0.3)
            live.process.send_signal(signal.SIGINT)
        assert live.wait() == 2 and not live.survivors, live.shown
    assert stored(tmp_path / "out")["outcomes"]["test_hangs"] == "error"
    assert "Traceback" not in live.shown and "test_it.py::test_hangs" in live.shown


@pytest.mark.parametrize("workers", [0, 2])
def test_sigterm_while_a_test_is_deaf_to_it(tmp_path, workers):
    """As one is that hangs in a driver."""
    block = "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())"
    with_tests(tmp_path, f"def test_deaf(): {block}; note(os.getpid()); time.sleep(600)")
    with LiveRun(tmp_path, "test_it.py", "-n", workers) as live:
        live.wait_for_pids(1)
        live.process.terminate()
        assert live.wait() == 2 and not live.survivors, live.shown
    assert stored(tmp_path / "out")["outcomes"] == {"test_deaf": "error"}


@pytest.mark.parametrize("seed", range(8))
def test_a_kill_at_a_random_moment(tmp_path, seed):
    chance, count = random.Random(seed), 40
    # Each requires its forerunner in the chain, which so has been recorded by the time it starts.
    daemon = 'setsid sleep 600 >/dev/null 2>&1 & echo $! >> "$PIDS"'
    script = f'echo $$ >> "$PIDS"; touch began-{{}}; {daemon}; sleep .02'
    tests = [test(f"t{n}", script.format(n), DEPENDS=f"t{n - 2}") for n in range(count)]
    tree_of(tmp_path / "ct", *tests, test("last", "sleep 600", DEPENDS=f"t{count - 1}"))
    with_tests(tmp_path, "def test_it(): leave_a_daemon(); time.sleep(600)")
    arguments = ["--ctest=ct", "-n2", *chance.choice([[], ["test_it.py", "-n3"]])]
    with LiveRun(tmp_path, *arguments) as live:
        live.wait_for_pids(chance.randint(1, count))
        time.sleep(chance.random() / 20)
        front, warden, itself = live.three
        number = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
        os.kill(chance.choice([front, itself, -front]), number)
        assert live.wait() != 0
        wait_until(lambda: not is_running(warden))
        assert not live.survivors
    rocmtest("report", "merge", "out", cwd=tmp_path, expect=1)
    outcomes = stored(tmp_path / "merged-results")["outcomes"]
    for began in (int(path.name[6:]) for path in (tmp_path / "ct").glob("began-*")):
        assert f"t{began}" in outcomes
        assert began < 2 or outcomes[f"t{began - 2}"] == "passed"
    assert len(outcomes) >= count + 1  # those that never started are named too


@pytest.mark.parametrize("damage", [b"", b'{"format": 2, "id": "cut sh', b"\0" * 4096])
def test_the_journal_of_a_machine_that_went_down(tmp_path, damage):
    with_tests(tmp_path, "def test_a(): pass\ndef test_b(): pass")
    rocmtest("run", "test_it.py", "--output-dir=out", cwd=tmp_path)
    lines = (tmp_path / "out/results.jsonl").read_bytes().splitlines(keepends=True)
    write_files(tmp_path, {"left/results.jsonl": b"".join(lines[:-1]) + damage})
    if damage:
        (tmp_path / "left/results.json").touch()
    shown = rocmtest("report", "merge", "left", cwd=tmp_path, expect=1).stdout
    assert "it was running: test_it.py::test_b" in shown
    outcomes = stored(tmp_path / "merged-results")["outcomes"]
    assert outcomes == {"test_a": "passed", "test_b": "error"}


def test_a_run_inside_another_pytest_does_not_speak_for_it(tmp_path):
    inner = "pytest.main(['-p', 'rocmtest.plugin', 'inner.py'])"
    with_tests(tmp_path, f"def test_it(): assert {inner} == 1")
    write_files(tmp_path, {"inner.py": "def test_it(): assert 0"})
    run("pytest", "test_it.py", cwd=tmp_path, expect=0)


@pytest.mark.parametrize("workers", [0, 2])
def test_fixtures_are_torn_down_after_ctrl_c(tmp_path, workers):
    python = """
        import os, pathlib, pytest, time
        @pytest.fixture
        def server():
            yield
            time.sleep(0.3)
            pathlib.Path(__file__).with_name("stopped").touch()
        def test_waits(server):
            pathlib.Path(os.environ["PIDS"]).write_text(str(os.getpid()))
            time.sleep(600)
    """
    write_files(tmp_path, {"test_it.py": python})
    with LiveRun(tmp_path, "test_it.py", "-n", workers) as live:
        live.wait_for_pids(1)
        live.process.send_signal(signal.SIGINT)
        assert live.wait() == 2 and (tmp_path / "stopped").exists(), live.shown

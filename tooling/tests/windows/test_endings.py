"""However a run ends, it is not green and nothing of it runs on."""

import subprocess
import sys
from pathlib import Path

import pytest

from endings.live import PLAIN_PYTEST, RUN, stored
from support import run, wait_until, write_files
from windows.machines import add_test, started, survivors

TESTS = """
    import ctypes, os, signal, subprocess, time
    PROGRAM = os.path.abspath("stand-in.exe")

    def test_passes():
        pass

    def test_leaves_a_daemon():
        subprocess.run([PROGRAM, "child"])

    def test_waits(run_program):
        run_program([PROGRAM, "child", "sleep"])

    def test_is_deaf():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        subprocess.run([PROGRAM, "child"])
        time.sleep(600)

    def test_exits():
        ctypes.windll.kernel32.ExitProcess(0)
"""


@pytest.fixture(autouse=True)
def _tests(here, stand_in):
    write_files(here, {"test_it.py": TESTS})


def interrupted(*command, after, presses=1):
    words = [sys.executable, Path(__file__).with_name("press.py"), after, presses, *command]
    done = subprocess.run(
        [*map(str, words), "--output-dir=out"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        creationflags=subprocess.CREATE_NO_WINDOW,
        timeout=300,
    )
    assert done.returncode == 2, done.stdout + done.stderr
    assert not survivors()
    return stored(Path("out"))


def test_ctrl_c_ends_python_tests_and_programs(launcher, here, stand_in):
    write_files(
        here, {"CTestTestfile.cmake": add_test("sleeps", stand_in, "child", "sleep").encode()}
    )
    words = ("run", "--ctest=.", "test_it.py", "-k", "waits or sleeps", "-n", "2")
    assert interrupted(*launcher, *words, after=4)["exit_status"] == 2


def test_a_second_ctrl_c_ends_a_test_that_ignores_it():
    ended = interrupted(*RUN, "test_it.py", "-k", "passes or deaf", after=2, presses=2)
    assert ended["outcomes"] == {"test_passes": "passed", "test_is_deaf": "error"}


@pytest.mark.parametrize("command", [RUN, PLAIN_PYTEST], ids=["run", "pytest"])
def test_native_code_that_exits_with_0_fails_the_run(command):
    run(*command, "test_it.py", "-k", "daemon or exits", "--output-dir=out", expect=1)
    outcomes = stored(Path("out"))["outcomes"]
    assert outcomes == {"test_leaves_a_daemon": "passed", "test_exits": "error"}
    assert not survivors()


def test_killing_the_command_kills_all(launcher):
    words = [*launcher, "run", "test_it.py", "-k", "daemon or waits", "--output-dir=out"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as command:
        wait_until(lambda: len(started()) == 4 or command.poll() is not None)
        assert len(survivors()) == 3
        command.kill()
    wait_until(lambda: not survivors())

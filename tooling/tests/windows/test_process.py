import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rocmtest import process
from rocmtest.engine.folders import emptied
from rocmtest.engine.locks import Locks, lock_folder
from rocmtest.engine.sandbox import Sandbox
from rocmtest.process.conventions import split_words
from rocmtest.process.this_system import PROGRAMS, Stop
from support import wait_until, windows_program, write_files
from windows.machines import started, survivors


@pytest.fixture
def act(stand_in, here):
    def run(*words, timeout=120, log="log", **options):
        return process.run([stand_in, *words], log=here / log, timeout=timeout, **options)

    return run


@pytest.mark.parametrize(
    ("words", "ending", "crashed"),
    [
        (["crash"], "crashed with an access violation (0xC0000005)", True),
        (["exit", "0xC00000FD"], "crashed with a stack overflow (0xC00000FD)", True),
        (["exit", "0xC0001234"], "crashed with an exception (0xC0001234)", True),
        (["exit", "0xFFFFFFFF"], "exited with 4294967295", False),
        (["exit", "139"], "exited with 139", False),
    ],
)
def test_how_it_ended(act, words, ending, crashed):
    finished = act("say", "last words", *words)
    assert (finished.ok, finished.ending, finished.crashed) == (False, ending, crashed)
    assert finished.log.excerpt().startswith("last words\n")


def test_a_missing_dll_is_no_crash(here):
    finished, _ = process.capture(
        [shutil.copy(windows_program("needs-runtime.exe"), here)], timeout=120
    )
    assert finished.ending == "could not start: a DLL that it needs was not found (0xC0000135)"
    assert finished.never_started and not finished.crashed


def test_no_descendant_survives_the_end_or_a_timeout(act):
    assert act("child").ok
    assert not survivors()
    hung = act("child", "sleep", timeout=0.1, last_progress=once_started(4))
    assert hung.timed_out and not survivors()


def once_started(count):
    return lambda: 0 if len(started()) >= count else time.monotonic()


def test_another_thread_calls_it_off_and_no_other(act):
    stops = Stop(), Stop()
    with ThreadPoolExecutor() as threads:
        runs = []
        for stop in stops:
            runs.append(threads.submit(act, "child", "sleep", stop=stop, log=f"{len(runs)}.log"))
            wait_until(lambda: len(started()) == 2 * len(runs))
        stops[0].set()
        assert isinstance(runs[0].exception(), KeyboardInterrupt)
        left = survivors()
        stops[1].set()
    assert left == started()[2:] and not survivors()


def test_as_in_ctest_it_lasts_while_a_descendant_has_its_output(act):
    finished = act("say", "hi", "child-with-output", piped=True, timeout=2)
    assert finished.timed_out and finished.log.excerpt() == "hi\n"
    assert not survivors()


def test_what_a_fixture_leaves_lingers_to_the_end(act):
    assert act("child", piped=True, linger=True).ok
    assert survivors() == started()[1:]
    PROGRAMS.end_lingering()
    assert not survivors()


def test_a_program_is_found_by_its_own_path_and_folder(stand_in, here, monkeypatch):
    monkeypatch.chdir(here.parent)
    assert process.capture(["stand-in"], timeout=120, env={"PATH": str(here)})[0].ok
    assert process.capture(["./stand-in"], timeout=120, cwd=here)[0].ok
    with pytest.raises(process.CannotStart, match=r"stand-in: .*no such program"):
        process.capture(["stand-in"], timeout=120)


def test_the_arguments_of_a_batch_file_stay_text(stand_in, here):
    write_files(here, {"a b.cmd": b'@"%~dp0stand-in" echo %*\r\n'})
    words = ["a b", "x&echo>made", "(^|)", "", "C:\\a b\\", "größe 測"]
    finished, said = process.capture([here / "a b", *words], timeout=120)
    assert (said.split("\0")[:-1], finished.returncode) == (words, 7)
    with pytest.raises(process.CannotStart, match="line break"):
        process.capture([here / "a b", "a\necho"], timeout=120)


def test_a_variable_is_one_whatever_its_capitals(stand_in, here):
    sandbox = Sandbox(str(here / "test"), {**os.environ, "SIZE": "1"}, timeout=120)
    sandbox.overrides = {"size": "3"}
    finished = sandbox.run([stand_in, "variable", "SIZE", "variable", "TEMP"], env={"Size": "2"})
    assert finished.log.excerpt().split("\0")[:2] == ["3", str(here / "test/.test-tmp")]


def test_a_folder_with_read_only_files_is_emptied(here):
    place = emptied(str(here / "test"))
    write_files(here / "test", {"deep/kept": "x"})
    (here / "test/deep/kept").chmod(0o444)
    assert emptied(place) == place and os.listdir(place) == [".test-tmp"]


def test_backslashes_are_part_of_a_command():
    words = [r"C:\tools\a.exe", r"D:\my files\b", "#1"]
    assert split_words(r'C:\tools\a.exe "D:\my files\b" #1') == words


def test_locks_hold_between_processes_and_end_with_their_holder(here):
    code = (
        "import pathlib, sys; from rocmtest.engine.locks import *\n"
        "locks, folder = Locks(pathlib.Path('locks')), lock_folder(pathlib.Path())\n"
        "print(locks.take('gpu'), locks.take('machine', shared=True), flush=True); input()"
    )
    ours, pipe = Locks(here / "locks"), subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe) as other:
        assert other.stdout.readline().split() == [b"True", b"True"]
        assert not (ours.take("gpu") or ours.take("machine") or lock_folder(here))
        assert ours.take("machine", shared=True)
        other.kill()
    wait_until(lambda: ours.take("gpu"))
    ours.close()

import functools
import os
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from rocmtest import process
from rocmtest.process import runner
from support import is_running, wait_until

# Each leaves a descendant whose id is in the file `pid`.
DESCENDANTS = {
    "background": "sleep 600 & echo $! >pid",
    "ignores SIGTERM": "(trap '' TERM; exec sleep 600) & echo $! >pid",
    "daemon": "(env -i setsid sh -c 'trap \"\" TERM; sleep 600 & echo $! >pid; wait' &)",
}
UNTIL_STARTED = "while [ ! -s pid ]; do sleep 0.01; done"


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_GRACE_SECONDS", 0.1)

    def run(line, timeout=120, log="log"):
        return process.run(["sh", "-c", line], log=tmp_path / log, timeout=timeout, cwd=tmp_path)

    return run


def test_both_streams_reach_the_log_in_order(shell):
    finished = shell("echo one; echo two >&2; printf '\\033[31mthree\\033[0m\\377'; exit 3")
    assert finished.log.excerpt() == "one\ntwo\nthree\ufffd"
    assert (finished.ok, finished.crashed, finished.ending) == (False, False, "exited with 3")


def test_a_signal_is_named(shell):
    finished = shell("kill -SEGV $$")
    assert (finished.ending, finished.crashed) == ("was killed by SIGSEGV", True)


def test_a_timeout_is_no_success_even_if_the_program_then_exits_with_0(shell):
    finished = shell("trap 'exit 0' TERM; echo partial; sleep 600 & wait", timeout=1)
    assert (finished.ok, finished.ending) == (False, "timed out after 1 s")
    assert finished.log.excerpt() == "partial\n"


@pytest.mark.parametrize("kind", DESCENDANTS)
@pytest.mark.parametrize("ending", ["exit 1", "trap '' TERM; sleep 600"], ids=["exit", "timeout"])
def test_no_descendant_survives(shell, tmp_path, kind, ending):
    shell(f"{DESCENDANTS[kind]}; {UNTIL_STARTED}; {ending}", timeout=120 if "exit" in ending else 1)
    assert not is_running(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_no_descendant_survives_an_interrupt(tmp_path, number):
    line = f"{DESCENDANTS['daemon']}; sleep 600"
    code = (
        "import pathlib, signal; from rocmtest import process\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "process.interrupt_on_termination()\n"
        f"process.run(['sh', '-c', {line!r}], log=pathlib.Path('log'), timeout=None)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        parent.send_signal(number)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_processes_that_are_not_the_programs_are_left_alone(shell):
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as server:
        shell("true")
        assert server.poll() is None
        server.kill()


def test_threads_do_not_kill_each_others_programs(shell, tmp_path):
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(shell, "touch up; while [ ! -e go ]; do sleep 0.01; done", log="slow")
        wait_until((tmp_path / "up").exists)
        shell("true")
        (tmp_path / "go").touch()
        assert slow.result().ok


def test_huge_output_is_searched_and_shown_in_bounded_memory(shell):
    tracemalloc.start()
    finished = shell("echo first; head -c 60000000 /dev/zero | tr '\\0' x; echo; echo last")
    found, excerpt = finished.log.search("last"), finished.log.excerpt()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    os.unlink(finished.log.path)
    assert found and excerpt.startswith("first") and excerpt.endswith("last\n")
    assert "bytes left out" in excerpt
    assert peak < 10_000_000


def test_a_word_across_the_end_of_a_block_is_found(tmp_path):
    (tmp_path / "log").write_bytes(b"x\n" * (2**19 - 1) + b"PASSED\n")
    assert process.Log(tmp_path / "log").search("PASSED")


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(process.CannotStart, match="no-such-program"):
        process.capture([tmp_path / "no-such-program"], timeout=1)


def test_a_kernel_without_process_handles(shell, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open")
    assert shell("sleep 0.05").ok
    assert shell("sleep 600", timeout=0.1).timed_out


def test_exit_codes_survive_a_parent_that_ignored_sigchld():
    code = "from rocmtest import process; exit(process.run_in_view(['sh', '-c', 'exit 7']))"
    ignoring = functools.partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    assert subprocess.run([sys.executable, "-c", code], preexec_fn=ignoring).returncode == 7


@pytest.mark.parametrize("program", ["sh", "/bin/sh"])
def test_a_program_starts_alike_by_its_name_and_by_its_path(tmp_path, program):
    line = 'pwd; echo "$A $1"; cat; ls /proc/$$/fd; '
    line += 'cut -d" " -f6 /proc/$$/stat; echo $$; kill -PIPE $$'
    with open(os.devnull) as ours:
        os.set_inheritable(ours.fileno(), True)
        given = {"cwd": tmp_path, "env": {"A": "größe=\udcff", "PATH": os.defpath}}
        finished = process.run(
            [program, "-c", line, "sh", ""], log=tmp_path / "log", timeout=60, **given
        )
    *said, session, pid = finished.log.text().split()
    assert said == [str(tmp_path), "größe=\ufffd", "0", "1", "2"]
    assert session == pid and finished.signal == "SIGPIPE"


@pytest.mark.parametrize(
    "given", [{"env": {"A": "a\0B=b"}}, {"env": {"A=B": "c"}}, {"cwd": "/no-such-folder"}]
)
def test_what_a_program_cannot_be_given(tmp_path, given):
    with pytest.raises(process.CannotStart):
        process.run(["/bin/true"], log=tmp_path / "log", timeout=60, **given)

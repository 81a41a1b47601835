"""Runs one program in a session of its own, and leaves nothing of it running."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence

from rocmtest.errors import RocmtestError
from rocmtest.process.descendants import DYING_SECONDS, MARK, PROGRAMS, undying
from rocmtest.process.finished import Finished
from rocmtest.process.log import Log
from rocmtest.process.waiting import Pump, Stop, wait

StrPath = str | os.PathLike[str]
Command = Sequence[StrPath]

#: Between SIGTERM and SIGKILL, so that a profiler can write what it has.
_GRACE_SECONDS = 2.0
#: How long descendants may go on writing to a pipe after the program has ended, as in CTest.
_LATE_OUTPUT_SECONDS = 1.0
#: Looking for orphans costs more than a shorter program does, so it leaves that to a later one.
_WORTH_A_SWEEP_SECONDS = 0.05
_CAPTURE_LIMIT = 64 << 20


class CannotStart(RocmtestError):
    """The program is missing or cannot be executed."""


def run(
    command: Command,
    *,
    log: StrPath,
    timeout: float | None,
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    stop: Stop | None = None,
    piped: bool = False,
    linger: bool = False,
) -> Finished:
    """Run to the end, with both output streams going to the file `log`.

    With `piped` they get there through a pipe. With `linger`, what the program leaves running
    lives on until `PROGRAMS.end_lingering`. Setting `stop` raises KeyboardInterrupt here.
    """
    words = tuple(os.fspath(word) for word in command)
    start = time.monotonic()
    file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    pump = None
    try:
        pump = Pump(file) if piped else None
        try:
            process = _start(words, pump.writable if pump else file, cwd, env)
        finally:
            if pump:
                os.close(pump.writable)
        returncode, timed_out = _supervise(process, timeout, stop, pump, linger)
    finally:
        os.close(file)
        if pump:
            os.close(pump.readable)
    seconds = time.monotonic() - start
    return Finished(words, returncode, seconds, timeout, timed_out, Log(log), cwd, env)


def capture(
    command: Command,
    *,
    timeout: float | None,
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[Finished, str]:
    """Run a program whose output is an answer to read, not a log to keep."""
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="rocmtest-") as file:
        finished = run(command, log=file.name, timeout=timeout, cwd=cwd, env=env)
        return finished, finished.log.excerpt(_CAPTURE_LIMIT)


def run_in_view(command: Command, *, env: Mapping[str, str] | None = None) -> int:
    """Run with our own output streams and no time limit, as for a build."""
    process = _start(tuple(os.fspath(word) for word in command), None, None, env)
    return _supervise(process, None, None, None, linger=False)[0]


def interrupt_on_termination() -> None:
    """Clean up after SIGTERM (a cancelled job), SIGHUP and SIGQUIT as after Ctrl-C."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)


def _start(
    words: tuple[str, ...], output: int | None, cwd: StrPath | None, env: Mapping[str, str] | None
) -> "subprocess.Popen[bytes]":
    with PROGRAMS.lock:
        mark = PROGRAMS.expect_one()
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env={**(os.environ if env is None else env), MARK: mark},
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CannotStart(f"cannot start {words[0]}: {error}") from error
        except KeyboardInterrupt:  # it may have come just after the fork
            PROGRAMS.sweep()
            raise
        PROGRAMS.add(process.pid, mark)
    return process


def _supervise(
    process: "subprocess.Popen[bytes]",
    timeout: float | None,
    stop: Stop | None,
    pump: Pump | None,
    linger: bool,
) -> tuple[int, bool]:
    """Its return code, and whether it timed out."""
    ended, start = False, time.monotonic()
    try:
        ended = wait(process.pid, timeout, stop, pump)
        if ended and pump:
            pump.drain(_LATE_OUTPUT_SECONDS)
    finally:
        try:
            if not ended:
                _signal_group(process.pid, signal.SIGTERM)
                wait(process.pid, _GRACE_SECONDS, None, pump)
        finally:
            sweep = time.monotonic() - start > _WORTH_A_SWEEP_SECONDS
            _clear_away(process, linger=linger and ended, sweep=sweep)
    if pump and not ended:
        pump.drain(_LATE_OUTPUT_SECONDS)
    return -signal.SIGKILL if process.returncode is None else process.returncode, not ended


def _clear_away(process: "subprocess.Popen[bytes]", *, linger: bool, sweep: bool) -> None:
    if not linger:
        _signal_group(process.pid, signal.SIGKILL)
    try:
        process.wait(DYING_SECONDS)
    except subprocess.TimeoutExpired:
        undying.add(process.pid)
    PROGRAMS.remove(process.pid, linger=linger, sweep=sweep)


def _signal_group(leader: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)

"""Runs one program in a session of its own, and leaves nothing of it running."""

import contextlib
import math
import os
import select
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from rocmtest.errors import RocmtestError
from rocmtest.process.descendants import (
    DYING_SECONDS,
    adopt_orphans,
    detached_children,
    kill_orphans,
)
from rocmtest.process.log import Log
from rocmtest.process.secrets import secrets_in, shell_words

Command = Sequence[str | os.PathLike[str]]

#: Between SIGTERM and SIGKILL, so that a profiler can write what it has.
_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.01
_CAPTURE_LIMIT = 64 << 20

_lock = threading.Lock()
_running: set[int] = set()
_bystanders: set[int] = set()


class CannotStart(RocmtestError):
    """The program is missing or cannot be executed."""


@dataclass(frozen=True)
class Finished:
    command: tuple[str, ...]
    #: Negative for a signal.
    returncode: int
    seconds: float
    timeout: float | None
    timed_out: bool
    log: Log
    cwd: Path | None
    env: Mapping[str, str] | None = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and not self.timed_out

    @property
    def crashed(self) -> bool:
        """Whether it hung or died of a signal, which a shell or mpirun reports as 128 + N."""
        return self.timed_out or self.returncode < 0 or 128 < self.returncode <= 128 + signal.NSIG

    @property
    def command_line(self) -> str:
        return shell_words(self.command, secrets_in(self.env or {}))

    @property
    def ending(self) -> str:
        """How it ended, to follow the program's name in a sentence."""
        if self.timed_out:
            return f"timed out after {self.timeout:g} s"
        if self.returncode < 0:
            names = {int(known): known.name for known in signal.Signals}
            return f"was killed by {names.get(-self.returncode, f'signal {-self.returncode}')}"
        return f"exited with {self.returncode}"


def run(
    command: Command,
    *,
    log: Path,
    timeout: float | None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    """Run to the end, with both output streams going straight to the file `log`."""
    words = tuple(os.fspath(word) for word in command)
    start = time.monotonic()
    with log.open("wb", buffering=0) as output:
        returncode, timed_out = _supervise(words, output, timeout, cwd, env)
    seconds = time.monotonic() - start
    return Finished(words, returncode, seconds, timeout, timed_out, Log(log), cwd, env)


def capture(
    command: Command,
    *,
    timeout: float | None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[Finished, str]:
    """Run a program whose output is an answer to read, not a log to keep."""
    with tempfile.NamedTemporaryFile(prefix="rocmtest-") as file:
        finished = run(command, log=Path(file.name), timeout=timeout, cwd=cwd, env=env)
        return finished, finished.log.excerpt(_CAPTURE_LIMIT)


def run_in_view(command: Command, *, env: Mapping[str, str] | None = None) -> int:
    """Run with our own output streams and no time limit, as for a build."""
    return _supervise(tuple(os.fspath(word) for word in command), None, None, None, env)[0]


def interrupt_on_termination() -> None:
    """Clean up after SIGTERM (a cancelled job), SIGHUP and SIGQUIT as after Ctrl-C."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)


def _supervise(
    words: tuple[str, ...],
    output: IO[bytes] | None,
    timeout: float | None,
    cwd: Path | None,
    env: Mapping[str, str] | None,
) -> tuple[int, bool]:
    process = _start(words, output, cwd, env)
    ended = False
    try:
        ended = _wait(process.pid, timeout)
    finally:
        try:
            if not ended:
                _signal_group(process.pid, signal.SIGTERM)
                _wait(process.pid, _GRACE_SECONDS)
        finally:
            _clear_away(process)
    return -signal.SIGKILL if process.returncode is None else process.returncode, not ended


def _wait(pid: int, timeout: float | None) -> bool:
    """Whether it ended. It is not reaped, so that its id stays its own until its group is dead."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    poller, longest_sleep = select.poll(), _POLL_SECONDS
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, AttributeError):  # before Linux 5.3 we can only poll
            handle = os.pidfd_open(pid)
            stack.callback(os.close, handle)
            poller.register(handle, select.POLLIN)
            longest_sleep = 3600.0
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            poller.poll(1000 * min(left, longest_sleep))
    return True


def _start(
    words: tuple[str, ...],
    output: IO[bytes] | None,
    cwd: Path | None,
    env: Mapping[str, str] | None,
) -> "subprocess.Popen[bytes]":
    adopt_orphans()
    with _lock:
        if not _running:
            _bystanders.clear()
            _bystanders.update(detached_children())
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CannotStart(f"cannot start {words[0]}: {error}") from error
        except KeyboardInterrupt:  # it may have come just after the fork
            kill_orphans(spare=_bystanders | _running)
            raise
        _running.add(process.pid)
    return process


def _clear_away(process: "subprocess.Popen[bytes]") -> None:
    _signal_group(process.pid, signal.SIGKILL)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(DYING_SECONDS)
    with _lock:
        _running.discard(process.pid)
        # A stray could belong to another thread's program, so the last one out kills strays.
        spare = _bystanders | {process.pid}
        kill_orphans(spare=spare, session=process.pid if _running else None)


def _signal_group(leader: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)

"""Runs one program in a session of its own, and leaves nothing of it running."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence

from rocmtest.errors import RocmtestError
from rocmtest.process.descendants import DYING_SECONDS, MARK, PROGRAMS, family_of, undying
from rocmtest.process.finished import Finished
from rocmtest.process.log import Log
from rocmtest.process.spawning import spawn
from rocmtest.process.waiting import Pump, Stop, wait

StrPath = str | os.PathLike[str]
Command = Sequence[StrPath]

#: Between SIGTERM and SIGKILL, so that a profiler can write what it has.
_GRACE_SECONDS = 2.0
#: For what is still in the pipe of a program that was killed.
_LAST_OUTPUT_SECONDS = 1.0
#: Looking for orphans costs more than a shorter program does, so it leaves that to a later one.
_WORTH_A_SWEEP_SECONDS = 0.05
_LAST_OUTPUT_BYTES = 1 << 20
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
    last_progress: Callable[[], float] | None = None,
    at_timeout: Callable[[Sequence[int]], str] | None = None,
) -> Finished:
    """Run to the end, with both output streams going to the file `log`.

    With `piped` they get there through a pipe, and as in CTest it has not ended while a descendant
    holds that. With `linger`, what the program leaves running lives on until
    `PROGRAMS.end_lingering`. Setting `stop` raises KeyboardInterrupt here. The timeout counts from
    `last_progress`, if given, which is a time on the monotonic clock. When the time is up,
    `at_timeout` is given the ids of its processes, and returns their stacks.
    """
    words = tuple(os.fspath(word) for word in command)
    start = time.monotonic()
    file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    pump = None
    try:
        pump = Pump(file) if piped else None
        try:
            program = _Program(words, pump.writable if pump else file, cwd, env)
        finally:
            if pump:
                os.close(pump.writable)
        program.at_timeout, program.stream = at_timeout, pump.readable if pump else file
        returncode, timed_out = program.supervise(timeout, stop, pump, linger, last_progress)
    finally:
        os.close(file)
        if pump:
            os.close(pump.readable)
    seconds = time.monotonic() - start - program.seconds_examined
    finished = Finished(words, returncode, seconds, timeout, timed_out, Log(log), cwd, env)
    finished.pid, finished.stack = program.pid, program.stack
    # It may have written that after all, when it was told to end.
    if program.unflushed and program.unflushed not in finished.log.tail(_LAST_OUTPUT_BYTES):
        finished.log.append(program.unflushed)
    return finished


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
    program = _Program(tuple(os.fspath(word) for word in command), None, None, env)
    return program.supervise(None, None, None, False, None)[0]


class _Program:
    """One that has been started."""

    at_timeout: Callable[[Sequence[int]], str] | None = None
    #: Our end of its output.
    stream = -1
    #: These three are found if it runs out of time.
    stack, unflushed, seconds_examined = "", b"", 0.0

    def __init__(
        self,
        words: tuple[str, ...],
        output: int | None,
        cwd: StrPath | None,
        env: Mapping[str, str] | None,
    ) -> None:
        self.mark = PROGRAMS.expect_one()
        try:
            env = {**(os.environ if env is None else env), MARK: self.mark}
            self.pid = spawn(words, output, cwd, env)
        except BaseException as error:  # an interrupt may have come just after the fork
            PROGRAMS.ended(self.mark)
            if isinstance(error, OSError | ValueError):
                raise CannotStart(f"cannot start {words[0]}: {error}") from error
            raise
        PROGRAMS.started(self.mark, self.pid)

    def supervise(
        self,
        timeout: float | None,
        stop: Stop | None,
        pump: Pump | None,
        linger: bool,
        last_progress: Callable[[], float] | None,
    ) -> tuple[int, bool]:
        """Its return code, and whether it timed out."""
        pid, ended, start = self.pid, False, time.monotonic()
        try:
            since, limit = start, float("inf") if timeout is None else timeout
            while not (ended := wait(pid, since + limit - time.monotonic(), stop, pump)):
                if not last_progress or (since := last_progress()) + limit <= time.monotonic():
                    break
            if ended and pump:
                ended = False  # an interrupt may come
                ended = pump.drain((last_progress() if last_progress else start) + limit, stop)
            if not ended:
                self._examine()
        finally:
            try:
                if not ended:
                    _signal_group(pid, signal.SIGTERM)
                    _signal_group(pid, signal.SIGCONT)
                    wait(pid, _GRACE_SECONDS, None, pump)
            finally:
                sweep = time.monotonic() - start > _WORTH_A_SWEEP_SECONDS
                returncode = self._clear_away(ended=ended, linger=linger, sweep=sweep)
        if pump and not ended:
            pump.drain(time.monotonic() + _LAST_OUTPUT_SECONDS)
        return returncode, not ended

    def _examine(self) -> None:
        from rocmtest.process.hung import unflushed_output

        start, family = time.monotonic(), family_of(self.pid)
        self.unflushed = unflushed_output(family, self.stream)
        self.stack = self.at_timeout(family) if self.at_timeout else ""
        self.seconds_examined = time.monotonic() - start

    def _clear_away(self, *, ended: bool, linger: bool, sweep: bool) -> int:
        try:
            if not (ended and linger):
                _signal_group(self.pid, signal.SIGKILL)
            if ended or wait(self.pid, DYING_SECONDS, None, None):
                return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            undying.add(self.pid)
            return -signal.SIGKILL
        finally:
            PROGRAMS.ended(self.mark, linger=ended and linger, sweep=sweep)


def _signal_group(leader: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)

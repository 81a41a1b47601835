"""Runs one program, and leaves nothing of it running."""

import contextlib
import os
import time
from collections.abc import Callable, Mapping, Sequence

from rocmtest.errors import RocmtestError
from rocmtest.process.conventions import merged
from rocmtest.process.finished import Finished
from rocmtest.process.log import Log
from rocmtest.process.this_system import Family, Pump, Stop

StrPath = str | os.PathLike[str]
Command = Sequence[StrPath]

#: This is the time between SIGTERM and SIGKILL, in which a profiler can write what it has.
_GRACE_SECONDS = 2.0
#: This is the time for reading what is left in the pipe of a program that was killed.
_LAST_OUTPUT_SECONDS = 1.0
#: Looking for orphans costs more than a shorter program does, so a later program does it.
_WORTH_A_SWEEP_SECONDS = 0.05
_LAST_OUTPUT_BYTES = 1 << 20
_CAPTURE_LIMIT = 64 << 20


class CannotStart(RocmtestError):
    """The program is missing or cannot be executed."""


def run(
    command: Command,
    *,
    log: StrPath | Log,
    timeout: float | None,
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    stop: Stop | None = None,
    piped: bool = False,
    linger: bool = False,
    last_progress: Callable[[], float] | None = None,
    at_timeout: Callable[[Sequence[int]], str] | None = None,
) -> Finished:
    """Runs a program to its end, with both output streams going to the file `log`.

    With `piped`, the output goes through a pipe. As in CTest, the program has then not ended while
    a descendant holds that pipe. With `linger`, whatever the program leaves running lives until
    `PROGRAMS.end_lingering`. Setting `stop` raises KeyboardInterrupt here.

    The timeout counts from `last_progress`, if given, which returns a time on the monotonic clock.
    When the time is up, `at_timeout` is given the ids of the processes, and returns their stacks.
    """
    words = tuple(os.fspath(word) for word in command)
    start = time.monotonic()
    log = log if isinstance(log, Log) else Log(log)
    pump = Pump(log) if piped else None
    output = pump.writable if pump else log.open()
    try:
        try:
            program = _Program(words, output, cwd, env)
        finally:
            if pump:
                os.close(output)
        program.at_timeout, program.stream = at_timeout, pump.readable if pump else output
        returncode, timed_out = program.supervise(timeout, stop, pump, linger, last_progress)
    finally:
        if pump:
            pump.close()
        else:
            os.close(output)
    seconds = time.monotonic() - start - program.seconds_examined
    finished = Finished(words, returncode, seconds, timeout, timed_out, log, cwd, env)
    finished.pid, finished.stack = program.family.pid, program.stack
    # The program may have flushed that output after all, when it was told to end.
    if program.unflushed and program.unflushed not in finished.log.tail(_LAST_OUTPUT_BYTES):
        finished.log.append(program.unflushed)
    log.is_complete = piped or not linger
    return finished


def capture(
    command: Command,
    *,
    timeout: float | None,
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[Finished, str]:
    """Runs a program and returns its output, for which no log is kept."""
    import tempfile

    file, log = tempfile.mkstemp(prefix="rocmtest-")
    try:
        os.close(file)
        finished = run(command, log=log, timeout=timeout, cwd=cwd, env=env)
        return finished, finished.log.excerpt(_CAPTURE_LIMIT)
    finally:
        with contextlib.suppress(PermissionError):  # Windows refuses while a stuck process has it.
            os.unlink(log)


def run_in_view(command: Command, *, env: Mapping[str, str] | None = None) -> int:
    """Runs a program with our own output streams and no time limit, as for a build."""
    program = _Program(tuple(os.fspath(word) for word in command), None, None, env)
    return program.supervise(None, None, None, False, None)[0]


class _Program:
    """A program that has been started."""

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
        try:
            self.family = Family(words, output, cwd, merged(os.environ) if env is None else env)
        except (OSError, ValueError) as error:
            raise CannotStart(f"cannot start {words[0]}: {error}") from error

    def supervise(
        self,
        timeout: float | None,
        stop: Stop | None,
        pump: Pump | None,
        linger: bool,
        last_progress: Callable[[], float] | None,
    ) -> tuple[int, bool]:
        """Waits for the program. Returns its return code, and whether it timed out."""
        family, ended, start = self.family, False, time.monotonic()
        try:
            since, limit = start, float("inf") if timeout is None else timeout
            while not (ended := family.wait(since + limit - time.monotonic(), stop, pump)):
                if not last_progress or (since := last_progress()) + limit <= time.monotonic():
                    break
            if ended and pump:
                ended = False  # The next line may be interrupted.
                ended = pump.drain((last_progress() if last_progress else start) + limit, stop)
            if not ended:
                self._examine()
        finally:
            try:
                if not ended:
                    family.ask_to_end(_GRACE_SECONDS, pump)
            finally:
                sweep = time.monotonic() - start > _WORTH_A_SWEEP_SECONDS
                returncode = family.clear_away(ended=ended, linger=linger, sweep=sweep)
        if pump and not ended:
            pump.drain(time.monotonic() + _LAST_OUTPUT_SECONDS)
        return returncode, not ended

    def _examine(self) -> None:
        start = time.monotonic()
        members, self.unflushed = self.family.examine(self.stream)
        self.stack = self.at_timeout(members) if self.at_timeout else ""
        self.seconds_examined = time.monotonic() - start

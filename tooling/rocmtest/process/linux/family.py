"""A program in a session of its own."""

import contextlib
import os
import signal
from collections.abc import Mapping, Sequence

from rocmtest.process.conventions import merged
from rocmtest.process.linux.descendants import DYING_SECONDS, MARK, PROGRAMS, family_of, undying
from rocmtest.process.linux.spawning import spawn
from rocmtest.process.linux.waiting import Pump, Stop, wait


class Family:
    def __init__(
        self,
        words: Sequence[str],
        output: int | None,
        cwd: str | os.PathLike[str] | None,
        env: Mapping[str, str],
    ) -> None:
        self._mark = PROGRAMS.expect_one()
        try:
            self.pid = spawn(words, output, cwd, merged(env, {MARK: self._mark}))
        except BaseException:  # An interrupt may have come just after the fork.
            PROGRAMS.ended(self._mark)
            raise
        PROGRAMS.started(self._mark, self.pid)

    def wait(self, seconds: float, stop: Stop | None, pump: Pump | None) -> bool:
        """Waits, and returns whether the program itself has ended."""
        return wait(self.pid, seconds, stop, pump)

    def examine(self, stream: int) -> tuple[list[int], bytes]:
        """Returns its processes, and what they have printed to `stream` without flushing it."""
        from rocmtest.process.linux.hung import unflushed_output

        members = family_of(self.pid)
        return members, unflushed_output(members, stream)

    def ask_to_end(self, seconds: float, pump: Pump | None) -> None:
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)
        wait(self.pid, seconds, None, pump)

    def clear_away(self, *, ended: bool, linger: bool, sweep: bool) -> int:
        """Returns the program's return code. Without `sweep`, orphans are left to a later one."""
        try:
            if not (ended and linger):
                self._signal(signal.SIGKILL)
            if ended or wait(self.pid, DYING_SECONDS, None, None):
                return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            undying.add(self.pid)
            return -signal.SIGKILL
        finally:
            PROGRAMS.ended(self._mark, linger=ended and linger, sweep=sweep)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

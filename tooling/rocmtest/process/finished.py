"""A program that has ended."""

from __future__ import annotations

import functools
import os
import signal
import sys
from collections.abc import Mapping

from rocmtest.process.conventions import WINDOWS
from rocmtest.process.log import Log
from rocmtest.process.symptoms import signal_that_cmake_reports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

__all__ = ["NOT_STARTED_CODES", "Finished", "ending_by", "signal_name"]

_LAST_WORDS_BYTES = 4096

if sys.platform == "win32":
    from rocmtest.process.windows.statuses import NOT_STARTED_CODES, ending_by, signal_name
else:
    #: The loader, a shell and env exit with these codes when a program or its library is missing.
    NOT_STARTED_CODES = (126, 127)

    def signal_name(number: int) -> str:
        return {int(known): known.name for known in signal.Signals}.get(number, f"signal {number}")

    def ending_by(number: int) -> str:
        return f"was killed by {signal_name(number)}"


class Finished:
    def __init__(
        self,
        command: tuple[str, ...],
        returncode: int,
        seconds: float,
        timeout: float | None,
        timed_out: bool,
        log: Log,
        cwd: str | os.PathLike[str] | None,
        env: Mapping[str, str] | None,
    ) -> None:
        self.command = command
        #: The program that was asked for. `command` starts with it, unless there is a wrapper.
        self.program = command[0]
        #: Negative for a signal, or for a code with which Windows ends a program.
        self.returncode = returncode
        self.seconds = seconds
        self.timeout = timeout
        self.timed_out = timed_out
        self.log = log
        self.env = env
        self._cwd = cwd
        self.pid = 0
        #: The stack trace of its hang or crash, or the reason why there is none.
        self.stack = ""

    def __repr__(self) -> str:
        return f"<{self.command_line} {self.ending}>"

    @property
    def cwd(self) -> Path | None:
        from pathlib import Path

        return Path(self._cwd) if self._cwd else None

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and not self.timed_out

    @property
    def exit_code(self) -> int | None:
        return self.returncode if self.returncode >= 0 else None

    @property
    def signal(self) -> str | None:
        """Returns the name of the signal that killed it, or a Windows code such as 0xC0000005."""
        return signal_name(-self.returncode) if self.returncode < 0 else None

    @property
    def crashed(self) -> bool:
        """Says whether it hung, or whether it or its child died of a signal."""
        has_died = self.returncode < 0 and not self.never_started
        return self.timed_out or has_died or bool(self.signal_of_child)

    @functools.cached_property
    def signal_of_child(self) -> str:
        """Returns the signal that killed the program's child, or an empty string.

        A shell or mpirun exits with 128 + N, and CMake prints the signal's name and exits with 1.
        The answer is cached, because a second run may add lines to the log.
        """
        if WINDOWS:
            return ""
        if 128 < self.returncode <= 128 + signal.NSIG:
            return signal_name(self.returncode - 128)
        if self.returncode != 1:
            return ""
        try:
            end = self.log.tail(_LAST_WORDS_BYTES).decode(errors="replace")
        except OSError:  # The test may have removed its own folder.
            return ""
        return signal_that_cmake_reports(self.command, end)

    @property
    def never_started(self) -> bool:
        return self.returncode in NOT_STARTED_CODES

    @property
    def command_line(self) -> str:
        from rocmtest.process.secrets import secrets_in, shell_words

        return shell_words(self.command, secrets_in(self.env or os.environ))

    @property
    def ending(self) -> str:
        """Says how the program ended, in words that can follow its name."""
        if self.timed_out:
            return f"timed out after {self.timeout:g} s"
        return ending_by(-self.returncode) if self.signal else f"exited with {self.returncode}"

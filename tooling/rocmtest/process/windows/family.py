"""A program in a job object of its own."""

import errno
import functools
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence

assert sys.platform == "win32"

from rocmtest.process.conventions import merged, program_at
from rocmtest.process.windows import api, cmd
from rocmtest.process.windows.jobs import Job
from rocmtest.process.windows.statuses import return_code
from rocmtest.process.windows.waiting import Pump, Stop, ends_within, in_spells

#: A process inside a GPU driver may outlast its killing, so we wait no longer than this.
_DYING_SECONDS = 20.0
#: SEM_FAILCRITICALERRORS, NOGPFAULTERRORBOX and NOOPENFILEERRORBOX. Programs inherit them.
_NO_DIALOGS = 0x0001 | 0x0002 | 0x8000


class Family:
    def __init__(
        self,
        words: Sequence[str],
        output: int | None,
        cwd: str | os.PathLike[str] | None,
        env: Mapping[str, str],
    ) -> None:
        # Otherwise a crash or a missing DLL would open a dialog and wait for a click.
        api.SetErrorMode(api.GetErrorMode() | _NO_DIALOGS)
        # Sockets and random numbers do not work without SYSTEMROOT.
        env = merged({"SYSTEMROOT": os.environ["SYSTEMROOT"]}, env)
        program = find_program(words[0], cwd, env)
        command: str | list[str] = [program, *words[1:]]
        if cmd.is_batch_file(program):
            env[cmd.LINE] = cmd.batch_file_line(command)
            program = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
            command = f'{cmd.STARTER} "%{cmd.LINE}%"'
        self._job = Job()
        try:
            self._process = self._job.start(
                command,
                subprocess.CREATE_NEW_PROCESS_GROUP,  # We handle Ctrl-C, and then end it.
                executable=program,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=env,
            )
        except BaseException:
            self._job.end(_DYING_SECONDS)
            raise
        self.pid = self._process.pid

    def wait(self, seconds: float, stop: Stop | None, pump: Pump | None) -> bool:
        """Waits, and returns whether the program itself has ended."""
        return in_spells(functools.partial(ends_within, self._process), seconds, stop)

    def examine(self, stream: int) -> tuple[list[int], bytes]:
        """Returns nothing, because processes are not examined on Windows."""
        return [], b""

    def ask_to_end(self, seconds: float, pump: Pump | None) -> None:
        """Windows has no SIGTERM. Like CTest, we go straight to killing."""

    def clear_away(self, *, ended: bool, linger: bool, sweep: bool) -> int:
        """Returns the program's return code."""
        if ended and linger:
            PROGRAMS.lingering.append(self._job)
        else:
            self._job.end(_DYING_SECONDS)
        return return_code(self._process.returncode) if ends_within(self._process, 1.0) else 1


def find_program(name: str, cwd: str | os.PathLike[str] | None, env: Mapping[str, str]) -> str:
    """Finds a program by its own folder and PATH. Windows would search ours instead."""
    folders = [""] if os.path.dirname(name) else [*env.get("PATH", "").split(os.pathsep), ""]
    for folder in folders:
        if found := program_at(os.path.abspath(os.path.join(cwd or "", folder.strip('"'), name))):
            return found
    raise FileNotFoundError(errno.ENOENT, "there is no such program", name)


class Programs:
    """Tracks the jobs that linger. Any other job ends with its program, or with this process."""

    def __init__(self) -> None:
        self.lingering: list[Job] = []

    def end_lingering(self) -> None:
        while self.lingering:
            self.lingering.pop().end(_DYING_SECONDS)

    def reap_dead_orphans(self) -> None:
        """Does nothing, because Windows has no zombies."""

    def sweep(self) -> None:
        """Does nothing, because a worker's jobs die with it."""


def adopt_orphans() -> None:
    """Does nothing, because an orphan stays in its job."""


def kill_orphans() -> None:
    """Does nothing, because an orphan dies with its job."""


PROGRAMS = Programs()

"""A resident program in a job object of its own. `linux/resident.py` explains each method."""

import contextlib
import faulthandler
import os
import subprocess
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import IO

assert sys.platform == "win32"

from rocmtest.process.reachable import Left
from rocmtest.process.windows.jobs import Job
from rocmtest.process.windows.statuses import return_code
from rocmtest.process.windows.waiting import ends_within

_DYING_SECONDS, _NESTED_SECONDS = 20.0, 1.0


class Resident:
    our_output: int | None = None

    def __init__(
        self, words: Sequence[str], env: Mapping[str, str], *, shares_output: bool
    ) -> None:
        self._job = Job()
        try:
            self._process = self._job.start(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
            )
        except BaseException:
            self._job.end(_DYING_SECONDS)
            raise
        self.pid, self.stdin, self.stdout = (
            self._process.pid,
            self._process.stdin,
            self._process.stdout,
        )

    def ends_within(self, seconds: float) -> bool:
        return ends_within(self._process, seconds)

    def members(self) -> list[int]:
        return []

    def interrupt(self) -> None:
        """Does nothing, because the console has already interrupted every process."""

    def ask_for_stacks(self) -> None:
        """Does nothing, because the program writes its stacks by itself when its time is up."""

    def open_its_file(self, descriptor: int) -> IO[bytes] | None:
        return None

    def clear_away(self) -> int:
        # Killing the program first ends its own jobs. Wine 8 crashes if it must end those for us.
        self._process.kill()
        self._job.wait(_NESTED_SECONDS)
        self._job.end(_DYING_SECONDS)
        return return_code(self._process.returncode) if self.ends_within(1.0) else 1


class OwnStacks:
    def __init__(self, path: str, *, waits_for_debugger: bool) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND)
        self.expect(None)

    def expect(self, limit: float | None) -> None:
        faulthandler.enable(self._file)
        faulthandler.cancel_dump_traceback_later()
        if limit:
            faulthandler.dump_traceback_later(limit, file=self._file)

    def close(self) -> None:
        faulthandler.cancel_dump_traceback_later()


class Leftovers:
    """Does nothing, because a test's leftovers end with its worker's job."""

    def before_test(self) -> None: ...

    @contextlib.contextmanager
    def started_by(self, owner: Hashable) -> Iterator[None]:
        yield

    def release(self, owner: Hashable) -> None: ...

    def end(self, values: Mapping[Hashable, object]) -> Left:
        return Left.NOTHING

"""Named locks shared by every run on the machine. The kernel frees them when a run dies.

filelock is no use here: it has no shared locks, and must be able to write another user's file.
"""

import contextlib
import fcntl
import os
import re
from collections import Counter
from pathlib import Path
from typing import IO

from rocmtest.errors import SchedulingError

#: A name that starts so is only counted, since no other run has what it stands for.
OWN_TO_THE_RUN = "own:"


class Locks:
    """Taking a lock that this object holds succeeds, and needs one more `release`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, int] = {}
        self.held: Counter[str] = Counter()
        #: How often another process was found holding one.
        self.refusals = 0

    def take(self, name: str, *, shared: bool = False) -> bool:
        if not (self.held[name] or name.startswith(OWN_TO_THE_RUN)):
            mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
            try:
                fcntl.flock(self._file(name), mode | fcntl.LOCK_NB)
            except BlockingIOError:
                self.refusals += 1
                return False
            except OSError as error:
                raise SchedulingError(
                    f"cannot use the lock folder ({error}); set ROCMTEST_LOCK_DIR to one "
                    "that every user of this machine can write"
                ) from error
        self.held[name] += 1
        return True

    def release(self, name: str) -> None:
        self.held[name] -= 1
        if not self.held[name] and name in self._files:
            fcntl.flock(self._files[name], fcntl.LOCK_UN)

    def close(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])

    def _file(self, name: str) -> int:
        if name not in self._files:
            path = self._folder / re.sub(r"[^\w.-]", "_", name)
            with contextlib.suppress(FileExistsError):
                self._folder.mkdir(parents=True)
                self._folder.chmod(0o1777)
            # Linux refuses O_CREAT on another user's file in a folder like /tmp, so open apart.
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                path.chmod(0o444)
            self._files[name] = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        return self._files[name]


def lock_folder(folder: Path) -> IO[str] | None:
    """Closing the file frees the folder. None if another run has it."""
    file = (folder / ".lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file

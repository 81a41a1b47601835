"""Named locks shared by every run on the machine. Freed when a run and its programs end.

filelock is no use here: it has no shared locks, and must be able to write another user's file.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from rocmtest.errors import SchedulingError
from rocmtest.process import guard
from rocmtest.process.locking import open_for_locking, try_lock, unlock

#: Only the run that holds this may claim locks, so that two can never each await the other's.
_TURN = "turn"
#: A name that starts so is only counted, since no other run has what it stands for.
OWN_TO_THE_RUN = "own:"
#: It is in every output folder that a run has used.
LOCK_FILE = ".lock"


class Locks:
    """Taking a lock that this object holds succeeds, and needs one more `release`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, int] = {}
        self.held: Counter[str] = Counter()
        #: How often another process was found holding one.
        self.refusals = 0
        self._claims: set[str] = set()

    def take(self, name: str, *, shared: bool = False) -> bool:
        if not name.startswith(OWN_TO_THE_RUN) and (
            self.is_claimed(name) or not (self.held[name] or self._lock(name, shared))
        ):
            self.refusals += 1
            return False
        self.held[name] += 1
        return True

    def claim(self, names: Iterable[str]) -> None:
        """Other runs keep these while they hold them, but cannot take them again."""
        if self._claims or self._lock(_TURN):
            wanted = (f"claim-{name}" for name in names if not name.startswith(OWN_TO_THE_RUN))
            self._claims |= {_TURN, *filter(self._lock, wanted)}

    def withdraw_claims(self) -> None:
        while self._claims:
            unlock(self._files[self._claims.pop()])

    def release(self, name: str) -> None:
        self.held[name] -= 1
        if not self.held[name] and name in self._files:
            unlock(self._files[name])

    def close(self) -> None:
        self.withdraw_claims()
        while self._files:
            os.close(self._files.popitem()[1])

    def is_claimed(self, name: str) -> bool:
        """By another run."""
        if self._claims or name.startswith(OWN_TO_THE_RUN):
            return False
        if is_free := self._lock(f"claim-{name}", shared=True):
            unlock(self._files[f"claim-{name}"])
        return not is_free

    def _lock(self, name: str, shared: bool = False) -> bool:
        try:
            return try_lock(self._file(name), shared=shared)
        except OSError as error:
            raise SchedulingError(
                f"cannot use the lock folder ({error}); set ROCMTEST_LOCK_DIR to one "
                "that every user of this machine can write"
            ) from error

    def _file(self, name: str) -> int:
        if name not in self._files:
            path = self._folder / re.sub(r"[^\w.-]", "_", name)
            self._files[name] = open_for_locking(path)
            guard.keep_lock(self._files[name])
        return self._files[name]


def lock_folder(folder: Path) -> IO[str] | None:
    """Closing the file frees the folder. None if another run has it."""
    file = (folder / LOCK_FILE).open("a")
    if not try_lock(file.fileno()):
        file.close()
        return None
    return file

"""Named locks that all runs on the machine share. They are freed when a run and its programs end.

filelock cannot be used here: it has no shared locks, and needs to write to another user's file.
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
#: A lock with this prefix is only counted, since no other run can have its resource.
OWN_TO_THE_RUN = "own:"
#: This file is in every output folder that a run has used.
LOCK_FILE = ".lock"


class Locks:
    """Holds a run's locks.

    Taking one that it already holds succeeds, and needs another `release`.
    """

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
        """Reserves these locks.

        A run that holds one keeps it, but no other run can take it anew.
        """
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
        """Says whether another run has claimed the lock."""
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
    """Locks a folder until the returned file is closed. Returns None if another run has it."""
    file = (folder / LOCK_FILE).open("a")
    if not try_lock(file.fileno()):
        file.close()
        return None
    return file

"""The warden outlives a run, and is the ancestor of all that the run starts. See `guard`."""

import contextlib
import math
import pickle
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rocmtest.process.conventions import WINDOWS
from rocmtest.process.finished import ending_by

#: This function takes how the run ended and whether it was told to stop, and returns the exit
#: status.
Salvage = Callable[[str, bool], int]
#: A message is a subject and a value.
Message = tuple[str, Any]
#: This function sends the warden a pickled message, and any descriptors that go with it.
Tell = Callable[[bytes, Sequence[int]], None]

#: The run gives its programs 2 s to end, and commands like `docker stop` do not wait much longer.
_SECONDS_TO_STOP = 2.7
_STOPPED = 2
TICK_SECONDS = 0.5
BRIEF_SECONDS = 0.5
LONGEST_MESSAGE = 1 << 17


def status_of(returncode: int) -> int:
    """Returns the exit status that a shell would give. Python cannot exit with Windows's codes."""
    if WINDOWS:
        return returncode if 0 <= returncode < 1 << 31 else 1
    return returncode if returncode >= 0 else 128 - returncode


class Warden(ABC):
    def __init__(self) -> None:
        #: The size of each journal when it was last synced, by its descriptor or its path.
        self._journals: dict[int | str, int] = {}
        self._salvage: bytes | None = None
        self._tidy = pickle.dumps(None)
        self._look: Callable[[], None] | None = None
        self._status: int | None = None
        self._may_be_slow = False
        self._stops, self._deadline = 0, math.inf
        self._is_abandoned = self._is_handed_over = False

    @abstractmethod
    def serve(self) -> int:
        """Returns the exit status, once nothing of the run is left."""

    @abstractmethod
    def _messages(self) -> Iterator[Message]:
        """Yields the messages that have arrived since the last call."""

    @abstractmethod
    def _sync_if_grown(self, journal: int | str, size: int) -> int:
        """Syncs the journal if it has grown beyond `size`, and returns its current size."""

    def _after_the_run(self, returncode: int | None) -> int:
        """Finishes up and returns the exit status. `returncode` is None if we killed the run."""
        self._listen()
        self._sync()
        if self._is_handed_over and returncode is not None:
            return status_of(returncode)
        if self._status is None and (tidy := pickle.loads(self._tidy)):
            tidy()
        return 1 if self._is_abandoned else self._conclude(returncode)

    def _note_stop(self, *, is_urgent: bool) -> None:
        """Notes a request to stop. After a single Ctrl-C, fixtures may take their time."""
        self._stops += 1
        if is_urgent or self._stops > 1:
            self._deadline = min(self._deadline, time.monotonic() + _SECONDS_TO_STOP)

    def _is_overdue(self) -> bool:
        can_conclude = bool(self._salvage) or self._status is not None
        return time.monotonic() >= self._deadline and can_conclude and not self._may_be_slow

    def _listen(self) -> None:
        for subject, value in self._messages():
            if subject == "journal":
                self._journals[value] = 0
            elif subject == "salvage":
                self._salvage, self._status = value, None
            elif subject == "tidy":
                self._tidy = value
            elif subject == "look":
                self._look = pickle.loads(value)
            elif subject == "handed over":
                self._is_handed_over = True
            elif subject == "slow":
                self._may_be_slow = True
            elif subject == "status":
                if self._may_be_slow:  # The run gets a moment to print its summary.
                    self._deadline = max(self._deadline, time.monotonic() + BRIEF_SECONDS)
                self._status, self._may_be_slow = value, False

    def _tick(self) -> None:
        self._sync()
        if self._look and not self._may_be_slow and self._status is None:
            with contextlib.suppress(OSError, ValueError):  # The terminal may be gone.
                self._look()

    def _sync(self) -> None:
        for journal, synced in self._journals.items():
            with contextlib.suppress(OSError):  # The run itself reports a disk that fails.
                self._journals[journal] = self._sync_if_grown(journal, synced)

    def _conclude(self, returncode: int | None) -> int:
        # A GPU's runtime may well crash as it is unloaded, after the reports were written.
        crashed = returncode is not None and returncode < 0 and not self._stops
        if self._status is not None and not crashed:
            # A signal of ours may reach it while Python exits, when nothing handles that any more.
            was_stopped = returncode is None or returncode < 0
            return _STOPPED if was_stopped else status_of(returncode or 0) or self._status
        if returncode is None:
            how = f"was killed, since it had not stopped after {_SECONDS_TO_STOP} s"
        elif returncode < 0:
            how = ending_by(-returncode)
        else:
            how = f"exited with {returncode} before it had finished"
        if self._salvage:
            salvage: Salvage = pickle.loads(self._salvage)
            return salvage(how, self._stops > 0)
        if (returncode or 0) <= 0:  # Otherwise the run has said why.
            print(f"Error: the run {how}", file=sys.stderr, flush=True)
        return status_of(returncode or 1)

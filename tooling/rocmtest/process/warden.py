"""The process that outlives a run. It is the ancestor of all that the run starts. See `guard`."""

import contextlib
import math
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Callable

from rocmtest.process.descendants import kill_descendants
from rocmtest.process.finished import signal_name

#: Takes how the run ended and whether it had been told to stop. Returns the exit status.
Will = Callable[[str, bool], int]

FRONT_DIED, AT_THE_TERMINAL = signal.SIGUSR2, signal.SIGUSR1
HEEDED = {signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, FRONT_DIED, AT_THE_TERMINAL}
#: The run gives its programs 2 s to end, and `docker stop` and its like do not wait long.
_SECONDS_TO_STOP = 2.7
_STOPPED = 2
_TICK_SECONDS = 0.5
_BRIEF_SECONDS = 0.5
LONGEST_MESSAGE = 1 << 17


def status_of(returncode: int) -> int:
    """As a shell gives it."""
    return returncode if returncode >= 0 else 128 - returncode


class Warden:
    def __init__(self, run: int, channel: socket.socket) -> None:
        self._run, self._channel = run, channel
        channel.setblocking(False)
        #: The size of each journal when it was last synced, by its descriptor.
        self._journals: dict[int, int] = {}
        self._will: bytes | None = None
        self._chore = pickle.dumps(None)
        self._status: int | None = None
        self._is_patient = False
        self._stops, self._deadline = 0, math.inf
        self._is_abandoned = False

    def serve(self) -> int:
        """Returns the exit status, once nothing of the run is left."""
        try:
            returncode = self._wait()
        finally:
            stuck = kill_descendants(_BRIEF_SECONDS)
        self._listen()
        self._sync()
        try:
            if self._status is None and (chore := pickle.loads(self._chore)):
                chore()
            return 1 if self._is_abandoned else self._conclude(returncode)
        finally:
            if stuck := stuck and kill_descendants(10 * _BRIEF_SECONDS):
                _keep_locks_for(stuck)

    def _wait(self) -> int | None:
        """The run's return code, or None if it is to be killed."""
        while True:
            left = self._deadline - time.monotonic()
            received = signal.sigtimedwait(
                HEEDED, left if 0 < left < _TICK_SECONDS else _TICK_SECONDS
            )
            number = received and received.si_signo
            if number == FRONT_DIED:
                self._is_abandoned = True
                return None
            if number and number != signal.SIGCHLD:
                self._stop(number)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._run:
                    return os.waitstatus_to_exitcode(ended[1])
            self._listen()
            can_conclude = self._will or self._status is not None
            if time.monotonic() >= self._deadline and can_conclude and not self._is_patient:
                return None
            if not number:
                self._sync()

    def _stop(self, number: int) -> None:
        """After one Ctrl-C, fixtures may take their time to tear down."""
        self._stops += 1
        if number != AT_THE_TERMINAL:
            os.kill(self._run, signal.SIGTERM)
        if number == signal.SIGTERM or self._stops > 1:
            self._deadline = min(self._deadline, time.monotonic() + _SECONDS_TO_STOP)

    def _listen(self) -> None:
        with contextlib.suppress(BlockingIOError):
            # A lock needs no more than its descriptor to stay open here.
            while (message := socket.recv_fds(self._channel, LONGEST_MESSAGE, 1))[0]:
                subject, value = pickle.loads(message[0])
                if subject == "journal":
                    self._journals[message[1][0]] = 0
                elif subject == "will":
                    self._will, self._status = value, None
                elif subject == "chore":
                    self._chore = value
                elif subject == "patience":
                    self._is_patient = True
                elif subject == "status":
                    if self._is_patient:  # a moment for its summary
                        self._deadline = max(self._deadline, time.monotonic() + _BRIEF_SECONDS)
                    self._status, self._is_patient = value, False

    def _sync(self) -> None:
        for journal, synced in self._journals.items():
            with contextlib.suppress(OSError):  # the run reports a disk that fails
                if (size := os.fstat(journal).st_size) != synced:
                    os.fdatasync(journal)
                    self._journals[journal] = size

    def _conclude(self, returncode: int | None) -> int:
        # A GPU's runtime may well crash as it is unloaded, after the reports were written.
        crashed = returncode is not None and returncode < 0 and not self._stops
        if self._status is not None and not crashed:
            return _STOPPED if returncode is None else status_of(returncode) or self._status
        if returncode is None:
            how = f"was killed, since it had not stopped after {_SECONDS_TO_STOP} s"
        elif returncode < 0:
            how = f"was killed by {signal_name(-returncode)}"
        else:
            how = f"exited with {returncode} before it had finished"
        if self._will:
            will: Will = pickle.loads(self._will)
            return will(how, self._stops > 0)
        if (returncode or 0) <= 0:  # otherwise it has said why
            print(f"Error: the run {how}", file=sys.stderr, flush=True)
        return status_of(returncode or 1)


def _keep_locks_for(stuck: list[int]) -> None:
    """A process inside a GPU driver may outlast SIGKILL. The user need not wait for it, too."""
    if os.fork():
        return
    os.closerange(0, 3)
    while any(os.path.exists(f"/proc/{pid}") for pid in stuck):
        time.sleep(_TICK_SECONDS)
    os._exit(0)

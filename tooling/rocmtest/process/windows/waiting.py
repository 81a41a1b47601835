"""Waits in short spells, since Ctrl-C does not wake a thread that waits for a handle."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable

from rocmtest.process.log import Log

_SPELL_SECONDS = 0.05


class Stop:
    """Lets another thread end every program that was started with this object."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self.set, self.sleep = self._event.set, self._event.wait

    @property
    def is_set(self) -> bool:
        return self._event.is_set()

    def close(self) -> None:
        """Does nothing, because this holds no resource of the system."""


class Pump:
    """Copies a pipe into a file, in a thread: Windows cannot wait for a pipe and a process."""

    def __init__(self, log: Log) -> None:
        file = log.open()
        self.readable, self.writable = os.pipe()
        self._fault: OSError | None = None
        self._dry = threading.Event()
        threading.Thread(target=self._copy, args=[file], daemon=True).start()

    def drain(self, deadline: float, stop: Stop | None = None) -> bool:
        """Returns whether every writer, including descendants, closed the pipe in time."""
        is_dry = in_spells(self._dry.wait, deadline - time.monotonic(), stop)
        if self._fault:
            raise self._fault
        return is_dry

    def close(self) -> None:
        """Leaves the closing to the thread, since closing a pipe that is being read would block."""

    def _copy(self, file: int) -> None:
        try:
            with open(self.readable, "rb", buffering=0) as pipe, open(file, "wb") as log:
                while data := pipe.read(1 << 16):
                    log.write(data)
                    log.flush()
        except OSError as error:
            self._fault = error
        finally:
            self._dry.set()


def in_spells(happens_within: Callable[[float], bool], seconds: float, stop: Stop | None) -> bool:
    deadline = time.monotonic() + seconds
    while not happens_within(max(0, min(left := deadline - time.monotonic(), _SPELL_SECONDS))):
        if stop and stop.is_set:
            raise KeyboardInterrupt
        if left <= 0:
            return False
    return True


def ends_within(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None

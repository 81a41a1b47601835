"""Waits for a program to end, for its time to run out, or for another thread to call it off."""

import os
import select
import time

from rocmtest.process.log import Log

_POLL_SECONDS = 0.01
_LONGEST_SLEEP = 3600.0


class Stop:
    """Lets another thread end every program that was started with this object."""

    def __init__(self) -> None:
        self.readable, self._writable = os.pipe()
        self.is_set = False

    def set(self) -> None:
        self.is_set = True
        os.write(self._writable, b"!")

    def sleep(self, seconds: float) -> None:
        poller = select.poll()
        poller.register(self.readable, select.POLLIN)
        poller.poll(1000 * seconds)

    def close(self) -> None:
        os.close(self.readable)
        os.close(self._writable)


class Pump:
    """Copies a pipe into a file. Unlike a file, a pipe loses nothing to `>/dev/stderr`."""

    def __init__(self, log: Log) -> None:
        self._log, self._file = log, None if log.is_unmade else log.open()
        self.readable, self.writable = os.pipe()
        self.is_dry = False

    def copy(self, events: int) -> None:
        """Copies what is waiting in the pipe. `events` are the pipe's flags from poll."""
        data = b"" if events == select.POLLHUP else os.read(self.readable, 1 << 16)
        self.is_dry = not data
        while data:
            if self._file is None:
                self._file = self._log.open()
            data = data[os.write(self._file, data) :]

    def close(self) -> None:
        os.close(self.readable)
        if self._file is not None:
            os.close(self._file)

    def drain(self, deadline: float, stop: Stop | None = None) -> bool:
        """Returns whether every writer, including descendants, closed the pipe in time."""
        if self.is_dry:
            return True
        poller = select.poll()
        poller.register(self.readable, select.POLLIN)
        if stop:
            poller.register(stop.readable, select.POLLIN)
        while not self.is_dry:
            left = deadline - time.monotonic()
            ready = dict(poller.poll(1000 * max(0, min(left, _LONGEST_SLEEP))))
            if self.readable in ready:
                self.copy(ready[self.readable])
            if stop and stop.is_set and not self.is_dry:
                raise KeyboardInterrupt
            if left <= 0:
                break
        return self.is_dry


def wait(pid: int, timeout: float | None, stop: Stop | None, pump: Pump | None) -> bool:
    """Returns whether it ended. It is not reaped, so its id is not reused while its group lives."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    poller = select.poll()
    try:
        handle, longest_sleep = os.pidfd_open(pid), _LONGEST_SLEEP
        poller.register(handle, select.POLLIN)
    except (OSError, AttributeError):  # Before Linux 5.3 we can only poll.
        handle, longest_sleep = None, _POLL_SECONDS
    if stop:
        poller.register(stop.readable, select.POLLIN)
    if pump and not pump.is_dry:
        poller.register(pump.readable, select.POLLIN)
    try:
        while True:
            left = deadline - time.monotonic()
            ready = dict(poller.poll(1000 * max(0, min(left, longest_sleep))))
            if pump and pump.readable in ready:
                pump.copy(ready[pump.readable])
                if pump.is_dry:
                    poller.unregister(pump.readable)
            if handle in ready or (handle is None and _has_ended(pid)):
                return True
            if stop and stop.is_set:
                raise KeyboardInterrupt
            if left <= 0:
                return False
    finally:
        if handle is not None:
            os.close(handle)


def _has_ended(pid: int) -> bool:
    return bool(os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG))

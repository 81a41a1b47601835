"""The lines that GPU drivers add to the kernel's log, such as faults, resets and Xids."""

import contextlib
import os
import re
import time
from collections.abc import Collection
from typing import NamedTuple

PATH = "/dev/kmsg"
_RECORD = re.compile(r"(?m)^(\d+),[^;\n]*;(.*)$")
_OF_A_GPU = re.compile(r"amdgpu|kfd|NVRM")
_TROUBLE = re.compile(r"(?i)Xid|\bfault|reset|timeout|\bhang|error|fail|fallen off")
#: Without the function's number, which NVIDIA leaves out.
_ADDRESS = re.compile(r"(?i)[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\b")
_ERROR_LEVEL = 3
_MOST_KEPT, _MOST_GIVEN = 10_000, 100


class _Line(NamedTuple):
    #: It was logged between these, in seconds since the epoch. The kernel's own clock drifts.
    after: float
    before: float
    address: str
    text: str


class KernelLog:
    def __init__(self) -> None:
        """Raises OSError where the log cannot be read."""
        self._file = os.open(PATH, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
        os.lseek(self._file, 0, os.SEEK_END)
        self._last_read = time.time()
        self._lines: list[_Line] = []

    def catch_up(self) -> None:
        """The more often this is called, the more exactly lines are placed."""
        after, self._last_read = self._last_read, time.time()
        # The second means that lines were overwritten, and the next call goes on from there.
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            while data := os.read(self._file, 1 << 16):
                for priority, text in _RECORD.findall(data.decode(errors="replace")):
                    is_grave = int(priority) % 8 <= _ERROR_LEVEL or _TROUBLE.search(text)
                    if is_grave and _OF_A_GPU.search(text):
                        self._lines.append(_Line(after, self._last_read, _address_in(text), text))
        del self._lines[:-_MOST_KEPT]

    def lines_about(self, addresses: Collection[str], start: float, end: float) -> list[str]:
        """A line with no PCI address, or a device with none, fits any."""
        wanted = set(map(_address_in, addresses))
        lines = (line for line in self._lines if line.before > start and line.after < end)
        fitting = [each.text for each in lines if each.address in ("", *wanted) or "" in wanted]
        return fitting[:_MOST_GIVEN]

    def close(self) -> None:
        os.close(self._file)


def _address_in(text: str) -> str:
    return found[0].lower()[-10:] if (found := _ADDRESS.search(text)) else ""

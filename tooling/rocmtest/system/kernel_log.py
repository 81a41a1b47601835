"""The lines that GPU drivers add to the kernel's log, such as faults, resets and Xids."""

import contextlib
import os
import re
import time
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass

PATH = "/dev/kmsg"
_RECORD = re.compile(r"(?m)^(\d+),[^;\n]*;(.*)$")
_OF_A_GPU = re.compile(r"amdgpu|kfd|NVRM|nvidia-nvswitch")
_TROUBLE = re.compile(r"(?i)Xid|\bfault|reset|timeout|\bhang|error|fail|fallen off")
#: Without the function's number, which NVIDIA leaves out.
_ADDRESS = re.compile(r"(?i)[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\b")
_WARNING_LEVEL = 4
_MOST_KEPT, _MOST_GIVEN = 10_000, 100
#: On the log, this seeks to the first line since `dmesg --clear`. Windows's `os` lacks the name.
_SEEK_DATA = 3

#: An SXid comes from an NVSwitch.
_XID = re.compile(r"\b(S?)Xid \([^)]*\): (\d+)")
#: A program can cause these on a healthy GPU. NVIDIA's Kubernetes plugin ignores the same ones.
_XIDS_OF_PROGRAMS = {"13", "31", "43", "45", "68", "109"}
_NOT_FATAL = re.compile(r"\bNon-?fatal\b|recovery action changed .* to 0x0 ")
_FATAL = re.compile(
    r"(?i)GPU reset(?: begin|\()|\bring \S+ (?:timeout|reset)|device lost from bus"
    r"|fallen off the bus|uncorrectable hardware error ?\(|\b[1-9]\d* (?:new )?uncorrectable hardw"
)


def is_fatal(text: str) -> bool:
    """Whether a driver's line shows a sick device, rather than a faulty program."""
    if not (xid := _XID.search(text)):
        return bool(_FATAL.search(text))
    if xid[1]:  # a switch follows each error with lines of data, which give no severity
        return ", Fatal" in text
    return xid[2] not in _XIDS_OF_PROGRAMS and not _NOT_FATAL.search(text)


@dataclass
class _Line:
    #: It was logged between these, in seconds since the epoch. The kernel's own clock drifts.
    after: float
    before: float
    address: str
    text: str
    is_claimed: bool = False


class KernelLog:
    """Follows the kernel's log. A line or a device without a PCI address matches any address."""

    def __init__(self, *, with_past: bool = False) -> None:
        """Raises OSError where the log cannot be read."""
        self._file = os.open(PATH, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
        self._last_read = time.time()
        self._lines: deque[_Line] = deque(maxlen=_MOST_KEPT)
        #: Each device's first fatal line, by its address, which no flood of others pushes out.
        self._fatal: dict[str, str] = {}
        self._fatal_in_the_past: dict[str, str] = {}
        if with_past:
            with contextlib.suppress(OSError):  # there is no such line
                os.lseek(self._file, 0, _SEEK_DATA)
            self.catch_up()
            self._lines.clear()
            self._fatal_in_the_past, self._fatal = self._fatal, {}
        else:
            os.lseek(self._file, 0, os.SEEK_END)
        #: Whether the kernel has overwritten lines before we read them.
        self.has_gaps = False

    def catch_up(self) -> None:
        """The more often this is called, the more exactly lines are placed."""
        after, self._last_read = self._last_read, time.time()
        for level, text in self._new_records():
            if _OF_A_GPU.search(text) and (level <= _WARNING_LEVEL or _TROUBLE.search(text)):
                address = "" if "SXid" in text else _address_in(text)  # a switch serves every GPU
                self._lines.append(_Line(after, self._last_read, address, text))
                if is_fatal(text):
                    self._fatal.setdefault(address, text)

    def lines_about(self, addresses: Collection[str], start: float, end: float) -> list[str]:
        """Returns the lines logged in that time, which are then no longer `unclaimed`."""
        wanted, lines = set(map(_address_in, addresses)), []
        for line in reversed(self._lines):
            if line.before <= start:
                break
            if line.after < end and _fits(line.address, wanted):
                line.is_claimed = True
                lines.append(line.text)
        return lines[::-1][:_MOST_GIVEN]

    def unclaimed(self, addresses: Collection[str]) -> list[str]:
        wanted = set(map(_address_in, addresses))
        lines = (each for each in self._lines if not each.is_claimed)
        return list(dict.fromkeys(each.text for each in lines if _fits(each.address, wanted)))

    def fatal_lines(self, addresses: Collection[str], *, past: bool = False) -> list[str]:
        """Returns each device's first fatal line, since the log was opened or before that."""
        wanted = set(map(_address_in, addresses))
        lines = self._fatal_in_the_past if past else self._fatal
        return [text for address, text in lines.items() if _fits(address, wanted)]

    def close(self) -> None:
        os.close(self._file)

    def _new_records(self) -> Iterator[tuple[int, str]]:
        while True:
            try:
                data = os.read(self._file, 1 << 16)
            except BlockingIOError:
                return
            except BrokenPipeError:  # the next read gives the oldest line that is left
                self.has_gaps = True
                continue
            if not data:
                return
            for priority, text in _RECORD.findall(data.decode(errors="replace")):
                yield int(priority) % 8, text


def _fits(address: str, wanted: Collection[str]) -> bool:
    return not address or address in wanted or "" in wanted


def _address_in(text: str) -> str:
    return found[0].lower()[-10:] if (found := _ADDRESS.search(text)) else ""

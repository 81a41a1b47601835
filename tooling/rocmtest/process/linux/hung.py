"""Looks into the processes of a program that has run out of time."""

import contextlib
import ctypes
import os
import signal
import struct
from collections.abc import Iterable, Iterator

#: The last two of these fields of glibc's FILE bound the output that is waiting to be written.
_PENDING = struct.Struct("4P2P")
_LARGEST_BUFFER = 1 << 24


def unflushed_output(processes: Iterable[int], stream: int) -> bytes:
    """Returns what the processes that write to `stream` have given to printf but not flushed."""
    found: dict[bytes, None] = {}  # A fork has a copy of its parent's buffer.
    for pid in processes:
        with contextlib.suppress(OSError, ValueError, LookupError, struct.error):
            if os.path.samestat(os.stat(f"/proc/{pid}/fd/1"), os.fstat(stream)):
                found[_buffer_of(pid)] = None
    return b"".join(found)


def _buffer_of(pid: int) -> bytes:
    """Reads a process's stdout buffer. It must use our C library, which tells us the address."""
    ours = ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(None), "_IO_2_1_stdout_"))
    mapped = list(_mappings("self"))
    library = next(file for start, end, file in mapped if start <= ours < end)
    bases = [
        min(start for start, _, file in each if file == library)
        for each in (mapped, _mappings(str(pid)))
    ]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        header = os.pread(memory.fileno(), _PENDING.size, ours - bases[0] + bases[1])
        start, end = _PENDING.unpack(header)[-2:]
        size = end - start
        return os.pread(memory.fileno(), size, start) if 0 < size <= _LARGEST_BUFFER else b""


def _mappings(process: str) -> Iterator[tuple[int, int, list[bytes]]]:
    """Yields the start and end of each mapping, and the device and inode of its file."""
    with open(f"/proc/{process}/maps", "rb") as lines:
        for words in map(bytes.split, lines):
            start, end = (int(number, 16) for number in words[0].split(b"-"))
            yield start, end, words[3:5]


def freeze(processes: Iterable[int]) -> None:
    """Stops the processes. A debugger would otherwise wake some system calls, and end the hang."""
    for pid in processes:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGSTOP)


def name_of(pid: int) -> str:
    return _text(f"/proc/{pid}/comm")


def thread_states(pid: int) -> Iterator[str]:
    """Yields the kernel's state of each thread, even of one that is stuck in a driver."""
    with contextlib.suppress(OSError):
        for thread in sorted(os.listdir(f"/proc/{pid}/task"), key=int):
            folder = f"/proc/{pid}/task/{thread}"
            state = _text(f"{folder}/status").partition("State:\t")[2].partition("\n")[0]
            waiting = _text(f"{folder}/wchan").lstrip("0")
            where = waiting and f" in {waiting}"
            yield f"thread {thread} ({_text(f'{folder}/comm')}): {state}{where}"


def _text(path: str) -> str:
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        return file.read().strip()
    return ""

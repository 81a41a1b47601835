"""Looks into the processes of a program that has run out of time."""

import contextlib
import ctypes
import os
import signal
import struct
from collections.abc import Iterable, Iterator

#: In glibc's FILE: the start and the end of what is waiting to be written.
_PENDING = struct.Struct("4P2P")
_LARGEST_BUFFER = 1 << 24


def unflushed_output(processes: Iterable[int], stream: int) -> bytes:
    """What those whose standard output is our `stream` have given to printf, and not written."""
    found: dict[bytes, None] = {}  # a fork has a copy of its parent's
    for pid in processes:
        with contextlib.suppress(OSError, ValueError, LookupError, struct.error):
            if os.path.samestat(os.stat(f"/proc/{pid}/fd/1"), os.fstat(stream)):
                found[_buffer_of(pid)] = None
    return b"".join(found)


def _buffer_of(pid: int) -> bytes:
    """Its C library must be the file that ours is, since that tells where the buffer lies."""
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
    """The start and end of each, and its file's device and inode."""
    with open(f"/proc/{process}/maps", "rb") as lines:
        for words in map(bytes.split, lines):
            start, end = (int(number, 16) for number in words[0].split(b"-"))
            yield start, end, words[3:5]


def freeze(processes: Iterable[int]) -> None:
    """Or a debugger's visit would wake some system calls, and the program would carry on."""
    for pid in processes:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGSTOP)


def name_of(pid: int) -> str:
    return _text(f"/proc/{pid}/comm")


def thread_states(pid: int) -> Iterator[str]:
    """What the kernel says of each thread. A debugger cannot stop one that is stuck in a driver."""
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

"""Notes which files of some folders are opened, by any process."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterable

_IN_OPEN, _IN_ISDIR = 0x20, 0x40000000
_EVENT = struct.Struct("iIII")
_libc = ctypes.CDLL(None)


class OpenedFiles:
    """Watches folders with inotify. A folder is not watched once the user's limit is reached."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._queue = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders = {
            _libc.inotify_add_watch(self._queue, os.fsencode(folder), _IN_OPEN): folder
            for folder in list(folders)  # Walking them while watching would fill the queue.
        }
        self._paths: set[str] = set()

    def so_far(self) -> list[str]:
        with contextlib.suppress(OSError):  # The queue is empty.
            while events := os.read(self._queue, 1 << 16):
                at = 0
                while at < len(events):
                    watch, kind, _, size = _EVENT.unpack_from(events, at)
                    at += _EVENT.size + size
                    if size and not kind & _IN_ISDIR:
                        name = os.fsdecode(events[at - size : at].rstrip(b"\0"))
                        self._paths.add(os.path.join(self._folders[watch], name))
        return sorted(self._paths)

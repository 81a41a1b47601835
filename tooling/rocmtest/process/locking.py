"""Shared and exclusive locks on files, which are released when their holder dies."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

if sys.platform == "win32":
    import ctypes
    import msvcrt

    from rocmtest.process.windows import api

    _FAIL_IMMEDIATELY, _EXCLUSIVE = 1, 2
    _LOCK_VIOLATION, _OVERLAPPED_BYTES = 33, 32

    def open_for_locking(path: Path) -> int:
        """Opens the file for reading, which is all that Windows allows for another user's file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, os.O_RDONLY | os.O_CREAT)

    def try_lock(file: int, *, shared: bool = False) -> bool:
        flags = _FAIL_IMMEDIATELY | (0 if shared else _EXCLUSIVE)
        from_the_start = ctypes.create_string_buffer(_OVERLAPPED_BYTES)
        try:
            api.LockFileEx(msvcrt.get_osfhandle(file), flags, 0, 1, 0, from_the_start)
        except OSError as error:
            if error.winerror == _LOCK_VIOLATION:
                return False
            raise
        return True

    def unlock(file: int) -> None:
        api.UnlockFile(msvcrt.get_osfhandle(file), 0, 0, 1, 0)

else:
    import fcntl

    def open_for_locking(path: Path) -> int:
        """Opens the file, and creates it in a way that lets every other user open it too."""
        with contextlib.suppress(FileExistsError):
            path.parent.mkdir(parents=True)
            path.parent.chmod(0o1777)
        # The file is created first and opened afterwards, because Linux refuses O_CREAT on another
        # user's file in a folder like /tmp.
        with contextlib.suppress(FileExistsError):
            path.touch(exist_ok=False)
            path.chmod(0o444)
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)

    def try_lock(file: int, *, shared: bool = False) -> bool:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock(file: int) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for the lock. Every run takes one, and filelock would be too slow to import."""
    file = open_for_locking(path)
    try:
        while not try_lock(file):
            time.sleep(0.02)
        yield
    finally:
        os.close(file)

"""What a worker sends to the run. Each message wakes several threads, so a test gets only one.

The reports of its earlier phases wait in a file meanwhile, from which they are read if it crashes.
"""

import contextlib
import os
import pickle
import threading
from pathlib import Path
from typing import Any


class Outbox:
    def __init__(self, channel: Any, path: str) -> None:
        self._channel, self._file = channel, open(path, "wb", buffering=0)  # noqa: SIM115
        self._unsent: list[bytes] = []
        self._sent, self._lock, self._pid = 0, threading.Lock(), os.getpid()

    def add(self, message: object) -> None:
        self._unsent.append(pickle.dumps(message))

    def keep_safe(self) -> None:
        if os.getpid() == self._pid:
            self._file.seek(0)
            self._file.write(pickle.dumps((self._sent, self._unsent)))

    def send(self, *messages: object) -> None:
        """A fork of a test has our channel too, and must leave it alone."""
        if os.getpid() == self._pid:
            with self._lock:
                unsent, self._unsent = [*self._unsent, *map(pickle.dumps, messages)], []
                self._sent += 1
                self._channel.send(pickle.dumps(unsent))

    def close(self) -> None:
        self._file.close()


def messages_in(data: bytes) -> list[Any]:
    return list(map(pickle.loads, pickle.loads(data)))


def never_sent(path: Path, received: int) -> list[Any]:
    """Those of a worker that is gone, which had sent so many times. The file is removed."""
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
        data = path.read_bytes()
        path.unlink()
        sent, unsent = pickle.loads(data)
        return list(map(pickle.loads, unsent)) if sent == received else []
    return []

"""Sends a worker's messages to the run. Each send wakes several threads, so a test gets one.

Until then, the reports of a test's earlier phases wait in a file. The run reads that file if the
worker crashes.
"""

import contextlib
import marshal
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
        """Sends the waiting messages and these. A fork of the test must not use the channel."""
        if os.getpid() == self._pid:
            with self._lock:
                unsent, self._unsent = [*self._unsent, *map(pickle.dumps, messages)], []
                self._sent += 1
                self._channel.send(pickle.dumps(unsent))

    def close(self) -> None:
        self._file.close()


def plain_report(data: dict[str, Any]) -> dict[str, Any]:
    """Turns a test's own objects into text, so that the main process need not import them."""
    if data.get("user_properties"):
        data["user_properties"] = _plain(data["user_properties"])
    try:
        marshal.dumps(data)
    except ValueError:
        return dict(_plain(data))
    return data


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return value if type(value) in (str, bytes, int, float, bool, type(None)) else str(value)


def messages_in(data: bytes) -> list[Any]:
    return list(map(pickle.loads, pickle.loads(data)))


def never_sent(path: Path, received: int) -> list[Any]:
    """Returns the messages that a dead worker left in its file, and removes the file.

    `received` is the number of its sends that have arrived.
    """
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
        data = path.read_bytes()
        path.unlink()
        sent, unsent = pickle.loads(data)
        return list(map(pickle.loads, unsent)) if sent == received else []
    return []

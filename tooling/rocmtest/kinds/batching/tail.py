"""Follows a file while a program writes it."""

import threading
from collections.abc import Callable

_MOST_BYTES = 1 << 22
_PAUSE_SECONDS = 0.02


class Tail:
    """While it is entered, a thread hands each new piece of the file to `take`."""

    def __init__(self, path: str, take: Callable[[bytes], None]) -> None:
        self._path, self._take, self._over = path, take, threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> None:
        open(self._path, "wb").close()  # It must be there to be followed.
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def _follow(self) -> None:
        with open(self._path, "rb", buffering=0) as file:
            while True:
                was_over = self._over.is_set()
                file.seek(file.tell())  # Wine's C library would stay at the end that it met.
                if data := file.read(_MOST_BYTES):
                    self._take(data)
                elif was_over:
                    return
                else:
                    self._over.wait(_PAUSE_SECONDS)

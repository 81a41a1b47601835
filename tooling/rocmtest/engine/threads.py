"""The threads in which native tests run. Each spends its time waiting for a program."""

import functools
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from rocmtest.process.address_space import share_one_heap
from rocmtest.process.this_system import Stop

T = TypeVar("T")
#: With the usual 8 MiB, many threads would use up a limited address space.
_STACK_BYTES = 2 << 20


class Threads:
    def __init__(self, post: Callable[[Callable[[], object]], None]) -> None:
        #: This stops the programs that the threads have started.
        self.stop = Stop()
        self._post = post
        share_one_heap()
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Any], Callable[[Any], None]] | None]
        self._tasks = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._unfinished = 0

    def submit(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Runs `work` in a thread, and posts `then` with its result, or else posts its error."""
        self._unfinished += 1
        if len(self._threads) < self._unfinished:
            self._add_thread()
        self._tasks.put((work, then))

    def close(self) -> None:
        """Ends whatever is still running, and waits for it."""
        self.stop.set()
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()
        self.stop.close()

    def _add_thread(self) -> None:
        thread, usual = threading.Thread(target=self._serve, daemon=True), threading.stack_size()
        threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
            self._threads.append(thread)
        except RuntimeError:  # The system allows no more, so the task waits for one that we have.
            if not self._threads:
                raise
        finally:
            threading.stack_size(usual)

    def _serve(self) -> None:
        while task := self._tasks.get():
            work, then = task
            try:
                self._post(functools.partial(self._deliver, then, work()))
            except BaseException as error:
                if not self.stop.is_set:
                    self._post(functools.partial(_raise, error))

    def _deliver(self, then: Callable[[T], None], value: T) -> None:
        self._unfinished -= 1
        then(value)


def _raise(error: BaseException) -> None:
    raise error

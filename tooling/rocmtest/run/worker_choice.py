"""Chooses the worker for each Python test, so that few fixtures are set up twice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from rocmtest.run.tests import Test

#: It is whatever the door knows a worker by.
Worker = Any


class WorkerChoice:
    """A worker that has a module's fixtures takes only that module's tests while any are left."""

    def __init__(self, scopes_of: Callable[[Test], Sequence[object]]) -> None:
        """`scopes_of` gives what may hold a test's fixtures, from the widest to the narrowest."""
        self._scopes_of = scopes_of
        self.running: dict[Worker, Test] = {}
        #: Each has the group of its last test.
        self.idle: dict[Worker, str] = {}
        #: How many tests have not started.
        self.pending = 0
        #: The items of those tests, under each of their scopes.
        self._waiting: dict[object, dict[Any, None]] = defaultdict(dict)
        self._waiting_in: Counter[str] = Counter()

    def expect(self, tests: Sequence[Test]) -> None:
        self.pending += len(tests)
        for test in tests:
            self._waiting_in[test.group] += 1
            for scope in self._scopes_of(test):
                self._waiting[scope][test.item] = None

    def worker_for(self, group: str) -> Worker | None:
        ready = {worker: held for worker, held in self.idle.items() if not worker.shutting_down}
        same = (worker for worker, held in ready.items() if held == group)
        free = (worker for worker, held in ready.items() if not (held and self._waiting_in[held]))
        return next(same, None) or next(free, None)

    def assign(self, test: Test) -> tuple[Worker, Any]:
        """Also returns the item of the likeliest next test there, whose fixtures will be kept."""
        worker, nearest = self.worker_for(test.group), None
        del self.idle[worker]
        self.running[worker] = test
        self.pending -= 1
        self._waiting_in[test.group] -= 1
        for scope in self._scopes_of(test):
            self._waiting[scope].pop(test.item, None)
            nearest = next(reversed(self._waiting[scope]), nearest)
        return worker, nearest

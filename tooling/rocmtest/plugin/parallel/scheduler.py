"""`--dist load`: to xdist this is its scheduler. It chooses the worker for each Python test."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pytest

from rocmtest.run.tests import Test

Worker = Any


class Scheduler:
    """A worker that has a module's fixtures takes only that module's tests while any are left."""

    collection_is_completed = has_pending = True

    def __init__(self, config: pytest.Config, test_count: int) -> None:
        self.config, self._test_count = config, test_count
        self.nodes: list[Worker] = []
        self.running: dict[Worker, Test] = {}
        #: Whether another round of the tests may follow.
        self.more_rounds = True
        #: Each with the group of its last test.
        self.idle: dict[Worker, str] = {}
        #: The tests that have not started, under each of the collectors above them.
        self._waiting: dict[object, dict[pytest.Item, None]] = defaultdict(dict)
        self._waiting_in: Counter[str] = Counter()
        self._pending = 0

    def expect(self, tests: Sequence[Test]) -> None:
        self._pending += len(tests)
        for test in tests:
            self._waiting_in[test.group] += 1
            for collector in test.item.listchain()[:-1]:
                self._waiting[collector][test.item] = None

    def worker_for(self, group: str) -> Worker | None:
        ready = {worker: held for worker, held in self.idle.items() if not worker.shutting_down}
        same = (worker for worker, held in ready.items() if held == group)
        free = (worker for worker, held in ready.items() if not (held and self._waiting_in[held]))
        return next(same, None) or next(free, None)

    def assign(self, test: Test) -> tuple[Worker, pytest.Item | None]:
        """Also returns the likeliest next test there, for which pytest will keep the fixtures."""
        worker, nearest = self.worker_for(test.group), None
        del self.idle[worker]
        self.running[worker] = test
        self._pending -= 1
        self._waiting_in[test.group] -= 1
        for collector in test.item.listchain()[:-1]:
            self._waiting[collector].pop(test.item, None)
            nearest = next(reversed(self._waiting[collector]), nearest)
        return worker, nearest

    def release(self, worker: Worker) -> None:
        test = self.running.pop(worker, None)
        if test and worker in self.nodes:
            self.idle[worker] = test.group

    # For xdist

    @property
    def tests_finished(self) -> bool:
        return not (self._pending or self.running or self.more_rounds)

    def add_node(self, node: Worker) -> None:
        self.nodes.append(node)

    def add_node_collection(self, node: Worker, collection: Sequence[str], *_: object) -> None:
        if len(collection) == self._test_count:
            self.idle[node] = ""

    def schedule(self) -> None:
        """The run's dispatcher does this."""

    def remove_node(self, node: Worker) -> str | None:
        """Returns the test that the worker died in."""
        if node in self.nodes:
            self.nodes.remove(node)
        self.idle.pop(node, None)
        return self.running[node].id if node in self.running else None

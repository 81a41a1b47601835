"""`--dist load`: to xdist its scheduler, and to the engine the executor of Python tests."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pytest

from rocmtest.engine.backlog import Executor, Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.pool import Lease

Worker = Any


class Scheduler(Executor):
    """A worker that has a module's fixtures takes only that module's tests while any are left."""

    collection_is_completed = has_pending = True

    def __init__(
        self,
        config: pytest.Config,
        dispatcher: Dispatcher,
        tests: Sequence[pytest.Item],
        channels: Mapping[Worker, Any],
    ) -> None:
        self.config, self._dispatcher, self._channels = config, dispatcher, channels
        self.nodes: list[Worker] = []
        self.running: dict[Worker, Job] = {}
        self._index = {item: index for index, item in enumerate(tests)}
        #: Each with the group of its last test.
        self._idle: dict[Worker, str] = {}
        #: The tests that have not started, under each of the collectors above them.
        self._waiting: dict[object, dict[pytest.Item, None]] = defaultdict(dict)
        self._crashed: dict[str, Job] = {}
        self.pending = 0
        #: Whether another round of the tests may follow.
        self.more_to_come = False

    def expect(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self.pending += 1
            for collector in job.test.listchain()[:-1]:
                self._waiting[collector][job.test] = None

    # For the engine

    def has_room(self) -> bool:
        return bool(self._idle)

    def accepts(self, group: str) -> bool:
        return self._worker_for(group) is not None

    def start(self, job: Job, lease: Lease) -> None:
        worker, nearest = self._worker_for(job.group), None
        del self._idle[worker]
        self.running[worker] = job
        self.pending -= 1
        for collector in job.test.listchain()[:-1]:
            self._waiting[collector].pop(job.test, None)
            nearest = next(reversed(self._waiting[collector]), nearest)
        # pytest keeps the fixtures that the next test may use, so it is told the likeliest.
        order = self._index[job.test], self._index.get(nearest), lease  # type: ignore[arg-type]
        try:
            self._channels[worker].send(pickle.dumps(order))
        except OSError:
            return  # it has died, as xdist is about to tell us

    def _worker_for(self, group: str) -> Worker | None:
        ready = {worker: held for worker, held in self._idle.items() if not worker.shutting_down}
        left = self._dispatcher.backlog.groups
        same = (worker for worker, held in ready.items() if held == group)
        free = (worker for worker, held in ready.items() if not (held and left[held]))
        return next(same, None) or next(free, None)

    # For xdist

    @property
    def tests_finished(self) -> bool:
        return not (self.pending or self.running or self.more_to_come)

    def add_node(self, node: Worker) -> None:
        self.nodes.append(node)

    def add_node_collection(self, node: Worker, collection: Sequence[str], *_: object) -> None:
        if len(collection) == len(self._index):
            self._idle[node] = ""

    def schedule(self) -> None:
        """The dispatcher does."""

    def mark_test_complete(self, node: Worker, item_index: int, duration: float = 0) -> None:
        job = self.running.pop(node)
        self._idle[node] = job.group
        if job.to_move:
            self.expect([job])
        self._dispatcher.finish(job)

    def remove_node(self, node: Worker) -> str | None:
        """Returns the test that the worker died in."""
        if node in self.nodes:
            self.nodes.remove(node)
        self._idle.pop(node, None)
        if job := self.running.pop(node, None):
            self._crashed[job.id], job.to_move = job, False
            self._dispatcher.finish(job)
        return job.id if job else None

    def mark_test_pending(self, item: str) -> None:
        """pytest-rerunfailures calls this after a crash."""
        self.expect([self._crashed[item]])
        self._dispatcher.add([self._crashed[item]])

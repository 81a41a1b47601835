"""`--dist load`: to xdist this is its scheduler, though the run deals the tests."""

from collections.abc import Sequence

import pytest

from rocmtest.run.worker_choice import Worker, WorkerChoice


class Scheduler(WorkerChoice):
    collection_is_completed = has_pending = True

    def __init__(self, config: pytest.Config, test_count: int) -> None:
        super().__init__(lambda test: test.item.listchain()[:-1])
        self.config, self._test_count = config, test_count
        self.nodes: list[Worker] = []
        #: Whether another round of the tests may follow.
        self.more_rounds = True

    def release(self, worker: Worker) -> None:
        test = self.running.pop(worker, None)
        if test and worker in self.nodes:
            self.idle[worker] = test.group

    # For xdist

    @property
    def tests_finished(self) -> bool:
        return not (self.pending or self.running or self.more_rounds)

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

"""The xdist scheduler: a test is sent only when a worker is free and its lease is in hand.

An xdist worker starts a test only once it has been sent the next. Sending a real test to get it
going would tie that one to a busy worker, and a device with it. So each test is followed by a
filler that does nothing. A second kind of filler pauses, which is how we come to look again at
locks that another run holds: xdist calls a scheduler only when a worker reports.
"""

import pickle
from pathlib import Path
from typing import Any

import pytest
from xdist.report import report_collection_diff
from xdist.workermanage import parse_tx_spec_config

from rocmtest.config.rules import Needs
from rocmtest.distribute.durations import estimates
from rocmtest.engine.backlog import Backlog
from rocmtest.engine.pool import Lease
from rocmtest.plugin._reports import notes_of
from rocmtest.plugin.durations import known_durations
from rocmtest.plugin.leases import pool_of, say_waiting

Worker = Any


# After a streak of quick tests they are sent in batches: a message costs as much as such a test.
_QUICK_SECONDS = 0.1
_STREAK_PER_BATCHED_TEST = 4
_LARGEST_BATCH = 32


class Scheduler:
    def __init__(self, config: pytest.Config, mailbox: Path) -> None:
        self.config = config
        self.nodes: list[Worker] = []
        self._mailbox, self._pool = mailbox, pool_of(config)
        self._expected_workers = len(parse_tx_spec_config(config))
        self._collections: dict[Worker, list[str]] = {}
        self._tests: list[str] = []
        self._needs: list[Needs] = []
        self._backlog: Backlog | None = None
        self._running: dict[Worker, list[tuple[int, Lease]]] = {}
        self._quick_streak = 0
        self._pausing: Worker | None = None
        self._to_move: set[int] = set()
        self._moved: set[int] = set()

    @property
    def collection_is_completed(self) -> bool:
        return len(self._collections) >= self._expected_workers

    @property
    def has_pending(self) -> bool:
        return bool(self._backlog or self._running)

    @property
    def tests_finished(self) -> bool:
        return self._backlog is not None and not self.has_pending

    def add_node(self, node: Worker) -> None:
        self.nodes.append(node)

    def add_node_collection(self, node: Worker, collection: list[str], *_: object) -> None:
        if not self._collections:
            self._tests = list(collection)
            self._needs = pickle.loads((self._mailbox / f"{node.gateway.id}.needs").read_bytes())
        first = next(iter(self._collections), node).gateway.id
        self._collections[node] = list(collection)
        if difference := report_collection_diff(self._tests, collection, first, node.gateway.id):
            report = pytest.CollectReport(node.gateway.id, "failed", difference, result=[])
            self.config.hook.pytest_collectreport(report=report)
            self._backlog = Backlog([], [], self._pool)

    def remove_node(self, node: Worker) -> str | None:
        """Returns the test that the worker died in."""
        self.nodes.remove(node)
        if node is self._pausing:
            self._pausing = None
        held = self._running.pop(node, [])
        for _, lease in held:
            self._pool.release(lease)
        if self._backlog is not None:
            for test, _ in reversed(held[1:]):
                self._backlog.put_first(test)
            self.schedule()
        return self._tests[held[0][0]] if held else None

    def mark_test_complete(self, node: Worker, item_index: int, duration: float = 0) -> None:
        if item_index == len(self._tests):
            return
        if item_index > len(self._tests):
            self._pausing = None
        else:
            self._pool.release(self._running[node].pop(0)[1])
            self._quick_streak = self._quick_streak + 1 if duration < _QUICK_SECONDS else 0
            if self._running[node]:
                return
            del self._running[node]
            if item_index in self._to_move - self._moved and self._backlog is not None:
                self._moved.add(item_index)
                self._backlog.put_first(item_index)
        self.schedule()

    def mark_test_pending(self, item: str) -> None:
        assert self._backlog is not None
        self._backlog.put_first(self._tests.index(item))
        self.schedule()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if notes_of(report).get("moved"):
            self._to_move.add(self._running[vars(report)["node"]][0][0])

    def schedule(self) -> None:
        if self._backlog is None:
            self._backlog = Backlog(self._needs, self._estimates(), self._pool)
        filler = len(self._tests)
        for node in self.nodes:
            busy = node in self._running or node is self._pausing
            if busy or node.shutting_down or node not in self._collections:
                continue
            refusals = self._pool.refusals
            most = min(self._quick_streak // _STREAK_PER_BATCHED_TEST, _LARGEST_BATCH)
            if taken := self._backlog.take(len(self.nodes), most):
                self._running[node] = taken
                test, lease = taken[0]
                if self._needs[test].gpus:
                    lease = lease._replace(moved=test in self._moved)
                    (self._mailbox / f"{node.gateway.id}.lease").write_bytes(pickle.dumps(lease))
                node.send_runtest_some([*(test for test, _ in taken), filler])
                continue
            if self._backlog and self._pausing is None and self._pool.refusals > refusals:
                if not self._running:
                    say_waiting(self.config)
                self._pausing = node
                node.send_runtest_some([filler + 1, filler])
            return

    def _estimates(self) -> list[float]:
        option = vars(self.config.option)
        if option.get("failedfirst") or option.get("newfirst"):
            return [1.0] * len(self._tests)  # the user has chosen an order
        return estimates(self._tests, known_durations(self.config))

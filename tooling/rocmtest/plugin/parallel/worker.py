"""An xdist worker that collects the controller's Python tests, and runs each as it is ordered."""

import functools
import pickle
from collections import defaultdict
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from rocmtest.model import path_in, split_pinned
from rocmtest.plugin import attempt, internals
from rocmtest.plugin.context import from_controller
from rocmtest.plugin.marks import copy_for, show_markers
from rocmtest.run.tests import Order, Test

CHANNEL = "rocmtest.channel"


class Assignment(NamedTuple):
    #: The controller's Python tests.
    tests: list[Test]
    #: False if one of xdist's schedulers sends them.
    are_dealt: bool


def is_ordered_about(config: pytest.Config) -> bool:
    return CHANNEL in internals.worker_input(config)


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    if is_ordered_about(config):
        config.pluginmanager.register(_Worker(config))


class _Worker:
    def __init__(self, config: pytest.Config) -> None:
        self._tests, self._are_dealt = from_controller(config, "assignment")
        self._channel = internals.worker_input(config)[CHANNEL]
        self._files = {test.path for test in self._tests}
        self._by_id = {test.id: test for test in self._tests}
        self._collected: dict[pytest.Item, str] = {}
        self._index: dict[pytest.Item, int] = {}
        self._last: pytest.Item | None = None
        config.option.maxfail = 0  # The controller counts the failures.
        # An id may name a native test, which is not collected here.
        config.args = list(dict.fromkeys(map(path_in, config.args)))

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return (collection_path not in self._files and collection_path.is_file()) or None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected[item] = item.nodeid
        if test := self._by_id.get(item.nodeid):
            show_markers(item, test)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None]:
        """Whatever was selected here, the controller's choice and order stand."""
        by_id = defaultdict(list)
        for item in dict.fromkeys([*self._collected, *session.items]):
            # A hook may have renamed it, here alone or in the controller too.
            for nodeid in {item.nodeid, self._collected.get(item)}:
                by_id[nodeid].append(item)
        for index, test in enumerate(self._tests):
            original, devices = split_pinned(test.id)
            if same := by_id[test.id]:
                self._index[same.pop() if len(same) > 1 else same[0]] = index
            elif devices and by_id[original]:
                show_markers(copy := copy_for(by_id[original][0], devices), test)
                self._index[copy] = index
        session.items[:] = self._index
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._are_dealt:
            return None
        for index, after, given in map(pickle.loads, self._channel):
            item, nextitem = session.items[index], None if after is None else session.items[after]
            attempt.tear_down_what_was_kept(self._last, item)
            self._last, order = item, Order(self._tests[index], *given)
            run = functools.partial(self._run, item, nextitem, order)
            internals.run_in_worker(session.config, index, run)
            if session.shouldstop or session.shouldfail:
                break
            self._channel.send(("ran", index))
        attempt.tear_down_what_was_kept(self._last, None)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        """A test that xdist's scheduler has sent waits for its order here, before any timeout."""
        if attempt.has_order(item.config):
            return (yield)
        orders = self._ask(self._index[item])
        if not (first := next(orders, None)):
            return (yield)
        with attempt.under(item, first):
            result = yield
        for order in orders:
            self._run(item, nextitem, order)
        attempt.tear_down_what_was_kept(item, nextitem)
        return result

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_unless_refused(self, item: pytest.Item) -> bool | None:
        return not attempt.has_order(item.config) or None

    def _ask(self, index: int) -> Iterator[Order]:
        self._channel.send(("wants", index))
        message: Any
        while message := pickle.loads(self._channel.receive()):
            yield Order(self._tests[index], *message[2])
            self._channel.send(("ran", index))

    def _run(self, item: pytest.Item, nextitem: pytest.Item | None, order: Order) -> None:
        with attempt.under(item, order):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)

"""Relays the events of workers to the controller, in runs where xdist stays in charge."""

import pickle
import queue
from typing import Any

import pytest

from rocmtest.plugin import internals
from rocmtest.run import events
from rocmtest.run.stages import Stages

_CHANNEL = "rocmtest.events"


class Relay:
    """This is the controller's end."""

    def __init__(self, stages: Stages) -> None:
        self._stages, self._messages = stages, queue.SimpleQueue[bytes]()

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_CHANNEL] = node.gateway.newchannel()
        node.workerinput[_CHANNEL].setcallback(self._messages.put)

    def pytest_runtest_logstart(self) -> None:
        while not self._messages.empty():
            self._stages.publish(pickle.loads(self._messages.get()))

    def pytest_runtest_logfinish(self) -> None:
        self.pytest_runtest_logstart()

    def pytest_testnodedown(self, node: Any) -> None:
        self.pytest_runtest_logstart()
        if selected := internals.worker_output(node).get("rocmtest.selected"):
            self._stages.selection.selected = selected

    def pytest_sessionfinish(self) -> None:
        self.pytest_runtest_logstart()


class Sender:
    """This is a worker's end. Events are sent without their test, which holds a pytest item."""

    def __init__(self, config: pytest.Config, stages: Stages) -> None:
        self._config, self._stages = config, stages
        stages.listeners.append(self._send)

    def _send(self, event: events.Event) -> None:
        if isinstance(event, events.Started | events.Finished):
            event = event._replace(test=None)
        elif not isinstance(event, events.Retired | events.Property):
            return
        internals.worker_input(self._config)[_CHANNEL].send(pickle.dumps(event))

    def pytest_collection_finish(self) -> None:
        selected = list(self._stages.selection.selected)
        internals.worker_output(self._config)["rocmtest.selected"] = selected

"""How a run meets its door and its executors."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from rocmtest.engine.backlog import Capacity
from rocmtest.model import Verdict
from rocmtest.run.events import Event
from rocmtest.run.settle import Decision
from rocmtest.run.tests import Observation, Order, Test


class Supervisor(Protocol):
    """All that an executor may ask of the run. Only `post` may be called from another thread."""

    def post(self, action: Callable[[], object]) -> None:
        """Has the action called in the run's own thread."""

    def observed(self, order: Order, seen: Observation, *, will_ask: bool = False) -> None:
        """The attempt is over. With `will_ask`, a rerun waits for the executor's `request`."""

    def preview(self, order: Order, seen: Observation) -> Decision:
        """What `observed` would make of this, for an executor that must show it beforehand."""

    def request(self, test: Test, executor: "Executor") -> None:
        """Asks for an order for this test, on behalf of a scheduler that is not ours."""

    def give_up(self, executor: "Executor") -> None:
        """Those of its tests that have not started never will."""

    @property
    def is_winding_down(self) -> bool: ...


class Executor(Capacity, ABC):
    """It runs tests and reports what it saw. It decides nothing."""

    #: False if it is not dealt its tests, but asks for each through `request`.
    is_dealt_tests = True
    #: Whether it is starting processes, which would disturb a test that has the machine to itself.
    is_starting = False

    def expect(self, tests: Sequence[Test]) -> None:
        """It will be given these, in about this order. A test that is to run again comes anew."""

    def expect_no_more_rounds(self) -> None: ...

    @abstractmethod
    def start(self, order: Order) -> None: ...

    def is_busy(self) -> bool:
        """Whether the run must wait for it, although it may hold no order."""
        return False

    def stop(self) -> None:
        """Ends whatever is still running."""

    def report_unfinished(self) -> None:
        """Reports what it saw of the attempts that `stop` cut short."""


class Door:
    """What a way into the run may add to it. The direct door adds nothing."""

    def __init__(self) -> None:
        #: The variables that native tests inherit.
        self.environ: Mapping[str, str] = dict(os.environ)

    def python_executor(self, supervisor: Supervisor, tests: Sequence[Test]) -> Executor:
        raise NotImplementedError("only pytest's door has Python tests")

    def before(self, test: Test) -> tuple[Test, Verdict | None]:
        """A native test is about to start. The door may change it, or forbid it with a verdict."""
        return test, None

    def after(self, test: Test, seen: Observation) -> Observation:
        """A native test has ended, and is not yet settled."""
        return seen

    def abandon(self, test: Test) -> None:
        """This takes the place of `after` for a test that came to no verdict in its batch."""

    def show(self, event: Event) -> None: ...

    def wants_to_stop(self) -> bool:
        return False

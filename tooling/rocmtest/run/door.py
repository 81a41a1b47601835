"""How a run meets its door and its executors."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from rocmtest.engine.backlog import Capacity, Job
from rocmtest.engine.pool import Lease, Pool
from rocmtest.model import Verdict
from rocmtest.run.events import Event
from rocmtest.run.settle import Decision
from rocmtest.run.tests import Observation, Order, Test


class Supervisor(Protocol):
    """All that an executor may ask of the run. Only `post` may be called from another thread."""

    def post(self, action: Callable[[], object]) -> None:
        """Has the action called in the run's own thread."""

    def observed(self, order: Order, seen: Observation) -> None:
        """The attempt is over."""

    def preview(self, order: Order, seen: Observation) -> Decision:
        """What `observed` would make of this, for an executor that must show it beforehand."""

    def put_back(self, order: Order, test: Test) -> None:
        """No attempt was made, since the test needs more. `test` is it with those needs."""

    def is_not_to_start(self, job: Job) -> bool:
        """Whether its order will have a verdict, whatever its lease."""

    def give_up(self, executor: "Executor") -> None:
        """Those of its tests that have not started never will."""

    @property
    def is_winding_down(self) -> bool: ...

    @property
    def is_stalled(self) -> bool:
        """Whether nothing is running."""

    @property
    def are_gpus_wanted(self) -> bool:
        """Whether a test of any kind is waiting for devices."""


class Executor(Capacity, ABC):
    """It runs tests and reports what it saw. It decides nothing."""

    #: Whether a test of its own has just been kept waiting by a lack of devices.
    lacks_gpus = False

    def lease_for(self, job: Job, pool: Pool) -> Lease | None:
        lease = pool.acquire(job.needs)
        self.lacks_gpus |= not lease and job.needs.gpus > 0
        return lease

    def arrange(self, tests: Sequence[Test]) -> Sequence[Test]:
        """It is shown all the run's tests once, and may change the order of its own."""
        return tests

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

    @cached_property
    def environ(self) -> Mapping[str, str]:
        """The variables that native tests inherit. Opening the run may still add some."""
        return dict(os.environ)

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

    def holds_up_the_run(self, test: Test) -> bool:
        """Whether it runs in the run's own thread."""
        return False

    def show(self, event: Event) -> None: ...

    def wants_to_stop(self) -> bool:
        return False

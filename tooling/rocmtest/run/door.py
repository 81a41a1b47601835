"""The interfaces between a run, the door through which it was started, and its executors."""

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
    """The run as an executor sees it. Only `post` may be called from another thread."""

    def post(self, action: Callable[[], object]) -> None:
        """Schedules the action to be called in the run's own thread."""

    def observed(self, order: Order, seen: Observation) -> None:
        """Reports that an attempt has ended."""

    def preview(self, order: Order, seen: Observation) -> Decision:
        """Returns what `observed` would decide, for an executor that must show it beforehand."""

    def put_back(self, order: Order, test: Test) -> None:
        """Returns an order unstarted, since the test needs more. `test` has the new needs."""

    def is_not_to_start(self, job: Job) -> bool:
        """Says whether the job will get a verdict without starting, whatever its lease is."""

    def give_up(self, executor: "Executor") -> None:
        """Declares that this executor will not start any more of its tests."""

    @property
    def is_winding_down(self) -> bool: ...

    @property
    def is_stalled(self) -> bool:
        """Says whether nothing is running."""

    @property
    def are_gpus_wanted(self) -> bool:
        """Says whether a test of any kind is waiting for GPUs."""


class Executor(Capacity, ABC):
    """An executor runs tests and reports what it saw. It decides nothing."""

    #: This is true if one of its tests has just had to wait for a GPU.
    lacks_gpus = False

    def lease_for(self, job: Job, pool: Pool) -> Lease | None:
        lease = pool.acquire(job.needs)
        self.lacks_gpus |= not lease and job.needs.gpus > 0
        return lease

    def arrange(self, tests: Sequence[Test]) -> Sequence[Test]:
        """Sees all the run's tests once, and may change the order of its own tests."""
        return tests

    def expect(self, tests: Sequence[Test]) -> None:
        """Announces the tests that will come, in about this order. A rerun is announced again."""

    def expect_no_more_rounds(self) -> None: ...

    @abstractmethod
    def start(self, order: Order) -> None: ...

    def is_busy(self) -> bool:
        """Says whether the run must wait for this executor, even if it holds no order."""
        return False

    def stop(self) -> None:
        """Ends whatever is still running."""

    def report_unfinished(self) -> None:
        """Reports the attempts that `stop` cut short."""


class Door:
    """The hooks through which a way into the run can change it. By default they do nothing."""

    @cached_property
    def environ(self) -> Mapping[str, str]:
        """The variables that native tests inherit. Opening the run may still add some."""
        return dict(os.environ)

    def python_executor(self, supervisor: Supervisor, tests: Sequence[Test]) -> Executor:
        raise NotImplementedError("only pytest's door has Python tests")

    def before(self, test: Test) -> tuple[Test, Verdict | None]:
        """The run calls this before a native test starts.

        It may return a changed test. If it also returns a verdict, the test is not started.
        """
        return test, None

    def after(self, test: Test, seen: Observation) -> Observation:
        """The run calls this when a native test has ended, before its attempt is settled."""
        return seen

    def abandon(self, test: Test) -> None:
        """The run calls this instead of `after` for a test that got no verdict in its batch."""

    def holds_up_the_run(self, test: Test) -> bool:
        """Says whether the test runs in the run's own thread."""
        return False

    def show(self, event: Event) -> None: ...

    def wants_to_stop(self) -> bool:
        return False

"""What pytest's door does for the run's workers, and what a worker tells the run."""

import queue
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rocmtest.model import Verdict
from rocmtest.process.reachable import Left
from rocmtest.process.resident import Resident
from rocmtest.run.settle import Decision
from rocmtest.run.tests import Observation, Order, Test
from rocmtest.system.loaded_runtime import Health


@dataclass(eq=False)
class Place:
    """It stands for a Python test's item in a process that has not imported that test."""

    #: The ids of what may hold its fixtures, from the widest to the narrowest.
    scopes: tuple[str, ...]
    #: The name in its module that it comes from, or nothing if that is not known.
    name: str
    #: This is pytest's file, line and name.
    location: tuple[str, int | None, str]
    #: Whether a condition that was decided at import skips it.
    is_skipped: bool = False


class Ready(NamedTuple):
    """The worker has collected its tests."""

    #: The descriptors of the files in which it captures what a test prints.
    captures: Sequence[int]
    #: This is what a collector has found.
    found: Any = None


class Ran(NamedTuple):
    """The worker has finished a test, and this is the state that it is in."""

    #: It is set if the worker has no test of that id, or skips one that the collector would not.
    absence: Verdict | None = None
    health: Health = Health()
    #: Whether the test raised something other than a failed assertion or a skip.
    raised_oddly: bool = False
    left_behind: Left = Left.NOTHING
    #: Whether the test is absent because its module raised an error.
    is_broken: bool = False


class InProgram(NamedTuple):
    """The test is waiting for a program that has a limit of its own, or no longer is."""

    is_waiting: bool


class Limit(NamedTuple):
    """From now the test has so many seconds. With None it has its usual limit again."""

    seconds: float | None
    #: So many more are left to pytest-timeout, which ends a test more gently if it can.
    grace: float = 0.0


class Ended(NamedTuple):
    """The worker's pytest session is over."""

    #: What kept it from ending in an orderly way.
    error: str = ""
    #: If it has asked for the whole run to stop, this raises what does so.
    stop_the_run: Callable[[], None] | None = None


Message = Ready | Ran | InProgram | Limit | Ended


class Link(Protocol):
    """The way to one worker. Only `open` and `show_the_rest` need the run's own thread."""

    name: str
    inbox: queue.SimpleQueue[Message]

    def open(self, tests: Sequence[Test] | None) -> None:
        """Starts its session for these tests. With None it collects all, and says what it found."""

    def send(self, order: Order, after: Test | None) -> None:
        """It keeps the fixtures that `after` would need."""

    def take_reports(self, start: float) -> tuple[Observation, Any]:
        """What it has said of the latest test, both as the run reads it and for `Launcher.show`."""

    def ignore_further_reports(self) -> None:
        """The test has had its time, whatever it does now."""

    def finish(self) -> None:
        """There are no more tests for it."""

    def hang_up(self) -> None:
        """Its process may now exit."""

    def drain(self) -> None:
        """Its process is gone, and this returns when all that it had sent has arrived."""

    def show_the_rest(self, *, with_errors: bool) -> None:
        """Passes on what belongs to no attempt, such as a warning or the error of a teardown."""


Decide = Callable[[Order, Observation], Decision]


class Launcher(Protocol):
    #: The command that starts a worker.
    command: Sequence[str]
    #: Whether pytest-timeout is there, through which a worker then tells the limit of each test.
    is_told_limits: bool

    def link_to(self, resident: Resident, stacks: Path) -> Link: ...

    def announce(self, test: Test) -> None: ...

    def show(self, order: Order, seen: Observation, decide: Decide, reports: Any) -> None:
        """Without `reports`, or where they stop short, it makes up what is missing."""

    def report_fault(self, worker: str, text: str) -> None:
        """It belongs to no test, and fails the run."""


#: It has the action called in the run's own thread, and waits for that.
InMainThread = Callable[[Callable[[], object]], object]

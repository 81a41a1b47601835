"""The interfaces through which the run talks to its workers, and the messages that they send."""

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
    """Stands for a Python test's item in a process that has not imported the test."""

    #: These are the ids of the nodes that may hold its fixtures, from the widest to the narrowest.
    scopes: tuple[str, ...]
    #: This is the name of its function or class in the module. It is empty if that is not known.
    name: str
    #: This is pytest's file, line and name.
    location: tuple[str, int | None, str]
    #: This is true if a condition that was evaluated at import skips the test.
    is_skipped: bool = False


class Ready(NamedTuple):
    """The worker has collected its tests."""

    #: The descriptors of the files in which it captures what a test prints.
    captures: Sequence[int]
    #: A collector also sends the tests that it has found.
    found: Any = None


class Ran(NamedTuple):
    """The worker has finished a test, and this is the state that it is in."""

    #: This is set if the worker has no test of that id, or skips one that the collector would not.
    absence: Verdict | None = None
    health: Health = Health()
    #: Whether the test raised something other than a failed assertion or a skip.
    raised_oddly: bool = False
    left_behind: Left = Left.NOTHING
    #: Whether the test is absent because its module raised an error.
    is_broken: bool = False


class InProgram(NamedTuple):
    """The test has started or stopped waiting for a program that has its own timeout."""

    is_waiting: bool


class Limit(NamedTuple):
    """The test has this many seconds from now. None restores its usual timeout."""

    seconds: float | None
    #: pytest-timeout gets this many further seconds, since it ends a test more gently.
    grace: float = 0.0


class Ended(NamedTuple):
    """The worker's pytest session is over."""

    #: This is the error that ended the session, if there was one.
    error: str = ""
    #: If the worker has asked for the whole run to stop, calling this raises the exception that
    #: does so.
    stop_the_run: Callable[[], None] | None = None


Message = Ready | Ran | InProgram | Limit | Ended


class Link(Protocol):
    """The connection to one worker. Only `open` and `show_the_rest` need the run's own thread."""

    name: str
    inbox: queue.SimpleQueue[Message]

    def open(self, tests: Sequence[Test] | None) -> None:
        """Starts the worker's session for these tests. With None, the worker is the collector."""

    def send(self, order: Order, after: Test | None) -> None:
        """Sends an order. The worker keeps the fixtures that the test `after` would need."""

    def take_reports(self, start: float) -> tuple[Observation, Any]:
        """Returns the observation of the latest test, and its reports for `Launcher.show`."""

    def ignore_further_reports(self) -> None:
        """Ignores whatever the worker still reports, since its test has timed out or crashed."""

    def finish(self) -> None:
        """Tells the worker that there are no more tests for it."""

    def hang_up(self) -> None:
        """Closes the connection, which lets the worker's process exit."""

    def drain(self) -> None:
        """Waits until everything that a dead worker had sent has arrived."""

    def show_the_rest(self, *, with_errors: bool) -> None:
        """Passes on what belongs to no attempt, such as a warning or the error of a teardown."""


Decide = Callable[[Order, Observation], Decision]


class Launcher(Protocol):
    #: The command that starts a worker.
    command: Sequence[str]
    #: This is true if pytest-timeout is installed. A worker then sends each test's timeout.
    is_told_limits: bool

    def link_to(self, resident: Resident, stacks: Path) -> Link: ...

    def announce(self, test: Test) -> None: ...

    def show(self, order: Order, seen: Observation, decide: Decide, reports: Any) -> None:
        """Shows an attempt. Reports that the worker never sent are made from the observation."""

    def report_fault(self, worker: str, text: str) -> None:
        """Reports a fault that belongs to no test, and fails the run."""


#: This function calls an action in the run's own thread, and waits for it to finish.
InMainThread = Callable[[Callable[[], object]], object]

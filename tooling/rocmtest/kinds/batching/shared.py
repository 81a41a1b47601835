"""The interface that a framework must offer so that its cases can share a process."""

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome, TestSpec, Verdict, first_line
from rocmtest.process import Finished

#: Nearly all cases end with this very object, which lets the run treat them in bulk.
PASSED = Verdict(Outcome.PASSED)
#: This seed is for a test that need not see the random values that it saw in a batch.
NO_SEED = 0


class Step(NamedTuple):
    """How one case ended in a process that had several."""

    verdict: Verdict
    #: Seconds since the epoch.
    start: float
    seconds: float


#: A watcher is told, from any thread, which test is running and which have ended since the last
#: call.
Watcher = Callable[[str, Mapping[str, Step]], None]


class Printed(NamedTuple):
    by_test: Mapping[str, str]
    #: The output that belongs to none of the tests.
    rest: str


@dataclass(frozen=True)
class Trial:
    """What one process of a batch showed. Tests are identified by the names of their specs."""

    finished: Finished
    #: The tests that ended, in the order in which they ran.
    ended: Mapping[str, Step]
    #: The test that began and never ended.
    running: str
    #: What went wrong that no failed case accounts for.
    fault: str
    #: Whether the framework got to the end of its report.
    is_complete: bool
    printed: Callable[[], Printed]
    #: The command with which a person can run the same cases.
    command: Sequence[str]

    @functools.cached_property
    def failures(self) -> dict[str, str]:
        """Returns the reason for each test that failed, or during which the process ended."""
        others = ((name, s.verdict) for name, s in self.ended.items() if s.verdict is not PASSED)
        failed = {name: verdict.reason for name, verdict in others if verdict.outcome.is_bad}
        return failed | ({self.running: self.fault} if self.running else {})

    @property
    def exit_fault(self) -> str:
        """Returns one line about a fault that came after all the cases had ended."""
        return first_line(self.fault) if self.is_complete else ""


class SharedProgram(ABC):
    """A program whose tests can share a process. It is their `batch_key` for the whole run."""

    #: --gtest-batch applies only if this is true.
    IS_GOOGLETEST: ClassVar[bool] = False

    def __init__(self, name: str) -> None:
        self.name = name
        #: The tests that have made others fail.
        self.polluters: set[str] = set()
        #: For each fault at exit that was investigated, this says whether it occurs with any case.
        self.exit_faults: dict[str, bool] = {}

    @abstractmethod
    def together(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial:
        """Runs the tests in one process.

        With a watcher, the timeout applies to each test. Otherwise it applies to all together.
        """

    @abstractmethod
    def alone(self, test: TestSpec, sandbox: Sandbox, seed: int) -> Verdict:
        """Runs one test as it would run if there were no batches."""

    @abstractmethod
    def seconds_to_start(self) -> float:
        """Returns how long the program takes if it runs no case."""

    def has_own_fault(self, trial: Trial) -> bool:
        """Says whether this process's fault is known to be the program's, and not a case's."""
        return self.exit_faults.get(trial.exit_fault, False)


class ListedProgram(SharedProgram):
    """A program whose cases we have listed, which also showed how long it takes to start."""

    def __init__(self, program: Program, start_seconds: float) -> None:
        super().__init__(program.name)
        self._program, self._start_seconds = program, start_seconds

    def seconds_to_start(self) -> float:
        return self._start_seconds


def new_seed() -> int:
    """Returns a seed for a framework that would otherwise draw a new one at each start."""
    return int.from_bytes(os.urandom(3), "little") + 1


def unwatched(running: str, ended: Mapping[str, Step]) -> None:
    """Does nothing. It is the watcher of a process that only needs a timeout for each test."""

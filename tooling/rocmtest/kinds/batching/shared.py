"""What a framework must offer so that its cases can share a process."""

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
#: For a test that need not see the values that it saw in a batch.
NO_SEED = 0


class Step(NamedTuple):
    """How one case ended in a process that had several."""

    verdict: Verdict
    #: Seconds since the epoch.
    start: float
    seconds: float


#: It is told, from any thread, which test is running and which have ended since the last call.
Watcher = Callable[[str, Mapping[str, Step]], None]


class Printed(NamedTuple):
    by_test: Mapping[str, str]
    #: What cannot be ascribed to any of them.
    rest: str


@dataclass(frozen=True)
class Trial:
    """What one process showed. Its tests go by the names of their specs."""

    finished: Finished
    #: In the order in which they ran.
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
        """The reason of each test that failed, or that the process ended in."""
        others = ((name, s.verdict) for name, s in self.ended.items() if s.verdict is not PASSED)
        failed = {name: verdict.reason for name, verdict in others if verdict.outcome.is_bad}
        return failed | ({self.running: self.fault} if self.running else {})

    @property
    def exit_fault(self) -> str:
        """One line for a fault that came after all the cases had ended."""
        return first_line(self.fault) if self.is_complete else ""


class SharedProgram(ABC):
    """The `batch_key` of the tests that one process can run. It lasts for the whole run."""

    #: --gtest-batch applies only to these.
    IS_GOOGLETEST: ClassVar[bool] = False

    def __init__(self, name: str) -> None:
        self.name = name
        #: The tests that have made others fail.
        self.polluters: set[str] = set()
        #: For each fault at an exit that was looked into, whether it comes with any case.
        self.exit_faults: dict[str, bool] = {}

    @abstractmethod
    def together(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial:
        """With a watcher the sandbox's timeout is for each test, and without one for them all."""

    @abstractmethod
    def alone(self, test: TestSpec, sandbox: Sandbox, seed: int) -> Verdict:
        """Runs it as it would run if there were no batches."""

    @abstractmethod
    def seconds_to_start(self) -> float:
        """How long a process takes that runs no case."""

    def has_own_fault(self, trial: Trial) -> bool:
        """Whether the fault of this process is known to be the program's, and no case's."""
        return self.exit_faults.get(trial.exit_fault, False)


class ListedProgram(SharedProgram):
    """One whose cases we have listed, which showed how long it takes to start."""

    def __init__(self, program: Program, start_seconds: float) -> None:
        super().__init__(program.name)
        self._program, self._start_seconds = program, start_seconds

    def seconds_to_start(self) -> float:
        return self._start_seconds


def new_seed() -> int:
    """For a framework that would otherwise draw one at each start."""
    return int.from_bytes(os.urandom(3), "little") + 1


def unwatched(running: str, ended: Mapping[str, Step]) -> None:
    """The watcher of a process that needs only the timeout for each test."""

"""One record per test, with its subtests and reruns folded in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

NO_GPU_USED = "--require gpu: no test used a GPU"


class Outcome(str, Enum):
    PASSED = "passed"
    FAILED = "failed"
    #: It could not be collected, set up or torn down, or it was interrupted.
    ERROR = "error"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    #: A score that could not be compared. Never the outcome of a whole test.
    UNKNOWN = "unknown"

    @property
    def is_bad(self) -> bool:
        return self in (Outcome.FAILED, Outcome.ERROR)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str = ""


@dataclass(frozen=True)
class Check:
    """A subtest."""

    name: str
    outcome: Outcome
    message: str = ""


@dataclass(frozen=True)
class Attempt:
    #: Seconds since the epoch.
    start: float
    seconds: float
    host: str
    worker: str
    devices: tuple[str, ...] = ()
    message: str = ""


@dataclass(frozen=True)
class Result:
    #: pytest's node id.
    id: str
    outcome: Outcome
    #: One line: the cause of a failure or a skip.
    message: str = ""
    details: str = ""
    #: What its programs printed; kept for failures only.
    output: str = ""
    checks: tuple[Check, ...] = ()
    #: More than one if it was rerun; none if it never started.
    attempts: tuple[Attempt, ...] = ()
    #: The most that a program which ended in time used of its timeout.
    timeout_share: float = 0.0
    #: For a failure, the shell command that runs it again.
    repeat: str = ""
    folder: str | None = None
    #: From pytest's `record_property`.
    properties: tuple[tuple[str, str], ...] = ()
    used_gpu: bool = False

    @property
    def flaky(self) -> bool:
        return self.outcome is Outcome.PASSED and len(self.attempts) > 1

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)


@dataclass(frozen=True)
class Trend:
    """A benchmark's scores, oldest first."""

    name: str
    unit: str
    scores: Sequence[float]


@dataclass(frozen=True)
class Run:
    started: float
    seconds: float
    system: Mapping[str, str]
    results: tuple[Result, ...]
    exit_status: int
    #: What is wrong with the run, apart from its failed tests.
    faults: tuple[str, ...] = ()
    #: K and N of --shard.
    shard: tuple[int, int] | None = None
    #: The tests that all the shards should run between them.
    selected: tuple[str, ...] = ()
    trends: tuple[Trend, ...] = ()
    #: --require gpu, which shards can only meet between them.
    requires_gpu: bool = False

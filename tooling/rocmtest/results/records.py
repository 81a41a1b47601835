"""One record per test, with its subtests and reruns folded in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum


class Outcome(str, Enum):
    PASSED = "passed"
    FAILED = "failed"
    #: It could not be collected, set up or torn down, or it was interrupted.
    ERROR = "error"
    SKIPPED = "skipped"
    XFAILED = "xfailed"

    @property
    def is_bad(self) -> bool:
        return self in (Outcome.FAILED, Outcome.ERROR)


@dataclass(frozen=True)
class Check:
    """A subtest."""

    name: str
    outcome: Outcome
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
    #: The messages of the attempts that failed before the last one.
    earlier_failures: tuple[str, ...] = ()
    seconds: float = 0.0
    folder: str | None = None
    #: From pytest's `record_property`.
    properties: tuple[tuple[str, str], ...] = ()
    used_gpu: bool = False

    @property
    def flaky(self) -> bool:
        return self.outcome is Outcome.PASSED and bool(self.earlier_failures)


@dataclass(frozen=True)
class Trend:
    """A benchmark's scores, oldest first."""

    name: str
    unit: str
    scores: Sequence[float]

"""The record of one test in a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rocmtest.model.tests import Check, Excuse, Outcome, Verdict

#: These two are stored as a result's message, and tell it from one that ran to its end.
INTERRUPTED = "interrupted before it finished"
NO_SHARD_RAN_IT = "no shard ran it"
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Ending:
    """How one program ended."""

    program: str
    #: None if a signal killed it.
    exit_code: int | None
    signal: str | None
    timed_out: bool
    seconds: float
    timeout: float | None


@dataclass(frozen=True)
class Attempt:
    #: Seconds since the epoch.
    start: float
    seconds: float
    host: str
    worker: str
    devices: tuple[str, ...] = ()
    message: str = ""
    endings: tuple[Ending, ...] = ()
    #: These two are kept for an attempt that failed and was followed by another.
    output: str = ""
    folder: str | None = None


@dataclass(frozen=True)
class Result:
    """One test, with its subtests and reruns folded in."""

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
    #: From pytest's `record_property` or GoogleTest's `RecordProperty`.
    properties: tuple[tuple[str, str], ...] = ()
    used_gpu: bool = False
    #: Whether the run's GPUs were.
    emulated: bool = False
    #: These three are of the last program that it ran.
    exit_code: int | None = None
    signal: str | None = None
    timed_out: bool = False
    #: These four are as in Verdict and TestSpec.
    doubt: str = ""
    measurements: tuple[Mapping[str, Any], ...] = ()
    title: str = ""
    unsupported: tuple[str, ...] = ()
    excuse: Excuse | None = None
    #: Of a program that crashed or hung, or why there is none.
    stack: str = ""
    #: What the GPU's driver logged while the test held its devices.
    kernel_log: str = ""
    #: As in Verdict.
    after: tuple[str, ...] = ()
    #: Under --repeat: how often it ran, and how many of those it failed.
    runs: int = 0
    failures: int = 0
    #: It passed though it is marked `xfail`, whose reason is then its message.
    xpassed: bool = False
    #: In a merged run, which one it came from, such as `shard 2`.
    part: str = ""
    #: For a failure of the test's own: CRASH, TIMEOUT, or one of those in model/scope.py.
    ending: str = ""

    @classmethod
    def of(cls, test: str, verdict: Verdict, attempts: Sequence[Attempt], **more: Any) -> "Result":
        """`verdict` is that of the last attempt."""
        endings = attempts[-1].endings if attempts else ()
        if endings:
            last = endings[-1]
            more |= {"exit_code": last.exit_code, "signal": last.signal}
            more["timed_out"] = last.timed_out
        shares = (e.seconds / e.timeout for e in endings if e.timeout and not e.timed_out)
        more["timeout_share"] = max(shares, default=more.get("timeout_share", 0.0))
        passed = verdict.outcome is Outcome.PASSED
        return cls(
            test,
            verdict.outcome,
            "" if passed else first_line(verdict.reason),
            checks=verdict.checks,
            attempts=tuple(attempts),
            properties=verdict.properties,
            doubt=verdict.doubt,
            after=verdict.after,
            measurements=verdict.measurements,
            **more,
        )

    @property
    def flaky(self) -> bool:
        return self.outcome is Outcome.PASSED and len(self.attempts) > 1

    @property
    def is_excused(self) -> bool:
        """Whether it would fail the run, or be run, if nobody had said that it is known to fail."""
        skipped = self.outcome is Outcome.SKIPPED and self.excuse and self.excuse.kind == "skip"
        return bool(skipped) or self.outcome in (Outcome.XFAILED, Outcome.QUARANTINED)

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def tested_gpu(self) -> bool:
        return self.used_gpu and self.outcome is not Outcome.SKIPPED


def first_line(text: str) -> str:
    """For a message, which every list of failures or skips repeats."""
    line = text.strip().partition("\n")[0]
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} ..."

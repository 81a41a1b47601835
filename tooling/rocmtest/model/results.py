"""The record of one test in a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from rocmtest.model.tests import Check, Excuse, Outcome, Verdict

#: These two texts are stored as a result's message. They mark a test that did not run to its end.
INTERRUPTED = "interrupted before it finished"
NO_SHARD_RAN_IT = "no shard ran it"
_LONGEST_LINE = 2000
#: These are the only fields in which the passes of one batch differ.
OWN_FIELDS = ("id", "attempts", "start", "seconds", "timeout_share", "title")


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
    #: There are several if the test was rerun, and none if it never started.
    attempts: tuple[Attempt, ...] = ()
    #: The largest share of its timeout that a program used without timing out.
    timeout_share: float = 0.0
    #: For a failure, the shell command that runs it again.
    repeat: str = ""
    folder: str | None = None
    #: From pytest's `record_property` or GoogleTest's `RecordProperty`.
    properties: tuple[tuple[str, str], ...] = ()
    used_gpu: bool = False
    #: Whether the run's GPUs were emulated.
    emulated: bool = False
    #: These three describe the last program that the test ran.
    exit_code: int | None = None
    signal: str | None = None
    timed_out: bool = False
    #: These four are as in Verdict and TestSpec.
    doubt: str = ""
    measurements: tuple[Mapping[str, Any], ...] = ()
    title: str = ""
    unsupported: tuple[str, ...] = ()
    excuse: Excuse | None = None
    #: The stack of a program that crashed or hung, or the reason why there is none.
    stack: str = ""
    #: What the GPU's driver logged while the test held its devices.
    kernel_log: str = ""
    #: The tests that must run before this one for its failure to show.
    after: tuple[str, ...] = ()
    #: Under --repeat: how often it ran, and how many of those it failed.
    runs: int = 0
    failures: int = 0
    #: Whether it passed despite an `xfail` marker. The marker's reason is then the message.
    xpassed: bool = False
    #: In a merged run, this names the part that the result came from, such as `shard 2`.
    part: str = ""
    #: A CTest test's labels, or a Catch2 case's tags.
    labels: tuple[str, ...] = ()
    #: For a failure of the test itself, this is CRASH, TIMEOUT, or an ending from model/scope.py.
    ending: str = ""
    #: This is as in Verdict. A run that has only such tests passes.
    disabled_here: bool = False

    @classmethod
    def of(cls, test: str, verdict: Verdict, attempts: Sequence[Attempt], **more: Any) -> "Result":
        """Makes a result from the attempts, and the verdict on the last of them."""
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
            disabled_here=verdict.disabled_here,
            measurements=verdict.measurements,
            **more,
        )

    @property
    def flaky(self) -> bool:
        return self.outcome is Outcome.PASSED and len(self.attempts) > 1

    @property
    def was_interrupted(self) -> bool:
        return self.outcome is Outcome.ERROR and self.message == INTERRUPTED

    @property
    def is_excused(self) -> bool:
        """Says whether it is a known failure that was skipped, or that failed harmlessly."""
        skipped = self.outcome is Outcome.SKIPPED and self.excuse and self.excuse.kind == "skip"
        return bool(skipped) or self.outcome in (Outcome.XFAILED, Outcome.QUARANTINED)

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def tested_gpu(self) -> bool:
        return self.used_gpu and self.outcome is not Outcome.SKIPPED


def copier_of(like: Result) -> Callable[[str, str, float, float, float], Result]:
    """Returns a function that makes results like this one, which has a single attempt.

    A run may make a million results. Fields that have their default are left to the class, which
    takes a fifth of the time of `replace`. As a consequence, `vars` does not show all the fields of
    such a result.
    """
    new, put = object.__new__, object.__setattr__
    of_result, of_attempt = (
        [
            (field.name, getattr(each, field.name))
            for field in fields(each)
            if field.name not in OWN_FIELDS and getattr(each, field.name) != field.default
        ]
        for each in (like, like.attempts[0])
    )

    def copy(test: str, title: str, start: float, seconds: float, timeout_share: float) -> Result:
        result, attempt = new(Result), new(Attempt)
        for name, value in of_attempt:
            put(attempt, name, value)
        for name, value in of_result:
            put(result, name, value)
        put(attempt, "start", start)
        put(attempt, "seconds", seconds)
        put(result, "id", test)
        put(result, "title", title)
        put(result, "attempts", (attempt,))
        put(result, "timeout_share", timeout_share)
        return result

    return copy


def first_line(text: str) -> str:
    """Returns the first line of a text, cut short enough to be repeated in every list."""
    line = text.strip().partition("\n")[0]
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} ..."

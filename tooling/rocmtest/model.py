"""What a test is, how it ended, and the verdict on a run. All of it is plain data."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Any, NamedTuple

NOTHING_CHECKED = "every test was skipped, so nothing was checked"
NEVER_STARTED = "no shard ran it"
NOT_ON_HARDWARE = "--require hardware: the GPUs were emulated"
NO_GPU_USED = "--require gpu: no test used a GPU"
_LONGEST_LINE = 2000
#: The least and the most that a benchmark's scores may be.
Bounds = tuple[float | None, float | None]


class Outcome(str, Enum):
    PASSED = "passed"
    FAILED = "failed"
    #: It could not be collected, set up or torn down, or it was interrupted.
    ERROR = "error"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    #: It failed, and the config file says that this does not fail the run.
    QUARANTINED = "quarantined"
    #: A score that could not be compared. It is never the outcome of a whole test.
    UNKNOWN = "unknown"

    @property
    def is_bad(self) -> bool:
        return self in _BAD


_BAD = frozenset({Outcome.FAILED, Outcome.ERROR})


class ExitStatus(IntEnum):
    """The same numbers as pytest's."""

    PASSED = 0
    FAILED = 1
    INTERRUPTED = 2
    INTERNAL_ERROR = 3
    NOTHING_RAN = 5


class Needs(NamedTuple):
    """What a test must have to itself while it runs."""

    gpus: int = 0
    heavy: bool = False
    #: The whole machine, other runs included.
    exclusive: bool = False
    #: How many of the run's -n slots it fills.
    slots: int = 1
    #: Names that no two tests of the run hold at once.
    locks: tuple[str, ...] = ()
    #: The labels of its `gpus`, if no others will do.
    devices: tuple[str, ...] = ()


class Relations(NamedTuple):
    """How a test depends on others. A fixture is a name that tests set up, require or clean up."""

    #: What `after` calls it. Several tests may share one name.
    name: str
    #: It waits for those of these that are selected, however they end.
    after: tuple[str, ...] = ()
    sets_up: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    cleans_up: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    """A subtest."""

    name: str
    outcome: Outcome
    message: str = ""


@dataclass(frozen=True)
class Excuse:
    """A known failure, as the config file declares it."""

    #: xfail, skip or quarantine.
    kind: str
    reason: str
    #: The file, and the number of the entry in it.
    entry: str


@dataclass(frozen=True)
class Verdict:
    """What one attempt at a test of any kind came to."""

    outcome: Outcome
    #: Its first line stands alone.
    reason: str = ""
    #: What was lacking, by the name with which --require turns this into a failure.
    missing: str = ""
    #: Why a pass may not mean that something was checked.
    doubt: str = ""
    checks: tuple[Check, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()
    #: A benchmark's records, as plain data.
    measurements: tuple[Mapping[str, Any], ...] = ()
    #: The tests of its group that must run before it, in one batch, for the failure to show.
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class TestSpec:
    """A native test: one that a kind discovers and the engine runs."""

    __test__ = False  # pytest would take the name for a class of tests

    #: The last part of its id.
    name: str
    kind: str
    #: Whatever its kind needs in order to run it.
    payload: Any = None
    needs: Needs = Needs()  # noqa: RUF009
    #: For -m, each NAME or NAME=NUMBER.
    markers: tuple[str, ...] = ()
    #: For --label.
    labels: tuple[str, ...] = ()
    #: For each program that it runs. None is no limit.
    timeout: float | None = None
    #: Where it was declared, or with which parameters. It is shown with a failure.
    origin: str = ""
    relations: Relations | None = None
    #: Known without running it, as for a disabled test or one that did not build.
    verdict: Verdict | None = None
    #: The name that its own tool gives it, where an id cannot hold that.
    title: str = ""
    #: Settings of the test that its own tool would obey and we do not.
    unsupported: tuple[str, ...] = ()
    #: Equal, and not None, in tests that their kind can run in one process.
    batch_key: Hashable = None
    #: Whether its kind's options, such as a filter, deselect it.
    left_out: bool = False
    #: For tests that could not be listed, so that no label or filter can rule them out.
    stands_in: bool = False
    bounds: Bounds = (None, None)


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


@dataclass(frozen=True)
class Trend:
    """A benchmark's scores, oldest first."""

    name: str
    unit: str
    scores: Sequence[float]
    #: Of the last score: PASS, FAIL or UNKNOWN, and what it was judged against.
    verdict: str = ""
    baseline: float | None = None
    #: H when higher is better, L when lower is.
    flag: str = ""


@dataclass(frozen=True)
class Change:
    #: failure, vanished, skip, excused, fix, slower or machine.
    kind: str
    #: A test's id, or a fact of the machine.
    name: str
    note: str


@dataclass(frozen=True)
class Comparison:
    """How a run differs from an earlier one."""

    #: That run, in words.
    against: str
    changes: tuple[Change, ...]
    still_failing: int
    #: How many of its tests the earlier one did not run.
    added: int


@dataclass(frozen=True)
class Origin:
    """What a run tested, and for whom. What is not known is empty."""

    commit: str = ""
    branch: str = ""
    ci_run: str = ""
    #: A digest of the test programs.
    build: str = ""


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
    #: Selected tests that have no result, as after -x or an interrupt.
    not_started: tuple[str, ...] = ()
    #: How many were collected and left out, other than for another shard.
    deselected: int = 0
    requires_hardware: bool = False
    origin: Origin = Origin()
    #: What the user should know, though it does not fail the run.
    warnings: tuple[str, ...] = ()
    #: The host and the label of each GPU that was visible.
    devices: tuple[Sequence[str], ...] = ()
    #: What ended it before its last test, such as -x.
    stopped_by: str = ""
    comparison: Comparison | None = None

    @property
    def emulated(self) -> bool:
        return any(result.emulated for result in self.results)


class Judgement(NamedTuple):
    status: ExitStatus
    #: Why it does not pass, where no failed test says so.
    faults: tuple[str, ...] = ()


def first_line(text: str) -> str:
    """For a message, which every list of failures or skips repeats."""
    line = text.strip().partition("\n")[0]
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} ..."


def pinned_id(test: str, devices: Sequence[str]) -> str:
    """That of the test as --each-gpu runs it on these."""
    return f"{test}@gpu{'+'.join(devices)}" if devices else test


def split_pinned(test: str) -> tuple[str, tuple[str, ...]]:
    found = "@gpu" in test and re.fullmatch(r"(?s)(.*)@gpu((?:\d+|MIG-[\w/-]+)(?:\+\d+)?)", test)
    return (found[1], tuple(found[2].split("+"))) if found else (test, ())


def naming(what: str, tests: Sequence[str], most: int = 5) -> list[str]:
    """A fault that names the first few of these tests, if there are any."""
    more = f" and {len(tests) - most} more" if len(tests) > most else ""
    return [f"{what}: {', '.join(tests[:most])}{more}"] if tests else []


def judge_run(
    results: Sequence[Result], required: Collection[str] = (), faults: Sequence[str] = ()
) -> Judgement:
    """The only verdict on a run, be it whole, a shard, or merged. Any of `faults` fails it."""
    if faults or any(result.outcome.is_bad for result in results):
        return Judgement(ExitStatus.FAILED, tuple(faults))
    if all(result.outcome is Outcome.SKIPPED for result in results):
        return Judgement(ExitStatus.NOTHING_RAN, (NOTHING_CHECKED,) if results else ())
    if "hardware" in required and any(result.emulated for result in results):
        return Judgement(ExitStatus.FAILED, (NOT_ON_HARDWARE,))
    if "gpu" in required and not any(result.tested_gpu for result in results):
        return Judgement(ExitStatus.FAILED, (NO_GPU_USED,))
    return Judgement(ExitStatus.PASSED)

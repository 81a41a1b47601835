"""The record of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rocmtest.model.results import Result
from rocmtest.model.scope import Scope


@dataclass(frozen=True)
class Trend:
    """A benchmark's scores, oldest first."""

    name: str
    unit: str
    scores: Sequence[float]
    #: These are the last score's verdict (PASS, FAIL or UNKNOWN) and its baseline.
    verdict: str = ""
    baseline: float | None = None
    #: H when higher is better, L when lower is.
    flag: str = ""


@dataclass(frozen=True)
class Change:
    #: This is failure, vanished, skip, excused, fix, slower or machine.
    kind: str
    #: A test's id, or a fact of the machine.
    name: str
    note: str


@dataclass(frozen=True)
class Comparison:
    """How a run differs from an earlier one."""

    #: A description of the earlier run.
    against: str
    changes: tuple[Change, ...]
    still_failing: int
    #: This counts the tests that the earlier run did not have.
    added: int


@dataclass(frozen=True)
class Origin:
    """What a run tested, and in which CI run. A field that is not known is empty."""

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
    #: These are K and N of `--shard K/N`.
    shard: tuple[int, int] | None = None
    #: The tests that all the shards should run between them.
    selected: tuple[str, ...] = ()
    trends: tuple[Trend, ...] = ()
    #: Whether --require gpu was given. For shards, it is checked when they are merged.
    requires_gpu: bool = False
    #: Selected tests that have no result, as after -x or an interrupt.
    not_started: tuple[str, ...] = ()
    #: How many tests were collected and left out, apart from those of other shards.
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
    #: The names and values from pytest's `record_testsuite_property`.
    properties: tuple[tuple[str, str], ...] = ()
    #: The start time of each run that --rerun-from named. A merge identifies those runs by it.
    rerun_of: tuple[float, ...] = ()
    #: This is None in a merge of runs from different sorts of machine.
    scope: Scope | None = None
    #: In a merged run, these are the separate results of each test that a rerun ran again.
    retried: tuple[Result, ...] = ()

    @property
    def emulated(self) -> bool:
        return any(result.emulated for result in self.results)

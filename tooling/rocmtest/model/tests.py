"""Describes a test, and the outcome of one attempt at it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from rocmtest.model.resources import ResourceFile, Want

#: The least and the most that a benchmark's scores may be.
Bounds = tuple[float | None, float | None]
#: These are the endings other than an ordinary failure. An expectation may name one of them, or
#: any.
CRASH, TIMEOUT, ANY_ENDING = ENDINGS = ("crash", "timeout", "any")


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
    # Enum's own is written in Python, and the reports look up each test's outcome several times.
    __hash__ = str.__hash__

    @property
    def is_bad(self) -> bool:
        return self in _BAD


_BAD = frozenset({Outcome.FAILED, Outcome.ERROR})


class Needs(NamedTuple):
    """What a test must have while it runs."""

    gpus: int = 0
    heavy: bool = False
    #: Whether the test needs the whole machine, with no test of any run beside it.
    exclusive: bool = False
    #: How many of the run's -n slots it fills.
    slots: int = 1
    #: Names that no two tests of the run hold at once.
    locks: tuple[str, ...] = ()
    #: The labels of the GPUs that it must have, if it cannot use any others.
    devices: tuple[str, ...] = ()
    #: The bytes that it uses on each GPU. Without this or a resource file, it has its GPUs to
    #: itself.
    gpu_memory: int = 0
    #: What its RESOURCE_GROUPS ask for, and the file that says how many slots there are.
    wants: tuple[Want, ...] = ()
    resource_file: ResourceFile | None = None

    def of_devices(self) -> "Needs":
        """Returns only the needs for GPUs, without a slot."""
        wants = tuple(want for want in self.wants if want.is_gpu)
        return Needs(
            self.gpus,
            slots=0,
            devices=self.devices,
            gpu_memory=self.gpu_memory,
            wants=wants,
            resource_file=self.resource_file if wants else None,
        )

    def without_devices(self) -> "Needs":
        """Returns all the needs that `of_devices` leaves out."""
        wants = tuple(want for want in self.wants if not want.is_gpu)
        return self._replace(gpus=0, devices=(), gpu_memory=0, wants=wants)


class Relations(NamedTuple):
    """How a test depends on others. A fixture is a name that tests set up, require or clean up."""

    #: The name by which other tests' `after` refers to this test. Several tests may share one name.
    name: str
    #: The test waits for those of these tests that are selected, however they end.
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
    #: As in Result, for a case of a whole program that entries can excuse case by case.
    ending: str = ""


@dataclass(frozen=True)
class Excuse:
    """A known failure, as the config file declares it."""

    #: xfail, skip or quarantine.
    kind: str
    reason: str
    #: The file, and the number of the entry in it.
    entry: str


class Expectation(NamedTuple):
    """A test is expected to fail, by an entry of the config file or by an `xfail` marker."""

    reason: str
    #: One of ENDINGS, or empty for an ordinary failure.
    ending: str = ""
    #: Whether a pass fails the test.
    is_strict: bool = True
    #: The file and the number of the entry. It is empty for a marker.
    entry: str = ""


@dataclass(frozen=True)
class Verdict:
    """The outcome of one attempt at a test of any kind."""

    outcome: Outcome
    #: The first line of the reason must make sense by itself.
    reason: str = ""
    #: What the test lacked. If --require has this name, the test fails.
    missing: str = ""
    #: Why a pass may not mean that something was checked.
    doubt: str = ""
    checks: tuple[Check, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()
    #: A benchmark's records, as plain data.
    measurements: tuple[Mapping[str, Any], ...] = ()
    #: The tests of its group that must run before it, in one batch, for the failure to show.
    after: tuple[str, ...] = ()
    #: Whether it failed only after other tests. `after` is empty if those are too many to name.
    is_order_dependent: bool = False
    #: Whether it is a suite that a job of TheRock is not meant to run on this architecture.
    disabled_here: bool = False


@dataclass(frozen=True)
class TestSpec:
    """A native test: one that a kind discovers and the engine runs."""

    __test__ = False  # Otherwise pytest would collect this class as tests.

    #: The last part of its id.
    name: str
    kind: str
    #: Whatever its kind needs in order to run it.
    payload: Any = None
    needs: Needs = Needs()  # noqa: RUF009
    #: The markers for -m, each written as NAME or NAME=NUMBER.
    markers: tuple[str, ...] = ()
    #: The labels for --label.
    labels: tuple[str, ...] = ()
    #: The timeout for each program that the test runs. None means no limit.
    timeout: float | None = None
    #: Where it was declared, or with which parameters. It is shown with a failure.
    origin: str = ""
    relations: Relations | None = None
    #: A verdict that is known without running the test, as for one that is disabled or did not
    #: build.
    verdict: Verdict | None = None
    #: The name that its own tool gives it, where an id cannot hold that.
    title: str = ""
    #: Settings of the test that its own tool would obey and we do not.
    unsupported: tuple[str, ...] = ()
    #: Tests that can share a process have the same key. It is None for a test that always runs
    #: alone.
    batch_key: Hashable = None
    #: Whether its kind's options, such as a filter, deselect it.
    left_out: bool = False
    #: Whether this stands in for tests that could not be listed. No label or filter can rule it
    #: out.
    stands_in: bool = False
    bounds: Bounds = (None, None)
    #: By how many percent a benchmark may be worse, if it has a threshold of its own.
    threshold: float | None = None

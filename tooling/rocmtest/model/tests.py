"""What a test is, and what one attempt at it came to."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from rocmtest.model.resources import ResourceFile, Want

#: The least and the most that a benchmark's scores may be.
Bounds = tuple[float | None, float | None]
#: How a test may end that is no ordinary failure. An expectation may name one of them, or any.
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
    #: The whole machine, other runs included.
    exclusive: bool = False
    #: How many of the run's -n slots it fills.
    slots: int = 1
    #: Names that no two tests of the run hold at once.
    locks: tuple[str, ...] = ()
    #: The labels of its `gpus`, if no others will do.
    devices: tuple[str, ...] = ()
    #: The bytes that it uses on each device. With neither this nor a file, it has them whole.
    gpu_memory: int = 0
    #: What its RESOURCE_GROUPS ask for, and the file that says how many slots there are.
    wants: tuple[Want, ...] = ()
    resource_file: ResourceFile | None = None

    def of_devices(self) -> "Needs":
        """Only what it needs of devices, without a slot."""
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
        """All that `of_devices` leaves out."""
        wants = tuple(want for want in self.wants if not want.is_gpu)
        return self._replace(gpus=0, devices=(), gpu_memory=0, wants=wants)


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
    #: By how many percent a benchmark may be worse, if it has a threshold of its own.
    threshold: float | None = None

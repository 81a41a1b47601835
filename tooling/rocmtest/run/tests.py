"""A test as a run sees it, what it is allowed, and what one attempt at it showed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from rocmtest.engine.pool import Lease
from rocmtest.errors import SchedulingError
from rocmtest.model import (
    INTERRUPTED,
    Ending,
    Excuse,
    Expectation,
    Needs,
    Outcome,
    Relations,
    TestSpec,
    Verdict,
)
from rocmtest.model.resources import bytes_in

#: The names of markers, each with its argument or None.
Markers = Mapping[str, Any]
_UNSAFE_IN_A_FOLDER_NAME = re.compile(r"[^A-Za-z0-9_-]")


class Reruns(NamedTuple):
    times: int = 0
    #: The seconds to wait before the first rerun, and the factor by which each next wait grows.
    delay: float = 0.0
    backoff: float = 1.0


class Policy(NamedTuple):
    """How a test is run, and what its endings count as."""

    #: Why it must not be started.
    skip: str | None = None
    expect: Expectation | None = None
    #: The entry of the config file that declares it a known failure.
    excuse: Excuse | None = None
    reruns: Reruns = Reruns()
    #: The limit for each of its programs. None is no limit.
    timeout: float | None = None
    env: tuple[tuple[str, str], ...] = ()
    wrapper: tuple[str, ...] = ()
    #: How many tests may share its process.
    batch: int | None = None
    in_debugger: bool = False

    def scaled_timeout(self, scale: float) -> float | None:
        return self.timeout and self.timeout * scale


@dataclass(frozen=True, eq=False, slots=True)
class Test:
    __test__ = False  # pytest would take the name for a class of tests

    id: str
    #: The file that its id starts with. For a native test this is its kind's anchor.
    path: Path
    #: None for a Python test.
    spec: TestSpec | None = None
    needs: Needs = Needs()  # noqa: RUF009
    policy: Policy = Policy()  # noqa: RUF009
    markers: Markers = field(default_factory=dict)
    relations: Relations | None = None
    #: The name of its folder, unless another test has the same.
    folder: str = ""
    #: Python tests of one group share fixtures, so one worker should run them in their order.
    group: str = ""
    #: What its door knows it by.
    item: Any = None

    @property
    def is_never_run(self) -> bool:
        """Whether it is disabled, is for another architecture, or is skipped on purpose."""
        known = self.spec and self.spec.verdict
        return self.policy.skip is not None or bool(known and known.outcome is Outcome.SKIPPED)

    @property
    def all_markers(self) -> Markers:
        """What -m selects by: its own markers, and those that stand for its needs."""
        needs = self.needs
        wanted = {"gpu": needs.gpus, "heavy": needs.heavy, "exclusive": needs.exclusive}
        several = {"multi_gpu": needs.gpus} if needs.gpus > 1 else {}
        return {**dict.fromkeys(filter(wanted.get, wanted)), **self.markers, **several}

    def with_markers(self, markers: Markers) -> "Test":
        """This is the one place where markers become needs and limits."""
        if not markers:
            return self
        needs, policy = self.needs, self.policy
        gpus = needs.gpus or int("gpu" in markers)
        if "multi_gpu" in markers:
            gpus = 2 if markers["multi_gpu"] is None else markers["multi_gpu"]
            if type(gpus) is not int or gpus < 1:
                raise SchedulingError(f"{self.id}: multi_gpu takes a whole number from 1")
        if "gpu_memory" in markers:
            try:
                needs, gpus = needs._replace(gpu_memory=bytes_in(markers["gpu_memory"])), gpus or 1
            except ValueError as error:
                raise SchedulingError(f"{self.id}: gpu_memory {error}") from error
        heavy, exclusive = "heavy" in markers, "exclusive" in markers
        needs = needs._replace(
            gpus=gpus, heavy=needs.heavy or heavy, exclusive=needs.exclusive or exclusive
        )
        if markers.get("timeout"):
            policy = policy._replace(timeout=float(markers["timeout"]))
        return replace(self, needs=needs, policy=policy, markers={**self.markers, **markers})


def folder_name(name: str) -> str:
    return _UNSAFE_IN_A_FOLDER_NAME.sub("_", name)


class Earlier(NamedTuple):
    """What a test's earlier attempts in this round have used up."""

    attempts: int = 0
    #: A test is moved off a sick GPU only once, or it could make every device sick.
    was_moved: bool = False

    @property
    def reruns(self) -> int:
        return self.attempts - self.was_moved


@dataclass(frozen=True, eq=False, slots=True)
class Order:
    """One attempt at a test, as an executor is asked for it."""

    test: Test
    lease: Lease
    #: Where its sandbox goes.
    folder: str
    earlier: Earlier = Earlier()  # noqa: RUF009
    round: int = 1
    #: Set if the test must not be started. The executor then reports this.
    verdict: Verdict | None = None
    #: The seconds to wait before it starts.
    pause: float = 0.0


class Observation(NamedTuple):
    """What an executor saw of one attempt. No rule of the run has been applied to it."""

    verdict: Verdict
    #: Seconds since the epoch.
    start: float = 0.0
    seconds: float = 0.0
    #: False if neither its body nor any of its programs began.
    started: bool = True
    #: One of the model's CRASH and TIMEOUT, or empty for an ordinary ending.
    ending: str = ""
    #: The `xfail` marker that applied to it where it ran.
    marked: Expectation | None = None
    #: Why what ran after it failed, such as a fixture's teardown.
    teardown_error: str = ""
    #: False if another attempt is pointless, or if the user wants no rerun of such a failure.
    may_repeat: bool = True
    #: What is wrong with each device that it left sick, by the device's label.
    sick: Mapping[str, str] = {}
    #: False if its kernels cannot have run on the devices of its lease.
    could_use_gpu: bool = True
    #: Whether it failed through its subtests alone.
    only_checks_failed: bool = False
    worker: str = ""
    endings: tuple[Ending, ...] = ()
    #: The share of its timeout that it used, where `endings` do not tell.
    timeout_share: float = 0.0
    folder: str | None = None
    #: These are for the report of a failure. Without `details`, the verdict's reason serves.
    details: str = ""
    output: str = ""
    stack: str = ""
    #: The path of the script that repeats it, or why there is none.
    script: str = ""


def nothing_seen(start: float) -> Observation:
    return Observation(Verdict(Outcome.ERROR, INTERRUPTED), start, may_repeat=False)

"""The data of a run: a test, its policy, the order for an attempt, and what that attempt showed."""

import re
from collections.abc import Iterable, Mapping, Sequence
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

#: This maps each marker's name to its argument, or to None.
Markers = Mapping[str, Any]
_UNSAFE_IN_A_FOLDER_NAME = re.compile(r"[^A-Za-z0-9_-]")


class Reruns(NamedTuple):
    times: int = 0
    #: The seconds to wait before the first rerun, and the factor by which each next wait grows.
    delay: float = 0.0
    backoff: float = 1.0


class Policy(NamedTuple):
    """How a test is run, and how its outcome is judged."""

    #: The reason to skip the test without starting it.
    skip: str | None = None
    expect: Expectation | None = None
    #: The entry of the config file that declares it a known failure.
    excuse: Excuse | None = None
    reruns: Reruns = Reruns()
    #: The timeout for each of the test's programs, and for a Python test's own code. None means no
    #: limit.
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
    __test__ = False  # Otherwise pytest would collect this class as tests.

    id: str
    #: The file that its id starts with. For a native test this is its kind's anchor.
    path: Path
    #: This is None for a Python test.
    spec: TestSpec | None = None
    needs: Needs = Needs()  # noqa: RUF009
    policy: Policy = Policy()  # noqa: RUF009
    markers: Markers = field(default_factory=dict)
    relations: Relations | None = None
    #: The name of its folder, unless another test has the same.
    folder: str = ""
    #: Python tests of one group share fixtures, so one worker should run them in their order.
    group: str = ""
    #: The door's own object for this test, such as pytest's item.
    item: Any = None

    @property
    def is_never_run(self) -> bool:
        """Says whether the test is disabled, is for another architecture, or is set to skip."""
        known = self.spec and self.spec.verdict
        return self.policy.skip is not None or bool(known and known.outcome is Outcome.SKIPPED)

    @property
    def all_markers(self) -> Markers:
        """Returns the markers that -m sees: the test's own, and those that its needs imply."""
        needs = self.needs
        wanted = {"gpu": needs.gpus, "heavy": needs.heavy, "exclusive": needs.exclusive}
        several = {"multi_gpu": needs.gpus} if needs.gpus > 1 else {}
        return {**dict.fromkeys(filter(wanted.get, wanted)), **self.markers, **several}

    def with_markers(self, markers: Markers) -> "Test":
        """Returns the test with these markers. Only here do markers become needs and limits."""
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


def in_turns(test: Test, groups: Sequence[str]) -> Test:
    """Makes a test take turns with the others of its groups. Python tests also share a worker."""
    if not groups:
        return test
    locks = (*test.needs.locks, *(f"group {name}" for name in groups))
    return replace(
        test, needs=test.needs._replace(locks=locks), group="" if test.spec else groups[0]
    )


def filled_in(
    env: Iterable[tuple[str, str]], worker: int, devices: Sequence[str]
) -> dict[str, str]:
    """Returns an entry's variables with {worker} and {gpu} filled in."""
    gpu = ",".join(devices)
    return {name: text.replace("{worker}", str(worker)).replace("{gpu}", gpu) for name, text in env}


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
    """The request to an executor for one attempt at a test."""

    test: Test
    lease: Lease
    #: The folder for the attempt's sandbox.
    folder: str
    earlier: Earlier = Earlier()  # noqa: RUF009
    round: int = 1
    #: This is set if the test must not be started. The executor then reports this verdict.
    verdict: Verdict | None = None
    #: The seconds to wait before it starts.
    pause: float = 0.0


class Observation(NamedTuple):
    """What an executor saw of one attempt. No rule of the run has been applied to it."""

    verdict: Verdict
    #: Seconds since the epoch.
    start: float = 0.0
    seconds: float = 0.0
    #: This is False if neither the test's body nor any of its programs began.
    started: bool = True
    #: This is False until the attempt has got far enough to have a verdict of its own.
    has_verdict: bool = True
    #: This is CRASH or TIMEOUT, or empty for an ordinary ending.
    ending: str = ""
    #: The `xfail` marker that applied to the test in the process where it ran.
    marked: Expectation | None = None
    #: The error of anything that ran after the test, such as a fixture's teardown.
    teardown_error: str = ""
    #: False if another attempt is pointless, or if the user wants no rerun of such a failure.
    may_repeat: bool = True
    #: The fault of each GPU that the test left sick, by the GPU's label.
    sick: Mapping[str, str] = {}
    #: False if its kernels cannot have run on the devices of its lease.
    could_use_gpu: bool = True
    #: Whether it failed through its subtests alone.
    only_checks_failed: bool = False
    worker: str = ""
    endings: tuple[Ending, ...] = ()
    #: The share of its timeout that the test used, for cases where `endings` does not show that.
    timeout_share: float = 0.0
    folder: str | None = None
    #: These fields are for the report of a failure. If `details` is empty, the verdict's reason is
    #: shown.
    details: str = ""
    output: str = ""
    stack: str = ""
    #: The path of the script that repeats it, or why there is none.
    script: str = ""


def nothing_seen(start: float) -> Observation:
    """Returns the observation of an attempt that has been interrupted, or has yet to end."""
    verdict = Verdict(Outcome.ERROR, INTERRUPTED)
    return Observation(verdict, start, has_verdict=False, may_repeat=False)

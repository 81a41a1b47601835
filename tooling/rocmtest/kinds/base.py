"""The interface of a kind: the code that finds, runs and judges one sort of native test."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from rocmtest.config.settings import Settings
from rocmtest.config.tiers import Tier
from rocmtest.engine.runtime import runtime_for
from rocmtest.engine.sandbox import Sandbox, scratch_sandbox
from rocmtest.model import TestSpec, Verdict
from rocmtest.process.conventions import WINDOWS
from rocmtest.system.detect import Machine
from rocmtest.workspace.tree import Tree

#: The name of a `stand_in`.
STAND_IN = "cases"


@dataclass(frozen=True)
class Inputs:
    """What tests are discovered from."""

    tree: Tree
    settings: Settings
    machine: Machine
    #: How many devices one test can lease.
    device_count: int
    #: The folder that the user's paths start from.
    here: Path
    #: The run's options, which include the kind's own OPTIONS.
    options: argparse.Namespace
    tier: Tier | None = None
    #: Given a test's id, this names an entry of the config file that keeps it from being split.
    entry_for_the_whole: Callable[[str], str] = lambda test: ""

    def sandbox(self, timeout: float | None) -> AbstractContextManager[Sandbox]:
        """Makes a temporary sandbox for a program that is not a test, such as a listing."""
        environ, scale = self.settings.environ, self.options.timeout_scale
        runtime = runtime_for(self.settings, self.tree, self.machine)
        return scratch_sandbox(environ, timeout=timeout, timeout_scale=scale, runtime=runtime)


class Group(NamedTuple):
    """Tests whose ids have a part in common. They are listed only if they may be selected."""

    name: str
    tests: Callable[[], Iterable["TestSpec | Group"]]


class Kind(ABC):
    """The base class of every kind.

    A RocmtestError from `__init__` refuses the whole run. From any other method, it becomes one
    error in the run.
    """

    #: Its flags, each with the keywords of argparse's `add_argument`.
    OPTIONS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    #: The option, if any, that names tests of this kind to run instead of the suites.
    NAMED_BY: ClassVar[str | None] = None
    #: The markers that its tests have, with their meanings.
    MARKERS: ClassVar[Mapping[str, str]] = {}
    #: Whether its tests may use a GPU without having a way to say so. --gpus applies to those
    #: tests.
    HIDES_GPU_USE: ClassVar[bool] = False
    #: Whether it sets `left_out` by --gtest-filter. That flag deselects all other tests.
    OBEYS_GTEST_FILTER: ClassVar[bool] = False
    #: Whether a test has a working folder other than its sandbox's, which its copies under
    #: --each-gpu would share.
    HAS_OWN_FOLDER: ClassVar[bool] = False

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    @abstractmethod
    def discover(self) -> Iterable[TestSpec | Group]: ...

    @abstractmethod
    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        """Runs one test. Several threads call this at once.

        It is not called for a test with a `batch_key`, which its SharedProgram runs.
        """

    def finish(self) -> Iterable[str]:
        """Does what must follow the last test, and returns any faults, which fail the run."""
        return ()

    def advice(self) -> Iterable[str]:
        """Returns lines for the summary."""
        return ()

    def programs(self) -> Iterable[str | Path]:
        """Returns the programs of all its tests, selected or not. They identify the build."""
        return ()

    def measurements_of(
        self, spec: TestSpec, verdict: Verdict, sandbox: Sandbox
    ) -> tuple[Mapping[str, Any], ...]:
        """Returns the records to store for a test, even for one that was never started."""
        return verdict.measurements


def stand_in(kind: str, markers: tuple[str, ...], verdict: Verdict) -> TestSpec:
    """Makes one test that stands for tests which cannot be listed.

    An error during collection would instead stop every other suite.
    """
    return TestSpec(STAND_IN, kind, markers=markers, verdict=verdict, stands_in=True)


def shortest_name(path: Path, paths: Sequence[Path]) -> str:
    """Returns the file's name, with as many folders as tell it apart from the other paths."""
    depth = 1
    while sum(other.parts[-depth:] == path.parts[-depth:] for other in paths) > 1:
        depth += 1
    name = Path(*path.parts[-depth:]).as_posix()
    return name.removesuffix(".exe") if WINDOWS else name  # Ids must be alike on both systems.

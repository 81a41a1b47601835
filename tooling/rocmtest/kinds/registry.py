"""Every kind of native test, by the name that its anchor in suites/ asks for."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Group, Inputs, Kind
from rocmtest.kinds.benchmarks.kind import BenchmarkKind, FunctionalKind
from rocmtest.kinds.catch2.kind import Catch2Kind
from rocmtest.kinds.ctest.kind import CTestKind
from rocmtest.kinds.gtest.kind import GTestKind
from rocmtest.kinds.hit.kind import HitKind
from rocmtest.kinds.load import LoadKind
from rocmtest.model import TestSpec

KINDS: dict[str, type[Kind]] = {
    "hit": HitKind,
    "gtest": GTestKind,
    "catch2": Catch2Kind,
    "ctest": CTestKind,
    "load": LoadKind,
    "benchmark": BenchmarkKind,
    "functional": FunctionalKind,
}


class Kinds(dict[str, Kind]):
    """The kinds of one run."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__((name, kind(inputs)) for name, kind in KINDS.items())

    def programs(self) -> Iterator[str | Path]:
        """Yields the kinds' programs, and the workloads and benchmarks that Python tests run."""
        for kind in self.values():
            with contextlib.suppress(RocmtestError):  # The kind's discovery reports the error.
                yield from kind.programs()
        tree = self["hit"].inputs.tree
        if tree.manifest.is_file():
            files = (*tree.examples_dir.glob("*"), *tree.tests_dir.glob("benchmarks/*"))
            files += tuple(filter(None, map(tree.program, tree.programs)))
            yield from (path for path in files if os.access(path, os.X_OK))

    def discover(self, name: str) -> Iterator[TestSpec | Group]:
        """Yields a kind's tests, with any CTest properties that the project has given them."""
        ctest = self["ctest"]
        assert isinstance(ctest, CTestKind)
        return (ctest.with_properties(name, found) for found in self[name].discover())

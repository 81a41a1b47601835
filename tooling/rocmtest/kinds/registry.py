"""Every kind of native test, by the name that its anchor in suites/ asks for."""

from collections.abc import Iterator

from rocmtest.kinds.base import Group, Inputs, Kind
from rocmtest.kinds.benchmarks.kind import BenchmarkKind, FunctionalKind
from rocmtest.kinds.ctest.kind import CTestKind
from rocmtest.kinds.gtest.kind import GTestKind
from rocmtest.kinds.hit.kind import HitKind
from rocmtest.model import TestSpec

KINDS: dict[str, type[Kind]] = {
    "hit": HitKind,
    "gtest": GTestKind,
    "ctest": CTestKind,
    "benchmark": BenchmarkKind,
    "functional": FunctionalKind,
}


class Kinds(dict[str, Kind]):
    """Those of one run."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__((name, kind(inputs)) for name, kind in KINDS.items())

    def discover(self, name: str) -> Iterator[TestSpec | Group]:
        """A project may have given CTest properties to the tests that we registered for it."""
        ctest = self["ctest"]
        assert isinstance(ctest, CTestKind)
        return (ctest.with_properties(name, found) for found in self[name].discover())

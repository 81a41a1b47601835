"""Collects native tests: a pytest item for each, so that pytest can select and report them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Group
from rocmtest.model import TestSpec, path_in
from rocmtest.plugin.context import state_of

__all__ = ["NativeTests"]

#: This has the tests that set up or clean up a fixture, even if they were not selected.
FIXTURE_ITEMS = pytest.StashKey[dict[str, "NativeItem"]]()


@dataclass(frozen=True)
class NativeTests:
    """An instance in a test module stands for all the tests of one kind."""

    kind: str


class NativeItem(pytest.Item):
    def __init__(self, *, spec: TestSpec, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.spec = spec
        if spec.title not in ("", spec.name):
            self.extra_keyword_matches.add(spec.title)
        if spec.relations and (spec.relations.sets_up or spec.relations.cleans_up):
            self.config.stash.setdefault(FIXTURE_ITEMS, {})[self.nodeid] = self

    @property
    def location(self) -> tuple[str, int, str]:
        """Returns the location.

        pytest's own property would compute the same path for every test.
        """
        return path_in(self.nodeid) or self.path.name, 0, self.reportinfo()[2]

    def runtest(self) -> None:
        raise NotImplementedError("the run executes this test; see plugin/door.py")

    def reportinfo(self) -> tuple[str, int, str]:
        # Given just the name, pytest would take its dots for class separators.
        group = f"{self.parent.name} " if isinstance(self.parent, NativeGroup) else ""
        return str(self.path), 0, f"[{self.spec.kind}] {group}{self.name}"


class NativeGroup(pytest.Collector):
    def __init__(self, *, group: Group, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._group = group

    def collect(self) -> list[pytest.Item | pytest.Collector]:
        try:
            return list(_nodes(self, self._group.tests()))
        except RocmtestError as error:
            raise self.CollectError(str(error)) from error


def pytest_pycollect_makeitem(
    collector: pytest.Collector, obj: object
) -> list[pytest.Item | pytest.Collector] | None:
    if not isinstance(obj, NativeTests):
        return None
    if not (stages := state_of(collector.config).stages):
        return []
    if obj.kind not in (kinds := stages.catalog.kinds):
        raise collector.CollectError(f"there is no kind {obj.kind!r}; choose {', '.join(kinds)}")
    try:
        return list(_nodes(collector, kinds.discover(obj.kind)))
    except RocmtestError as error:
        raise collector.CollectError(str(error)) from error


def _nodes(
    parent: pytest.Collector, found: Iterable[TestSpec | Group]
) -> Iterator[pytest.Item | pytest.Collector]:
    for each in found:
        # pytest gives no id to a file outside its root, such as our anchor in a user's run.
        names = {"name": each.name, "nodeid": f"{parent.nodeid or parent.name}::{each.name}"}
        if isinstance(each, Group):
            yield NativeGroup.from_parent(parent, group=each, **names)
        else:
            yield NativeItem.from_parent(parent, spec=each, **names)

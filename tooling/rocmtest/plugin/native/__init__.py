"""Collects native tests: a pytest item for each TestSpec, so that pytest can select and report."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Group, Inputs, Kind
from rocmtest.kinds.registry import Kinds
from rocmtest.model import Needs, TestSpec, path_in
from rocmtest.plugin.choosing.tiers import tier_of
from rocmtest.plugin.context import context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.needs import markers_for
from rocmtest.plugin.option_names import without_prefixes
from rocmtest.plugin.requirements import NAMES, is_required

__all__ = ["NativeTests"]

KINDS = pytest.StashKey[Kinds]()
#: Those that set up or clean up a fixture, whether or not they were asked for.
FIXTURE_TESTS = pytest.StashKey[dict[str, "NativeItem"]]()
_MARKS = pytest.StashKey[dict[tuple[tuple[str, ...], Needs], list[pytest.MarkDecorator]]]()


@dataclass(frozen=True)
class NativeTests:
    """An instance in a test module stands for all the tests of one kind."""

    kind: str


class NativeItem(pytest.Item):
    def __init__(self, *, spec: TestSpec, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.spec = spec
        for mark in _marks(spec, self.config):
            self.add_marker(mark)
        if spec.title not in ("", spec.name):
            self.extra_keyword_matches.add(spec.title)
        if spec.relations and (spec.relations.sets_up or spec.relations.cleans_up):
            self.config.stash[FIXTURE_TESTS][self.nodeid] = self

    @property
    def kind(self) -> Kind:
        return self.config.stash[KINDS][self.spec.kind]

    @property
    def location(self) -> tuple[str, int, str]:
        """pytest's own works out the same relative path for every test."""
        return path_in(self.nodeid) or self.path.name, 0, self.reportinfo()[2]

    def runtest(self) -> None:
        raise NotImplementedError("rocmtest's engine runs this test; see plugin/dispatch.py")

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


def open_kinds(config: pytest.Config) -> None:
    context, devices = context_of(config), gpu_support_of(config).most_at_once
    required = [name for name in NAMES if is_required(config, name)]
    given = (required, config.invocation_params.dir, without_prefixes(config), tier_of(config))
    inputs = Inputs(context.tree, context.settings, context.machine, devices, *given)
    config.stash[KINDS] = Kinds(inputs)
    config.stash[FIXTURE_TESTS], config.stash[_MARKS] = {}, {}


def pytest_pycollect_makeitem(
    collector: pytest.Collector, obj: object
) -> list[pytest.Item | pytest.Collector] | None:
    if not isinstance(obj, NativeTests):
        return None
    kinds = collector.config.stash.get(KINDS, None)
    if kinds is not None and obj.kind not in kinds:
        raise collector.CollectError(f"there is no kind {obj.kind!r}; choose {', '.join(kinds)}")
    try:
        return list(_nodes(collector, kinds.discover(obj.kind))) if kinds else []
    except RocmtestError as error:
        raise collector.CollectError(str(error)) from error


def _nodes(
    parent: pytest.Collector, found: Iterable[TestSpec | Group]
) -> Iterator[pytest.Item | pytest.Collector]:
    for each in found:
        if isinstance(each, Group):
            yield NativeGroup.from_parent(parent, name=each.name, group=each)
        else:
            yield NativeItem.from_parent(parent, name=each.name, spec=each)


def _marks(spec: TestSpec, config: pytest.Config) -> list[pytest.MarkDecorator]:
    made, key = config.stash[_MARKS], (spec.markers, spec.needs)
    if key not in made:
        made[key] = [mark_named(text, config) for text in (*spec.markers, *markers_for(spec.needs))]
    return made[key]


def mark_named(text: str, config: pytest.Config) -> pytest.MarkDecorator:
    """From NAME or NAME=NUMBER."""
    name, _, number = text.partition("=")
    if not any(line.split(":")[0].split("(")[0] == name for line in config.getini("markers")):
        config.addinivalue_line("markers", f"{name}: given to a test by name")
    mark: pytest.MarkDecorator = getattr(pytest.mark, name)
    return mark.with_args(int(number)) if number else mark

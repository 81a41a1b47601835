"""Runs in the collector, and describes the Python tests that pytest and its hooks have chosen."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from rocmtest.config.patterns import Name
from rocmtest.model import ANCHORS, path_in
from rocmtest.plugin import internals
from rocmtest.plugin.context import refusing, state_of
from rocmtest.plugin.marks import Copies, for_a_worker, test_of
from rocmtest.plugin.native import NativeTests
from rocmtest.plugin.options import disabled_checks
from rocmtest.process.own_variables import changed_variables
from rocmtest.run.tests import Test, filled_in

_ANCHOR_NAMES = frozenset(Path(path).name for path in ANCHORS.values())


@dataclass
class Found:
    tests: list[Test] = field(default_factory=list)
    #: These are the ids of the tests that were collected and then deselected.
    deselected: list[str] = field(default_factory=list)
    #: These files and ids name native tests, which the main process must collect.
    native_arguments: list[str] = field(default_factory=list)
    #: The patterns of the config file that fit any test.
    patterns: set[Name] = field(default_factory=set)
    #: Whether some module was imported with an entry's variables.
    had_variables: bool = False
    has_hooks: bool = False

    def all_tests(self) -> Iterable[Test]:
        nowhere = Path()
        return [*self.tests, *(Test(test, nowhere) for test in self.deselected)]


def is_anchor(argument: str | Path) -> bool:
    return Path(path_in(str(argument))).name in _ANCHOR_NAMES


def has_hooks_on_items(config: pytest.Config) -> bool:
    """Says whether a conftest.py has a hook that looks at the list of all tests."""
    hooks = config.hook.pytest_collection_modifyitems, config.hook.pytest_collection_finish
    owners = (each.plugin_name for hook in hooks for each in hook.get_hookimpls())
    return any(name.endswith("conftest.py") for name in owners)


class _NotImported(pytest.File):
    def collect(self) -> list[pytest.Item]:
        return []


class Finder:
    def __init__(self, config: pytest.Config, mode: str) -> None:
        self._config, self._mode, self.found = config, mode, Found()
        self._copies, self._collected = Copies(config), list[pytest.Item]()
        self._with_natives: dict[Path, None] = {}
        config.args = [each for each in config.args if not is_anchor(each)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.File | None:
        if not is_anchor(module_path):
            return None
        return _NotImported.from_parent(parent, path=module_path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, obj: object) -> None:
        if isinstance(obj, NativeTests):
            self._with_natives[collector.path] = None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, object, object]:
        """Imports a module with the variables of the entries that fit all its tests."""
        if isinstance(collector, _NotImported):
            self._with_natives[collector.path] = None
        if isinstance(collector, pytest.Session):
            report = yield
            self.found.native_arguments += internals.take_unfound_ids(
                collector, self._with_natives.__contains__
            )
            return report
        if not isinstance(collector, pytest.Module):
            return (yield)
        catalog = state_of(self._config).catalog
        env = [
            each
            for each in catalog.env_for_all_in(collector.nodeid)
            if each not in catalog.env_for_all_in("")
        ]
        self.found.had_variables |= bool(env)
        with changed_variables(filled_in(env, 0, ())):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        with refusing():
            self._collected = items[:] = self._copies.per_gpu(items)
            self._collected = list(items)
        yield
        with refusing():
            items[:] = self._copies.per_gpu(items)  # A conftest.py may have marked more.

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        catalog, found = state_of(self._config).catalog, self.found
        kept = [item for item in session.items if "all" not in disabled_checks(item)]
        with refusing():
            found.tests = [for_a_worker(test_of(item, catalog), self._mode) for item in kept]
        not_deselected = {*kept, *self._copies.originals}
        found.deselected = [item.nodeid for item in self._collected if item not in not_deselected]
        here = self._config.invocation_params.dir
        whole = [os.path.abspath(here / each) for each in self._config.args if "::" not in each]
        files = (file for file in self._with_natives if any(map(file.is_relative_to, whole)))
        found.native_arguments += map(str, files)
        found.patterns, found.has_hooks = catalog.rules.used, has_hooks_on_items(self._config)

"""Collects the HIT tests of the tree under test as pytest items."""

import os
from typing import Any

import pytest

from rocmtest.kinds.hit.catalog import Catalog, HitTest
from rocmtest.kinds.hit.verdict import TIMEOUT_SECONDS, Launcher
from rocmtest.model import Outcome
from rocmtest.plugin.context import context_of
from rocmtest.plugin.programs import programs_of
from rocmtest.process import Finished


class HitTests:
    """An instance in a test module stands for all the HIT tests."""


class HitItem(pytest.Item):
    def __init__(self, *, test: HitTest, launcher: Launcher, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.test, self.launcher = test, launcher
        self.add_marker("hit")
        if test.performance:
            self.add_marker("performance")
        # A program that did not build fails whether or not there is a GPU to run it on.
        self._build_failure = launcher.build_failure(test)
        if not self._build_failure:
            self.add_marker("gpu")

    def runtest(self) -> None:
        programs = programs_of(self)
        programs.links = self.launcher.data

        def start(command: list[str]) -> Finished:
            env = self.launcher.variables(os.environ)
            return programs.run(command, env=env, timeout=programs.time_limit(TIMEOUT_SECONDS))

        verdict = self._build_failure or self.launcher.run(self.test, programs.folder, start)
        if verdict.outcome is Outcome.SKIPPED:
            raise pytest.skip.Exception(verdict.reason, _use_item_location=True)
        if verdict.outcome is not Outcome.PASSED:
            origin = f"declared at {self.test.source}:{self.test.line}"
            pytest.fail(f"{verdict.reason.rstrip()}\n{origin}", pytrace=False)

    def reportinfo(self) -> tuple[str, int, str]:
        # Given just the name, pytest would take its dots for class separators.
        return str(self.path), 0, f"[hit] {self.name}"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rocmtest").addoption(
        "--performance", action="store_true", help="also run the tests of HIT performance roots"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hit: declared by a HIT directive in a source file")
    config.addinivalue_line("markers", "performance: from a HIT performance root; runs when asked")


def pytest_pycollect_makeitem(collector: pytest.Collector, obj: object) -> list[HitItem] | None:
    if not isinstance(obj, HitTests):
        return None
    tree = context_of(collector.config).tree
    launchers = [Launcher(tree.root, Catalog.load(tree.root, group)) for group in tree.hit]
    return [
        HitItem.from_parent(collector, name=test.name, test=test, launcher=launcher)
        for launcher in launchers
        for test in launcher.catalog.tests
    ]


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.performance or "performance" in config.option.markexpr:
        return
    named = {argument.partition("::")[2] for argument in config.args}
    unasked = {
        item
        for item in items
        if isinstance(item, HitItem) and item.test.performance and item.name not in named
    }
    if unasked:
        config.hook.pytest_deselected(items=[item for item in items if item in unasked])
        items[:] = [item for item in items if item not in unasked]

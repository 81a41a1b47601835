"""Calls the hooks of a user's conftest.py and of third-party plugins for native tests.

pytest's own hooks are left out. They capture Python's output and set up fixtures, which a native
test does not need, and they would cost more than a short test does.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pytest

#: Hypothesis loads its plugin wherever it is installed, and that looks only at its own tests.
_NOT_FOREIGN = {"_pytest", "rocmtest", "xdist", "pytest_rerunfailures", "_hypothesis_pytestplugin"}
_REPORT = pytest.StashKey[pytest.TestReport]()
_Hook = Callable[..., object] | None


class _ReadyReport:
    """Supplies a finished report in place of pytest's own hook, inside the user's wrappers."""

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> pytest.TestReport | None:
        return item.stash.get(_REPORT, None)


class Hooks(NamedTuple):
    """The foreign hooks for one test. A hook that nobody implements is None."""

    setup: _Hook
    teardown: _Hook
    makereport: _Hook
    logreport: _Hook
    logstart: _Hook
    logfinish: _Hook

    def run(self, item: pytest.Item, when: Literal["setup", "teardown"]) -> pytest.CallInfo[object]:
        hook = self.setup if when == "setup" else self.teardown
        arguments = {"item": item} if when == "setup" else {"item": item, "nextitem": None}
        passed_on = (pytest.exit.Exception, KeyboardInterrupt)
        return pytest.CallInfo.from_call(lambda: hook and hook(**arguments), when, passed_on)

    def review(self, item: pytest.Item, report: pytest.TestReport) -> pytest.TestReport:
        """Returns the report as the user's `pytest_runtest_makereport` has changed it."""
        report.keywords = dict.fromkeys(item.keywords, 1)
        if not self.makereport:
            return report

        def outcome() -> None:
            if report.skipped:
                pytest.skip()
            if not report.passed:
                pytest.fail(report.longreprtext, pytrace=False)

        item.stash[_REPORT] = report
        reviewed = self.makereport(item=item, call=pytest.CallInfo.from_call(outcome, report.when))
        assert isinstance(reviewed, pytest.TestReport)
        return reviewed


class ForeignHooks:
    def __init__(self, config: pytest.Config) -> None:
        self._manager, self._ready = config.pluginmanager, _ReadyReport()
        self._by_path: dict[Path, Hooks] = {}
        self._relays: dict[Path, Any] = {}
        self._manager.register(self._ready)

    def of(self, item: pytest.Item) -> Hooks:
        if item.path not in self._by_path:
            hooks = (self._subset(item, f"pytest_runtest_{name}") for name in Hooks._fields)
            self._by_path[item.path] = Hooks(*hooks)
        return self._by_path[item.path]

    def relay(self, item: pytest.Item) -> Any:
        """Returns all hooks that apply to the item.

        `item.ihook` would search for them each time.
        """
        if item.path not in self._relays:
            self._relays[item.path] = item.ihook
        return self._relays[item.path]

    def close(self) -> None:
        self._manager.unregister(self._ready)

    def _subset(self, item: pytest.Item, name: str) -> _Hook:
        foreign = {
            each.plugin
            for each in getattr(item.ihook, name).get_hookimpls()
            if (each.function.__module__ or "").partition(".")[0] not in _NOT_FOREIGN
        }
        others = self._manager.get_plugins() - foreign - {self._ready}
        return self._manager.subset_hook_caller(name, others) if foreign else None

"""The messages between the main process and a worker that only pytest's door understands."""

import builtins
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pytest

from rocmtest.plugin.collector import has_hooks_on_items
from rocmtest.plugin.context import state_of
from rocmtest.run.tests import Test

#: These are keys of xdist's `workerinput`.
CHANNEL, UNSENT = "rocmtest.channel", "rocmtest.unsent"


class Assignment(NamedTuple):
    is_collector: bool
    #: For each file, this has the names that have tests for this worker. None means all tests.
    names: dict[Path, set[str]] | None
    #: xdist's --dist mode, which it hides from its workers.
    mode: str

    @classmethod
    def of(cls, tests: Sequence[Test] | None, config: pytest.Config) -> "Assignment":
        """Says what a worker collects. If a conftest.py's hook looks at the tests, that is all."""
        found = state_of(config).found
        if tests is None or (found and found.has_hooks) or has_hooks_on_items(config):
            return cls(tests is None, None, config.option.dist)
        names = defaultdict(set)
        for test in tests:
            names[test.path].add(test.item.name)
        return cls(False, dict(names), config.option.dist)


class Stop(NamedTuple):
    """A worker asks the whole run to stop."""

    reason: str
    #: False if the tests that are running may finish.
    is_immediate: bool = True
    status: int | None = None

    def stop_the_run(self) -> None:
        if self.status == pytest.ExitCode.USAGE_ERROR:
            raise pytest.UsageError(self.reason)
        pytest.exit(self.reason, self.status)


class Fault(NamedTuple):
    """A fault that belongs to no test, and fails the run."""

    text: str


class Warned(NamedTuple):
    """A warning as plain data. xdist would import the warning's module, which may open a GPU."""

    category: str
    text: str
    filename: str
    line: int
    when: str
    nodeid: str

    @classmethod
    def of(cls, warning: warnings.WarningMessage, when: str, nodeid: str) -> "Warned":
        given = warning.category.__name__, str(warning.message), warning.filename, warning.lineno
        return cls(*given, when, nodeid)

    def record(self, config: pytest.Config) -> None:
        known = getattr(builtins, self.category, None) or getattr(pytest, self.category, None)
        category = known or type(self.category, (Warning,), {})
        warning = warnings.WarningMessage(self.text, category, self.filename, self.line)
        given = {"warning_message": warning, "when": self.when, "nodeid": self.nodeid}
        config.hook.pytest_warning_recorded.call_historic(kwargs=given | {"location": None})

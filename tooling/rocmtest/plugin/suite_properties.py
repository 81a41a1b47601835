"""Replaces pytest's `record_testsuite_property`, which needs pytest's own JUnit writer."""

from collections.abc import Callable

import pytest

from rocmtest.plugin.context import state_of
from rocmtest.run.events import Property


@pytest.fixture(scope="session")
def record_testsuite_property(pytestconfig: pytest.Config) -> Callable[[str, object], None]:
    """Adds a property to the whole run, in results.json and in JUnit's test suite."""

    def record(name: str, value: object) -> None:
        __tracebackhide__ = True
        if not isinstance(name, str):
            raise TypeError(f"the name of a property must be a string, not {type(name).__name__}")
        state_of(pytestconfig).publish(Property(str(name), str(value)))

    return record

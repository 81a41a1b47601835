"""Connects `rocmtest.profilers` to pytest. An absent tool skips a test, and a broken one fails."""

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.plugin.attempt import sandbox_of
from rocmtest.plugin.context import context_of
from rocmtest.plugin.requirements import skip_missing
from rocmtest.profilers.errors import NO_AMD_GPU, Absent, RunFailed

if TYPE_CHECKING:
    from rocmtest.profilers.installs import Case, Installs

__all__ = ["NO_AMD_GPU"]

#: This is set on each test under a conftest.py that imports `rocmtest.plugin.rocprofsys`.
UPSTREAM = pytest.StashKey[bool]()


def installs_of(config: pytest.Config) -> "Installs":
    return context_of(config).profilers


def case_of(item: pytest.Item) -> "Case":
    from rocmtest.profilers.installs import Case

    def markers() -> set[str]:
        return {marker.name for marker in item.iter_markers()}

    return Case(installs_of(item.config), lambda: sandbox_of(item), markers, UPSTREAM in item.stash)


@contextlib.contextmanager
def needing() -> Iterator[None]:
    __tracebackhide__ = True
    try:
        yield
    except Absent as absent:
        if absent.requirement:
            skip_missing(absent.requirement, str(absent))
        pytest.skip(str(absent))
    except RocmtestError as error:
        raise pytest.fail.Exception(str(error), isinstance(error, RunFailed)) from None


def short_name(item: pytest.Item) -> str:
    """Returns the test's short name. `TestFork::test_child[sys_run]` is `fork-child-sys-run`."""
    named, owner = item.get_closest_marker("class_name"), item.getparent(pytest.Class)
    group = named.args[0] if named and named.args else owner and owner.name.removeprefix("Test")
    words = re.findall(r"(?:[^\W_]|\.)+", f"{group or ''} {item.name.removeprefix('test')}")
    return "-".join(words).lower()

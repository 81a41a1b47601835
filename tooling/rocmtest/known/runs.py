"""Matches stored runs against the entries of the config file."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from rocmtest.config.conditions import Conditions, Place
from rocmtest.config.patterns import Matcher, Name
from rocmtest.errors import RocmtestError
from rocmtest.model import ANCHORS, Run, path_in, split_pinned
from rocmtest.model.scope import Scope

_ANCHOR_NAMES = {PurePosixPath(path).name for path in ANCHORS.values()}


def scope_in(run: Run, path: Path) -> Scope:
    if run.scope:
        return run.scope
    raise RocmtestError(
        f"{path} does not say on which one sort of machine it ran. "
        "If it is a merge, name the original runs instead"
    )


def holds(conditions: Conditions, scope: Scope) -> bool:
    """Whether an entry's conditions match the run's machine. Its expiry date is ignored."""
    place = Place(scope.archs, scope.os, scope.rocm, scope.emulator)
    on_rocm = conditions.fit_rocm(scope.rocm) if scope.rocm else not conditions.rocm
    return on_rocm and conditions.fit_but_for_rocm(place)


def anchor_of(test: str) -> str:
    """Returns the stem of a native test's anchor file, or an empty string for a Python test."""
    name = path_in(test).rpartition("/")[2]
    return name.removesuffix(".py") if name in _ANCHOR_NAMES else ""


def names_fitting(matcher: Matcher, test: str) -> Iterator[Name]:
    """Yields the names that match a test. Its copy for --each-gpu also has the original's."""
    both = {test, split_pinned(test)[0]}
    return iter({name for each in both for name in matcher.fitting(each, anchor_of(test))})

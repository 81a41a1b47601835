"""Makes, splits and lists the ids of tests."""

import re
from collections.abc import Sequence

#: A kind's anchor is the file name with which the ids of its tests start.
ANCHORS = {
    "hit": "test_hit.py",
    "gtest": "test_gtest.py",
    "catch2": "test_catch2.py",
    "ctest": "test_ctest.py",
    "load": "node/test_load.py",
    "benchmark": "benchmarks/test_benchmarks.py",
    "functional": "functional/test_functional.py",
}
_ANCHOR_PATHS = frozenset(ANCHORS.values())
_COLONS = "%3A%3A"


def path_in(test: str) -> str:
    """Returns the file or folder with which an id, or an argument for pytest, starts."""
    return test.partition("::")[0]


def name_for_id(title: str) -> str:
    """Escapes each `::` in a name, since pytest would split the id there."""
    return title.replace("::", _COLONS)


def told_apart(names: Sequence[str]) -> list[str]:
    """Adds (2), (3) and so on to a name that is repeated. It skips any number that is taken."""
    taken, numbers, distinct = set(names), dict[str, int](), []
    for name in names:
        number = numbers[name] = numbers.get(name, 0) + 1
        while number > 1 and f"{name} ({number})" in taken:
            number = numbers[name] = number + 1
        distinct.append(f"{name} ({number})" if number > 1 else name)
    return distinct


def unescaped(test: str) -> str:
    """Returns the id with the `::` that its name really has."""
    return test.replace(_COLONS, "::")


def own_name(test: str) -> str:
    """Returns the name that people know a test by. For a native test, it has no anchor."""
    path, _, name = test.partition("::")
    return unescaped(name) if name and path in _ANCHOR_PATHS else test


def pinned_id(test: str, devices: Sequence[str]) -> str:
    """Returns the id of a test's copy for these devices."""
    return f"{test}@gpu{'+'.join(devices)}" if devices else test


def split_pinned(test: str) -> tuple[str, tuple[str, ...]]:
    found = "@gpu" in test and re.fullmatch(r"(?s)(.*)@gpu((?:\d+|MIG-[\w/-]+)(?:\+\d+)?)", test)
    return (found[1], tuple(found[2].split("+"))) if found else (test, ())


def polluter_id(victim: str, name: str) -> str:
    """Returns the id of a test that makes `victim` fail.

    A result has only the name of such a native test, but the whole id of a Python test.
    """
    return name if "::" in name else f"{victim.rpartition('::')[0]}::{name}"


def naming(what: str, tests: Sequence[str], most: int = 5) -> list[str]:
    """Returns one message that names the first few of these tests, or none if there are none."""
    more = f" and {len(tests) - most} more" if len(tests) > most else ""
    return [f"{what}: {', '.join(tests[:most])}{more}"] if tests else []

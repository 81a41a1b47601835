"""Makes, splits and lists the ids of tests."""

import re
from collections.abc import Sequence

#: The module that stands for a kind of native test, by the name of that kind.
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
    """The file or folder that an id, or an argument for pytest, starts with."""
    return test.partition("::")[0]


def name_for_id(title: str) -> str:
    """pytest would split the id at a pair of colons."""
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
    """The id with the pairs of colons that its name really has."""
    return test.replace(_COLONS, "::")


def own_name(test: str) -> str:
    """The name that people know a test by. A native test's has no anchor, and has its colons."""
    path, _, name = test.partition("::")
    return unescaped(name) if name and path in _ANCHOR_PATHS else test


def pinned_id(test: str, devices: Sequence[str]) -> str:
    """The id of a test's copy for these devices."""
    return f"{test}@gpu{'+'.join(devices)}" if devices else test


def split_pinned(test: str) -> tuple[str, tuple[str, ...]]:
    found = "@gpu" in test and re.fullmatch(r"(?s)(.*)@gpu((?:\d+|MIG-[\w/-]+)(?:\+\d+)?)", test)
    return (found[1], tuple(found[2].split("+"))) if found else (test, ())


def polluter_id(victim: str, name: str) -> str:
    """A result names a native polluter as a sibling of its victim, and a Python one by its id."""
    return name if "::" in name else f"{victim.rpartition('::')[0]}::{name}"


def naming(what: str, tests: Sequence[str], most: int = 5) -> list[str]:
    """A fault that names the first few of these tests, if there are any."""
    more = f" and {len(tests) - most} more" if len(tests) > most else ""
    return [f"{what}: {', '.join(tests[:most])}{more}"] if tests else []

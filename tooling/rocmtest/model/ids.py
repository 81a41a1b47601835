"""Makes, splits and lists the ids of tests."""

import re
from collections.abc import Sequence


def path_in(test: str) -> str:
    """The file or folder that an id, or an argument for pytest, starts with."""
    return test.partition("::")[0]


def name_for_id(title: str) -> str:
    """pytest would split the id at a pair of colons."""
    return title.replace("::", "%3A%3A")


def pinned_id(test: str, devices: Sequence[str]) -> str:
    """That of the test as --each-gpu runs it on these."""
    return f"{test}@gpu{'+'.join(devices)}" if devices else test


def split_pinned(test: str) -> tuple[str, tuple[str, ...]]:
    found = "@gpu" in test and re.fullmatch(r"(?s)(.*)@gpu((?:\d+|MIG-[\w/-]+)(?:\+\d+)?)", test)
    return (found[1], tuple(found[2].split("+"))) if found else (test, ())


def naming(what: str, tests: Sequence[str], most: int = 5) -> list[str]:
    """A fault that names the first few of these tests, if there are any."""
    more = f" and {len(tests) - most} more" if len(tests) > most else ""
    return [f"{what}: {', '.join(tests[:most])}{more}"] if tests else []

"""Adds our options without taking a name from a user's conftest.py or from another plugin.

If they define the same flag, theirs wins. Ours is always available as `--rocmtest-NAME`.
"""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

import pytest

from rocmtest.plugin import internals

_PREFIX = "rocmtest_"


def add_options(parser: pytest.Parser, options: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
    group, plain = parser.getgroup("rocmtest", "GPU tests"), []
    for flag, option in options:
        name = flag.removeprefix("--")
        keywords = {**option, "dest": _PREFIX + name.replace("-", "_")}
        group.addoption(f"--rocmtest-{name}", **keywords | {"help": argparse.SUPPRESS})
        if not internals.has_option(parser, flag):
            group.addoption(flag, **keywords)
            plain.append(flag)
    internals.let_later_options_take(parser, plain)


def our_values(config: pytest.Config) -> dict[str, Any]:
    """Returns the values of our options, by their names without the prefix."""
    given = vars(config.option)
    return {name.removeprefix(_PREFIX): given[name] for name in given if name.startswith(_PREFIX)}

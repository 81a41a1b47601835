"""Adds our options so that they never take a name from a user's conftest.py or another plugin.

Such a name is theirs. Ours is then only `--rocmtest-NAME`, which always works.
"""

import argparse
from typing import Any

import pytest

from rocmtest.plugin import internals

_PREFIX = "rocmtest_"
#: Users' code may read these under their plain names, and cannot have had options of the same.
_OF_THE_FIRST_RELEASE = {
    *("--build-dir", "--output-dir", "--output-log", "--timeout-scale"),
    *("--test-config", "--gpu-pool", "--tests-per-gpu", "--heavy-slots"),
    *("--gpu-probe", "--shard", "--durations-file", "--extended-config"),
    *("--show-config", "--show-output", "--show-output-on-subtest-fail", "--monochrome"),
    *("--ci-mode", "--allow-disabled", "--extended", "--performance"),
    *("--gtest", "--gtest-arg", "--gtest-run-disabled"),
}


def add_option(parser: pytest.Parser, flag: str, **keywords: Any) -> None:
    """The value of `--some-name` is in `config.option.rocmtest_some_name`."""
    group, name = parser.getgroup("rocmtest", "GPU tests"), flag.removeprefix("--")
    if flag in _OF_THE_FIRST_RELEASE:
        group.addoption(flag, **keywords)
        return
    keywords["dest"] = _PREFIX + name.replace("-", "_")
    group.addoption(f"--rocmtest-{name}", **keywords | {"help": argparse.SUPPRESS})
    if not internals.has_option(parser, flag):
        group.addoption(flag, **keywords)
        internals.let_a_later_option_take(parser, flag)


def without_prefixes(config: pytest.Config) -> argparse.Namespace:
    """A copy of the options, in which ours have their plain names."""
    given = vars(config.option)
    ours = {name.removeprefix(_PREFIX): given[name] for name in given if name.startswith(_PREFIX)}
    return argparse.Namespace(**given | ours)

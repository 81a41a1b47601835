"""What a test must have to itself, and the config file that says so by name pattern."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rocmtest.errors import RocmtestError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CONFIG_NAME = "rocmtest.toml"
_EXPECTED = {
    "match": "a pattern in quotes",
    "gpus": "a whole number from 1",
    "heavy": "true or false",
    "exclusive": "true or false",
    "timeout": "a positive number of seconds",
}


class SchedulingError(RocmtestError):
    """Tests cannot be placed as asked."""


class Needs(NamedTuple):
    gpus: int = 0
    heavy: bool = False
    exclusive: bool = False


@dataclass(frozen=True)
class Rule:
    match: str
    gpus: int | None = None
    heavy: bool = False
    exclusive: bool = False
    timeout: float | None = None

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Only `*` is special: brackets are common in test names."""
        return re.compile(".*".join(map(re.escape, self.match.split("*"))))


def read_rules(path: Path) -> list[Rule]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SchedulingError(f"cannot read {path}: {error}") from error
    entries = document.pop("tests", [])
    if document or not (isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise SchedulingError(f"{path} may hold only [[tests]] tables, with two pairs of brackets")
    return [_rule(entry, f"{path}, entry {number}") for number, entry in enumerate(entries, 1)]


def _rule(entry: Mapping[str, Any], place: str) -> Rule:
    for key, value in {"match": "", **entry}.items():
        if key not in _EXPECTED:
            raise SchedulingError(f"{place}: unknown key {key}; use {', '.join(_EXPECTED)}")
        valid = {
            "match": type(value) is str and value != "",
            "gpus": type(value) is int and value >= 1,
            "timeout": type(value) in (int, float) and 0 < value < float("inf"),
        }.get(key, type(value) is bool)
        if not valid:
            raise SchedulingError(f"{place}: {key} must be {_EXPECTED[key]}")
    return Rule(**entry)

"""What a test must have to itself, and the config file that says so by name pattern."""

import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmtest.config.fields import Field, FieldError
from rocmtest.errors import SchedulingError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CONFIG_NAME = "rocmtest.toml"
_KEYS = ("match", "gpus", "heavy", "exclusive", "timeout")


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
    try:
        tests = Field(document, str(path)).only(["tests"])["tests"]
        entries = tests.typed(list, described="[[tests]] tables, with two pairs of brackets")
        # People count the tables of a file from 1.
        return [_rule(Field(e.value, f"{path}, entry {n}")) for n, e in enumerate(entries, 1)]
    except FieldError as error:
        raise SchedulingError(str(error)) from error


def _rule(entry: Field) -> Rule:
    entry.only(_KEYS)
    match = entry["match"].typed(str, described="a pattern in quotes")
    gpus = entry["gpus"].typed(int, described="a whole number from 1")
    timeout = entry["timeout"].typed(int, float, described="a positive number of seconds")
    if not match.value:
        match.refuse("must be a pattern in quotes")
    if timeout and timeout.number() <= 0:
        timeout.refuse("must be a positive number of seconds")
    return Rule(
        match.text(),
        gpus=gpus.whole(low=1) if gpus else None,
        heavy=entry["heavy"].typed(bool, described="true or false").switch(False),
        exclusive=entry["exclusive"].typed(bool, described="true or false").switch(False),
        timeout=timeout.number() if timeout else None,
    )

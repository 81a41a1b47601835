"""What a test must have to itself, and the config file that says so by name pattern."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmtest.config.fields import Field, FieldError
from rocmtest.config.limits import DEEPEST, TOO_DEEP, hint_on, read_at_most, shallow
from rocmtest.errors import SchedulingError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CONFIG_NAME = "rocmtest.toml"
_KEYS = ("match", "gpus", "heavy", "exclusive", "slow", "timeout", "wrapper")
_LARGEST_MIB = 1
# tomllib's time and memory grow with the square of the length of a key such as a.b.c.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{DEEPEST}}}"""
)


@dataclass(frozen=True)
class Rule:
    match: str
    gpus: int | None = None
    heavy: bool = False
    exclusive: bool = False
    timeout: float | None = None
    slow: bool = False
    #: Empty to take away one that an earlier rule gave.
    wrapper: tuple[str, ...] | None = None

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Only `*` is special: brackets are common in test names."""
        return re.compile(".*".join(map(re.escape, self.match.split("*"))))


def read_rules(path: Path) -> list[Rule]:
    try:
        top = _read_toml(path).only(["tests", "wrapper"])
        entries = top["tests"].typed(list, described="[[tests]] tables, with two pairs of brackets")
        for_all = _wrapper(top["wrapper"], path.parent)
        # People count the tables of a file from 1.
        numbered = (Field(e.value, f"{path}, entry {n}") for n, e in enumerate(entries, 1))
        rules = [_rule(entry, path.parent) for entry in numbered]
        return rules if for_all is None else [Rule("*", wrapper=for_all), *rules]
    except FieldError as error:
        raise SchedulingError(str(error)) from error


def _read_toml(path: Path) -> Field:
    data = read_at_most(path, _LARGEST_MIB)
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
        if _DEEP_KEY.search(text):
            raise RecursionError
        return Field(shallow(tomllib.loads(text)), str(path))
    except RecursionError:
        raise FieldError(f"cannot read {path}: {TOO_DEEP}") from None
    except UnicodeError as error:
        raise FieldError(f"cannot read {path}: {error}; save it as UTF-8 text") from error
    except ValueError as error:
        raise FieldError(f"cannot read {path}: {error}{hint_on(data)}") from error


def wrapper_words(text: str, folder: Path) -> tuple[str, ...]:
    """Tests run in folders of their own, so a program's relative path starts from `folder`."""
    words = shlex.split(text)
    if words and "/" in words[0]:
        words[0] = str(folder / os.path.expanduser(words[0]))
    return tuple(words)


def _wrapper(given: Field, folder: Path) -> tuple[str, ...] | None:
    if not given.typed(str, described="a command in quotes"):
        return None
    try:
        return wrapper_words(given.for_the_system().text(), folder)
    except ValueError as error:
        given.refuse(f"cannot be split into words: {error}")


def _rule(entry: Field, folder: Path) -> Rule:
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
        slow=entry["slow"].typed(bool, described="true or false").switch(False),
        wrapper=_wrapper(entry["wrapper"], folder),
    )

"""Reads typed values out of parsed JSON, YAML or TOML, naming the key in every error."""

import difflib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from rocmtest.config.settings import parse_switch
from rocmtest.errors import RocmtestError, SettingError


class FieldError(RocmtestError):
    """A configuration or an upload has a value that cannot be used."""


@dataclass(frozen=True)
class Field:
    """One value, and the way to it. A value that is absent or null takes the default."""

    value: Any
    source: str
    key: str = ""
    #: Applied to each string as it is read. It raises ValueError to refuse one.
    expand: Callable[[str], str] = str

    def __bool__(self) -> bool:
        return self.value is not None

    def __repr__(self) -> str:
        return f"Field({self.key})"  # the value may be a secret

    def __getitem__(self, name: str) -> "Field":
        return replace(self, value=self._mapping().get(name), key=f"{self.key}.{name}".lstrip("."))

    def __iter__(self) -> Iterator["Field"]:
        """The items of a list. One value alone counts as a list of one."""
        if not isinstance(self.value, list):
            return iter([self] if self else [])
        return (replace(self, value=v, key=f"{self.key}[{i}]") for i, v in enumerate(self.value))

    def refuse(self, problem: str) -> NoReturn:
        raise FieldError(f"{self.source}: {self.key or 'the top level'} {problem}")

    def required(self) -> "Field":
        if self.value is None or self.value == []:
            self.refuse("is empty" if self else "is missing")
        return self

    def names(self) -> list[str]:
        return list(self._mapping())

    def only(self, known: Iterable[str]) -> "Field":
        """Refuses other keys, so that a misspelt one is not silently ignored."""
        known = list(known)
        for name in (name for name in self.names() if name not in known):
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            self[name].refuse(f"is not a known key; {hint}")
        return self

    def well_spelt(self, known: Iterable[str]) -> "Field":
        """Lets other keys be notes, but refuses one that is nearly a known key that is absent."""
        known, names = list(known), self.names()
        absent = [name for name in known if name not in names]
        for name in (name for name in names if name not in known):
            if meant := difflib.get_close_matches(name.lower(), absent, n=1, cutoff=0.85):
                self[name].refuse(f"looks like a misspelling of {meant[0]!r}")
        return self

    def typed(self, *types: type, described: str) -> "Field":
        """Refuses what the readers below would convert, such as "5" for 5 or an item for a list."""
        if self and type(self.value) not in types:
            self.refuse(f"must be {described}")
        return self

    def overlaid(self, other: "Field") -> "Field":
        return replace(self, value={**self._mapping(), **other._mapping()})

    def for_the_system(self) -> "Field":
        """A path or a command keeps the bytes that it has in its file, whatever the locale."""
        return replace(self, expand=lambda text: self.expand(os.fsdecode(text.encode())))

    def text(self, default: str | None = None) -> str:
        if not self and default is not None:
            return self.expand(default)
        if isinstance(self.required().value, dict | list | bool):
            self.refuse("must be text or a number; put it in quotes")
        try:
            return self.expand(str(self.value).encode().decode())  # refuses lone surrogates
        except ValueError as error:
            self.refuse(f"cannot be read: {error}")

    def choice(self, choices: Iterable[str], default: str | None = None) -> str:
        word, known = self.text(default), {each.lower(): each for each in choices}
        if word.strip().lower() not in known:
            self.refuse(f"is {word[:80]!r}; choose from {', '.join(known.values())}")
        return known[word.strip().lower()]

    def switch(self, default: bool) -> bool:
        if isinstance(self.value, bool):
            return self.value
        try:
            return parse_switch(self.key, self.text(str(default)))
        except SettingError:
            self.refuse(f"is {self.text()[:80]!r}; it must be true or false")

    def number(
        self, default: float | None = None, low: float = -math.inf, high: float = math.inf
    ) -> float:
        word = self.text(None if default is None else str(default))
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and low <= number <= high):
            if low == -math.inf:
                limits = ""
            elif high == math.inf:
                limits = f" of at least {low:g}"
            else:
                limits = f" from {low:g} to {high:g}"
            self.refuse(f"is {word[:80]!r}; it must be a number{limits}")
        return number

    def whole(self, default: int | None = None, low: int = 0, high: float = math.inf) -> int:
        number = self.number(default, low, high)
        if not number.is_integer():
            self.refuse(f"is {number:g}; it must be a whole number")
        return int(number)

    def _mapping(self) -> Mapping[str, Any]:
        if self and not isinstance(self.value, dict):
            self.refuse("must be a mapping of keys to values")
        return {str(name): value for name, value in (self.value or {}).items()}

"""Finds the patterns and the ids in the config file that fit a test."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rocmtest.config.rules import Rule
from rocmtest.model import unescaped

#: A pattern is indexed by a piece of its text of this length.
_KEY_LENGTH = 6


class Name(NamedTuple):
    #: `match` for a pattern, or `ids`.
    key: str
    text: str


def names_in(rule: Rule) -> list[Name]:
    return [*(Name("match", each) for each in rule.match), *(Name("ids", i) for i in rule.ids)]


class Matcher:
    def __init__(self, rules: Iterable[Rule]) -> None:
        #: This maps each pattern or id to the positions of the rules that have it.
        self.numbers: dict[Name, list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            for name in names_in(rule):
                self.numbers[name].append(number)
        self._index = PatternIndex(name.text for name in self.numbers if name.key == "match")

    def fitting(self, test: str, anchor: str) -> set[Name]:
        """Returns the patterns and ids that fit a test.

        A pattern is matched against a native test's anchor only if it spells that anchor out.
        Otherwise `test` would fit every test in test_ctest.py.
        """
        found = {
            Name("match", pattern)
            for spelling in {test, unescaped(test)}
            for pattern in self._index.fitting(spelling)
            if anchor in pattern or fits(pattern, spelling[spelling.find("::") :])
        }
        return found | {Name("ids", test)} if ("ids", test) in self.numbers else found

    def rules_with(self, names: Iterable[Name]) -> set[int]:
        """Returns the positions of the rules that have any of these patterns or ids."""
        return {number for name in names for number in self.numbers[name]}


def fits(pattern: str, name: str) -> bool:
    """Says whether a pattern fits. Only `*` and a final `$` are special, and brackets are text."""
    if pattern.endswith("$"):
        *parts, last = pattern[:-1].split("*")
        if name.endswith(last) and _has_in_order(name[: len(name) - len(last)], parts):
            return True
    return _has_in_order(name, pattern.split("*"))


def _has_in_order(name: str, parts: Iterable[str]) -> bool:
    at = 0
    for part in parts:
        if (at := name.find(part, at)) < 0:
            return False
        at += len(part)
    return True


class PatternIndex:
    """Finds the patterns that fit a name, in time that does not grow with their number.

    Each pattern is filed under the piece of its text that the fewest other patterns have.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        pieces = {pattern: _pieces(pattern) for pattern in patterns}
        uses = Counter(piece for own in pieces.values() for piece in own)
        self._filed: dict[str, list[str]] = defaultdict(list)
        for pattern, own in pieces.items():
            self._filed[min(own, key=lambda piece: (uses[piece], -len(piece)))].append(pattern)
        self._lengths = set(map(len, self._filed))

    def fitting(self, name: str) -> Iterator[str]:
        text = f"{name}$"
        pieces = {text[at : at + n] for n in self._lengths for at in range(len(text) - n + 1)}
        for piece in self._filed.keys() & pieces:
            yield from (pattern for pattern in self._filed[piece] if fits(pattern, name))


def _pieces(pattern: str) -> set[str]:
    """Returns the pieces of text that every fitting name contains, once `$` is appended to it."""
    return {
        part[at : at + _KEY_LENGTH]
        for part in pattern.split("*")
        if part
        for at in range(max(len(part) - _KEY_LENGTH, 0) + 1)
    } or {""}

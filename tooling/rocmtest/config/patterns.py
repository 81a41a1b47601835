"""The patterns of `match` in the config file, and an index that finds those which fit a name."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

#: How many characters of a pattern it is filed under.
_KEY_LENGTH = 6


def fits(pattern: str, name: str) -> bool:
    """Only `*` and a last `$` are special, because brackets are common in the names of tests."""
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
    """A search costs by the length of the name, however many patterns there are.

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
    """Every name that the pattern fits has all of these, once a `$` is added to that name."""
    return {
        part[at : at + _KEY_LENGTH]
        for part in pattern.split("*")
        if part
        for at in range(max(len(part) - _KEY_LENGTH, 0) + 1)
    } or {""}

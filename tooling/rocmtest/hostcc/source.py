"""The tokens of a preprocessed source, and changes to them that keep every line in its place."""

import re
from bisect import bisect_right

_MARKER = re.compile(r'\n# (\d+) "((?:[^"\\\n]|\\.)*)".*')
_NOT_CPP = re.compile(r"<<\s*<|__(?:global|device|shared)__")
_TOKEN = re.compile(
    r"""(?P<skipped>\n\#.*|//.*|/\*(?s:.*?)\*/)
    |(?:u8|[uUL])?R"(?P<fence>[^\s()\\]*)\((?s:.*?)\)(?P=fence)"
    |(?:u8|[uUL])?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    |\.?\d(?:[eEpP][+-]|'?[\w.])*
    |[\w$]+|::|->|<<=|>>=|<=>|[<>=!]=|\S""",
    re.VERBOSE,
)
OPENING = frozenset("([{")
CLOSING = frozenset(")]}")


class SourceError(Exception):
    """An error whose text is a compiler's message, with the file and the line."""


class Source:
    """Holds the tokens of only those files that have some of HIP's syntax, which are few."""

    def __init__(self, text: str) -> None:
        self._text = text = "\n" + text
        self._markers = list(_MARKER.finditer(text))
        self._marker_starts = starts = [marker.start() for marker in self._markers]
        files = {self._marker_at(found.start())[2] for found in _NOT_CPP.finditer(text)}
        self._tokens = [
            token
            for marker, end in zip(self._markers, [*starts[1:], len(text)], strict=False)
            if marker[2] in files
            for token in _TOKEN.finditer(text, marker.end(), end)
            if not token["skipped"]
        ]
        self.words = [token[0] for token in self._tokens]
        self._partners = _pair_brackets(self.words)
        self._before: dict[int, str] = {}
        self._instead: dict[int, str] = {}
        self._after: dict[int, str] = {}

    def _marker_at(self, position: int) -> re.Match[str]:
        return self._markers[bisect_right(self._marker_starts, position) - 1]

    def __getitem__(self, index: int) -> str:
        """Returns a token, or an empty string beyond either end."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def find(self, *words: str) -> list[int]:
        return [index for index, word in enumerate(self.words) if word in words]

    def partner(self, index: int) -> int:
        """Returns the other bracket of a pair. Any other token is its own partner."""
        return self._partners.get(index, index)

    def next(self, index: int) -> int:
        """Returns the index after this token, or after the bracket that closes it."""
        return max(index, self.partner(index)) + 1

    def start_of_statement(self, index: int) -> int:
        while self[index - 1] not in ("", ";", "{", "}"):
            index = min(index - 1, self.partner(index - 1))
        return index

    def end_of_statement(self, index: int) -> int:
        """Returns the index of the statement's semicolon."""
        while self[index] not in ("", ";"):
            index = self.next(index)
        return index

    def touches_next(self, index: int) -> bool:
        return self._tokens[index].end() == self._tokens[index + 1].start()

    def spelling(self, first: int, last: int) -> str:
        """Returns these tokens as one line."""
        spaced = (self[i] + ("" if self.touches_next(i) else " ") for i in range(first, last))
        return "".join(spaced) + self[last]

    def error(self, index: int, message: str) -> SourceError:
        position = self._tokens[index].start()
        marker = self._marker_at(position)
        line = int(marker[1]) + self._text.count("\n", marker.end(), position) - 1
        file = re.sub(r"\\(.)", r"\1", marker[2])
        return SourceError(f"{file}:{line}: error: {message}")

    def replace(self, index: int, text: str) -> None:
        self._instead[index] = text

    def remove(self, first: int, end: int) -> None:
        for index in range(first, end):
            self.replace(index, "")

    def insert_before(self, index: int, text: str) -> None:
        self._before[index] = self._before.get(index, "") + text

    def insert_after(self, index: int, text: str) -> None:
        self._after[index] = self._after.get(index, "") + text

    def is_replaced(self, index: int) -> bool:
        return index in self._instead

    @property
    def changed(self) -> bool:
        return bool(self._before or self._instead or self._after)

    def text(self) -> str:
        parts, done = [], 1
        for index in sorted({*self._before, *self._instead, *self._after}):
            token = self._tokens[index]
            parts += [self._text[done : token.start()], self._before.get(index, "")]
            parts += [self._instead.get(index, token[0]), self._after.get(index, "")]
            done = token.end()
        return "".join(parts) + self._text[done:]


def _pair_brackets(words: list[str]) -> dict[int, int]:
    partners, unclosed = {}, []
    for index, word in enumerate(words):
        if word in OPENING:
            unclosed.append(index)
        elif word in CLOSING and unclosed:
            partners[index] = opening = unclosed.pop()
            partners[opening] = index
    return partners


def string_literal(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

"""Translates CMake's regular expressions into Python's.

They work on bytes. Braces are text, `.` matches a newline, `^` and `$` match only at the ends of
the whole text, and a backslash makes the next character plain, except in brackets, where it is
plain itself.
"""

import functools
import os
import re


class _Translator:
    """Each method returns Python's form of what it read, and whether that must match something."""

    def __init__(self, pattern: bytes) -> None:
        self._text, self._at = pattern, 0

    def whole(self) -> bytes:
        translated, _ = self._alternatives(outermost=True)
        if self._peek():
            raise ValueError("a ) has no (")
        return translated

    def _peek(self) -> bytes:
        return self._text[self._at : self._at + 1]

    def _next(self, otherwise: str) -> bytes:
        if not (byte := self._peek()):
            raise ValueError(otherwise)
        self._at += 1
        return byte

    def _skip(self, wanted: bytes) -> bool:
        if found := self._peek() == wanted:
            self._at += 1
        return found

    def _alternatives(self, *, outermost: bool) -> tuple[bytes, bool]:
        branches: list[tuple[bytes, bool]] = []
        while not branches or self._skip(b"|"):
            pieces = []
            while self._peek() not in (b"", b"|", b")"):
                pieces.append(self._piece())
            # A search gains nothing by it, and takes the square of the text's length to fail.
            if outermost and pieces and pieces[0][0] == b".*":
                del pieces[0]
            branches.append((b"".join(text for text, _ in pieces), any(w for _, w in pieces)))
        return b"|".join(text for text, _ in branches), all(wide for _, wide in branches)

    def _piece(self) -> tuple[bytes, bool]:
        atom, wide = self._atom()
        if (repeat := self._peek()) not in (b"*", b"+", b"?"):
            return atom, wide
        self._at += 1
        if not wide and repeat != b"?":
            raise ValueError(f"{repeat.decode()} follows something that may be empty")
        return atom + repeat, repeat == b"+"

    def _atom(self) -> tuple[bytes, bool]:
        match byte := self._next(""):
            case b"^":
                return rb"(?:\A)", False
            case b"$":
                return rb"(?:\Z)", False
            case b".":
                return b".", True
            case b"[":
                return self._brackets(), True
            case b"(":
                inside, wide = self._alternatives(outermost=False)
                self._next("a ( has no )")
                return b"(?:" + inside + b")", wide
            case b"*" | b"+" | b"?":
                raise ValueError(f"{byte.decode()} follows nothing that it can repeat")
            case b"\\":
                byte = self._next("it ends with a backslash")
        return re.escape(byte), True

    def _brackets(self) -> bytes:
        opening = b"[^" if self._skip(b"^") else b"["
        members = set(self._next("")) if self._peek() in (b"]", b"-") else set()
        while (byte := self._next("a [ has no ]")) != b"]":
            if byte == b"-" and self._peek() not in (b"]", b""):
                low, (high,) = self._text[self._at - 2], self._next("")
                if low > high:
                    raise ValueError("a range in brackets runs backwards")
                members.update(range(low, high + 1))
            else:
                members.update(byte)
        return opening + b"".join(rb"\x%02x" % member for member in sorted(members)) + b"]"


@functools.lru_cache(maxsize=4096)
def compile_regex(pattern: str) -> re.Pattern[bytes]:
    """Compiles an expression. Raises ValueError if CMake would refuse it."""
    try:
        return re.compile(_Translator(os.fsencode(pattern)).whole(), re.DOTALL)
    except RecursionError:
        raise ValueError("its brackets are nested too deeply") from None

"""Reads a program's output back from its file, in bounded memory unless all is asked for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from rocmtest.process.conventions import BINARY, WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

_BLOCK = 1 << 20
_SHORT = 1 << 16
#: How much of a long text the reports hold.
EXCERPT_SIZE = 64 * 1024


def strip_colour(text: str) -> str:
    """Removes colour codes, the character set codes of `tput sgr0`, and compilers' links."""
    codes = r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B|\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\))"
    return re.sub(codes, "", text) if "\x1b" in text else text


def shortened(text: str, limit: int = EXCERPT_SIZE, *, whole: object = None) -> str:
    """Keeps the start, the end and any fatal line. `whole` is the file that has the full text."""
    if len(text) <= limit:
        return text
    from rocmtest.process.fatal_lines import lines_to_keep

    start, end = text[: limit // 4], text[limit // 4 - limit :]
    kept = lines_to_keep(f"{start}\n{end}", lambda: [text], "")
    return start + _gap(f"{len(text) - limit:,} characters", whole, kept) + end


def _gap(amount: str, whole: object, kept: str = "") -> str:
    where = f"; all of it is in {whole}" if whole else ""
    if kept:
        return f"\n[... {amount} left out, apart from these lines{where} ...]\n{kept}\n[...]\n"
    return f"\n[... {amount} left out{where} ...]\n"


def decoded(data: bytes) -> str:
    """Returns the data as text with plain line ends and no colour codes."""
    text = strip_colour(data.decode(errors="replace"))
    return text.replace("\r\n", "\n") if WINDOWS else text


class Log:
    """A program's output file. All text that it returns is free of colour codes."""

    def __init__(self, path: str | os.PathLike[str] | Callable[[], str]) -> None:
        """With a function that gives the path, the file is made only when it is needed."""
        self._where = path
        #: This is set once nothing else writes to the file.
        self.is_complete = False
        #: A short, complete log is read only once, since a verdict searches it several times.
        self._whole: bytes | None = None

    @property
    def is_unmade(self) -> bool:
        return callable(self._where)

    @property
    def _path(self) -> str | os.PathLike[str]:
        if callable(self._where):
            os.close(self.open())
        assert not callable(self._where)
        return self._where

    def open(self) -> int:
        """Empties the file, and returns a descriptor for writing to it."""
        path = self._where() if callable(self._where) else self._where
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | BINARY, 0o666)
        self._where, self._whole = path, None
        return file

    @property
    def path(self) -> Path:
        from pathlib import Path

        return Path(self._path)

    @property
    def size(self) -> int:
        if self.is_complete and len(short := self.tail(_SHORT)) < _SHORT:
            return len(short)
        return 0 if self.is_unmade else os.stat(self._path).st_size

    def append(self, data: bytes) -> None:
        self._whole = None
        with open(self._path, "ab") as file:
            file.write(data)

    def tail(self, limit: int) -> bytes:
        """Returns the last bytes, without decoding them."""
        if self.is_unmade:
            return b""
        if self._whole is not None:
            return self._whole[max(len(self._whole) - limit, 0) :]
        # A file object costs as much as the reading.
        file = os.open(self._path, os.O_RDONLY | BINARY)
        try:
            size = os.lseek(file, 0, os.SEEK_END)
            os.lseek(file, max(size - limit, 0), os.SEEK_SET)
            data = os.read(file, min(size, limit))
            if self.is_complete and len(data) == size < _SHORT:
                self._whole = data
            return data
        finally:
            os.close(file)

    def blocks(self) -> Iterator[str]:
        """Yields the text in pieces that end between lines, or between the words of a huge line."""
        if len(short := self.tail(_SHORT)) < _SHORT:
            yield decoded(short)
            return
        rest = b""
        with open(self._path, "rb") as file:
            while len(data := file.read(_BLOCK)) == _BLOCK:
                cut = data.rfind(b"\n") + 1 or data.rfind(b" ") + 1 or len(data)
                yield decoded(rest + data[:cut])
                rest = data[cut:]
        yield decoded(rest + data)

    def search(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        """Returns the first match. A match that spans lines may be missed after the first MiB."""
        return next(filter(None, (re.search(pattern, block) for block in self.blocks())), None)

    def text(self) -> str:
        """Returns the whole text, however long it is."""
        return "".join(self.blocks())

    def excerpt(self, limit: int = EXCERPT_SIZE, headline: str | None = None) -> str:
        """Returns all of a short log, or the start and the end of a long one.

        Given the `headline` of a failure, it also includes the lines around the one that is quoted.
        """
        if not (size := self.size):
            return ""
        with open(self._path, "rb") as file:
            if size <= limit:
                return decoded(file.read(limit))
            start = decoded(file.read(limit // 4))
            file.seek(size - (limit - limit // 4))
            end, kept = decoded(file.read(limit)), ""
        if headline is not None:
            from rocmtest.process.fatal_lines import lines_to_keep

            kept = lines_to_keep(f"{start}\n{end}", self.blocks, headline)
        return start + _gap(f"{size - limit:,} bytes", self.path, kept) + end

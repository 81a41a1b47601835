"""Turns a path into bytes or parsed JSON, within the limits on decompressed size."""

import gc
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from rocmtest.traces.errors import TraceError

__all__ = ["Inflater", "StrPath", "gc_paused", "load_json", "read_bytes", "shaped_as"]

StrPath = str | PathLike[str]

GZIP_MAGIC = b"\x1f\x8b"
# Real traces shrink 10 to 30 times.
MAX_RATIO = 200
ALWAYS_ALLOWED = 256 << 20
NEVER_ALLOWED = 8 << 30
_STEP = 1 << 16
_MANY_CONTAINERS = 100_000


class Inflater:
    """Decompresses the parts of one file, which share one allowance."""

    def __init__(self, path: StrPath, file_size: int) -> None:
        self._path = path
        self._limit = min(max(ALWAYS_ALLOWED, MAX_RATIO * file_size), NEVER_ALLOWED)
        self._used = 0

    def inflate(self, data: bytes, offset: int = 0) -> bytes:
        """Joins the gzip or zlib streams in `data`, which lies at `offset` in the file."""
        parts = []
        position = 0
        while position < len(data):
            stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)
            while not stream.eof:
                piece = data[position : position + _STEP]
                if not piece:
                    raise self._error(offset + position, "truncated: compressed data ends early")
                try:
                    parts.append(stream.decompress(piece))
                except zlib.error as error:
                    cause = f"compressed data is damaged ({error})"
                    raise self._error(offset + position, cause) from None
                self._used += len(parts[-1])
                if self._used > self._limit:
                    cause = f"decompresses to more than {self._limit >> 20} MiB, its size's limit"
                    raise self._error(offset + position, cause)
                position += len(piece) - len(stream.unused_data)
        return b"".join(parts)

    def _error(self, offset: int, cause: str) -> TraceError:
        return TraceError.at(self._path, offset, cause)


def read_bytes(path: StrPath) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise TraceError(f"{path}: {error.strerror}") from None
    if data.startswith(GZIP_MAGIC):
        data = Inflater(path, len(data)).inflate(data)
    if not data:
        raise TraceError.at(path, 0, "the file is empty")
    return data


@contextmanager
def gc_paused() -> Iterator[None]:
    """Millions of new containers set off collections that can find nothing to free."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _MANY_CONTAINERS:
                # Moves them to the oldest generation at once, without the two passes on the way.
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def json_text(path: StrPath, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TraceError.at(path, error.start, "not JSON: the bytes are not UTF-8") from None


def parse_json(path: StrPath, text: str, object_hook: Callable[[Any], Any] | None = None) -> Any:
    try:
        with gc_paused():
            return json.loads(text, object_hook=object_hook)
    except json.JSONDecodeError as error:
        offset = len(error.doc[: error.pos].encode(errors="replace"))
        # An unclosed text is reported at its start, and a cut word or number a little early.
        cut = error.msg.startswith("Unterminated") or 0 < error.pos >= len(error.doc) - 5
        cause = "truncated JSON" if cut else "not valid JSON"
        raise TraceError.at(path, offset, f"{cause} ({error.msg}, line {error.lineno})") from None
    except RecursionError:
        raise TraceError.at(path, 0, "JSON nested deeper than Python's recursion limit") from None
    except ValueError as error:
        raise TraceError.at(path, 0, f"not valid JSON ({error})") from None


def load_json(path: StrPath, object_hook: Callable[[Any], Any] | None = None) -> Any:
    return parse_json(path, json_text(path, read_bytes(path)), object_hook)


@contextmanager
def shaped_as(path: StrPath, what: str) -> Iterator[None]:
    """Blames the file when code that walks its parsed content meets another structure."""
    try:
        yield
    except TraceError:
        raise
    except KeyError as error:
        raise TraceError(f"{path}: not valid {what}: {error} is missing") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise TraceError(f"{path}: not valid {what}: {error}") from None

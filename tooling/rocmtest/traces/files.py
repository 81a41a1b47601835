"""Turns a path into bytes or parsed JSON, within the limits on decompressed size."""

import codecs
import gc
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.errors import TraceError

__all__ = ["StrPath", "gc_paused", "load_json", "read_bytes", "read_plain", "shaped_as"]

StrPath = str | PathLike[str]

GZIP_MAGIC = b"\x1f\x8b"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_MANY_CONTAINERS = 100_000


def read_plain(path: StrPath) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise TraceError(f"{path}: {error.strerror}") from None
    return _not_empty(path, data)


def read_bytes(path: StrPath, allowance: Allowance | None = None) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    data = read_plain(path)
    if not data.startswith(GZIP_MAGIC):
        return data
    allowance = allowance or Allowance(path)
    content = _not_empty(path, allowance.inflate(data))
    allowance.packed_share = len(data) / len(content)
    return content


def _not_empty(path: StrPath, data: bytes) -> bytes:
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
    """Profilers copy a program's strings byte for byte, so these may hold anything."""
    if data.startswith(_UTF16_MARKS):
        raise TraceError.at(path, 0, "not JSON in UTF-8: it is UTF-16")
    return data.decode("utf-8-sig", errors="replace")


def parse_json(path: StrPath, text: str, object_hook: Callable[[Any], Any] | None = None) -> Any:
    try:
        with gc_paused():
            return json.loads(text, object_hook=object_hook, strict=False)
    except json.JSONDecodeError as error:
        offset = len(error.doc[: error.pos].replace("\ufffd", "?").encode(errors="replace"))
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
    except RecursionError:
        raise TraceError(f"{path}: not valid {what}: it is nested too deeply") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise TraceError(f"{path}: not valid {what}: {error}") from None

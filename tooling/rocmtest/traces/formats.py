"""Tells a file's format and calls its reader, which is imported only then."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rocmtest.traces import causal, rocprofv3_json, timemory
from rocmtest.traces.allowance import Allowance
from rocmtest.traces.causal import CausalProfile
from rocmtest.traces.csv_table import Table, parse_table
from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath, json_text, parse_json, read_bytes
from rocmtest.traces.model import Trace
from rocmtest.traces.rocprofv3_csv import KINDS_WITHOUT_EVENTS, trace_of_table
from rocmtest.traces.timemory import Profile
from rocmtest.traces.writer import Span, write_spans

__all__ = ["Content", "read_any", "read_trace", "write_perfetto"]

Content = Trace | Table | Profile | CausalProfile

_BY_SUFFIX = {".pftrace": "perfetto", ".proto": "perfetto", ".perfetto-trace": "perfetto"}
_BY_SUFFIX |= {".otf2": "otf2", ".json": "json", ".csv": "csv", ".db": "rocpd"}
_BY_CONTENT = {
    "rocpd": re.compile(rb"SQLite format 3\0"),
    "otf2": re.compile(rb"\x03.OTF2\0", re.DOTALL),
    "perfetto": re.compile(rb"\0*\n.{0,512}?[\0-\x08\x0e-\x1f]", re.DOTALL),
    "json": re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]"),
    "csv": re.compile(
        rb"[^\0]{0,4096}?(_Timestamp|Counter_Name|TotalDurationNs|Agent_Type|gpu-id)"
    ),
}
_EDGE = 256
_CHROME_KEY = "traceEvents"
# What Perfetto's own tools open, by content alone. No file name gives this format.
PERFETTO_OR_CHROME = "perfetto or chrome"


def read_any(path: StrPath, format: str | None = None) -> Content:
    """The name decides the format, so that a mix-up shows; failing that, the content does."""
    format = format or _BY_SUFFIX.get(Path(str(path).lower().removesuffix(".gz")).suffix)
    with suppress(MemoryError):  # Leaving the block frees what was read.
        return _read(path, format)
    raise TraceError(f"{path}: there is not enough memory to read it")


def _read(path: StrPath, format: str | None) -> Content:
    allowance = Allowance(path)
    data = b"" if format == "rocpd" else read_bytes(path, allowance)
    if format == PERFETTO_OR_CHROME:
        format = "chrome" if _format_of(data) == "json" else "perfetto"
    match format or _format_of(data):
        case "perfetto":
            from rocmtest.traces.perfetto import parse_perfetto

            return parse_perfetto(path, data, allowance)
        case "otf2":
            from rocmtest.traces.otf2 import parse_otf2

            return parse_otf2(path, data)
        case "rocpd":
            from rocmtest.traces.rocpd import read_rocpd

            return read_rocpd(path)
        case "csv":
            table = parse_table(path, data)
            return table if table.kind in KINDS_WITHOUT_EVENTS else trace_of_table(table)
        case "json":
            return _from_json(path, data, allowance)
        case "chrome":
            return _from_chrome(path, _document(path, data), len(data), allowance)
    raise TraceError.at(path, 0, "not a Perfetto, OTF2, JSON, CSV or ROCpd file")


def _format_of(data: bytes) -> str | None:
    return next((name for name, start in _BY_CONTENT.items() if start.match(data)), None)


def _document(path: StrPath, data: bytes) -> Any:
    """Chrome's format lets a bare list of events go without its closing bracket."""
    if data[:_EDGE].lstrip().startswith(b"[") and data[-_EDGE:].rstrip().endswith((b"}", b"},")):
        data = data.rstrip().removesuffix(b",") + b"]"
    return parse_json(path, json_text(path, data))


def _from_chrome(path: StrPath, document: Any, size: int, allowance: Allowance) -> Trace:
    from rocmtest.traces.perfetto.chrome import parse_chrome

    allowance.grant(size)  # For pairing the events.
    events = document.get(_CHROME_KEY) if isinstance(document, dict) else document
    return parse_chrome(path, events, allowance)


def _from_json(path: StrPath, data: bytes, allowance: Allowance) -> Content:
    document = _document(path, data)
    keys = document if isinstance(document, dict) else ()
    if rocprofv3_json.ROOT_KEY in keys:
        return rocprofv3_json.parse_rocprofv3(path, document)
    if timemory.ROOT_KEY in keys:
        return timemory.parse_timemory(path, document)
    if any(key in keys for key in causal.ROOT_KEYS):
        return causal.parse_causal(path, document)
    if _CHROME_KEY in keys or isinstance(document, list):
        return _from_chrome(path, document, len(data), allowance)
    known = ", ".join((rocprofv3_json.ROOT_KEY, timemory.ROOT_KEY, *causal.ROOT_KEYS, _CHROME_KEY))
    raise TraceError.at(path, 0, f"not a profiler's JSON: its top key is none of {known}")


def read_trace(path: StrPath, format: str | None = None) -> Trace:
    """Reads a file that has slices or counters.

    `format` overrides the guess: `perfetto`, `otf2`, `json`, `chrome`, `csv` or `rocpd`.
    """
    content = read_any(path, format)
    if isinstance(content, Trace):
        return content
    raise TraceError(f"{path}: {describe(content)} has no slices or counters")


def describe(content: Table | Profile | CausalProfile) -> str:
    if isinstance(content, Table):
        return f"a table of {content.kind}"
    return "a timemory profile" if isinstance(content, Profile) else "a causal profile"


def write_perfetto(path: StrPath, spans: Iterable[Span]) -> None:
    """Writes named slices on named tracks as a Perfetto trace. They may come in any order."""
    write_spans(path, spans)

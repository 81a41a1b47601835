"""Opens ROCpd databases read-only, and maps them onto the model.

It reads the `rocpd_*` tables and joins them itself. The views differ between producers, silently
leave out rows whose references are broken, and can compute without end.
"""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath, gc_paused, shaped_as
from rocmtest.traces.model import Trace
from rocmtest.traces.records import Records, category_of, thread_track

__all__ = ["SQLITE_MAGIC", "open_rocpd", "read_rocpd"]

SQLITE_MAGIC = b"SQLite format 3\0"
MAX_DEFAULT = 200
_HEADER_SIZE = 100
_COMPUTED_ON_READING = 2
# By their SQL, since virtual tables have the type `table` too.
_STORED_TABLES = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE %' ORDER BY name"
_VIEWS = "SELECT name, CAST(sql AS TEXT) FROM sqlite_master WHERE type = 'view'"
_COMPUTING = re.compile(r"[(|]|\b(JOIN|WHERE|LIMIT)\b", re.IGNORECASE)
_MEMORY_OPERATIONS = {
    ("REAL", "ALLOC"): "MEMORY_ALLOCATION_ALLOCATE",
    ("REAL", "FREE"): "MEMORY_ALLOCATION_FREE",
    ("VIRTUAL", "ALLOC"): "MEMORY_ALLOCATION_VMEM_ALLOCATE",
    ("VIRTUAL", "FREE"): "MEMORY_ALLOCATION_VMEM_FREE",
    ("SCRATCH", "RECLAIM"): "SCRATCH_MEMORY_ASYNC_RECLAIM",
}

_Key = tuple[str, int]
"""Ids are unique only within one run, which its guid names."""


@contextmanager
def _blamed_on(path: StrPath) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise TraceError(f"{path}: damaged, or not a ROCpd database: {error}") from None


def open_rocpd(path: StrPath) -> sqlite3.Connection:
    """A connection through which no statement can change or create a file."""
    _check_header(path)
    # Without `immutable`, reading a database in WAL mode leaves two files beside it.
    has_journal = any(Path(f"{path}-{kind}").exists() for kind in ("wal", "journal"))
    options = "mode=ro" if has_journal else "mode=ro&immutable=1"
    with _blamed_on(path):
        connection = sqlite3.connect(f"{Path(path).resolve().as_uri()}?{options}", uri=True)
        try:
            connection.set_authorizer(_refuse_attaching)
            _refuse_computed_values(path, connection)
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
            if not any(name.startswith("rocpd_") for name in table_names(connection)):
                raise TraceError.at(path, 0, "not a ROCpd database: it has no rocpd_* table")
        except BaseException:
            connection.close()
            raise
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    return connection


def _refuse_attaching(action: int, *_: object) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _refuse_computed_values(path: StrPath, connection: sqlite3.Connection) -> None:
    """With these, a few bytes of schema stand for gigabytes of rows."""
    query = f"""SELECT t.name, c.name FROM ({_STORED_TABLES}) t, pragma_table_xinfo(t.name) c
        WHERE c.hidden = {_COMPUTED_ON_READING} OR length(c.dflt_value) > {MAX_DEFAULT}"""
    if found := connection.execute(query).fetchone():
        cause = f"is computed, or its default is longer than the limit of {MAX_DEFAULT} characters"
        raise TraceError(f"{path}: not a ROCpd database: the column {found[0]}.{found[1]} {cause}")


def _check_header(path: StrPath) -> None:
    try:
        with open(path, "rb") as file:
            header, size = file.read(_HEADER_SIZE), file.seek(0, 2)
    except OSError as error:
        raise TraceError(f"{path}: {error.strerror}") from None
    if not header.startswith(SQLITE_MAGIC):
        cause = "not an uncompressed SQLite database" if header else "the file is empty"
        raise TraceError.at(path, 0, cause)
    page_size = int.from_bytes(header[16:18], "big")
    promised = int.from_bytes(header[28:32], "big") * (65536 if page_size == 1 else page_size)
    if size < max(promised, _HEADER_SIZE):
        raise TraceError.at(path, size, "truncated: the database's header promises more pages")


def table_names(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"
    return [str(name) for (name,) in connection.execute(query)]


def read_rocpd(path: StrPath) -> Trace:
    absolute = os.path.abspath(path)

    @cache
    def arguments() -> dict[_Key, dict[str, object]]:
        found: dict[_Key, dict[str, object]] = defaultdict(dict)
        with closing(open_rocpd(absolute)) as connection, _blamed_on(path):
            for guid, event, name, value in _Database(connection).rows(
                "arg", "event_id, name, value"
            ):
                found[guid, event][str(name)] = value
        return found

    with closing(open_rocpd(path)) as connection, _blamed_on(path), gc_paused():
        with shaped_as(path, "ROCpd"):
            records = _Mapper(_Database(connection)).records
        records.covers += ["kernel_dispatch", "memory_copy"]
        return records.trace(str(path), "rocpd", lambda event: dict(arguments().get(event, {})))


class _Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._tables = [str(name) for (name,) in connection.execute(_STORED_TABLES)]
        self._views = dict(connection.execute(_VIEWS))

    def rows(self, kind: str, columns: str) -> Iterator[Any]:
        """Each row's guid and these columns, from each run's table."""
        view = f"rocpd_{kind}"
        sql = self._views.get(view, "")
        tables = [
            table
            for table in self._tables
            if table == view
            or (table.startswith(f"{view}_") and (table[-12:].isalnum() or table in sql))
        ]
        if sql and (not tables or _COMPUTING.search(sql)):
            cause = f"the view {view} must do no more than list the rows of {view}_* tables"
            raise sqlite3.DatabaseError(cause)
        quoted = (table.replace('"', '""') for table in tables)
        queries = (f'SELECT guid, {columns} FROM "{table}"' for table in quoted)
        # Not `yield from`: after an error, that closes a cursor whose database is already closed.
        return chain.from_iterable(map(self._connection.execute, queries))

    def by_id(self, kind: str, columns: str) -> dict[_Key, Any]:
        rows = self.rows(kind, f"id, {columns}")
        return {(row[0], row[1]): row[2:] if "," in columns else row[2] for row in rows}


class _Mapper:
    def __init__(self, database: _Database) -> None:
        self.records: Records[_Key] = Records()
        self._database = database
        self._strings = database.by_id("string", "string")
        if not self._strings:
            raise ValueError("rocpd_string is missing or empty")
        self._events = database.by_id("event", "category_id, stack_id, extdata")
        self._pids = database.by_id("info_process", "pid")
        self._tids = database.by_id("info_thread", "tid")
        self._agents = database.by_id("info_agent", "absolute_index")
        self._starts: dict[_Key, int] = {}
        self._dispatches: set[_Key] = set()
        self._add_regions()
        self._add_device_work()
        self._add_samples()

    def _add(self, guid: str, event: int, name: Any, start: int, end: int, track: Any) -> None:
        kind_id, correlation, extdata = self._events.get((guid, event), (None, None, None))
        kind = self._strings.get((guid, kind_id))
        if name is None or kind is None:
            self.records.lost["records whose name or category is missing"] += 1
        category = category_of(kind or "")
        if category == "marker_api" and extdata:
            name = json.loads(extdata, strict=False).get("message", name)
        self._starts[guid, event] = start
        flow = (guid, correlation) if correlation else None
        self.records.add(category, name or "", start, end, track, flow, (guid, event))

    def _thread(self, guid: str, pid: int, tid: int) -> tuple[str, Any, Any]:
        return thread_track(self._pids.get((guid, pid)), self._tids.get((guid, tid)))

    def _agent(self, guid: str, agent: int) -> str:
        return f"Agent {self._agents.get((guid, agent), '')}".strip()

    def _add_regions(self) -> None:
        rows = self._database.rows("region", "event_id, name_id, start, end, pid, tid")
        for guid, event, name, start, end, pid, tid in rows:
            track = self._thread(guid, pid, tid)
            self._add(guid, event, self._strings.get((guid, name)), start, end, track)

    def _add_device_work(self) -> None:
        def add(row: Any, name: str | None, place: str) -> None:
            guid, event, start, end, pid, agent = row[:6]
            track = (f"{self._agent(guid, agent)} {place}", self._pids.get((guid, pid)), None)
            self._add(guid, event, name, start, end, track)

        rows, common = self._database.rows, "event_id, start, end, pid"
        kernels = self._database.by_id("info_kernel_symbol", "display_name")
        for row in rows("kernel_dispatch", f"{common}, agent_id, kernel_id, queue_id"):
            add(row, kernels.get((row[0], row[6])), f"queue {row[7]}")
            self._dispatches.add(row[:2])
        for row in rows("memory_copy", f"{common}, dst_agent_id, name_id"):
            add(row, self._strings.get((row[0], row[6])), "memory_copy")
        for row in rows("memory_allocate", f"{common}, agent_id, level, type"):
            name = _MEMORY_OPERATIONS.get(row[6:], f"{row[6]}_MEMORY_{row[7]}")
            add(row, name, "scratch_memory" if row[6] == "SCRATCH" else "memory_allocation")

    def _add_samples(self) -> None:
        """A sample dates counter values, or repeats a region's start, or else is an instant."""
        values = list(self._database.rows("pmc_event", "event_id, pmc_id, value"))
        measured = {(guid, event) for guid, event, _, _ in values}
        tracks = self._database.by_id("track", "name_id, pid, tid")
        for guid, event, ts, track in self._database.rows(
            "sample", "event_id, timestamp, track_id"
        ):
            if (guid, event) in measured:
                self._starts.setdefault((guid, event), ts)
            elif (guid, event) not in self._starts:
                name, pid, tid = tracks.get((guid, track), (None, None, None))
                name = self._strings.get((guid, name))
                self._add(guid, event, name, ts, ts, self._thread(guid, pid, tid))
        self._add_counters(values)

    def _add_counters(self, values: list[Any]) -> None:
        """A dispatch has a row for each hardware instance of a counter, and these add up."""
        counters = self._database.by_id("info_pmc", "name, units, agent_id")
        totals: dict[tuple[_Key, str, str], float] = defaultdict(float)
        for guid, event, counter, value in values:
            if (guid, counter) not in counters or value is None:
                self.records.lost["counter values without a name or a number"] += 1
                continue
            name, unit, agent = counters[guid, counter]
            name, unit = f"{self._agent(guid, agent)} {name}", unit or ""
            if (guid, event) in self._dispatches:
                totals[(guid, event), name, unit] += float(value)
            else:
                self.records.sample(name, unit, self._starts.get((guid, event), 0), value)
        for dispatch, name, unit in totals:
            self.records.sample(name, unit, self._starts[dispatch], totals[dispatch, name, unit])

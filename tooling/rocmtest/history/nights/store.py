"""Reads and writes tests.sqlite, in which each run is one row.

Two columns hold a letter and a duration for every test. Both are indexed by the test's number and
compressed. A row for each result would take ten times the space, and every question would have to
step through millions of rows.
"""

import json
import sqlite3
import sys
import zlib
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rocmtest.history.nights.night import Place, digest
from rocmtest.history.schema import HistoryError, transaction
from rocmtest.model import Origin
from rocmtest.text import readable

FILE_NAME = "tests.sqlite"
_SCHEMA_1 = """
CREATE TABLE tests (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, arch TEXT, os TEXT, aside INTEGER, started REAL,
    commit_id TEXT, branch TEXT, ci_run TEXT, build TEXT, size INTEGER, deselected INTEGER,
    states BLOB, messages BLOB, seconds BLOB);
CREATE INDEX runs_by_place ON runs (aside, arch, os, started);
CREATE TABLE sources (
    key TEXT, alias TEXT, flaws INTEGER, run INTEGER, PRIMARY KEY (key, alias, flaws));
CREATE INDEX sources_by_alias ON sources (alias);
CREATE TABLE outbox (key TEXT PRIMARY KEY, payload BLOB)
"""
MIGRATIONS = (_SCHEMA_1,)
_LENGTH_OF_AN_ID = 12
_ROW = "id, started, size, deselected, commit_id, branch, ci_run, build"


@dataclass(frozen=True)
class Row:
    """A stored run, without its results."""

    id: int
    started: float
    #: How many results it has.
    size: int
    deselected: int
    origin: Origin


class Store:
    """The history of tests, within one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.execute, self.execute_many = database.execute, database.executemany

    def places(self, branch: str = "") -> list[Place]:
        """Lists the places, most recently run first. `branch` names a branch that is set aside."""
        which, values = _of_branch(branch)
        query = f"SELECT arch, os FROM runs WHERE {which} GROUP BY 1, 2 ORDER BY max(started) DESC"
        return list(map(Place._make, self.execute(query, values)))

    def branches_aside(self) -> list[str]:
        return [name for (name,) in self.execute("SELECT DISTINCT branch FROM runs WHERE aside")]

    def counts_branch(self, branch: str) -> bool:
        query = "SELECT 1 FROM runs WHERE aside = 0 AND branch = ?"
        return bool(self.execute(query, (readable(branch),)).fetchone())

    def rows(self, place: Place, branch: str = "") -> Iterator[Row]:
        """Yields the runs of a place, newest first."""
        which, values = _of_branch(branch)
        query = f"SELECT {_ROW} FROM runs WHERE {which} AND (arch, os) = (?, ?)"
        for found in self.execute(f"{query} ORDER BY started DESC, id DESC", (*values, *place)):
            yield _row(found)

    def row(self, run: int) -> tuple[Place, Row] | None:
        found = self.execute(f"SELECT arch, os, {_ROW} FROM runs WHERE id = ?", (run,)).fetchone()
        return (Place(*found[:2]), _row(found[2:])) if found else None

    def states(self, run: int) -> bytes:
        return self._column(run, "states")

    def seconds(self, run: int) -> "array[float]":
        return little_endian(array("f", self._column(run, "seconds")))

    def messages(self, run: int) -> dict[int, str]:
        stored = json.loads(self._column(run, "messages"))
        return {int(number): text for number, text in stored.items()}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Maps each test's name to its number."""
        return dict(self.execute("SELECT name, id FROM tests"))

    def name(self, number: int) -> str:
        return str(self.execute("SELECT name FROM tests WHERE id = ?", (number,)).fetchone()[0])

    def number(self, name: str) -> int | None:
        found = self.execute("SELECT id FROM tests WHERE name = ?", (name,)).fetchone()
        return int(found[0]) if found else None

    @cached_property
    def runs_by_id(self) -> dict[str, int]:
        """Maps ids to the numbers of runs. A run has an id for each of its shards.

        Unlike its number, a run's id is the same in every history that has the run.
        """
        query = "SELECT key, run FROM sources JOIN runs ON id = run ORDER BY flaws DESC"
        return {digest(key)[:_LENGTH_OF_AN_ID]: run for key, run in self.execute(query)}

    @cached_property
    def ids(self) -> dict[int, str]:
        """Maps the number of each run to the one of its ids that is shown."""
        return {run: name for name, run in sorted(self.runs_by_id.items())}

    def remove(self, ids: Collection[str]) -> list[str]:
        """Removes runs so that they can be added again, and returns all the ids that they had."""
        runs = {self.runs_by_id[name] for name in ids if name in self.runs_by_id}
        for run in runs:
            for table in ("outbox", "sources"):
                own = "SELECT key FROM sources WHERE run = ?"
                self.execute(f"DELETE FROM {table} WHERE key IN ({own})", (run,))
            self.execute("DELETE FROM runs WHERE id = ?", (run,))
        return [name for name, run in self.runs_by_id.items() if run in runs]

    def queue(self, key: str, payload: bytes) -> None:
        self.execute("INSERT OR IGNORE INTO outbox VALUES (?, ?)", (key, payload))

    def unsent(self) -> list[str]:
        return [key for (key,) in self.execute("SELECT key FROM outbox ORDER BY rowid")]

    def payload(self, key: str) -> bytes:
        """Returns a queued upload, which is empty if another process has sent it meanwhile."""
        found = self.execute("SELECT payload FROM outbox WHERE key = ?", (key,)).fetchone()
        return bytes(found[0]) if found else b""

    def mark_sent(self, key: str) -> None:
        self.execute("DELETE FROM outbox WHERE key = ?", (key,))

    def _column(self, run: int, name: str) -> bytes:
        (stored,) = self.execute(f"SELECT {name} FROM runs WHERE id = ?", (run,)).fetchone()
        return zlib.decompress(stored)


def _row(found: Sequence[Any]) -> Row:
    id, started, size, deselected, *origin = found
    return Row(id, started, size, deselected, Origin(*origin))


def _of_branch(branch: str) -> tuple[str, tuple[str, ...]]:
    return ("aside = 1 AND branch = ?", (readable(branch),)) if branch else ("aside = 0", ())


def little_endian(values: "array[float]") -> "array[float]":
    """Converts between this machine's byte order and the stored one, in either direction."""
    if sys.byteorder == "big":
        values.byteswap()
    return values


@contextmanager
def open_store(folder: Path, *, write: bool = False) -> Iterator[Store]:
    """Opens the store for one transaction, which no kill or second writer leaves half done."""
    try:
        with transaction(folder / FILE_NAME, MIGRATIONS, write=write) as database:
            yield Store(database)
    except zlib.error as error:
        raise HistoryError(f"{folder / FILE_NAME} is damaged: {error}") from error

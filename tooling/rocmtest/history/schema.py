"""Defines the tables of the scores, and opens and migrates any of the history's files."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from rocmtest.errors import RocmtestError

_SCHEMA_1 = """
CREATE TABLE runs (id TEXT PRIMARY KEY, started REAL, artifact_run_id TEXT, software TEXT);
CREATE TABLE series (
    id INTEGER PRIMARY KEY, test, subtest, arguments, hardware, unit, flag,
    UNIQUE (test, subtest, arguments, hardware, unit, flag));
CREATE TABLE results (
    id INTEGER PRIMARY KEY, run TEXT REFERENCES runs, series INTEGER REFERENCES series,
    started REAL, score REAL, failed INTEGER, accepted INTEGER DEFAULT 0, record TEXT);
CREATE INDEX results_by_series ON results (series, started);
CREATE INDEX results_by_run ON results (run);
CREATE TABLE outbox (run TEXT PRIMARY KEY REFERENCES runs, payload TEXT)
"""
_SCHEMA_2 = """
ALTER TABLE runs ADD commit_id TEXT DEFAULT '';
ALTER TABLE runs ADD branch TEXT DEFAULT '';
ALTER TABLE runs ADD ci_run TEXT DEFAULT '';
ALTER TABLE runs ADD build TEXT DEFAULT '';
ALTER TABLE runs ADD complete INTEGER DEFAULT 1;
ALTER TABLE results ADD test_id TEXT DEFAULT '';
DROP INDEX results_by_run;
CREATE INDEX results_by_run ON results (run, test_id)
"""
_SCHEMA_3 = "ALTER TABLE runs ADD aside INTEGER DEFAULT 0"
#: Each script migrates the database from the previous version to the next.
_MIGRATIONS = (_SCHEMA_1, _SCHEMA_2, _SCHEMA_3)


class HistoryError(RocmtestError):
    """The history cannot be read or written."""


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    version = _version(database)
    if version > len(migrations):
        raise HistoryError(
            f"{path} has schema {version} and this rocmtest reads up to {len(migrations)}; "
            "upgrade rocmtest"
        )
    for number, migration in enumerate(migrations[version:], version + 1):
        for statement in (*migration.split(";"), f"PRAGMA user_version = {number}"):
            database.execute(statement)


@contextmanager
def transaction(
    path: Path, migrations: Sequence[str] = (), *, write: bool = False
) -> Iterator[sqlite3.Connection]:
    """Opens a file for one transaction. Without `write`, it is neither created nor migrated.

    The default `migrations` are those of the history of scores.
    """
    migrations = migrations or _MIGRATIONS
    try:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:

            def connect(name: Path | str) -> sqlite3.Connection:
                opened = sqlite3.connect(name, timeout=120, isolation_level=None)
                return stack.enter_context(closing(opened))

            database = connect(path if write or path.exists() else ":memory:")
            if not write and _version(database) < len(migrations):
                stored, database = database, connect(":memory:")
                stored.backup(database)
            # A transaction that reads first and writes later cannot wait for another writer.
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _migrate(database, path, migrations)
            yield database
            database.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        raise HistoryError(f"cannot use the history in {path}: {error}") from error

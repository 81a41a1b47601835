"""The history's tables, and how each version of them is made from the one before."""

import sqlite3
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
#: Each makes the next version out of the one before.
_MIGRATIONS = (_SCHEMA_1, _SCHEMA_2, _SCHEMA_3)
_SCHEMA_VERSION = len(_MIGRATIONS)


class HistoryError(RocmtestError):
    """The history cannot be read or written."""


def is_outdated(database: sqlite3.Connection) -> bool:
    return _version(database) < _SCHEMA_VERSION


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection, path: Path) -> None:
    version = _version(database)
    if version > _SCHEMA_VERSION:
        raise HistoryError(
            f"{path} has schema {version} and this rocmtest reads up to {_SCHEMA_VERSION}; "
            "upgrade rocmtest"
        )
    for number, migration in enumerate(_MIGRATIONS[version:], version + 1):
        for statement in (*migration.split(";"), f"PRAGMA user_version = {number}"):
            database.execute(statement)

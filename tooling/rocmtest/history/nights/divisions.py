"""Keeps the durations that divide a run, so that all its shards get the same ones.

The history may change between the starts of two shards, for example when the first is recorded.
"""

import json
import sqlite3
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rocmtest.history.nights.night import NO_RESULT, Place, digest
from rocmtest.history.nights.store import Store
from rocmtest.history.nights.window import Window
from rocmtest.history.schema import transaction

FILE_NAME = "divisions.sqlite"
_SCHEMA_1 = """
CREATE TABLE durations (id TEXT PRIMARY KEY, seconds BLOB);
CREATE TABLE divisions (key TEXT PRIMARY KEY, durations TEXT, starts TEXT, expires REAL)
"""
MIGRATIONS = (_SCHEMA_1,)
#: CI systems can rerun a failed job for a month. Outside CI, only time tells runs apart.
_KEPT_IN_CI, _KEPT_ELSEWHERE = 35 * 24 * 3600, 12 * 3600
_RECENT = 5
Durations = dict[str, float]


class Shard(NamedTuple):
    #: All shards of one run have the same key.
    key: str
    number: int
    total: int
    has_ci_run: bool


def hold(folder: Path, shard: Shard, fresh: Callable[[], Durations] | None) -> Durations | None:
    """Returns the durations that an earlier shard of this run got, or else those from `fresh`.

    With no durations, a run is divided by count.
    """
    if not fresh and not (folder / FILE_NAME).exists():
        return None
    with transaction(folder / FILE_NAME, MIGRATIONS, write=True) as database:
        now = time.time()
        database.execute("DELETE FROM divisions WHERE expires < ?", (now,))
        query = "SELECT durations, starts FROM divisions WHERE key = ?"
        held, stored = database.execute(query, (shard.key,)).fetchone() or (None, "")
        starts = json.loads(stored) if stored else []
        if held is None or (not held and _begins_another_run(shard, starts)):
            database.execute("DELETE FROM divisions WHERE key = ?", (shard.key,))
            if not fresh:
                return None
            held, starts = _keep(database, fresh()), [0] * shard.total
        starts[shard.number - 1] += 1
        expires = now + (_KEPT_IN_CI if shard.has_ci_run else _KEPT_ELSEWHERE)
        row = (shard.key, held, json.dumps(starts), expires)
        database.execute("INSERT OR REPLACE INTO divisions VALUES (?, ?, ?, ?)", row)
        database.execute("DELETE FROM durations WHERE id NOT IN (SELECT durations FROM divisions)")
        found = database.execute("SELECT seconds FROM durations WHERE id = ?", (held,)).fetchone()
        return dict(json.loads(zlib.decompress(found[0]))) if found else {}


def _begins_another_run(shard: Shard, starts: list[int]) -> bool:
    """A division by count is dropped as soon as that is safe, since durations may exist by now."""
    return not shard.has_ci_run and shard.number == 1 and len(set(starts)) == 1


def _keep(database: sqlite3.Connection, durations: Durations) -> str:
    """Stores the durations under their digest, so that runs with equal ones share a copy."""
    if not durations:
        return ""
    text = json.dumps(durations)
    row = (digest(text), zlib.compress(text.encode()))
    database.execute("INSERT OR IGNORE INTO durations VALUES (?, ?)", row)
    return row[0]


def usual_durations(store: Store, place: Place | None, branch: str = "") -> Durations:
    """Returns the usual durations of the place, or else of the place that ran last.

    The result is empty unless a recent run has all its shards. A history without them probably
    belongs to one machine, and another machine's history would divide the tests differently.
    """
    branch = "" if store.places() else branch
    places = store.places(branch)
    if not places:
        return {}
    window = Window(store, place if place and place in places else places[0], branch, _RECENT)
    if all(NO_RESULT.encode() in window.row_states(at) for at in range(len(window.rows))):
        return {}
    seconds = window.usual_seconds()
    return {
        name: round(seconds[test], 4) for name, test in store.numbers.items() if test in seconds
    }

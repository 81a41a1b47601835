"""Stores a night exactly once, together with the other shards of its run."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import astuple

from rocmtest.history.nights.night import BAD, NO_RESULT, Night
from rocmtest.history.nights.store import Store, little_endian
from rocmtest.text import readable

#: All shards of one run start within this many seconds, which is less than two nightly runs
#: are apart.
_LONGEST_RUN = 16 * 3600
_WITHOUT_RESULT = (0, ord(NO_RESULT))
_BAD = BAD.encode()


def add(store: Store, night: Night) -> bool:
    """Stores the night, or returns False if it is already stored.

    It replaces a stored copy that has less metadata or was set aside.
    """
    source = night.key, night.alias or night.key, night.flaws
    same = "FROM sources WHERE (key IN (?1, ?2) OR alias = ?1)"
    if known := store.execute(f"SELECT run {same} AND flaws <= ?3", source).fetchone():
        # It may have been merged since, and so have another JUnit file.
        store.execute("INSERT OR IGNORE INTO sources VALUES (?, ?, ?, ?)", (*source, *known))
        return False
    numbers = _numbered(store, night.names)
    worse = "sources WHERE (key IN (?1, ?2) OR alias IN (?1, ?2)) AND flaws > ?3"
    query = f"SELECT id FROM runs WHERE id IN (SELECT run FROM {worse})"
    for (run,) in store.execute(query, source).fetchall():
        _clear(store, run, numbers)
    run = _run_for(store, night, numbers)
    _fill(store, run, numbers, night)
    store.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", (*source, run))
    return True


def _numbered(store: Store, names: Sequence[str]) -> list[int]:
    known = store.numbers
    new = {name: n for n, name in enumerate((n for n in names if n not in known), len(known))}
    store.execute_many("INSERT INTO tests (name, id) VALUES (?, ?)", new.items())
    known |= new
    return [known[name] for name in names]


def _run_for(store: Store, night: Night, numbers: Sequence[int]) -> int:
    """Returns the stored run that this night is another shard of, or else a new run."""
    about = (*night.place, night.aside, *map(readable, astuple(night.origin)))
    nearest = store.execute(
        "SELECT id FROM runs WHERE (arch, os, aside, commit_id, branch, ci_run) = "
        "(?, ?, ?, ?, ?, ?) AND started BETWEEN ?7 - ?8 AND ?7 + ?8 "
        "ORDER BY abs(started - ?7), id DESC LIMIT 1",
        (*about[:-1], night.started, _LONGEST_RUN),
    ).fetchone()
    if nearest and _has_room(store.states(nearest[0]), numbers, night):
        return int(nearest[0])
    made = store.execute(
        "INSERT INTO runs (arch, os, aside, commit_id, branch, ci_run, build, started, "
        "deselected, states, seconds, messages) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*about, night.started, night.deselected, *map(zlib.compress, (b"", b"", b"{}"))),
    )
    assert made.lastrowid
    return made.lastrowid


def _clear(store: Store, run: int, numbers: Sequence[int]) -> None:
    states = bytearray(store.states(run))
    for number in (number for number in numbers if number < len(states)):
        states[number] = 0
    changed = (zlib.compress(states), _size(states), run)
    store.execute("UPDATE runs SET states = ?, size = ? WHERE id = ?", changed)
    store.execute("DELETE FROM runs WHERE id = ? AND size = 0", (run,))


def _fill(store: Store, run: int, numbers: Sequence[int], night: Night) -> None:
    """Adds the night's results to those that the run has."""
    states, seconds = bytearray(store.states(run)), store.seconds(run)
    more = max(max(numbers) + 1 - len(states), 0)
    states += bytes(more)
    seconds.frombytes(bytes(more * seconds.itemsize))
    for number, state, took in zip(numbers, night.states.encode(), night.seconds, strict=True):
        if states[number] in _WITHOUT_RESULT or state in _BAD:
            states[number], seconds[number] = state, took
    messages, told = store.messages(run), night.messages
    messages |= {
        n: told[name] for n, name in zip(numbers, night.names, strict=True) if name in told
    }
    columns = bytes(states), little_endian(seconds).tobytes(), json.dumps(messages).encode()
    store.execute(
        "UPDATE runs SET states = ?, seconds = ?, messages = ?, size = ?, "
        "started = min(started, ?) WHERE id = ?",
        (
            *(zlib.compress(column, 1) for column in columns),
            _size(states),
            night.started,
            run,
        ),
    )


def _has_room(states: bytes, numbers: Sequence[int], night: Night) -> bool:
    """Whether the night is another part of the run that has these states.

    Shards may overlap, in a fixture or in a broken module. The run then awaits their other tests.
    """
    known = states.ljust(max(numbers) + 1, b"\0").decode()
    pairs = set(zip(map(known.__getitem__, numbers), night.states, strict=True))
    pairs = {(old, new) for old, new in pairs if new != NO_RESULT and old != "\0"}
    if any(old in BAD and new != old for old, new in pairs):
        return False
    return not pairs or (night.is_part and any(old == NO_RESULT for old, _ in pairs))


def _size(states: bytearray) -> int:
    return len(states) - sum(map(states.count, _WITHOUT_RESULT))

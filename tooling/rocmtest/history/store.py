"""The SQLite history. Each change is one transaction, safe from a kill or a second writer."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rocmtest.history.baseline import WINDOW, Baseline, GoodRun, baseline_of
from rocmtest.history.records import VANISHED, Record, Scorecard, Series
from rocmtest.history.schema import HistoryError, transaction
from rocmtest.model import Origin, Outcome
from rocmtest.text import readable

FILE_NAME = "history.sqlite"
TREND_LENGTH = 30
_ORIGIN = "commit_id, branch, ci_run, build"
_SHORTEST_COMMIT = 7
_COLUMNS = "test, subtest, arguments, hardware, unit, flag"
_SERIES_ID = f"(SELECT id FROM series WHERE ({_COLUMNS}) = (?, ?, ?, ?, ?, ?))"
# A score that vanished is recorded with no unit or flag.
_IN_ANY_UNIT = """series IN (
    SELECT id FROM series WHERE (test, subtest, arguments, hardware) = (?, ?, ?, ?))"""
_ACCEPTABLE = f"""(score > 0 OR instr(record, '"reason": "{VANISHED}:'))"""
_JUDGED = """(accepted OR NOT instr(record, '"status": "UNKNOWN"'))"""
_WITH_RUNS = "results JOIN runs ON runs.id = run"
_BY_AGE = "results.started DESC, results.id DESC"
_NEWEST_FIRST = f"ORDER BY {_BY_AGE}"


class NoSuchRun(HistoryError):
    """A name fits no run, or more than one."""


class NothingToAccept(HistoryError):
    """What was named has crashed."""


@dataclass(frozen=True)
class Entry:
    """A record in its place in the history."""

    record: Record
    run: str
    started: float
    accepted: bool
    software: dict[str, str]
    origin: Origin
    #: Whether its run is.
    complete: bool
    aside: bool

    def as_good_run(self) -> GoodRun:
        record = self.record
        judged = self.accepted or record.status is not Outcome.UNKNOWN
        return GoodRun(record.score or 0, record.samples, self.software, judged)

    def __str__(self) -> str:
        series, score = self.record.series, self.record.score
        state = "as gone" if score is None else f"at {score:g} {series.unit}"
        return f"{series.name} {state} ({series.hardware})"


class History:
    """The store, within one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, run: Scorecard) -> bool:
        """False if the run is here already."""
        if not self._put_run(run, "IGNORE"):
            return False
        self._add_results(run, "", run.records)
        return True

    def update(self, run: Scorecard, by_test: Mapping[str, Sequence[Record]]) -> None:
        """For a run that is under way. These records replace any that their tests had in it."""
        self._put_run(run, "REPLACE")
        for test_id, records in by_test.items():
            own, ids = "FROM results WHERE run = ? AND test_id = ?", (run.id, test_id)
            known = [text for (text,) in self._ask(f"SELECT record {own} ORDER BY id", ids)]
            if known != list(map(_stored, records)):  # else one may have been accepted meanwhile
                self._ask(f"DELETE {own}", ids)
                self._add_results(run, test_id, records)
                if known:
                    self._ask("DELETE FROM series WHERE id NOT IN (SELECT series FROM results)")

    def queue(self, run: str, payload: str) -> None:
        self._ask("INSERT OR IGNORE INTO outbox VALUES (?, ?)", (run, payload))

    def unsent(self) -> list[tuple[str, str]]:
        """The id and the payload of each run that no server has taken yet."""
        return self._ask("SELECT run, payload FROM outbox ORDER BY rowid").fetchall()

    def mark_sent(self, run: str) -> None:
        self._ask("DELETE FROM outbox WHERE run = ?", (run,))

    def series(self, patterns: Sequence[str] = ()) -> list[Series]:
        """Oldest first, so that pages stay put. A pattern is a name, a test, or a glob of names."""
        rows = self._ask(f"SELECT {_COLUMNS} FROM series ORDER BY id")
        patterns = list(map(readable, patterns))
        return [
            series
            for series in map(Series._make, rows)
            if not patterns
            or any(p in (series.name, *series[:2]) or fnmatchcase(series.name, p) for p in patterns)
        ]

    def latest(self, series: Series, count: int) -> list[Entry]:
        """Oldest first."""
        return self._entries(f"series = {_SERIES_ID} {_NEWEST_FIRST} LIMIT ?", *series, count)[::-1]

    def attempts(self, series: Series, count: int, runs: Sequence[str] = ()) -> list[Entry]:
        """As `latest`, with the runs that gave no score. Only among `runs`, if there are any."""
        # A program with many scores crashes under its own name, with which theirs start.
        parts = series.subtest.split("/")
        names = ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
        among = f"AND run IN ({_marks(runs)})" if runs else self._unless_aside(series)
        found = self._entries(
            f"series IN (SELECT id FROM series WHERE subtest IN ({_marks(names)}) "
            "AND (test, arguments, hardware) = (?, ?, ?) "
            "AND (flag = '' OR (subtest, unit, flag) = (?, ?, ?))) "
            f"{among} {_NEWEST_FIRST} LIMIT ?",
            *(*names, series.test, series.case, series.hardware),
            *(series.subtest, series.unit, series.flag, *runs, count),
        )
        return [
            entry
            for entry in reversed(found)
            if entry.record.series.subtest == series.subtest or not entry.record.can_be_accepted
        ]

    def current(self, series: Series) -> Entry:
        """Its latest. That of a pull request does not speak for the main branch."""
        query = f"series = {_SERIES_ID} {self._unless_aside(series)} {_NEWEST_FIRST} LIMIT 1"
        return self._entries(query, *series)[0]

    def _unless_aside(self, series: Series) -> str:
        has_others = self._entries(f"series = {_SERIES_ID} AND NOT aside LIMIT 1", *series)
        return "AND NOT aside" if has_others else ""

    def first_started(self, series: Series) -> float:
        """Of its case, in any unit."""
        query = f"SELECT min(started) FROM results WHERE {_IN_ANY_UNIT}"
        return float(self._ask(query, series[:4]).fetchone()[0])

    def share_repeated(self, run: str, times: int) -> float:
        """How much of a run has since been run again so many times, from 0 to 1."""
        later = "SELECT 1 FROM results WHERE series = own.series AND started > own.started"
        query = f"SELECT avg(EXISTS ({later} LIMIT 1 OFFSET ?)) FROM results own WHERE run = ?"
        return float(self._ask(query, (times - 1, run)).fetchone()[0] or 0)

    def baseline(self, series: Series, branch: str | None = None) -> Baseline | None:
        """It rests on the last accepted result, and on those after it that did not fail.

        Runs that are aside count only for their own `branch`, and only while there are no others.
        """
        scored, values = f"series = {_SERIES_ID} AND score > 0", [*series]
        if branch is None or self._entries(f"{scored} AND NOT aside LIMIT 1", *series):
            scored += " AND (accepted OR NOT aside)"
        else:
            scored, values = f"{scored} AND (accepted OR branch = ?)", [*series, branch]
        query = f"SELECT started FROM results WHERE {_IN_ANY_UNIT} AND accepted {_NEWEST_FIRST}"
        since = (self._ask(query, series[:4]).fetchone() or (float("-inf"),))[0]
        good = f"{scored} AND results.started >= ? AND (accepted OR NOT failed)"
        first = self._entries(f"{good} ORDER BY results.started LIMIT ?", *values, since, WINDOW)
        last = self._entries(f"{good} {_NEWEST_FIRST} LIMIT ?", *values, since, WINDOW)
        # However many runs without a verdict follow, those that made the baseline are still read.
        for judged in self._entries(
            f"{good} AND {_JUDGED} {_NEWEST_FIRST} LIMIT 1", *values, since
        ):
            if judged.run != last[0].run:
                earlier = f"{good} AND results.started <= ? {_NEWEST_FIRST} LIMIT ?"
                last += self._entries(earlier, *values, since, judged.started, WINDOW)
        entries = {entry.run: entry for entry in (*first, *reversed(last))}.values()
        runs = [entry.as_good_run() for entry in sorted(entries, key=lambda entry: entry.started)]
        query = f"SELECT score FROM {_WITH_RUNS} WHERE {scored} {_NEWEST_FIRST} LIMIT ?"
        scores = self._ask(query, (*values, TREND_LENGTH))
        found = baseline_of(runs, series.flag)
        return found and replace(found, trend=[score for (score,) in scores][::-1])

    def runs(self, count: int, skip: int = 0) -> list[Scorecard]:
        """Newest first."""
        query = "SELECT * FROM runs ORDER BY started DESC, rowid DESC LIMIT ? OFFSET ?"
        return [self._run(*row) for row in self._ask(query, (count, skip)).fetchall()]

    def find_runs(self, name: str) -> list[Scorecard]:
        """By `latest`, `previous`, an id or its start, or what shards share: a CI run or commit."""
        if name in ("latest", "previous"):
            found = self.runs(1, skip=int(name == "previous"))
        else:
            query = "SELECT * FROM runs WHERE ? IN (id, artifact_run_id, ci_run) ORDER BY started"
            rows = self._ask(query, (name,)).fetchall()
            if not rows and len(name) >= _SHORTEST_COMMIT:
                query = "SELECT * FROM runs WHERE instr(commit_id, ?) = 1 ORDER BY started"
                rows = self._ask(query, (name,)).fetchall()
            if not rows:
                query = "SELECT * FROM runs WHERE instr(id, ?) = 1 LIMIT 2"
                if len(rows := self._ask(query, (name,)).fetchall()) > 1:
                    raise NoSuchRun(f"several runs start with {name!r}; give more of the id")
            found = [self._run(*row) for row in rows if name]
        if not found:
            raise NoSuchRun(f"there is no run {name!r}; `rocmtest bench history` lists them")
        return found

    def accept(self, patterns: Sequence[str], run: str | None) -> list[Entry]:
        """Adopt the latest score, or its absence, of those named, or else of those that failed.

        One whose latest run crashed is left alone: an earlier score is not what was meant.
        That of a run which is aside is taken only if the run is named, or there is no other.
        """
        runs = [each.id for each in self.find_runs(run)] if run else []
        among = f"AND run IN ({_marks(runs)})" if runs else ""
        adopted, crashed = [], []
        for series in self.series(patterns):
            last = [entry.record for entry in self.attempts(series, 1, runs)]
            if last and last[0].status.is_bad and not last[0].can_be_accepted:
                crashed.append(last[0])
                continue
            query = f"{_IN_ANY_UNIT} AND {_ACCEPTABLE} {among} ORDER BY aside, {_BY_AGE} LIMIT 1"
            for entry in self._entries(query, *series[:4], *runs):
                wanted = patterns or entry.record.status is Outcome.FAILED
                if wanted and entry.record.series == series:
                    self._ask(
                        "UPDATE results SET accepted = (run = ?) "
                        f"WHERE {_IN_ANY_UNIT} AND {_ACCEPTABLE} AND started >= ?",
                        (entry.run, *series[:4], entry.started),
                    )
                    adopted.append(entry)
        if patterns and crashed and not adopted:
            name, reason = crashed[0].series.name, crashed[0].reason
            raise NothingToAccept(f"{name} has no score to accept, because it failed: {reason}")
        return adopted

    def _ask(self, query: str, values: Sequence[Any] = ()) -> sqlite3.Cursor:
        texts = [readable(each) if isinstance(each, str) else each for each in values]
        return self._database.execute(query, texts)

    def _put_run(self, run: Scorecard, if_known: str) -> bool:
        software = json.dumps(dict(run.software))
        row = (run.id, run.started, run.artifact_run_id, software, *astuple(run.origin))
        query = f"INSERT OR {if_known} INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return bool(self._ask(query, (*row, run.complete, run.aside)).rowcount)

    def _add_results(self, run: Scorecard, test_id: str, records: Sequence[Record]) -> None:
        for record in records:
            self._ask("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?)", record.series)
            values = (run.started, record.score, record.status.is_bad, _stored(record), test_id)
            self._ask(
                f"INSERT INTO results VALUES (NULL, ?, {_SERIES_ID}, ?, ?, ?, 0, ?, ?)",
                (run.id, *record.series, *values),
            )

    def _run(self, id: str, started: float, artifact: str, software: str, *more: Any) -> Scorecard:
        records = (entry.record for entry in self._entries("run = ? ORDER BY results.id", id))
        *origin, complete, aside = more
        about = (Origin(*origin), bool(complete), bool(aside))
        return Scorecard(id, started, artifact, json.loads(software), tuple(records), *about)

    def _entries(self, condition: str, *values: Any) -> list[Entry]:
        rows = self._ask(
            f"SELECT record, run, results.started, accepted, software, {_ORIGIN}, complete, aside "
            f"FROM {_WITH_RUNS} WHERE {condition}",
            values,
        )
        return [
            Entry(
                Record.from_plain(json.loads(record)),
                run,
                at,
                bool(accepted),
                json.loads(used),
                Origin(*origin),
                bool(complete),
                bool(aside),
            )
            for record, run, at, accepted, used, *origin, complete, aside in rows
        ]


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _stored(record: Record) -> str:
    return json.dumps(record.to_plain())


@contextmanager
def open_history(folder: Path, *, write: bool = False) -> Iterator[History]:
    """Without `write` the file stays as it is: absent, or of the version that it has."""
    with transaction(folder / FILE_NAME, write=write) as database:
        yield History(database)

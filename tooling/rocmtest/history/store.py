"""The SQLite history. Each change is one transaction, safe from a kill or a second writer."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rocmtest.history.baseline import WINDOW, Baseline, baseline_of
from rocmtest.history.entries import GONE, Entry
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
_VANISHED = f"""instr(record, '"reason": "{VANISHED}:')"""
_ACCEPTABLE = f"(score > 0 OR {_VANISHED})"
_JUDGED = """(accepted OR NOT instr(record, '"status": "UNKNOWN"'))"""
_WITH_RUNS = "results JOIN runs ON runs.id = run"
_BY_AGE = "results.started DESC, results.id DESC"
_NEWEST_FIRST = f"ORDER BY {_BY_AGE}"


class NoSuchRun(HistoryError):
    """A name matches no run, or more than one."""


class NothingToAccept(HistoryError):
    """The named benchmark has crashed, or is out of its bounds."""


class History:
    """The store, within one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, run: Scorecard) -> bool:
        """Returns False if the run is already stored."""
        if not self._put_run(run, "IGNORE"):
            return False
        self._add_results(run, "", run.records)
        return True

    def update(self, run: Scorecard, by_test: Mapping[str, Sequence[Record]]) -> None:
        """Stores part of a run in progress. These records replace their tests' earlier ones."""
        self._put_run(run, "REPLACE")
        for test_id, records in by_test.items():
            own, ids = "FROM results WHERE run = ? AND test_id = ?", (run.id, test_id)
            known = [text for (text,) in self._ask(f"SELECT record {own} ORDER BY id", ids)]
            # Equal records are left alone, since one of them may have been accepted meanwhile.
            if known != list(map(_stored, records)):
                self._ask(f"DELETE {own}", ids)
                self._add_results(run, test_id, records)
                if known:
                    self._ask("DELETE FROM series WHERE id NOT IN (SELECT series FROM results)")

    def queue(self, run: str, payload: str) -> None:
        self._ask("INSERT OR IGNORE INTO outbox VALUES (?, ?)", (run, payload))

    def unsent(self) -> list[tuple[str, str]]:
        """Returns the id and the payload of each run that no server has taken yet."""
        return self._ask("SELECT run, payload FROM outbox ORDER BY rowid").fetchall()

    def mark_sent(self, run: str) -> None:
        self._ask("DELETE FROM outbox WHERE run = ?", (run,))

    def series(self, patterns: Sequence[str] = ()) -> list[Series]:
        """Lists the series oldest first, so that a new one does not shift the pages of a list.

        A pattern is a name, a test, or a glob of names.
        """
        rows = self._ask(f"SELECT {_COLUMNS} FROM series ORDER BY id")
        patterns = list(map(readable, patterns))
        return [
            series
            for series in map(Series._make, rows)
            if not patterns
            or any(p in (series.name, *series[:2]) or fnmatchcase(series.name, p) for p in patterns)
        ]

    def latest(self, series: Series, count: int) -> list[Entry]:
        """Returns the latest results, oldest first."""
        return self._entries(f"series = {_SERIES_ID} {_NEWEST_FIRST} LIMIT ?", *series, count)[::-1]

    def attempts(
        self, series: Series, count: int, runs: Sequence[str] = (), skip: int = 0
    ) -> list[Entry]:
        """Like `latest`, but includes runs without a score. `runs` restricts it to those runs."""
        condition, values = self._attempts_at(series, runs)
        query = f"{condition} {_NEWEST_FIRST} LIMIT ? OFFSET ?"
        return self._entries(query, *values, count, skip)[::-1]

    def count_attempts(self, series: Series) -> int:
        condition, values = self._attempts_at(series, ())
        query = f"SELECT count(*) FROM {_WITH_RUNS} WHERE {condition}"
        return int(self._ask(query, values).fetchone()[0])

    def _attempts_at(self, series: Series, runs: Sequence[str]) -> tuple[str, list[str]]:
        programs = series.programs
        among = f"AND run IN ({_marks(runs)})" if runs else self._unless_aside(series)
        of_case = "SELECT id FROM series WHERE (test, arguments, hardware) = (?, ?, ?)"
        own = f"{of_case} AND subtest = ? AND (flag = '' OR (unit, flag) = (?, ?))"
        crashed = f"{of_case} AND subtest IN ({_marks(programs)}) AND flag = ''"
        case = (series.test, series.case, series.hardware)
        return (
            f"(series IN ({own}) OR series IN ({crashed}) AND NOT {_VANISHED}) {among}",
            [*case, series.subtest, series.unit, series.flag, *case, *programs, *runs],
        )

    def current(self, series: Series) -> Entry:
        """Returns the latest result. One from a pull request counts only if there is no other."""
        query = f"series = {_SERIES_ID} {self._unless_aside(series)} {_NEWEST_FIRST} LIMIT 1"
        return self._entries(query, *series)[0]

    def _unless_aside(self, series: Series) -> str:
        has_others = self._entries(f"series = {_SERIES_ID} AND NOT aside LIMIT 1", *series)
        return "AND NOT aside" if has_others else ""

    def times(self, series: Series) -> list[float]:
        """Returns when the case ran. Runs that are aside count only if there are no others."""
        query = f"SELECT aside, results.started FROM {_WITH_RUNS} WHERE {_IN_ANY_UNIT}"
        rows = sorted(self._ask(query, series[:4]))
        return [started for aside, started in rows if aside == rows[0][0]]

    def share_repeated(self, run: str, times: int) -> float:
        """Returns the share of a run's programs that have run again at least `times` times."""
        later = (
            f"SELECT 1 FROM {_WITH_RUNS} WHERE series = own.series "
            "AND results.started > own.started "
            "AND aside <= (SELECT aside FROM runs WHERE id = own.run) LIMIT 1 OFFSET ?"
        )
        program = "test, arguments, substr(subtest, 1, instr(subtest || '/', '/'))"
        query = (
            f"SELECT avg(again) FROM (SELECT max(EXISTS ({later})) again FROM results own "
            f"JOIN series ON series.id = own.series WHERE own.run = ? GROUP BY {program})"
        )
        return float(self._ask(query, (times - 1, run)).fetchone()[0] or 0)

    def has_accepted(self, series: Series) -> bool:
        """Whether any result of its case was ever accepted."""
        return bool(self._entries(f"{_IN_ANY_UNIT} AND accepted LIMIT 1", *series[:4]))

    def baseline(self, series: Series, branch: str | None = None) -> Baseline | None:
        """Builds the baseline from the last accepted result and the later ones that did not fail.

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
        """Returns runs, newest first."""
        query = "SELECT * FROM runs ORDER BY started DESC, rowid DESC LIMIT ? OFFSET ?"
        return [self._run(*row) for row in self._ask(query, (count, skip)).fetchall()]

    def find_runs(self, name: str) -> list[Scorecard]:
        """Finds runs by `latest`, `previous`, an id or its start, a CI run or a commit."""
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
        """Accepts the latest score, or its absence, of the named or else the failed benchmarks.

        A benchmark that crashed or broke its bounds is left alone, since no baseline fixes that. A
        result from a run that is aside is taken only if that run is named, or there is no other.
        """
        runs = [each.id for each in self.find_runs(run)] if run else []
        among = f"AND run IN ({_marks(runs)})" if runs else ""
        adopted, refused = [], []
        for series in self.series(patterns):
            last = [entry.record for entry in self.attempts(series, 1, runs)]
            if last and last[0].status.is_bad and not last[0].can_be_accepted:
                refused.append(last[0])
                continue
            query = f"{_IN_ANY_UNIT} AND {_ACCEPTABLE} {among} ORDER BY aside, {_BY_AGE} LIMIT 1"
            for entry in self._entries(query, *series[:4], *runs):
                wanted = patterns or entry.record.status is Outcome.FAILED
                if wanted and entry.record.series == series and entry.record.can_be_accepted:
                    self._ask(
                        "UPDATE results SET accepted = (run = ?) "
                        f"WHERE {_IN_ANY_UNIT} AND {_ACCEPTABLE} AND started >= ?",
                        (entry.run, *series[:4], entry.started),
                    )
                    adopted.append(entry)
        if patterns and refused and not adopted:
            name, reason = refused[0].series.name, refused[0].reason
            raise NothingToAccept(
                f"{name} has no score to accept, because it failed: {reason}. "
                "If you have removed it, add --gone"
            )
        return adopted

    def accept_as_gone(self, patterns: Sequence[str]) -> list[Entry]:
        """Marks the named benchmarks as removed. Their baselines stay, in case they run again."""
        marked = []
        for series in self.series(patterns):
            (entry,) = self.attempts(series, 1)
            record = replace(entry.record, extras={**entry.record.extras, GONE: True})
            query = f"UPDATE results SET record = ? WHERE run = ? AND series = {_SERIES_ID}"
            self._ask(query, (_stored(record), entry.run, *record.series))
            marked.append(replace(entry, record=record))
        return marked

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
    """Opens the history of scores. Without `write`, the file is neither created nor migrated."""
    with transaction(folder / FILE_NAME, write=write) as database:
        yield History(database)

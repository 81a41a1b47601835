"""What the page of trends shows: a card for each benchmark, those in trouble first."""

import functools
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rocmtest.history.records import (
    DEFAULT_THRESHOLD,
    IF_INTENDED,
    WORDS,
    Series,
    accept_arguments,
    origin_words,
    percent_better,
    software_changes,
)
from rocmtest.history.store import Entry, History
from rocmtest.reports.trend_chart import Dot, Plot, plot_of, standing

_POINTS = 60
_STALE_RUNS, _STALE_DAYS = 3, 14
_REMARKS = {
    "ACCEPTED": "The change was accepted, and the baseline starts afresh from it.",
    "RETIRED": "Its absence was accepted.",
    "EDITED": "Its command has changed, and the new one has a card of its own.",
    "STALE": "The latest runs have no result for it.",
}
_ORDER = (*WORDS.values(), *_REMARKS)
Case = tuple[str, ...]


@dataclass(frozen=True)
class Card:
    series: Series
    #: The latest verdict, or what has become of it.
    status: str
    #: The latest score against its baseline.
    standing: str
    remark: str
    #: What follows `bench accept`, if there is something to accept.
    to_accept: str
    #: The latest run.
    note: str
    #: None if it never had a score.
    plot: Plot | None
    first_day: str
    last_day: str


def cards_of(history: History, wanted: str, page: slice) -> tuple[list[Card], Counter[str]]:
    """Also counts the statuses of all the series that hold the words of `wanted`."""
    newest: dict[Case, Entry] = {}
    drawn: dict[Case, Series] = {}
    for series in history.series():
        # A crash has no unit, so it is in a series of its own. It belongs on the case's chart.
        entry, case = history.current(series), series[:4]
        if case not in newest or entry.started >= newest[case].started:
            newest[case] = entry
        if series.flag or case not in drawn:
            drawn[case] = series
    # A program with many scores crashes under a name of its own, which its next run makes stale.
    by_age = sorted(newest, key=lambda case: newest[case].started)
    last_run = {(case[0], *case[2:]): newest[case].run for case in by_age}
    current = [
        case
        for case in newest
        if drawn[case].flag or not case[2] or newest[case].run == last_run[(case[0], *case[2:])]
        if all(w in f"{drawn[case].name} {case[3]}".lower() for w in wanted.lower().split())
    ]
    statuses = _statuses(history, newest, current)
    cases = sorted(current, key=lambda case: (_ORDER.index(statuses[case]), case))
    cards = [_card(history, drawn[case], newest[case], statuses[case]) for case in cases[page]]
    return cards, Counter(statuses[case] for case in cases)


def _statuses(
    history: History, newest: dict[Case, Entry], cases: Iterable[Case]
) -> dict[Case, str]:
    """A verdict stands only until it is accepted, or its benchmark is edited or left behind."""
    today = min(max((entry.started for entry in newest.values()), default=0.0), time.time())
    namesakes = defaultdict(list)
    for case, entry in newest.items():
        namesakes[case[0], case[1], case[3]].append(entry.record.series)
    repeated = functools.cache(lambda run: history.share_repeated(run, _STALE_RUNS))

    def status(case: Case) -> str:
        entry = newest[case]
        if entry.accepted and entry.record.score is None:
            return "RETIRED"
        others = (s for s in namesakes[case[0], case[1], case[3]] if s.case != case[2])
        if any(history.first_started(other) > entry.started for other in others):
            return "EDITED"
        # Half of them, since a shard, or a run of one benchmark, also leaves the others out.
        if today - entry.started > _STALE_DAYS * 86400 or repeated(entry.run) >= 0.5:
            return "STALE"
        is_accepted = entry.record.status.is_bad and _is_accepted(history, entry)
        return "ACCEPTED" if is_accepted else entry.record.word

    return {case: status(case) for case in cases}


def _is_accepted(history: History, entry: Entry) -> bool:
    """Also if an earlier night of the same regression was, after this one had been judged."""
    record = entry.record
    if entry.accepted or not record.score:
        return entry.accepted
    threshold = record.extras.get("threshold", DEFAULT_THRESHOLD)
    accepted = [e.record for e in history.latest(record.series, _POINTS) if e.accepted]
    return any(
        earlier.status.is_bad
        and earlier.lkg == record.lkg
        and percent_better(record.score, earlier.score, record.series.flag) >= -threshold
        for earlier in accepted[-1:]
        if earlier.score
    )


def _card(history: History, series: Series, latest: Entry, status: str) -> Card:
    record, entries = latest.record, history.attempts(series, _POINTS)
    now = history.baseline(series)
    baseline = now.score if now and (status == "ACCEPTED" or not record.lkg) else record.lkg
    remark = record.reason.partition(IF_INTENDED)[0].strip()
    if status in ("EDITED", "STALE"):
        remark = f"{_REMARKS[status]} Its last verdict was {record.word}, on {_day(latest)}."
    elif status in _REMARKS:
        remark = _REMARKS[status]
    dots = [_dot(*pair) for pair in zip([entries[0], *entries], entries, strict=False)]
    score = record.score
    return Card(
        series,
        status,
        standing="" if score is None else standing(score, baseline, series.unit, series.flag),
        remark=remark,
        to_accept=accept_arguments(series, latest.run)
        if status == "FAIL" and record.can_be_accepted
        else "",
        note=dots[-1].note,
        plot=plot_of(dots, baseline) if any(dot.score is not None for dot in dots) else None,
        first_day=_day(entries[0]),
        last_day=_day(entries[-1]),
    )


def _dot(before: Entry, entry: Entry) -> Dot:
    record, changes = entry.record, software_changes(before.software, entry.software)
    score = "no score" if record.score is None else f"{record.score:g} {record.series.unit}"
    facts = [
        f"{time.strftime('%Y-%m-%d %H:%M UTC', time.gmtime(entry.started))}: {score}",
        f"{record.word} (accepted)" if entry.accepted else record.word,
        origin_words(entry.origin),
        f"run {entry.run}" if entry.complete else f"run {entry.run} (incomplete)",
        *changes,
    ]
    note = ", ".join(filter(None, facts))
    return Dot(record.score, note, record.word, entry.accepted, software_changed=bool(changes))


def _day(entry: Entry) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(entry.started))

"""Makes a card for each benchmark on the pages of scores, with the failing ones first."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rocmtest.history.entries import Entry
from rocmtest.history.records import (
    IF_INTENDED,
    WORDS,
    Series,
    accept_arguments,
    gone_arguments,
    origin_words,
    software_changes,
)
from rocmtest.history.statuses import Benchmark, Statuses
from rocmtest.history.store import History
from rocmtest.reports.trend_chart import Dot, Plot, plot_of, standing

_LATEST_RUNS = slice(0, 60)
_LONGEST_CAUSE = 300
_REMARKS = {
    "ACCEPTED": "The change was accepted, and the baseline starts afresh from it.",
    "RETIRED": "This score is no longer reported, and that was accepted.",
    "ASIDE": "Only other branches have run it with these arguments.",
    "EDITED": "Its command or its unit has changed since.",
    "STALE": "The latest runs have no result for it.",
}
_ORDER = (*WORDS.values(), *_REMARKS)


@dataclass(frozen=True)
class Card:
    series: Series
    #: This is the latest verdict, or a word such as ACCEPTED or STALE that replaces it.
    status: str
    #: The latest score against its baseline.
    standing: str
    remark: str
    #: The arguments for `bench accept`, if there is something to accept.
    to_accept: str
    #: The arguments for `bench accept --gone`, if it fails and may have been removed.
    to_retire: str
    #: A line on each run that is shown, oldest first.
    notes: list[str]
    #: It is None if none of those runs has a score.
    plot: Plot | None
    first_day: str
    last_day: str
    #: How many runs it has, shown or not.
    runs: int


def cards_of(history: History, wanted: str, page: slice) -> tuple[list[Card], Counter[str]]:
    """Returns one page of the cards that match `wanted`, and the counts of all their statuses."""
    statuses, words = Statuses(history), wanted.lower().split()

    def fits(series: Series) -> bool:
        return all(word in f"{series.name} {series.hardware}".lower() for word in words)

    found = _in_order(statuses, (each for each in statuses.benchmarks if fits(each.series[0])))
    cards = [_card(history, statuses, each, status, _LATEST_RUNS) for status, each in found[page]]
    return cards, Counter(status for status, _ in found)


def cards_named(history: History, name: str, hardware: str, runs: slice) -> list[Card]:
    """Returns a card for each command and unit that the name has had. `runs` counts backwards."""
    statuses = Statuses(history)
    here = [each for each in statuses.benchmarks if hardware in ("", each.series[0].hardware)]
    own = [each for each in here if each.series[0].name == name]
    own += [each for each in here if each.series[0].name.startswith(f"{name}/")]
    found = _in_order(statuses, own)
    for each in own:
        found += [("EDITED", Benchmark([old], history.current(old))) for old in each.series[1:]]
    return [_card(history, statuses, each, status, runs) for status, each in found]


def _in_order(statuses: Statuses, benchmarks: Iterable[Benchmark]) -> list[tuple[str, Benchmark]]:
    pairs = ((statuses.of(each), each) for each in benchmarks)
    return sorted(pairs, key=lambda pair: (_ORDER.index(pair[0]), pair[1].series[0]))


def _card(history: History, statuses: Statuses, own: Benchmark, status: str, runs: slice) -> Card:
    series, latest, record = own.series[0], own.latest, own.latest.record
    # The run before the first that is shown tells whether the software changed then.
    entries = history.attempts(series, runs.stop - runs.start + 1, skip=runs.start)
    dots = list(map(_dot, entries[:1] + entries, entries))[runs.start - runs.stop :]
    days = [_day(entry) for entry in entries[runs.start - runs.stop :]] or [""]
    now = history.baseline(series)
    baseline = now.score if now and (status == "ACCEPTED" or not record.lkg) else record.lkg
    score, is_failing = record.score, status in ("FAIL", "ERROR")
    can_accept = is_failing and record.can_be_accepted
    is_missed = is_failing and statuses.is_missed(own)
    return Card(
        series,
        status,
        standing="" if score is None else standing(score, baseline, series.unit, series.flag),
        remark=_remark(latest, status),
        to_accept=accept_arguments(series, latest.run) if can_accept else "",
        to_retire=gone_arguments(series) if is_missed and not can_accept else "",
        notes=[dot.note for dot in dots],
        plot=plot_of(dots, baseline) if any(dot.score is not None for dot in dots) else None,
        first_day=days[0],
        last_day=days[-1],
        runs=history.count_attempts(series),
    )


def _remark(latest: Entry, status: str) -> str:
    if status in ("ASIDE", "EDITED", "STALE"):
        return f"{_REMARKS[status]} Its last verdict was {latest.record.word}, on {_day(latest)}."
    if status in _REMARKS:
        return _REMARKS[status]
    where = "Only other branches have run it. " if latest.aside else ""
    return where + _cause(latest)


def _cause(entry: Entry) -> str:
    return entry.record.reason.partition(IF_INTENDED)[0].strip()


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
    # A regression needs no cause, since its score is shown.
    if record.status.is_bad and not (record.score and record.can_be_accepted):
        cause = _cause(entry)
        note += f": {cause[:_LONGEST_CAUSE]}{' ...' if cause[_LONGEST_CAUSE:] else ''}"
    return Dot(record.score, note, record.word, entry.accepted, software_changed=bool(changes))


def _day(entry: Entry) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(entry.started))

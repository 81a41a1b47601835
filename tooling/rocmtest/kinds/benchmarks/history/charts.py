"""What the page of trends draws: a chart for each series, those in trouble first."""

import time
from collections import Counter
from dataclasses import dataclass

from rocmtest.kinds.benchmarks.history.records import (
    Series,
    origin_words,
    software_changes,
    worst_first,
)
from rocmtest.kinds.benchmarks.history.store import Entry, History
from rocmtest.reports.trend_chart import Dot, Plot, plot_of

_POINTS = 60


@dataclass(frozen=True)
class Chart:
    series: Series
    latest: Entry
    #: None if the series never had a score.
    plot: Plot | None = None
    first_day: str = ""
    last_day: str = ""

    @property
    def about_latest(self) -> list[str]:
        return _about(self.latest)


def charts_of(history: History, wanted: str, page: slice) -> tuple[list[Chart], Counter[str]]:
    """Also counts the latest verdicts of all the series that hold the words of `wanted`."""
    newest: dict[tuple[str, ...], Entry] = {}
    drawn: dict[tuple[str, ...], Series] = {}
    for series in history.series():
        text, case = f"{series.name} {series.hardware}".lower(), series[:4]
        if all(word in text for word in wanted.lower().split()):
            # A crash has no unit, so it is in a series of its own. It belongs on the case's chart.
            (entry,) = history.latest(series, 1)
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
    ]
    cases = sorted(current, key=lambda case: (worst_first(newest[case].record.status), case))
    charts = [_chart(history, drawn[case], newest[case]) for case in cases[page]]
    return charts, Counter(newest[case].record.word for case in cases)


def _about(entry: Entry) -> list[str]:
    run = f"run {entry.run}" if entry.complete else f"run {entry.run} (incomplete)"
    return list(filter(None, [run, origin_words(entry.origin)]))


def _chart(history: History, series: Series, latest: Entry) -> Chart:
    entries = [e for e in history.latest(series, _POINTS) if e.record.score is not None]
    if not entries:
        return Chart(series, latest)
    dots = []
    for index, entry in enumerate(entries):
        changes = software_changes(entries[index - 1].software, entry.software) if index else []
        score, word = entry.record.score or 0, entry.record.word
        note = "\n".join([f"{score:g} {series.unit}, {word}", *_about(entry), *changes])
        dots.append(Dot(score, note, word, entry.accepted, software_changed=bool(changes)))
    baseline = history.baseline(series)
    first, last = (time.strftime("%Y-%m-%d", time.gmtime(entries[i].started)) for i in (0, -1))
    return Chart(series, latest, plot_of(dots, baseline.score if baseline else None), first, last)

"""What the page of trends draws: a chart for each series, those in trouble first."""

import time
from collections import Counter
from dataclasses import dataclass

from rocmtest.kinds.benchmarks.history.records import Record, Series, software_changes, worst_first
from rocmtest.kinds.benchmarks.history.store import Entry, History

_POINTS = 60
# The plot's edges within the picture, which trends.html makes 400 by 150.
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 390, 10, 125


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    status: str
    accepted: bool
    #: Whether ROCm, the driver or the like differ from the run before.
    software_changed: bool
    note: str


@dataclass(frozen=True)
class Chart:
    series: Series
    latest: Record
    points: list[Point]
    #: Heights, with their labels.
    ticks: list[tuple[float, str]]
    baseline_y: float | None
    first_day: str
    last_day: str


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
    charts = [_chart(history, drawn[case], newest[case].record) for case in cases[page]]
    return charts, Counter(newest[case].record.word for case in cases)


def _chart(history: History, series: Series, latest: Record) -> Chart:
    entries = [e for e in history.latest(series, _POINTS) if e.record.score is not None]
    scores, baseline = [entry.record.score or 0 for entry in entries], history.baseline(series)
    if not entries:
        return Chart(series, latest, [], [], None, "", "")
    levels = [*scores, *([baseline.score] if baseline else [])]
    # At least 5% each way, so that a steady series looks steady.
    middle = (min(levels) + max(levels)) / 2
    reach = max(max(levels) - middle, middle * 0.05) or 1

    def height(score: float) -> float:
        return round((_TOP + _BOTTOM) / 2 - (score - middle) / reach * (_BOTTOM - _TOP) / 2, 1)

    points = []
    for index, (entry, score) in enumerate(zip(entries, scores, strict=True)):
        changes = software_changes(entries[index - 1].software, entry.software) if index else []
        x = _RIGHT - (_RIGHT - _LEFT - 8) * (len(entries) - 1 - index) / max(len(entries) - 1, 1)
        status = entry.record.word
        note = "\n".join([f"{score:g} {series.unit}, {status}", f"run {entry.run}", *changes])
        points.append(
            Point(round(x, 1), height(score), status, entry.accepted, bool(changes), note)
        )
    ticks = [(height(level), _label(level)) for level in (middle - reach, middle, middle + reach)]
    first, last = (time.strftime("%Y-%m-%d", time.gmtime(entries[i].started)) for i in (0, -1))
    baseline_y = height(baseline.score) if baseline else None
    return Chart(series, latest, points, ticks, baseline_y, first, last)


def _label(level: float) -> str:
    """Short enough for the margin: 97.19k, not 9.719e+04."""
    for size, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if level >= size:
            return f"{level / size:.4g}{prefix}"
    return f"{level:.4g}" if level >= 0.01 else f"{level:.2e}"

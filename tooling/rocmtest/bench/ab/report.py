"""A comparison as text, Markdown and JSON."""

import statistics
from collections.abc import Sequence
from typing import Any

from rocmtest.bench import tables
from rocmtest.bench.ab.comparison import Report
from rocmtest.bench.ab.paired import CONFIDENCE
from rocmtest.bench.ab.turns import Row
from rocmtest.bench.tables import number
from rocmtest.history.records import WORDS, worst_first
from rocmtest.model import Outcome
from rocmtest.tables import Rows

_FORMAT = 1
_HEADER = (
    "name",
    "base",
    "head",
    "unit",
    "change %",
    f"{CONFIDENCE:.0%} interval",
    "pairs",
    "verdict",
)


def as_text(report: Report) -> str:
    return "\n".join(tables.section_lines(*_section(report)))


def as_markdown(report: Report) -> str:
    return "\n".join(tables.section_markdown(*_section(report)))


def as_plain(report: Report) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "base": str(report.base),
        "head": str(report.head),
        "devices": report.devices,
        "confidence": CONFIDENCE,
        "results": list(map(_plain, report.rows)),
        "remarks": report.remarks,
    }


def _plain(row: Row) -> dict[str, Any]:
    return {
        "name": row.name,
        "status": WORDS[row.status],
        "reason": row.reason,
        "base": _median(row.base),
        "head": _median(row.head),
        "unit": row.unit,
        "flag": row.flag,
        "change": row.change and row.change.estimate,
        "interval": row.change and [row.change.low, row.change.high],
        "threshold": row.threshold,
        "pairs": list(zip(row.base, row.head, strict=True)),
    }


def _median(scores: Sequence[float]) -> float | None:
    return statistics.median(scores) if scores else None


def _section(report: Report) -> tuple[str, Rows, list[str]]:
    totals = tables.totals_of(row.status for row in report.rows)
    rows = sorted(report.rows, key=lambda row: (worst_first(row.status), row.change or ()))
    causes = [(row.name, f"{WORDS[row.status]}: {row.reason}") for row in rows if row.reason]
    where = f"GPU {', '.join(report.devices)}" if report.devices else "no GPU"
    about = f"BASE is {report.base} and HEAD is {report.head}, with {where}. Positive is better"
    notes = [*tables.by_cause(causes), *report.remarks, about]
    shown = (_cells(row) for row in rows if row.status is not Outcome.SKIPPED)
    return f"HEAD against BASE: {totals}", [_HEADER, *shown], notes


def _cells(row: Row) -> list[str]:
    scores, change = (number(_median(side)) for side in (row.base, row.head)), row.change
    estimate = f"{change.estimate:+.1f}" if change else "-"
    interval = f"{change.low:+.1f} to {change.high:+.1f}" if change else "-"
    return [row.name, *scores, row.unit, estimate, interval, str(len(row.base)), WORDS[row.status]]

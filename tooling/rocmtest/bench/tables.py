"""Records as tables, for the terminal and for GitHub's step summary."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rocmtest.history.records import WORDS, Record, worst_first
from rocmtest.model import Outcome
from rocmtest.reports import step_summary
from rocmtest.tables import Rows, aligned, one_line
from rocmtest.text import readable

_BENCHMARK = "TestName SubTests nGPU Result Scores Units Flag LKGScores %Diff FinalResult"
_FUNCTIONAL = "TestName SubTests Status"
# GitHub drops a summary of over 1 MiB.
_MOST_MARKDOWN_ROWS = 1000


def number(value: float | None, form: str = ".6g") -> str:
    return "-" if value is None else format(value, form)


def _row(record: Record) -> list[str]:
    series, status = record.series, record.word
    if record.kind != "benchmark":
        return [series.test, series.subtest, status]
    ran = "FAIL" if record.score is None else "PASS"
    scores = [number(record.score), series.unit, series.flag, number(record.lkg)]
    gpus = str(record.extras.get("ngpu", 1))
    return [*series[:2], gpus, ran, *scores, number(record.change, "+.2f"), status]


def _sections(records: Sequence[Record]) -> Iterator[tuple[str, Rows, list[str]]]:
    """Yields each section's title, table and notes. The summary has the causes of skips."""
    for kind, title, header in [
        ("benchmark", "Benchmarks", _BENCHMARK),
        ("functional", "Functional tests", _FUNCTIONAL),
    ]:
        if not (own := [record for record in records if record.kind == kind]):
            continue
        totals = totals_of(record.status for record in own)
        shown = [record for record in own if record.status is not Outcome.SKIPPED]
        shown.sort(key=lambda record: worst_first(record.status))
        notes = by_cause((r.series.name, f"{r.word}: {r.reason}") for r in shown if r.reason)
        yield f"{title}: {totals}", [header.split(), *map(_row, shown)] if shown else [], notes


def totals_of(outcomes: Iterable[Outcome]) -> str:
    count = Counter(outcomes)
    return ", ".join(f"{count[each]} {word}" for each, word in WORDS.items() if count[each])


def by_cause(causes: Iterable[tuple[str, str]]) -> list[str]:
    """Groups pairs of a name and a cause into one note for each cause."""
    names: dict[str, list[str]] = {}
    for name, cause in causes:
        names.setdefault(cause, []).append(name)
    return [
        f"{first} and {len(others)} more: {cause}" if others else f"{first}: {cause}"
        for cause, (first, *others) in names.items()
    ]


def section_lines(title: str, rows: Rows, notes: Sequence[str]) -> list[str]:
    return [title, *aligned(rows), *map(one_line, notes)]


def section_markdown(title: str, rows: Rows, notes: Sequence[str]) -> list[str]:
    def plain(text: str) -> str:
        return step_summary.plain(readable(text))

    table = [f"| {' | '.join(map(plain, row))} |" for row in rows[: _MOST_MARKDOWN_ROWS + 1]]
    if table:
        table.insert(1, "|---" * len(rows[0]) + "|")
    if (left_out := len(rows) - 1 - _MOST_MARKDOWN_ROWS) > 0:
        notes = [f"{left_out} more rows are in the result files", *notes[:200]]
    return [f"### {title}", "", *table, "", *(f"- {plain(note)}" for note in notes), ""]


def terminal_lines(records: Sequence[Record]) -> Iterator[str]:
    for section in _sections(records):
        yield from (*section_lines(*section), "")


def markdown(records: Sequence[Record]) -> str:
    lines = (line for section in _sections(records) for line in section_markdown(*section))
    return "\n".join(lines) + "\n"

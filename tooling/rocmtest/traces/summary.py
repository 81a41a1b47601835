"""Sums a file up as a few titled tables."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rocmtest.traces.causal import CausalProfile
from rocmtest.traces.checks.speedups import SPEEDUP_HEADER, speedup_row
from rocmtest.traces.csv_table import Table
from rocmtest.traces.formats import Content
from rocmtest.traces.model import Trace
from rocmtest.traces.timemory import Profile

__all__ = ["Section", "summarize"]

_AGENT_COLUMNS = ("Name", "Product_Name", "Agent_Type", "Node_Id", "Cu_Count")


class Section(NamedTuple):
    """The first `text_columns` columns hold text, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1


def summarize(content: Content, top: int) -> Iterator[Section]:
    """Lists of names keep their `top` rows."""
    if isinstance(content, Trace):
        yield from _trace(content, top)
    elif isinstance(content, Profile):
        largest = sorted(content.rows, key=lambda row: -(row.value or 0))
        rows = [
            (r.name, r.metric, r.rank, r.depth, r.count, f"{r.value or 0:g} {r.unit}")
            for r in largest
        ]
        header = ("name", "metric", "rank", "depth", "count", "value")
        yield _top(Section("rows by value", header, rows, 2), top)
    elif isinstance(content, CausalProfile):
        title = f"Speed-ups from {len(content.experiments):,} experiments"
        yield Section(title, SPEEDUP_HEADER, list(map(speedup_row, content.speedups(1))), 2)
    else:
        yield _table(content, top)


def _top(section: Section, top: int) -> Section:
    count = len(section.rows)
    title = f"{'Top ' + str(top) + ' of' if count > top else 'All'} {count:,} {section.title}"
    return section._replace(title=title, rows=section.rows[:top])


def _table(table: Table, top: int) -> Section:
    agents = table.kind == "agents"
    header = [
        name for name in (_AGENT_COLUMNS if agents else table.columns) if name in table.columns
    ]
    rows = list(zip(*(table.columns[name] for name in header), strict=True))
    return (
        Section("Agents", header, rows, 3) if agents else _top(Section("rows", header, rows), top)
    )


def _trace(trace: Trace, top: int) -> Iterator[Section]:
    slices = trace.slices

    def totals(keys: Iterable[Hashable]) -> list[tuple[Any, str, str]]:
        sums: dict[Hashable, list[int]] = defaultdict(lambda: [0, 0])
        for key, duration in zip(keys, slices.dur, strict=True):
            sums[key][0] += 1
            sums[key][1] += max(duration, 0)
        return [
            (key, str(count), f"{ticks * 1000 / trace.ticks_per_second:.3f}")
            for key, (count, ticks) in sorted(sums.items(), key=lambda item: -item[1][1])
        ]

    title = f"{len(slices)} slices by category"
    yield Section(title, ("category", "slices", "total ms"), totals(slices.category))
    if len(slices):
        by_name = totals(zip(slices.name, slices.category, strict=True))
        rows = [(*key, count, time) for key, count, time in by_name]
        yield _top(
            Section("names by time", ("name", "category", "slices", "total ms"), rows, 2), top
        )
    if trace.counters:
        ranges = [
            (c.name, c.unit, len(c.ts), f"{min(c.values):g}", f"{max(c.values):g}")
            for c in sorted(trace.counters, key=lambda counter: -len(counter.ts))
        ]
        header = ("counter", "unit", "samples", "min", "max")
        yield _top(Section("counters by samples", header, ranges, 2), top)

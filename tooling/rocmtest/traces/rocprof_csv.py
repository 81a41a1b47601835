"""Maps the CSVs of rocprof v1, rocprofv2 and rocprof-compute: a kernel and its counters a row."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from rocmtest.traces.csv_table import Table
from rocmtest.traces.records import Records

__all__ = ["add_dispatches", "has_dispatches"]

# Each of the other columns is a counter.
_ABOUT_THE_DISPATCH = """index dispatch_id correlation_id kernelname kernel_name kernel_id node
gpu_id queue_id queue_index pid tid process_id thread_id grd grid_size wgr workgroup_size lds
lds_per_workgroup scr scratch_per_workitem vgpr arch_vgpr accum_vgpr sgpr wave_size fbar sig obj
dispatchns beginns endns completens durationns start_timestamp end_timestamp unnamed:"""
# Joining the passes of one run numbers the columns that they share.
_COPY_NUMBER = re.compile(r"[_. ]\d+$")


def _plain(column: str) -> str:
    return column.lower().replace("-", "_")


def has_dispatches(table: Table) -> bool:
    return table.kind == "kernels" and "gpu_id" in map(_plain, table.columns)


def add_dispatches(table: Table, records: Records[int]) -> None:
    columns = {_plain(name): values for name, values in table.columns.items()}

    def column(*names: str) -> Sequence[Any]:
        return next((columns[name] for name in names if name in columns), [None] * len(table))

    agents = [f"Agent {gpu}" for gpu in column("gpu_id")]
    starts = column("start_timestamp", "beginns")
    rows = zip(
        column("kernel_name", "kernelname"),
        starts,
        column("end_timestamp", "endns"),
        agents,
        column("queue_id"),
        column("pid", "process_id"),
        strict=True,
    )
    for index, (name, start, end, agent, queue, pid) in enumerate(rows):
        if start is not None:  # rocprof v1 takes times only with `--timestamp on`.
            track = (agent if queue is None else f"{agent} queue {queue}", pid, None)
            records.add("kernel_dispatch", name, start, end, track, None, index)
    for counter, values in _counters(table):
        for agent, start, value in zip(agents, starts, values, strict=True):
            if value is None:
                records.lost["counter values without a name or a number"] += 1
            else:
                records.sample(f"{agent} {counter}", "", start or 0, value)


def _counters(table: Table) -> Iterator[tuple[str, list[float | None]]]:
    others = set(_ABOUT_THE_DISPATCH.split())
    for name, cells in table.columns.items():
        if _COPY_NUMBER.sub("", _plain(name)) not in others and any(c != "" for c in cells):
            with suppress(ValueError):  # A column of text is no counter.
                yield name, [None if cell == "" else float(cell) for cell in cells]

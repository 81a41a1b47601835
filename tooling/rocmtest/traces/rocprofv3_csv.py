"""Maps a CSV of rocprofv3 onto the model. A slice's annotations are its row."""

import re
from collections.abc import Iterable
from itertools import repeat
from pathlib import Path
from typing import Any

from rocmtest.traces.csv_table import Table
from rocmtest.traces.files import gc_paused, shaped_as
from rocmtest.traces.model import COUNTER_SAMPLES, Trace
from rocmtest.traces.records import Records, category_of, thread_track
from rocmtest.traces.rocprof_csv import add_dispatches, has_dispatches

__all__ = ["KINDS_WITHOUT_EVENTS", "trace_of_table"]

KINDS_WITHOUT_EVENTS = ("agents", "stats")
# For each kind of file: the column of names, and the category if no column gives one.
_SLICES = {
    "api": ("Function", ""),
    "kernels": ("Kernel_Name", "kernel_dispatch"),
    "copies": ("Direction", "memory_copy"),
    "memory": ("Operation", ""),
    "pc_samples": ("Instruction", "pc_sampling"),
}
_API_IN_NAME = re.compile(r"(hip|hsa|marker|rccl|rocdecode|rocjpeg)_api_trace")


def trace_of_table(table: Table) -> Trace:
    records: Records[int] = Records()
    with shaped_as(table.source, "rocprofv3 CSV"), gc_paused():
        if not len(table):
            records.covers += _meant_for(table)
        elif has_dispatches(table):
            add_dispatches(table, records)
        elif table.kind in _SLICES:
            _add_slices(table, records)
        elif table.kind == "counters":
            columns = ("Agent_Id", "Counter_Name", "Start_Timestamp", "Counter_Value")
            for agent, name, ts, value in zip(*(_column(table, c) for c in columns), strict=True):
                records.sample(f"{_agent(agent)} {name}", "", ts or 0, value)
        return records.trace(table.source, "csv", table.row)


def _meant_for(table: Table) -> list[str]:
    """Without rows, only the header and rocprofv3's name for the file tell its categories."""
    if table.kind == "api":
        named = _API_IN_NAME.findall(Path(table.source).name)
        return [f"{named[-1]}_api"] if named else ["*_api", "openmp"]
    if table.kind == "memory":
        return ["scratch_memory" if "Queue_Id" in table.columns else "memory_allocation"]
    return [_SLICES[table.kind][1] if table.kind in _SLICES else COUNTER_SAMPLES]


def _column(table: Table, *names: str) -> Iterable[Any]:
    """The first of these columns that the file has."""
    present = (table.columns[name] for name in names if name in table.columns)
    return next(present, repeat(None, len(table)))


def _agent(cell: object) -> str:
    """Older files give the bare number."""
    return f"Agent {cell}" if isinstance(cell, int) else str(cell or "Agent")


def _add_slices(table: Table, records: Records[int]) -> None:
    name_column, fixed_category = _SLICES[table.kind]
    kinds = list(_column(table, "Domain", "Kind"))
    categories = {kind: fixed_category or category_of(str(kind)) for kind in set(kinds)}
    rows = zip(
        map(categories.__getitem__, kinds),
        map(str, table.columns[name_column]),
        _column(table, "Start_Timestamp", "Sample_Timestamp"),
        _column(table, "End_Timestamp", "Sample_Timestamp"),
        _column(table, "Process_Id"),
        _column(table, "Thread_Id"),
        _column(table, "Destination_Agent_Id", "Agent_Id"),
        _column(table, "Queue_Id"),
        strict=True,
    )
    for index, (category, name, start, end, pid, tid, agent, queue) in enumerate(rows):
        if table.kind == "api":
            track = thread_track(pid, tid)
        elif table.kind == "kernels":
            track = (f"{_agent(agent)} queue {queue}", pid, None)
        elif table.kind == "pc_samples":
            track = ("PC samples", pid, None)
        else:
            track = (f"{_agent(agent)} {category}", pid, None)
        # One file holds one side of each correlation, so it has no flows.
        records.add(category, name, start, end, track, None, index)

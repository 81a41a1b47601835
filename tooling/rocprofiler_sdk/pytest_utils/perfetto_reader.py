"""Perfetto traces and Chrome's JSON as a DataFrame with one row for each slice."""

from collections.abc import Iterator
from typing import Any

from rocmtest.traces import Trace, TraceError, read_trace
from rocmtest.traces.files import gc_paused
from rocmtest.traces.formats import PERFETTO_OR_CHROME
from rocprofiler_sdk.pytest_utils._inputs import Paths, import_pandas, path_list

__all__ = ["PerfettoReader"]

_COLUMNS = ("tp_index", "slice_id", "track_id", "category", "depth", "stack_id", "parent_stack_id")
_REST = ("ts", "dur", "name")


class PerfettoReader:
    def __init__(self, filename: Paths) -> None:
        self.filename = path_list(filename)

    def read(self) -> tuple[Any, dict[int, dict[str, Any]]]:
        """The DataFrame, and a record for each root slice."""
        pandas = import_pandas()
        rows: list[tuple[Any, ...]] = []
        roots: list[dict[str, Any]] = []
        with gc_paused():
            for index, path in enumerate(self.filename):
                trace = read_trace(path, PERFETTO_OR_CHROME)
                slices = list(_slice_rows(index, trace))
                roots += [_root_record(trace, row) for row in slices if row[4] == 0]
                rows += [*slices, *_counter_rows(index, trace)]
        if not rows:
            raise TraceError(f"{', '.join(self.filename)}: no slices")
        return pandas.DataFrame(rows, columns=[*_COLUMNS, *_REST]), dict(enumerate(roots))


def _slice_rows(index: int, trace: Trace) -> Iterator[tuple[Any, ...]]:
    """Slices with the same path of names from their root share a stack id."""
    stack_ids: dict[tuple[int, str, str], int] = {}
    latest: dict[tuple[int, int], int] = {}
    for number, (category, name, depth, ts, dur, track) in enumerate(trace.slices):
        parent = latest.get((track, depth - 1), 0)
        stack_id = stack_ids.setdefault((parent, category, name), len(stack_ids) + 1)
        latest[track, depth] = stack_id
        yield index, number, track, category, depth, stack_id, parent, ts, dur, name


def _counter_rows(index: int, trace: Trace) -> Iterator[tuple[Any, ...]]:
    """rocprofv3's hardware counters, which its tests count as rows."""
    for number, counter in enumerate(trace.counters):
        positive = (ts for ts, value in zip(counter.ts, counter.values, strict=True) if value > 0)
        if counter.name.lower().startswith("agent") and (ts := next(positive, None)) is not None:
            ids = (len(trace.slices) + number, len(trace.tracks) + number)
            yield index, *ids, "counter_collection", 0, 0, 0, ts, 0, counter.name


def _root_record(trace: Trace, row: tuple[Any, ...]) -> dict[str, Any]:
    record = dict(zip(_COLUMNS, row, strict=False))
    track, (ts, dur, name) = trace.tracks[record["track_id"]], row[len(_COLUMNS) :]
    record.update(name=name, ts=ts, rank=record["tp_index"], thread=record["track_id"])
    record.update(pid=track.pid, tid=track.tid, file=None, line=None)
    record["time.inc"] = dur / trace.ticks_per_second
    return record

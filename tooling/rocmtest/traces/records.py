"""Builds the model from the formats that store whole records: JSON, CSV and ROCpd."""

from array import array
from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import Any, Generic, TypeVar

from rocmtest.traces.model import (
    TIME_LIMIT,
    Annotations,
    Counter,
    Flow,
    Problem,
    ProblemKind,
    Slices,
    Trace,
    Track,
    losses,
)

__all__ = ["Records", "category_of", "thread_track"]

Origin = TypeVar("Origin")

_CATEGORY_BY_PREFIX = {
    "HIP_": "hip_api",
    "HSA_": "hsa_api",
    "MARKER_": "marker_api",
    "ROCDECODE_": "rocdecode_api",
    "ROCJPEG_": "rocjpeg_api",
    "OMPT": "openmp",
    "KFD_": "kfd_events",
}


@lru_cache(maxsize=256)
def category_of(kind: str) -> str:
    """The category that rocprofv3 gives to a kind of record in its Perfetto and OTF2 output."""
    for prefix, category in _CATEGORY_BY_PREFIX.items():
        if kind.startswith(prefix):
            return category
    return kind.lower() if kind.isupper() else kind


def thread_track(pid: Any, tid: Any) -> tuple[str, Any, Any]:
    return f"Thread {tid}", pid, tid


class Records(Generic[Origin]):
    """Collects records in any order. Each keeps its origin, from which its annotations come."""

    def __init__(self) -> None:
        self.lost: Tally[str] = Tally()
        self.covers: list[str] = []
        self._rows: list[tuple[int, int, str, str, int, Hashable, Origin]] = []
        self._tracks: dict[tuple[str, int | None, int | None], int] = {}
        self._samples: dict[tuple[str, str], list[tuple[int, float]]] = defaultdict(list)

    def add(
        self,
        category: str,
        name: str,
        start: int,
        end: int,
        track: tuple[str, int | None, int | None],
        correlation: Hashable,
        origin: Origin,
    ) -> None:
        """Records that share a correlation other than None are joined by flows."""
        _require_time(start)
        _require_time(end)
        if not isinstance(name, str):
            raise TypeError(f"the name {name!r} is not text")
        index = self._tracks.setdefault(track, len(self._tracks))
        self._rows.append((start, end, category, name, index, correlation, origin))

    def sample(self, name: str, unit: str, ts: int, value: float) -> None:
        _require_time(ts)
        if not isinstance(unit, str):
            raise TypeError(f"the unit {unit!r} is not text")
        self._samples[name, unit].append((ts, float(value)))

    def trace(self, source: str, format: str, annotate: Callable[[Origin], Annotations]) -> Trace:
        self._rows.sort(key=lambda row: (row[0], -row[1]))
        starts, ends, categories, names, tracks, correlations, origins = (
            zip(*self._rows, strict=True) if self._rows else [()] * 7
        )
        durations = array("q", (end - start for start, end in zip(starts, ends, strict=True)))
        depths = array("q", _depths(starts, ends, tracks))
        slices = Slices(categories, names, depths, array("q", starts), durations, tracks)
        return Trace(
            source,
            format,
            slices,
            [Track(*track) for track in self._tracks],
            [Counter.of(*key, samples) for key, samples in self._samples.items()],
            (*_backwards(slices), *losses(self.lost)),
            annotations=lambda index: annotate(origins[index]),
            find_flows=lambda: _flows(correlations),
            covers=self.covers,
        )


def _require_time(value: object) -> None:
    if type(value) is not int or not 0 <= value < TIME_LIMIT:
        raise ValueError(f"{value!r} is not a timestamp")


def _depths(
    starts: tuple[int, ...], ends: tuple[int, ...], tracks: tuple[int, ...]
) -> Iterator[int]:
    """A record is nested in the earlier ones of its track that contain it."""
    open_ends: dict[int, list[int]] = defaultdict(list)
    for start, end, track in zip(starts, ends, tracks, strict=True):
        stack = open_ends[track]
        while stack and (stack[-1] <= start or stack[-1] < end):
            stack.pop()
        yield len(stack)
        stack.append(end)


def _backwards(slices: Slices) -> Iterator[Problem]:
    # A record has an end by construction, so here even -1 is a negative duration.
    names = Tally(name for name, dur in zip(slices.name, slices.dur, strict=True) if dur < 0)
    for name, count in names.items():
        yield Problem(ProblemKind.NEGATIVE_DURATION, f"{name!r} ends before it starts", count)


def _flows(correlations: tuple[Hashable, ...]) -> Iterator[Flow]:
    latest: dict[Hashable, int] = {}
    for index, correlation in enumerate(correlations):
        if correlation is not None:
            if correlation in latest:
                yield Flow(latest[correlation], index)
            latest[correlation] = index

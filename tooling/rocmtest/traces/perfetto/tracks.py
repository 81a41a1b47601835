"""Keeps the track descriptors, and the samples of the counter tracks."""

from array import array
from collections.abc import Hashable
from dataclasses import dataclass, field
from operator import le
from typing import Any

from rocmtest.traces.model import Counter, Track
from rocmtest.traces.perfetto.schema import text

__all__ = ["Lane", "Samples", "Tracks"]

_UNITS = {1: "ns", 2: "count", 3: "bytes"}
_BUILT_IN_COUNTERS = {1: ("thread_time", "ns"), 2: ("thread_instruction_count", "count")}
_MAX_ANCESTORS = 64


@dataclass(slots=True)
class Lane:
    """A track's state while its events are paired."""

    number: int
    stack: list[int] = field(default_factory=list)
    unsettled: int = 0
    """How many slices on the stack already have their end."""
    ended_early: int = -1
    """The depth of the outermost slice that ended before its children."""


class Samples:
    """One counter track's samples in file order."""

    def __init__(self) -> None:
        self.ts = array("q")
        self.values = array("d")
        self.incremental = False

    def add(self, ts: int, value: float, totals: dict["Samples", float]) -> None:
        """Increments add up in `totals`, which belongs to the sequence that wrote them."""
        if self.incremental:
            value = totals[self] = totals.get(self, 0) + value
        self.ts.append(ts)
        self.values.append(value)


class Tracks:
    def __init__(self) -> None:
        self.lanes: dict[Hashable, Lane] = {}
        self._descriptors: dict[Hashable, Any] = {}
        self._threads: dict[Track, Hashable] = {}
        self._samples: dict[int, Samples] = {}

    def declare(self, descriptor: Any) -> None:
        """A later descriptor adds to an earlier one, as when a thread is given a name."""
        known = self._descriptors.setdefault(descriptor.uuid, type(descriptor)())
        known.MergeFrom(descriptor)
        if known.HasField("thread"):
            self.add_thread(known.thread, descriptor.uuid)
        if known.HasField("counter"):
            self.samples(descriptor.uuid).incremental = known.counter.incremental

    def add_thread(self, thread: Any, key: Hashable) -> None:
        self._threads.setdefault(Track("", thread.pid, thread.tid), key)

    def key_of(self, track: Track) -> Hashable:
        """An event that gives a thread by its numbers belongs on that thread's own track."""
        return self._threads.get(track, track)

    def lane(self, key: Hashable) -> Lane:
        return self.lanes.get(key) or self.lanes.setdefault(key, Lane(len(self.lanes)))

    def samples(self, uuid: int) -> Samples:
        return self._samples.get(uuid) or self._samples.setdefault(uuid, Samples())

    def describe(self, key: Hashable) -> Track:
        """`key` is a uuid, or the track itself for events that predate descriptors."""
        if isinstance(key, Track):
            return key
        if (track := self._descriptors.get(key)) is None:
            return Track("")
        name = _name(track) or text(track.thread.name or track.process.name)
        if track.HasField("thread"):
            return Track(name or f"Thread {track.thread.tid}", track.thread.pid, track.thread.tid)
        for _ in range(_MAX_ANCESTORS):
            if track.HasField("thread"):
                return Track(name, track.thread.pid, track.thread.tid)
            if track.HasField("process"):
                return Track(name, track.process.pid)
            if (track := self._descriptors.get(track.parent)) is None:
                break
        return Track(name)

    def counters(self) -> list[Counter]:
        return [self._counter(uuid, s) for uuid, s in self._samples.items() if s.ts]

    def _counter(self, uuid: int, samples: Samples) -> Counter:
        name, unit, scale = "", "", 1
        if (track := self._descriptors.get(uuid)) is not None:
            name, unit = _BUILT_IN_COUNTERS.get(track.counter.type, ("", ""))
            name = _name(track) or name
            unit = text(track.counter.unit_name) or _UNITS.get(track.counter.unit, unit)
            scale = max(track.counter.multiplier, 1)
        times, values = samples.ts, samples.values
        if scale != 1:
            values = array("d", [value * scale for value in values])
        if all(map(le, times, times[1:])):
            return Counter(name, unit, times, values)
        return Counter.of(name, unit, zip(times, values, strict=True))


def _name(track: Any) -> str:
    return text(track.name or track.static_name or track.atrace_name)

"""The one model that every format is read onto. Slices and samples are kept in columns."""

from array import array
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

__all__ = ["Counter", "Flow", "Problem", "ProblemKind", "Slice", "Slices", "Trace", "Track"]

UNFINISHED = -1
NANOSECONDS = 10**9
TIME_LIMIT = 2**63
# Stands for the counters among the categories that a file lacks.
COUNTER_SAMPLES = "counter samples"

Annotations = Mapping[str, object]


class Slice(NamedTuple):
    """One row. `dur` is -1 if the slice never ended; `track` indexes `Trace.tracks`."""

    category: str
    name: str
    depth: int
    ts: int
    dur: int
    track: int = 0


@dataclass(frozen=True, repr=False)
class Slices:
    """Columns of equal length, in order of start time."""

    category: Sequence[str] = ()
    name: Sequence[str] = ()
    depth: Sequence[int] = ()
    ts: Sequence[int] = ()
    dur: Sequence[int] = ()
    track: Sequence[int] = ()

    @classmethod
    def of(cls, rows: Iterable[Slice]) -> "Slices":
        return cls(*zip(*rows, strict=True))

    def _columns(self) -> tuple[Sequence[object], ...]:
        return self.category, self.name, self.depth, self.ts, self.dur, self.track

    def __len__(self) -> int:
        return len(self.ts)

    def __iter__(self) -> Iterator[Slice]:
        return map(Slice._make, zip(*self._columns(), strict=True))

    def __getitem__(self, index: int) -> Slice:
        return Slice._make(column[index] for column in self._columns())

    def __repr__(self) -> str:
        return f"<{len(self)} slices>"


@dataclass(frozen=True)
class Track:
    """A thread, a queue or another line that slices nest on."""

    name: str
    pid: int | None = None
    tid: int | None = None


@dataclass(frozen=True)
class Counter:
    """The samples of one counter, in order of time."""

    name: str
    unit: str = ""
    ts: Sequence[int] = field(default=(), repr=False)
    values: Sequence[float] = field(default=(), repr=False)

    @classmethod
    def of(cls, name: str, unit: str, samples: Iterable[tuple[int, float]]) -> "Counter":
        ordered = sorted(samples, key=itemgetter(0))
        times, values = map(itemgetter(0), ordered), map(itemgetter(1), ordered)
        return cls(name, unit, array("q", times), array("d", values))


class Flow(NamedTuple):
    """An arrow between two slices, given by their indices."""

    source: int
    target: int


class ProblemKind(Enum):
    UNFINISHED = "unfinished slices"
    NEGATIVE_DURATION = "negative durations"
    LOST_DATA = "lost data"


@dataclass(frozen=True)
class Problem:
    """A flaw in a file that can still be read, and how often it occurs."""

    kind: ProblemKind
    detail: str
    count: int = 1


STRAY_ENDS = "ends of slices that never began"


def losses(causes: Tally[str]) -> tuple[Problem, ...]:
    return tuple(Problem(ProblemKind.LOST_DATA, cause, n) for cause, n in causes.items() if n)


@dataclass(frozen=True)
class Trace:
    """What one file holds. Times are in ticks, which are nanoseconds in all formats but OTF2."""

    source: str
    format: str
    slices: Slices = Slices()
    tracks: Sequence[Track] = field(default=(Track(""),), repr=False)
    counters: Sequence[Counter] = field(default=(), repr=False)
    problems: Sequence[Problem] = ()
    ticks_per_second: int = NANOSECONDS
    annotations: Callable[[int], Annotations] = field(default=lambda index: {}, repr=False)
    """Decodes the annotations of the slice with this index."""
    find_flows: Callable[[], Iterable[Flow]] = field(default=tuple, repr=False)
    covers: Sequence[str] = field(default=(), repr=False)
    """Patterns of categories that would be in this file if the run had any."""

    @cached_property
    def flows(self) -> Sequence[Flow]:
        return tuple(self.find_flows())

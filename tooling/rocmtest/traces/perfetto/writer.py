"""Writes named slices on named tracks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath
from rocmtest.traces.model import TIME_LIMIT, Span
from rocmtest.traces.perfetto.schema import BEGIN, END, STATE_CLEARED, FullTrace

__all__ = ["write_spans"]

_SEQUENCE = 1


def write_spans(path: StrPath, spans: Iterable[Span]) -> None:
    by_track: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if not 0 <= span.ts <= span.ts + span.dur < TIME_LIMIT:
            raise TraceError(f"{path}: {span.name!r} has start {span.ts} and duration {span.dur}")
        by_track[span.track].append(span)
    trace = FullTrace()
    trace.packet.add(sequence=_SEQUENCE, flags=STATE_CLEARED)
    lanes = ((name, lane) for name, members in by_track.items() for lane in _lanes(members))
    for uuid, (name, lane) in enumerate(lanes, start=1):
        trace.packet.add(sequence=_SEQUENCE, track={"uuid": uuid, "name": _encode(name)})
        for ts, begun in lane:
            packet = trace.packet.add(sequence=_SEQUENCE, timestamp=ts)
            packet.event.track = uuid
            packet.event.type = END if begun is None else BEGIN
            if begun is not None:
                _describe(packet.event, begun)
    Path(path).write_bytes(trace.SerializeToString())


def _lanes(spans: list[Span]) -> Iterator[list[tuple[int, Span | None]]]:
    """The begins and ends of each lane.

    An end closes the newest open slice, so spans that overlap without nesting would swap their
    ends. They get another lane, which viewers draw on the same track.
    """
    waiting = sorted(spans, key=lambda span: (span.ts, -span.dur))
    while waiting:
        lane: list[tuple[int, Span | None]] = []
        open_ends: list[int] = []
        overlapping = []
        for span in waiting:
            while open_ends and open_ends[-1] <= span.ts:
                lane.append((open_ends.pop(), None))
            if open_ends and open_ends[-1] < span.ts + span.dur:
                overlapping.append(span)
            else:
                lane.append((span.ts, span))
                open_ends.append(span.ts + span.dur)
        yield lane + [(end, None) for end in reversed(open_ends)]
        waiting = overlapping


def _describe(event: Any, span: Span) -> None:
    event.name = _encode(span.name)
    if span.category:
        event.categories.append(_encode(span.category))
    for key, value in span.annotations.items():
        annotation = event.annotations.add(key=_encode(key))
        if isinstance(value, bool):
            annotation.bool = value
        elif isinstance(value, int) and -TIME_LIMIT <= value < TIME_LIMIT:
            annotation.int = value
        elif isinstance(value, float):
            annotation.double = value
        else:
            annotation.text = _encode(str(value))


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")

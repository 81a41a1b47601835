"""Writes named slices on named tracks as a Perfetto trace.

Every run writes one, and importing protobuf would take longer than encoding these few fields.
`perfetto/schema.py` has their numbers.
"""

import functools
import os
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from rocmtest.traces.errors import TraceError

__all__ = ["Span", "write_spans"]

_LIMIT = 2**63
_ONE_BYTE = [bytes([value]) for value in range(0x80)]


class Span(NamedTuple):
    """A slice to be written, with its start and duration in nanoseconds."""

    track: str
    name: str
    ts: int
    dur: int
    category: str = ""
    annotations: Mapping[str, object] = {}


def write_spans(path: str | os.PathLike[str], spans: Iterable[Span]) -> None:
    by_track: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if not 0 <= span.ts <= span.ts + span.dur < _LIMIT:
            raise TraceError(f"{path}: {span.name!r} has start {span.ts} and duration {span.dur}")
        by_track[span.track].append(span)
    sequence = _number(10, 1)
    lanes = ((name, lane) for name, members in by_track.items() for lane in _lanes(members))
    with open(path, "wb") as file:
        file.write(_bytes(1, sequence + _number(13, 1)))  # This one clears the sequence's state.
        for uuid, (name, lane) in enumerate(lanes, start=1):
            file.write(_bytes(1, sequence + _bytes(60, _number(1, uuid) + _text(2, name))))
            file.writelines(_events(lane, uuid, sequence))


def _events(lane: list[tuple[int, Span | None]], uuid: int, sequence: bytes) -> Iterator[bytes]:
    """A run may have a million spans, so what the packets share is encoded only once."""
    begin, end = (_number(9, kind) + _number(11, uuid) for kind in (1, 2))
    end, last, stamp = _bytes(11, end), -1, b""
    for ts, begun in lane:
        if ts != last:
            last, stamp = ts, _number(8, ts) + sequence
        packet = stamp + (end if begun is None else _bytes(11, begin + _description(begun)))
        yield b"\x0a" + _varint(len(packet)) + packet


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


def _description(span: Span) -> bytes:
    fields = _text(23, span.name) + _category(span.category)
    for key, value in span.annotations.items():
        if isinstance(value, bool):
            encoded = _number(2, value)
        elif isinstance(value, int) and -_LIMIT <= value < _LIMIT:
            encoded = _number(4, value % (2 * _LIMIT))
        elif isinstance(value, float):
            encoded = struct.pack("<Bd", 5 << 3 | 1, value)
        else:
            encoded = _text(6, str(value))
        fields += _bytes(4, _text(10, key) + encoded)
    return fields


@functools.lru_cache(maxsize=64)
def _category(name: str) -> bytes:
    return _text(22, name) if name else b""


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _text(field: int, text: str) -> bytes:
    return _bytes(field, text.encode(errors="replace"))


def _bytes(field: int, data: bytes) -> bytes:
    size = len(data)
    return _TAGS[field] + (_ONE_BYTE[size] if size < 0x80 else _varint(size)) + data


def _varint(value: int) -> bytes:
    if value < 0x80:
        return _ONE_BYTE[value]
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


#: How each field of bytes begins, by its number.
_TAGS = [_varint(field << 3 | 2) for field in range(64)]

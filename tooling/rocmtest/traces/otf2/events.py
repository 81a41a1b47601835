"""Decodes one location's events, and pairs its enters and leaves into visits to regions."""

import struct
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rocmtest.traces.errors import TraceError
from rocmtest.traces.otf2.definitions import Definition, LocalDefinitions
from rocmtest.traces.otf2.encoding import (
    END_OF_CHUNK,
    END_OF_FILE,
    HEADER_SIZE,
    UNDEFINED,
    Fields,
    body_range,
    chunks,
    overrun,
)

__all__ = ["Attributes", "Timeline", "Visit"]

MAX_DEPTH = 10_000
_TIMESTAMP, _ATTRIBUTES, _ENTER, _LEAVE, _METRIC = 5, 6, 12, 13, 31
_CONTEXT_ENTER, _CONTEXT_LEAVE = 66, 67
# Records that hold one number and no length. The number's own size byte serves as one.
_ONE_NUMBER = {_ENTER, _LEAVE, 16, 17, 20, 21, 24, 28, 29, 30}
_FIXED_TYPES = {1: "B", 2: "H", 5: "b", 6: "h", 9: "f", 10: "d"}
_SIGNED_BITS = {7: 32, 8: 64}
_REFERENCE_TYPES = {11: "string", 12: "attribute", 13: "location", 14: "region"}
_UINT32, _INT64, _DOUBLE = 3, 8, 10

Attributes = Mapping[Definition, object]
Visit = tuple[Definition, int, int | None, int, Attributes | None, Attributes | None]
"""The region, start, end, depth, and the attributes of the enter and of the leave."""


class Timeline:
    """One location's visits in order of leaving, then those never left; and its metrics."""

    def __init__(self, location: Definition, local: LocalDefinitions, lost: Counter[str]) -> None:
        self.location = location
        self.visits: list[Visit] = []
        self.samples: dict[Definition, list[tuple[int, float]]] = defaultdict(list)
        self.event_count = 0
        self._local = local
        self._lost = lost
        self._stack: list[tuple[Definition, int, Attributes | None]] = []
        # Records repeat byte for byte, so each is decoded once.
        self._regions: dict[bytes, Definition] = {}
        self._attributes: dict[bytes, Attributes] = {}

    def read(self, path: Path, data: bytes, chunk_size: int) -> None:
        for offset, chunk in chunks(path, data, chunk_size):
            try:
                count, ended = self._read_chunk(path, offset, chunk)
            except (IndexError, struct.error):
                raise overrun(path, data, offset + len(chunk)) from None
            self.event_count += count
            if (last := int.from_bytes(chunk[10:HEADER_SIZE], "little")) != self.event_count:
                cause = f"damaged: this chunk should end with event {last}, not {self.event_count}"
                raise TraceError.at(path, offset, cause)
            if ended:
                break
        for depth, (region, start, attributes) in enumerate(self._stack):
            self.visits.append((region, start, None, depth, attributes, None))

    def _read_chunk(self, path: Path, offset: int, chunk: bytes) -> tuple[int, bool]:
        """The number of events in the chunk, and whether it is the file's last."""
        stack, add_visit = self._stack, self.visits.append
        known_region, known_attributes = self._regions.get, self._attributes.get
        unpack_time = struct.Struct("<Q").unpack_from
        corrected = self._local.corrected if self._local.has_clock_offsets else None
        position, count, time = HEADER_SIZE, 0, 0
        attributes: Attributes | None = None
        while True:
            kind = chunk[position]
            if kind == _TIMESTAMP:
                (time,) = unpack_time(chunk, position + 1)
                if corrected:
                    time = corrected(time)
                position += 9
                kind = chunk[position]
            if kind == _ATTRIBUTES:
                end = position + 2 + chunk[position + 1]
                if (attributes := known_attributes(chunk[position:end])) is None:
                    attributes, end = self._decode_attributes(path, offset, chunk, position)
                position = end
                kind = chunk[position]
            if kind in (_ENTER, _LEAVE, _CONTEXT_ENTER, _CONTEXT_LEAVE):
                end = position + 2 + chunk[position + 1]
                region = known_region(chunk[position:end])
                if region is None:
                    region = self._decode_region(path, offset, chunk, position)
                if not kind & 1:  # Both kinds of enter are even.
                    stack.append((region, time, attributes))
                    if len(stack) > MAX_DEPTH:
                        cause = f"regions are nested more than {MAX_DEPTH:,} deep"
                        raise TraceError.at(path, offset + position, cause)
                elif stack and stack[-1][0] is region:
                    _, start, entered = stack.pop()
                    add_visit((region, start, time, len(stack), entered, attributes))
                else:
                    self._leave_out_of_turn(region, time, attributes)
            elif kind in (END_OF_CHUNK, END_OF_FILE):
                return count, kind == END_OF_FILE
            elif kind in _ONE_NUMBER and chunk[position + 1] == 0xFF:
                end = position + 2
            else:
                fields, end = _record(path, offset, chunk, position)
                if kind == _METRIC:
                    self._add_samples(fields, time)
            position = end
            attributes = None
            count += 1

    def _leave_out_of_turn(self, region: Definition, time: int, left: Attributes | None) -> None:
        """Kernels can overlap slightly, so a leave closes the nearest enter of its own region."""
        stack = self._stack
        for position in reversed(range(len(stack))):
            if stack[position][0] is region:
                _, start, entered = stack.pop(position)
                self.visits.append((region, start, time, len(stack), entered, left))
                return
        self._lost["leaves of regions that were never entered"] += 1

    def _decode_region(self, path: Path, offset: int, chunk: bytes, position: int) -> Definition:
        fields, end = _record(path, offset, chunk, position)
        kind = "calling_context"
        if chunk[position] in _ONE_NUMBER:
            kind, fields = "region", Fields(path, chunk[position + 1 : end], offset + position)
        region: Definition = self._local.find(kind, fields.number(), fields)
        self._regions[chunk[position:end]] = region
        return region

    def _decode_attributes(
        self, path: Path, offset: int, chunk: bytes, position: int
    ) -> tuple[Attributes, int]:
        fields, end = _record(path, offset, chunk, position)
        attributes = {}
        for _ in range(fields.number()):
            attribute = self._local.find("attribute", fields.number(), fields)
            attributes[attribute] = self._value(fields.byte(), fields)
        self._attributes[chunk[position:end]] = attributes
        return attributes, end

    def _value(self, kind: int, fields: Fields) -> Any:
        if kind in _FIXED_TYPES:
            return fields.fixed(_FIXED_TYPES[kind])
        if kind in _SIGNED_BITS:
            return fields.signed(_SIGNED_BITS[kind])
        number = fields.number()
        if kind not in _REFERENCE_TYPES:
            return number & 0xFFFFFFFF if kind == _UINT32 else number
        if number == UNDEFINED:
            return None
        return self._local.find(_REFERENCE_TYPES[kind], number, fields)

    def _add_samples(self, fields: Fields, time: int) -> None:
        members = self._local.find("metric", fields.number(), fields)
        for member in members[: fields.byte()]:
            kind = fields.byte()
            value: float = fields.signed() if kind == _INT64 else fields.number()
            if kind == _DOUBLE:
                (value,) = struct.unpack("<d", struct.pack("<Q", value))
            self.samples[member].append((time, value))


def _record(path: Path, offset: int, chunk: bytes, position: int) -> tuple[Fields, int]:
    start, end = body_range(chunk, position)
    if end >= len(chunk):
        raise IndexError(end)
    return Fields(path, chunk[start:end], offset + position), end

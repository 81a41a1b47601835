"""Decodes one location's events, and pairs its enters and leaves into visits to regions."""

import struct
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.errors import TraceError
from rocmtest.traces.model import TIME_LIMIT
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

__all__ = ["Attributes", "Timeline"]

MAX_DEPTH = 10_000
NO_CATEGORY = "unk"
_TIMESTAMP, _ATTRIBUTES, _ENTER, _LEAVE, _METRIC = 5, 6, 12, 13, 31
_CONTEXT_ENTER, _CONTEXT_LEAVE = 66, 67
# Records that hold one number and no length. The number's own size byte serves as one.
_ONE_NUMBER = {_ENTER, _LEAVE, 16, 17, 20, 21, 24, 28, 29, 30}
_FIXED_TYPES = {1: "B", 2: "H", 5: "b", 6: "h", 9: "f", 10: "d"}
_SIGNED_BITS = {7: 32, 8: 64}
_REFERENCE_TYPES = {11: "string", 12: "attribute", 13: "location", 14: "region"}
_UINT32, _INT64, _DOUBLE = 3, 8, 10


class Attributes(dict[Definition, object]):
    """An event's attributes. rocprofv3 gives the category in the one of that name."""

    category = NO_CATEGORY


NO_ATTRIBUTES = Attributes()


class Timeline:
    """One location's visits to regions, as columns in order of entering; and its metrics."""

    def __init__(
        self,
        location: Definition,
        local: LocalDefinitions,
        lost: Counter[str],
        allowance: Allowance,
    ) -> None:
        self.location = location
        self.regions: list[Definition] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.depths: list[int] = []
        self.on_enter: list[Attributes] = []
        self.on_leave: dict[int, Attributes] = {}
        self.left: list[int] = []
        """The visits that ended, in order of leaving."""
        self.open: list[int] = []
        self.samples: dict[Definition, list[tuple[int, float]]] = defaultdict(list)
        self.event_count = 0
        self._local = local
        self._lost = lost
        self._allowance = allowance
        # Records repeat byte for byte, so each is decoded once.
        self._regions: dict[bytes, Definition] = {}
        self._attributes: dict[bytes, Attributes] = {}

    def categories(self) -> list[str]:
        categories = [attributes.category for attributes in self.on_enter]
        for visit, attributes in self.on_leave.items():
            if categories[visit] == NO_CATEGORY:
                categories[visit] = attributes.category
        return categories

    def read(self, path: Path, data: bytes, chunk_size: int) -> None:
        for offset, chunk in chunks(path, data, chunk_size):
            self._allowance.grant(len(chunk), offset)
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
        if any(not 0 <= min(t) <= max(t) < TIME_LIMIT for t in (self.starts, self.ends) if t):
            raise TraceError(f"{path}: damaged: a timestamp does not fit in 63 bits")
        for depth, visit in enumerate(self.open):
            self.depths[visit] = depth

    def _read_chunk(self, path: Path, offset: int, chunk: bytes) -> tuple[int, bool]:
        """The number of events in the chunk, and whether it is the file's last."""
        stack, regions, ends, depths = self.open, self.regions, self.ends, self.depths
        add_start, add_attributes, add_left = (
            self.starts.append,
            self.on_enter.append,
            self.left.append,
        )
        known_region, known_attributes = self._regions.get, self._attributes.get
        unpack_time = struct.Struct("<Q").unpack_from
        corrected = self._local.corrected if self._local.has_clock_offsets else None
        position, count, time = HEADER_SIZE, 0, 0
        attributes = NO_ATTRIBUTES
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
                attributes = known_attributes(chunk[position:end], NO_ATTRIBUTES)
                if attributes is NO_ATTRIBUTES:
                    attributes, end = self._decode_attributes(path, offset, chunk, position)
                position = end
                kind = chunk[position]
            if kind in (_ENTER, _LEAVE, _CONTEXT_ENTER, _CONTEXT_LEAVE):
                end = position + 2 + chunk[position + 1]
                region = known_region(chunk[position:end])
                if region is None:
                    region = self._decode_region(path, offset, chunk, position)
                if not kind & 1:  # Both kinds of enter are even.
                    stack.append(len(regions))
                    regions.append(region)
                    add_start(time)
                    add_attributes(attributes)
                    ends.append(time)
                    depths.append(0)
                    if len(stack) > MAX_DEPTH:
                        cause = f"regions are nested more than {MAX_DEPTH:,} deep"
                        raise TraceError.at(path, offset + position, cause)
                elif (stack and regions[stack[-1]] is region) or self._bring_to_top(region):
                    visit = stack.pop()
                    ends[visit], depths[visit] = time, len(stack)
                    add_left(visit)
                    if attributes:
                        self.on_leave[visit] = attributes
            elif kind in (END_OF_CHUNK, END_OF_FILE):
                return count, kind == END_OF_FILE
            elif kind in _ONE_NUMBER and chunk[position + 1] == 0xFF:
                end = position + 2
            else:
                fields, end = _record(path, offset, chunk, position)
                if kind == _METRIC:
                    self._add_samples(fields, time)
            position = end
            attributes = NO_ATTRIBUTES
            count += 1

    def _bring_to_top(self, region: Definition) -> bool:
        """Kernels can overlap slightly, so a leave closes the nearest enter of its own region."""
        for position in reversed(range(len(self.open))):
            if self.regions[self.open[position]] is region:
                self._allowance.spend((len(self.open) - position) // 2)
                self.open.append(self.open.pop(position))
                return True
        self._allowance.spend(len(self.open) // 2)
        self._lost["leaves of regions that were never entered"] += 1
        return False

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
        attributes = Attributes()
        for _ in range(fields.number()):
            attribute = self._local.find("attribute", fields.number(), fields)
            attributes[attribute] = self._value(fields.byte(), fields)
            if attribute.name == "category":
                attributes.category = str(attributes[attribute])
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

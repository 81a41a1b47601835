"""Reads an archive's anchor file, its global definitions, and each location's local ones."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import read_plain
from rocmtest.traces.otf2.encoding import UNDEFINED, Fields, check_header, records

__all__ = ["Definition", "Definitions", "LocalDefinitions"]

_MAGIC = b"OTF2\0"
_ANCHOR_END = b"\x02\x01"
_POSIX, _UNCOMPRESSED, _NEWEST_FORMAT = 1, 1, 2
_CHUNK_SIZES = range(256 << 10, (16 << 20) + 1)
_CLOCK_PROPERTIES, _STRING, _METRIC_CLASS, _METRIC_INSTANCE = 5, 10, 20, 21
_MAPPING_TABLE, _CLOCK_OFFSET = 5, 6

# The fields after a definition's id and name, each as `name:how`: a byte, a number, or the kind of
# definition that it refers to.
_LAYOUTS = {
    11: ("attribute", "type:byte"),
    12: ("system_tree_node", "class_name:string parent:system_tree_node"),
    13: ("location_group", "type:byte system_tree_parent:system_tree_node"),
    14: ("location", "type:byte number_of_events:number group:location_group"),
    15: ("region", "description:string"),
    19: ("metric_member", "description:string _:byte _:byte _:byte _:byte _:number unit:string"),
}
_CALLING_CONTEXT = 34
_MAPPED_KINDS = {0: "string", 1: "attribute", 2: "location", 3: "region", 5: "metric"}
_MAPPED_KINDS |= {10: "calling_context", 14: "location_group"}


class Definition:
    """A region, a location or the like. Its other fields are attributes, as in the otf2 package."""

    def __init__(self, kind: str, ref: int) -> None:
        self._kind = kind
        self._ref = ref
        self.name = ""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)  # Only here so that type checkers allow the other fields.

    def __repr__(self) -> str:
        return f"{self._kind} [{self._ref}] {self.name!r}"


class Definitions:
    def __init__(self, anchor: Path, data: bytes) -> None:
        self.anchor = anchor
        self.ticks_per_second = 0
        self.tables: dict[str, dict[int, Any]] = defaultdict(dict)
        promised = self._read_anchor(data)
        path = anchor.with_suffix(".def")
        data = read_plain(path)
        found = list(records(path, data, self.definition_chunk_size))
        if len(found) != promised:
            cause = f"damaged: it holds {len(found)} definitions, but {anchor.name} says {promised}"
            raise TraceError.at(path, len(data), cause)
        self._define(found)
        if not self.ticks_per_second:
            raise TraceError.at(path, 0, "damaged: it does not give the clock's resolution")

    def _read_anchor(self, data: bytes) -> int:
        """Keeps the chunk sizes, and returns the number of global definitions."""
        if not data.startswith(_MAGIC[: len(data) - 2], 2) or len(data) < 3:
            raise TraceError.at(self.anchor, 0, "not an OTF2 anchor file")
        if not data.rstrip(b"\0").endswith(_ANCHOR_END):
            raise TraceError.at(self.anchor, len(data), "truncated: the end mark is missing")
        check_header(self.anchor, data, 0)
        fields = Fields(self.anchor, data[2 + len(_MAGIC) :], 2 + len(_MAGIC))
        _, trace_format, _, _, _ = (fields.byte() for _ in range(5))
        self.event_chunk_size, self.definition_chunk_size = fields.fixed("Q"), fields.fixed("Q")
        if trace_format > _NEWEST_FORMAT:
            raise fields.error(f"OTF2 trace format {trace_format} is not supported")
        if not all(n in _CHUNK_SIZES for n in (self.event_chunk_size, self.definition_chunk_size)):
            raise fields.error("damaged: a chunk size is outside 256 KiB to 16 MiB")
        if (fields.byte(), fields.byte()) != (_POSIX, _UNCOMPRESSED):
            raise fields.error("compressed and SIONlib archives are not supported")
        _locations, definitions = fields.fixed("Q"), fields.fixed("Q")
        return int(definitions)

    def _define(self, found: list[tuple[int, Fields]]) -> None:
        """In two passes, since a definition may refer to a later one."""
        pending = []
        for code, fields in found:
            if code == _CLOCK_PROPERTIES:
                self.ticks_per_second = fields.number()
            elif code == _STRING:
                ref = fields.number()
                self.tables["string"][ref] = fields.text()
            elif code in (*_LAYOUTS, _METRIC_CLASS, _METRIC_INSTANCE, _CALLING_CONTEXT):
                ref = fields.number()
                pending.append((code, ref, fields))
                if code in _LAYOUTS:
                    kind = _LAYOUTS[code][0]
                    self.tables[kind][ref] = Definition(kind, ref)
        for code, ref, fields in sorted(pending, key=lambda item: item[0]):
            self._complete(code, ref, fields)

    def _complete(self, code: int, ref: int, fields: Fields) -> None:
        def read(how: str) -> Any:
            if how in ("byte", "number"):
                return getattr(fields, how)()
            if (target := fields.number()) == UNDEFINED:
                return "" if how == "string" else None
            return self.find(how, target, fields)

        if code == _METRIC_CLASS:
            members = [fields.number() for _ in range(fields.byte())]
            self.tables["metric"][ref] = [self.find("metric_member", m, fields) for m in members]
        elif code == _METRIC_INSTANCE:
            self.tables["metric"][ref] = self.find("metric", fields.number(), fields)
        elif code == _CALLING_CONTEXT:
            self.tables["calling_context"][ref] = self.find("region", fields.number(), fields)
        else:
            kind, layout = _LAYOUTS[code]
            for spec in ("name:string", *layout.split()):
                name, how = spec.split(":")
                setattr(self.tables[kind][ref], name, read(how))

    def find(self, kind: str, ref: int, fields: Fields) -> Any:
        if ref not in self.tables[kind]:
            raise fields.error(f"damaged: {kind} {ref} is used but never defined")
        return self.tables[kind][ref]


@dataclass
class LocalDefinitions:
    """How one location's ids and clock relate to the archive's."""

    definitions: Definitions
    mappings: dict[str, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    sync_times: list[int] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)

    def read(self, path: Path) -> None:
        for code, fields in records(path, read_plain(path), self.definitions.definition_chunk_size):
            if code == _MAPPING_TABLE:
                mapping = self.mappings[_MAPPED_KINDS.get(fields.byte(), "")]
                size, sparse = fields.number(), fields.byte()
                for position in range(size):
                    local = fields.number() if sparse else position
                    mapping[local] = fields.number()
            elif code == _CLOCK_OFFSET:
                time = fields.fixed("Q")
                if self.sync_times and time <= self.sync_times[-1]:
                    raise fields.error("damaged: clock offsets are not in order of time")
                self.sync_times.append(time)
                self.offsets.append(fields.signed())

    def find(self, kind: str, ref: int, fields: Fields) -> Any:
        return self.definitions.find(kind, self.mappings[kind].get(ref, ref), fields)

    @property
    def has_clock_offsets(self) -> bool:
        return len(self.sync_times) > 1  # The library ignores a single one too.

    def corrected(self, time: int) -> int:
        """Interpolates between the two nearest offsets, with the library's rounding."""
        times, offsets = self.sync_times, self.offsets
        after = bisect_left(times, time, 1, len(times) - 1)
        slope = float(offsets[after] - offsets[after - 1]) / float(times[after] - times[after - 1])
        return time + offsets[after - 1] + round(slope * (time - times[after - 1]))

"""How OTF2 lays out its files: chunks of a fixed size, records, and shortened integers."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rocmtest.traces.errors import TraceError

__all__ = ["Fields", "chunks", "records"]

END_OF_CHUNK, END_OF_FILE = 0, 2
HEADER_SIZE = 18
UNDEFINED = 2**64 - 1
_HEADER = b"\x03\x42"
_BIG_ENDIAN_HEADER = b"\x03\x23"
_ALL_ONES = 0xFF


class Fields:
    """Reads the fields of one record in turn."""

    def __init__(self, path: Path, data: bytes, offset: int) -> None:
        self._path = path
        self._data = data
        self._offset = offset
        self._position = 0

    def error(self, cause: str) -> TraceError:
        return TraceError.at(self._path, self._offset, cause)

    def _take(self, size: int) -> bytes:
        self._position += size
        if self._position > len(self._data):
            raise self.error("truncated or damaged: a record is shorter than its fields")
        return self._data[self._position - size : self._position]

    def byte(self) -> int:
        return self._take(1)[0]

    def fixed(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self._take(struct.calcsize(f"<{code}")))[0]

    def number(self) -> int:
        """A count of bytes, then that many. An undefined reference has all bits set."""
        size = self.byte()
        if size == _ALL_ONES:
            return UNDEFINED
        if size > 8:
            raise self.error(f"damaged: a number of {size} bytes")
        return int.from_bytes(self._take(size), "little")

    def signed(self, bits: int = 64) -> int:
        value = self.number() % (1 << bits)
        return value - (1 << bits) if value >> (bits - 1) else value

    def text(self) -> str:
        end = self._data.find(0, self._position)
        size = (len(self._data) if end < 0 else end) - self._position
        return self._take(size + 1)[:-1].decode(errors="replace")


def check_header(path: Path, data: bytes, offset: int) -> None:
    if data.startswith(_BIG_ENDIAN_HEADER, offset):
        raise TraceError.at(path, offset, "big-endian OTF2 is not supported")
    if len(data) < offset + HEADER_SIZE:
        raise TraceError.at(path, len(data), "truncated: the file ends without its end mark")
    if not data.startswith(_HEADER, offset):
        raise TraceError.at(path, offset, "damaged, or not OTF2: no chunk header")


def chunks(path: Path, data: bytes, size: int) -> Iterator[tuple[int, bytes]]:
    """Each chunk with its offset. The caller stops at the end mark, so running out is an error."""
    for offset in range(0, len(data) + size, size):
        check_header(path, data, offset)
        yield offset, data[offset : offset + size]


def body_range(chunk: bytes, position: int) -> tuple[int, int]:
    """Where the body of the record at `position` lies. It follows a type and a length."""
    length = chunk[position + 1]
    if length != _ALL_ONES:
        return position + 2, position + 2 + length
    length = int.from_bytes(chunk[position + 2 : position + 10], "little")
    return position + 10, position + 10 + length


def overrun(path: Path, data: bytes, chunk_end: int) -> TraceError:
    if chunk_end >= len(data):
        return TraceError.at(path, len(data), "truncated: the file ends without its end mark")
    return TraceError.at(path, chunk_end, "damaged: a record runs past the end of its chunk")


def records(path: Path, data: bytes, chunk_size: int) -> Iterator[tuple[int, Fields]]:
    """The type and the fields of each record in a file of definitions."""
    for offset, chunk in chunks(path, data, chunk_size):
        position = HEADER_SIZE
        try:
            while (kind := chunk[position]) != END_OF_CHUNK:
                if kind == END_OF_FILE:
                    return
                start, end = body_range(chunk, position)
                yield kind, Fields(path, chunk[start:end], offset + position)
                position = end
        except IndexError:
            raise overrun(path, data, offset + len(chunk)) from None

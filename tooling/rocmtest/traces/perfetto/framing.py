"""Finds the packets of a trace, so that it can be parsed in chunks and revisited later."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath

__all__ = ["Packets"]

CHUNK_BYTES = 1 << 17
MAX_COMPRESSION_DEPTH = 4
_PACKET_TAG = 0x0A
_STEPS_PER_CHUNK = 16
_ZEROS = re.compile(rb"\0+")
# Omnitrace leaves single zeros between packets. A long run is a block that was never written.
_MAX_STRAY_ZEROS = 64


class Packets:
    """The file's bytes and whatever was decompressed from them, as one range of addresses."""

    def __init__(
        self, path: StrPath, data: bytes, lost: Counter[str], allowance: Allowance
    ) -> None:
        self.path = path
        self._lost = lost
        self._allowance = allowance
        self._buffers = [data]
        self._bases = [0]
        self._file_offsets = [0]

    def inflate(self, compressed: bytes, address: int) -> int:
        """Adds the content of the compressed packet at `address`; returns its buffer's number."""
        index = bisect_right(self._bases, address) - 1
        offset = self._file_offsets[index] if index else address
        self._bases.append(self._bases[-1] + len(self._buffers[-1]))
        self._buffers.append(self._allowance.inflate(compressed, offset, nested=index > 0))
        self._file_offsets.append(offset)
        return len(self._buffers) - 1

    def error(self, address: int, cause: str) -> TraceError:
        index = bisect_right(self._bases, address) - 1
        if index == 0:
            return TraceError.at(self.path, address, cause)
        return TraceError.at(self.path, self._file_offsets[index], f"once decompressed, {cause}")

    def chunks(self, buffer: int) -> Iterator[tuple[bytes, list[int]]]:
        """Runs of whole packets, each with the addresses of its packets."""
        data, base = self._buffers[buffer], self._bases[buffer]
        position = 0
        while position < len(data):
            if zeros := _ZEROS.match(data, position):
                position = zeros.end()
                if position - zeros.start() > _MAX_STRAY_ZEROS:
                    self._lost["blocks of zero bytes in place of packets"] += 1
                continue
            offsets, end = _walk(data, position, min(position + CHUNK_BYTES, len(data)))
            if not offsets:
                cause = "damaged, or not a Perfetto trace: no packet starts with byte"
                raise self.error(base + position, f"{cause} {data[position]:#04x}")
            if end > len(data):
                left = len(data) - offsets[-1]
                cause = f"truncated: the file ends {left} bytes into a packet"
                raise self.error(base + offsets[-1], cause)
            if not buffer:
                self._allowance.grant(end - position, position)
            # A huge packet may be millions of fields, which the parser would hold all at once.
            self._allowance.spend(_STEPS_PER_CHUNK + max(end - position - 2 * CHUNK_BYTES, 0))
            yield data[position:end], [base + offset for offset in offsets] if base else offsets
            position = end

    def body(self, address: int) -> bytes:
        index = bisect_right(self._bases, address) - 1
        data = self._buffers[index]
        start, end = _body_range(data, address - self._bases[index])
        return data[start:end]


def _walk(data: bytes, position: int, stop: int) -> tuple[list[int], int]:
    """The offsets of the packets that start before `stop`, and the end of the last one."""
    offsets: list[int] = []
    add = offsets.append
    try:
        while position < stop and data[position] == _PACKET_TAG:
            add(position)
            if (low := data[position + 1]) < 0x80:
                position += low + 2
            elif (high := data[position + 2]) < 0x80:
                position += (high << 7) + low - 0x80 + 3
            elif data.startswith(b"\x80\0", position + 3):  # padded, as Perfetto's SDK writes it
                position += ((high - 0x80) << 7) + low - 0x80 + 5
            else:
                position = _body_range(data, position)[1]
    except IndexError:
        position = len(data) + 1
    return offsets, position


def _body_range(data: bytes, position: int) -> tuple[int, int]:
    length = 0
    for shift in range(0, 70, 7):
        position += 1
        length |= (data[position] & 0x7F) << shift
        if data[position] < 0x80:
            break
    return position + 1, position + 1 + length

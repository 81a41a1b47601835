"""Keeps the cost of reading a file in proportion to its size on disk."""

import zlib
from os import PathLike

from rocmtest.traces.errors import TraceError

__all__ = ["Allowance"]

# Real traces shrink up to 54 times, and the largest at hand unpacks to 36 MiB.
FREE_BYTES = 32 << 20
MAX_RATIO = 200
MAX_UNPACKED = 512 << 20
# Real traces take up to 1.3 steps for each gzipped byte.
FREE_STEPS = 1_000_000
STEPS_PER_BYTE = 20
# Each JSON value, CSV cell and Perfetto packet comes with one of these.
_SEPARATORS = b",;|\t\r\n[{"
_STEPS_PER_STREAM = 8
_PIECE = 1 << 14


class Allowance:
    """What one file may still use: decompressed bytes, and steps of a microsecond or so."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self._path = path
        self._unpacked = 0
        self._bytes, self._steps = FREE_BYTES, FREE_STEPS
        self._offset = 0
        self.packed_share = 1.0
        """The size on disk of each byte of the content, which is less if the file is gzipped."""

    def grant(self, size: int, offset: int = 0) -> None:
        """Reading moves on to `size` bytes of the file, or of its content if it is gzipped.

        What earlier bytes left over lapses, so that padding cannot pay for a bomb.
        """
        on_disk = size * self.packed_share
        self._bytes = min(self._bytes, FREE_BYTES) + int(on_disk * MAX_RATIO)
        self._steps = min(self._steps, FREE_STEPS) + int(on_disk * STEPS_PER_BYTE)
        self._offset = offset

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            limit = f"{FREE_STEPS:,} steps plus {STEPS_PER_BYTE} for each byte"
            raise self._refusal(f"it holds too much for its size: the limit is {limit}")

    def _refusal(self, cause: str) -> TraceError:
        remedy = "; if you trust it, decompress it first" if self._unpacked else ""
        return TraceError.at(self._path, self._offset, cause + remedy)

    def inflate(self, data: bytes, offset: int = 0, nested: bool = False) -> bytes:
        """Joins the gzip or zlib streams in `data`, which lies at `offset` in the file.

        `nested` data came out of other such streams, so it adds nothing to the allowance.
        """
        parts = []
        position = 0
        while position < len(data):
            self.spend(_STEPS_PER_STREAM)
            stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)
            while not stream.eof:
                piece = data[position : position + _PIECE]
                if not piece:
                    cause = "truncated: compressed data ends early"
                    raise TraceError.at(self._path, offset + position, cause)
                try:
                    parts.append(stream.decompress(piece))
                except zlib.error as error:
                    cause = f"compressed data is damaged ({error})"
                    raise TraceError.at(self._path, offset + position, cause) from None
                used = len(piece) - len(stream.unused_data)
                if not nested:
                    self.grant(used, offset + position)
                self._pay_for(parts[-1])
                position += used
        return b"".join(parts)

    def _pay_for(self, part: bytes) -> None:
        self._unpacked += len(part)
        self._bytes -= len(part)
        if self._unpacked > MAX_UNPACKED:
            raise self._refusal(f"decompresses to more than {MAX_UNPACKED >> 20} MiB, the limit")
        if self._bytes < 0:
            limit = f"{FREE_BYTES >> 20} MiB plus {MAX_RATIO} times its size"
            raise self._refusal(f"decompresses to more than {limit}, the limit")
        self.spend(len(part) - len(part.translate(None, _SEPARATORS)))

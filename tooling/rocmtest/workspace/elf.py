"""Reads an ELF file's build id, its data and the libraries that it needs, without running it."""

import contextlib
import os
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

#: Every GPU runtime is for 64-bit, little-endian machines, so no other form is read.
_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<32xQ16xH6x")
_SEGMENT = struct.Struct("<I4xQQ8xQ16x")
_SECTIONS = struct.Struct("<40xQ12xHH")
_SECTION = struct.Struct("<I20xQQ24x")
_ENTRY = struct.Struct("<qQ")
_LOAD, _DYNAMIC, _NOTE = 1, 2, 4
_END, _NEEDED, _STRINGS, _RPATH, _RUNPATH = 0, 1, 5, 15, 29
#: The note in which a linker puts a digest of its output. Installing leaves it as it is.
_BUILD_ID = re.compile(rb"\x04\0\0\0([\x08-\x20])\0\0\0\x03\0\0\0GNU\0")
_HOST_NOTE = b"rocmtest-host-runtime"
#: No table or string is read beyond this, whatever a damaged file says of its size.
_MOST_READ = 1 << 16
_DAMAGE = (struct.error, LookupError, ValueError, OverflowError, OSError)


@dataclass(frozen=True)
class Elf:
    build_id: str = ""
    #: The names of the libraries that are loaded with it.
    needed: tuple[str, ...] = ()
    #: Folders, with $ORIGIN written out. The loader ignores `rpath` where there is a `runpath`.
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    #: Whether it has the note with which the `host` platform marks what it builds.
    is_for_host: bool = False


class _Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


def read_elf(path: str) -> Elf:
    """A file of another kind, or a damaged one, has no build id and needs nothing."""
    with open(path, "rb") as file:
        try:
            segments = _segments(file)
            named = [(tag, text) for tag, _, text in _dynamic_strings(file, segments)]
            notes = b"".join(_read(file, s.offset, s.size) for s in segments if s.kind == _NOTE)
        except _DAMAGE:
            return Elf()
    needed = tuple(text for tag, text in named if tag == _NEEDED)
    rpath, runpath = (
        tuple(folder for tag, text in named if tag == wanted for folder in _folders(text, path))
        for wanted in (_RPATH, _RUNPATH)
    )
    return Elf(_build_id(notes), needed, rpath, runpath, _HOST_NOTE in notes)


def is_elf(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def loader_paths(path: str) -> list[tuple[int, str, bool]]:
    """Lists the loader's strings, each with its offset and whether it is a list of folders."""
    with open(path, "rb") as file, contextlib.suppress(*_DAMAGE):
        named = _dynamic_strings(file, _segments(file))
        return [(offset, text, tag != _NEEDED) for tag, offset, text in named]
    return []


def sections_of(path: str, *starts: bytes) -> list[tuple[int, int]]:
    """Returns the offset and size of each section whose name begins with one of `starts`."""
    with open(path, "rb") as file, contextlib.suppress(*_DAMAGE):
        start, count, of_names = _SECTIONS.unpack(file.read(_SECTIONS.size))
        sections = list(_SECTION.iter_unpack(_read(file, start, count * _SECTION.size)))
        names = _read(file, *sections[of_names][1:])
        return [(at, size) for name, at, size in sections if names.startswith(starts, name)]
    return []


def _segments(file: BinaryIO) -> list[_Segment]:
    if not (header := file.read(_HEADER.size)).startswith(_MAGIC):
        return []
    start, count = _HEADER.unpack(header)
    table = _read(file, start, count * _SEGMENT.size)
    return list(map(_Segment._make, _SEGMENT.iter_unpack(table)))


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(min(size, _MOST_READ))


def _build_id(notes: bytes) -> str:
    found = _BUILD_ID.search(notes)
    return notes[found.end() : found.end() + found[1][0]].hex() if found else ""


def _dynamic_strings(
    file: BinaryIO, segments: Sequence[_Segment]
) -> Iterator[tuple[int, int, str]]:
    dynamic = next((each for each in segments if each.kind == _DYNAMIC), None)
    if not dynamic:
        return
    entries = list(_ENTRY.iter_unpack(_read(file, dynamic.offset, dynamic.size)))
    # The table of strings is named by its address in memory.
    address = dict(entries)[_STRINGS]
    (start,) = (
        each.offset + address - each.address
        for each in segments
        if each.kind == _LOAD and 0 <= address - each.address < each.size
    )
    for tag, value in entries:
        if tag == _END:
            return
        if tag in (_NEEDED, _RPATH, _RUNPATH):
            text = _read(file, start + value, 256)
            text = text if b"\0" in text else _read(file, start + value, _MOST_READ)
            yield tag, start + value, os.fsdecode(text.partition(b"\0")[0])


def _folders(listed: str, path: str) -> list[str]:
    folders = list(filter(None, listed.split(":")))
    if "ORIGIN" not in listed:
        return folders
    origin = os.path.dirname(os.path.realpath(path))
    return [each.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", origin) for each in folders]

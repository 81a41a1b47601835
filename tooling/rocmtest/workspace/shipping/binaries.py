"""Finds the paths of the build machine in a program or library, and replaces those that it can."""

import glob
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rocmtest.workspace.elf import Elf, loader_paths, read_elf, sections_of
from rocmtest.workspace.shipping.roots import Roots

_BLOCK, _LONGEST_PATH = 1 << 22, 4096
#: Debug data and device code have paths too, which no test opens.
_DATA = (b".rodata", b".data", b".lrodata", b".ldata")
#: This instruction of x86-64 loads eight bytes of text.
_LOAD_OF_TEXT = re.compile(rb"[\x48\x49][\xb8-\xbf]([ -~\0]{8})")
_PIECE, _LONGEST_COPY = 8, 1024
_WORD = re.compile(r"[\w.+/-]{4,255}", re.ASCII)
_LIBRARY = re.compile(r"[^/]+\.so[.\d]*")
#: Paths of source files are ignored, because nearly every test has `__FILE__` in its messages.
_SOURCE = re.compile(r"\.([ch](c|h|pp|xx|\+\+)?|cuh?|hip|in[cl]|[it]pp|tcc|[fF]\d*|rs)$")


class Binary(NamedTuple):
    elf: Elf
    #: The words in its data that may name a file or folder.
    words: frozenset[str]
    #: The paths under the suite's root folders that are compiled into it.
    compiled_in: Sequence[str]
    #: The bytes to write over it, by their offsets.
    patches: Sequence[tuple[int, bytes]]
    #: The library folders that were dropped from its RPATH, because a relative path did not fit.
    dropped_folders: Sequence[str]

    @property
    def library_folders(self) -> list[str]:
        return list(map(os.path.normpath, (*self.elf.rpath, *self.elf.runpath)))

    @property
    def library_names(self) -> set[str]:
        """The libraries that it links, and those that it may open while it runs."""
        return {*self.elf.needed, *filter(_LIBRARY.fullmatch, self.words)}


def blocks_of(path: str, start: int = 0, size: int | None = None) -> Iterator[str]:
    """Reads a file in blocks that end with a line or a string, so that no path is cut in two."""
    left, rest = os.path.getsize(path) if size is None else size, b""
    with open(path, "rb") as file:
        file.seek(start)
        while data := file.read(min(_BLOCK, left)):
            left, data = left - len(data), rest + data
            last = max(data.rfind(end, -_LONGEST_PATH) for end in (b"\n", b"\0"))
            cut = last + 1 if left and last >= 0 else len(data)
            yield os.fsdecode(data[:cut])
            rest = data[cut:]
    yield os.fsdecode(rest)


def examine(path: str, roots: Roots) -> Binary:
    words, named = set[str](), set[str]()
    for block in (b for section in sections_of(path, *_DATA) for b in blocks_of(path, *section)):
        words.update(_WORD.findall(block))
        named.update(roots.mentions.paths_in(block))
    named.update(p for text in _texts_in_code(path, roots) for p in roots.mentions.paths_in(text))
    compiled_in = {each for path in named for each in _unless_source(path)}
    patches, dropped = list[tuple[int, bytes]](), list[str]()
    for offset, text, is_list in loader_paths(path):
        old = text.split(":") if is_list else [text]
        new = [_from_origin(each, path, roots) for each in old]
        if len(os.fsencode(":".join(new))) > len(os.fsencode(text)):
            inside = [each for each in old if roots.split(each)]
            if not is_list:
                compiled_in.update(inside)
                continue
            dropped += inside
            # An empty search path would mean the current folder.
            new = [each for each in old if each not in inside] or ["/"]
        if new != old:  # The rest of the old text stays, since other names may share its end.
            patches.append((offset, os.fsencode(":".join(filter(None, new))) + b"\0"))
    beside = {".", "..", *os.listdir(os.path.dirname(path))}
    kept = (w for w in words if w.partition("/")[0] in beside or _LIBRARY.fullmatch(w))
    return Binary(read_elf(path), frozenset(kept), sorted(compiled_in), patches, dropped)


def _texts_in_code(path: str, roots: Roots) -> Iterator[str]:
    """Compilers turn the copying of a string into instructions that each hold a piece of it."""
    starts = {os.fsencode(place)[:_PIECE] for place in roots.places}
    for offset, size in sections_of(path, b".text"):
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code:
            for start in starts:
                at = offset
                while (at := code.find(start, at + 1, offset + size)) >= 0:
                    pieces = _LOAD_OF_TEXT.findall(code[at - 2 : at + _LONGEST_COPY])
                    yield b"".join(pieces).partition(b"\0")[0].decode()


def _unless_source(path: str) -> list[str]:
    """Returns the path unless it names a source file.

    The compiler may have stored the path in pieces. Its end is then lost, and other bytes may
    follow it.
    """
    if _SOURCE.search(path) or os.path.exists(path):
        return [] if _SOURCE.search(path) else [path]
    folder = path
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    ends = range(len(path) // _PIECE * _PIECE, len(folder) + 1, -_PIECE)
    # The last pieces may overlap those before them.
    joined = (
        path[:end] + path[end + overlap :] for end in ends for overlap in range(1, 2 * _PIECE)
    )
    if file := next(filter(os.path.isfile, joined), None):
        return _unless_source(file)
    for end in ends:
        if whole := glob.glob(f"{glob.escape(path[:end])}*"):
            return [] if any(map(_SOURCE.search, whole)) else whole[:1]
    return [path if path.isprintable() else folder]


def _from_origin(target: str, program: str, roots: Roots) -> str:
    if not (split := roots.split(target)):
        return target
    way = os.path.relpath(os.path.join(*split), os.path.dirname(program))
    return "$ORIGIN" if way == "." else f"$ORIGIN/{way}"

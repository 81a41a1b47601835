"""Finds the paths of the build machine in a program or library, and replaces those that it can."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rocmtest.workspace.elf import Elf, data_sections, loader_paths, read_elf
from rocmtest.workspace.shipping.roots import Roots

_BLOCK, _LONGEST_PATH = 1 << 22, 4096
_WORD = re.compile(r"[\w.+/-]{4,255}", re.ASCII)
_LIBRARY = re.compile(r"[^/]+\.so[.\d]*")
#: Nearly every test has `__FILE__` in its messages.
_SOURCE = re.compile(r"\.([ch](c|h|pp|xx|\+\+)?|cuh?|hip|in[cl]|[it]pp|tcc|[fF]\d*|rs)$")


class Binary(NamedTuple):
    elf: Elf
    #: The words in its data that may name a file or folder.
    words: frozenset[str]
    #: The paths into the roots that are among its data.
    compiled_in: Sequence[str]
    #: The bytes to write over it, by their offsets.
    patches: Sequence[tuple[int, bytes]]
    #: The folders of its libraries that it will no longer name, for lack of room.
    dropped_folders: Sequence[str]

    @property
    def library_folders(self) -> list[str]:
        return list(map(os.path.normpath, (*self.elf.rpath, *self.elf.runpath)))

    @property
    def library_names(self) -> set[str]:
        """With those that it may open while it runs."""
        return {*self.elf.needed, *filter(_LIBRARY.fullmatch, self.words)}


def blocks_of(path: str, start: int = 0, size: int | None = None) -> Iterator[str]:
    """Each ends with a line or a string, so that no path is cut in two."""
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
    words, compiled_in = set[str](), set[str]()
    for block in (b for section in data_sections(path) for b in blocks_of(path, *section)):
        words.update(_WORD.findall(block))
        compiled_in.update(p for p in roots.mentions.paths_in(block) if not _SOURCE.search(p))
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


def _from_origin(target: str, program: str, roots: Roots) -> str:
    if not (split := roots.split(target)):
        return target
    way = os.path.relpath(os.path.join(*split), os.path.dirname(program))
    return "$ORIGIN" if way == "." else f"$ORIGIN/{way}"

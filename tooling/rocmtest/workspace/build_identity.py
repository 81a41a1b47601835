"""Tells one build from another, by its programs and the libraries that they load."""

import contextlib
import functools
import glob
import hashlib
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rocmtest.cache import cache_folder
from rocmtest.files import write_if_changed
from rocmtest.workspace.elf import Elf, read_elf

#: The system's libraries and the GPU's driver may differ between the machines of one run.
_OF_THE_MACHINE = re.compile(r"(/usr)?/lib(64)?/([\w-]+-linux-gnu/)?[^/]+|.*/lib(cuda\.|nvidia-).*")
#: The checksum of a larger file is remembered, so that a run need not read it at every start.
_LARGE = 16 << 20


def build_of(programs: Iterable[str | Path], environ: Mapping[str, str] = os.environ) -> str:
    """Digests only the contents of the files, so a copy of a build has the same identity."""
    digests, library_path = set(), environ.get("LD_LIBRARY_PATH", "")
    for path, elf in with_libraries(set(map(str, programs)), library_path):
        with contextlib.suppress(OSError):
            digests.add(elf.build_id or _checksum(path, environ))
    return hashlib.sha256(repr(sorted(digests)).encode()).hexdigest()[:16] if digests else ""


def with_libraries(programs: set[str], listed: str) -> Iterator[tuple[str, Elf]]:
    """Libraries are looked for in the loader's order, apart from the system's own folders."""
    library_path = tuple(filter(None, listed.split(":")))
    windows_folders = {os.path.dirname(each) for each in programs if each.lower().endswith(".exe")}
    dlls = (f for each in windows_folders for f in glob.glob(f"{glob.escape(each)}/*.dll"))
    # Each file waits with the RPATH of those that load it, which it inherits.
    waiting: list[tuple[str, tuple[str, ...]]] = [(each, ()) for each in (*programs, *dlls)]
    seen, find = set(waiting), functools.cache(_find)
    while waiting:
        path, inherited = waiting.pop()
        try:
            elf = read_elf(path)
        except OSError:
            continue  # A program that is not built has a failure of its own.
        yield path, elf
        rpath = inherited if elf.runpath else tuple(dict.fromkeys((*elf.rpath, *inherited)))
        folders = (*library_path, *elf.runpath) if elf.runpath else (*rpath, *library_path)
        for name in elf.needed:
            if (library := find(name, folders)) and (library, rpath) not in seen:
                seen.add((library, rpath))
                waiting.append((library, rpath))


def _find(name: str, folders: tuple[str, ...]) -> str | None:
    places = [name] if "/" in name else (os.path.join(folder, name) for folder in folders)
    found = next(map(os.path.realpath, filter(os.path.isfile, places)), None)
    return None if found and _OF_THE_MACHINE.fullmatch(found) else found


def _checksum(path: str, environ: Mapping[str, str]) -> str:
    status = os.stat(path)
    if status.st_size <= _LARGE:
        return _read_checksum(path)
    state = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\n"
    name = hashlib.sha256(os.fsencode(os.path.abspath(path))).hexdigest()[:32]
    note = cache_folder(environ) / "checksums" / name
    with contextlib.suppress(OSError, ValueError):
        if (known := note.read_text("ascii")).startswith(state):
            return known.removeprefix(state)
    checksum = _read_checksum(path)
    with contextlib.suppress(OSError):  # Without the note, the next run reads the file again.
        write_if_changed(note, state + checksum)
    return checksum


def _read_checksum(path: str) -> str:
    checksum = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
        return f"{checksum} of {file.tell()}"

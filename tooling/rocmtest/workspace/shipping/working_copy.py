"""Copies a shipped suite for its tests to work in, so that they never write into a prefix.

The copy stays in the cache, so the scripts that repeat a failure still work after the run. The next
run restores only what has changed. Simultaneous runs each have a copy of their own.
"""

import contextlib
import itertools
import json
import os
import platform
import shutil
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rocmtest.cache import cache_folder
from rocmtest.files import remove, write_if_changed
from rocmtest.process.conventions import program_at, require_linux
from rocmtest.process.locking import try_lock
from rocmtest.workspace.shipping.cmake_copy import name_of_tool
from rocmtest.workspace.shipping.old_copies import remove_old_copies
from rocmtest.workspace.shipping.paths import Mentions
from rocmtest.workspace.shipping.suite import (
    COPIES,
    FILES,
    ShippingError,
    is_single_file,
    read_suite,
)

_BLOCK = 1 << 20
#: The copies that this process uses, by their suites' manifests.
OPEN: dict[Path, "WorkingCopy"] = {}


class WorkingCopy:
    def __init__(self, manifest: Path, folder: Path) -> None:
        self.manifest, self.folder, self.suite = manifest, folder, read_suite(manifest)
        tools = {path: self._tool_here(path) for path in self.suite.tools}
        self.missing_tools = sorted(path for path, here in tools.items() if not here)
        self._new = {old: str(folder / name) for old, name in self.suite.places.items()}
        self._new |= {old: here or old for old, here in tools.items()}
        self._mentions = Mentions(self._new)
        #: The run prints these remarks before its first test.
        self.notes: list[str] = []

    def relocated(self, text: str) -> str:
        return self._mentions.replaced(text, self._new) if "/" in text else text

    def stored_text(self, path: str) -> str | None:
        """Returns the shipped original of a text file whose paths were replaced in this copy."""
        name = path.removeprefix(f"{self.folder}/")
        return self._source(name) if name in self.suite.texts else None

    def restore(self) -> None:
        """Makes the folder hold the suite as it was shipped, and nothing else."""
        suite, record = self.suite, self.folder.with_suffix(".json")
        known = {}
        with contextlib.suppress(OSError, ValueError):
            known = json.loads(record.read_bytes())
        names = (*suite.files, *suite.links)
        folders = {str(p) for name in (*names, *suite.folders) for p in Path(name).parents}
        self.folder.mkdir(exist_ok=True)
        self._remove_others(self.folder, folders | {*suite.folders})
        for name in sorted({*folders, *suite.folders}):
            (self.folder / name).mkdir(exist_ok=True)
        texts = set(suite.texts)
        for name in suite.files:
            if name in texts or known.get(name) != self._state(name):
                self._write(name, is_text=name in texts)
                known[name] = self._state(name)
        for name, target in suite.links.items():
            (self.folder / name).symlink_to(target)
        write_if_changed(record, json.dumps({name: known[name] for name in suite.files}))

    def _tool_here(self, path: str) -> str | None:
        """Finds a program on this machine. One inside the original tree is never used."""
        name = os.path.basename(path)
        if name_of_tool(path) in self.suite.files:
            return str(self.folder / name_of_tool(path))
        if program_at(path) and not Mentions(self.suite.places).found_in(path):
            return path
        return sys.executable if name.startswith("python") else shutil.which(name)

    def _remove_others(self, folder: Path, folders: set[str]) -> None:
        folder.chmod(0o700)  # A test may have taken our rights away.
        for entry in list(os.scandir(folder)):
            name = entry.path[len(str(self.folder)) + 1 :]
            if entry.is_dir(follow_symlinks=False):
                self._remove_others(Path(entry.path), folders)
                if name not in folders:
                    os.rmdir(entry.path)
            elif name not in self.suite.files or not entry.is_file(follow_symlinks=False):
                os.unlink(entry.path)

    def _state(self, name: str) -> str:
        """Returns a text that changes when the shipped file changes or its copy is written to."""
        try:
            source, copy = os.stat(self._source(name)), os.stat(f"{self.folder}/{name}")
        except FileNotFoundError:
            return ""
        times = source.st_mtime_ns, copy.st_mtime_ns, copy.st_ctime_ns
        return str((*self.suite.files[name], source.st_size, copy.st_size, copy.st_mode, *times))

    def _source(self, name: str) -> str:
        is_single = is_single_file(self.manifest)
        return str(self.manifest) if is_single else f"{self.manifest.parent}/{FILES}/{name}"

    def _write(self, name: str, *, is_text: bool) -> None:
        stored, path, checksum = self.suite.files[name], self.folder / name, 0
        remove(path)
        with (
            contextlib.suppress(FileNotFoundError, zlib.error),
            open(self._source(name), "rb") as source,
            path.open("wb") as copy,
        ):
            source.seek(stored.offset)
            for block in _blocks(source, is_packed=is_single_file(self.manifest)):
                checksum = zlib.crc32(block, checksum)
                copy.write(block)
        if not path.exists() or (path.stat().st_size, checksum) != stored[:2]:
            remove(path)
            raise ShippingError(
                f"{self._source(name)} is missing or has changed since the suite was shipped; "
                "copy the whole suite to this machine again"
            )
        if is_text:
            path.write_bytes(os.fsencode(self.relocated(os.fsdecode(path.read_bytes()))))
        path.chmod(stored.mode)
        os.utime(path, (stored.modified, stored.modified))


def _blocks(file: BinaryIO, *, is_packed: bool) -> Iterator[bytes]:
    unpacker = zlib.decompressobj()
    while not unpacker.eof and (block := file.read(1 << 16 if is_packed else _BLOCK)):
        yield unpacker.decompress(block) if is_packed else block


def working_copy(manifest: Path) -> WorkingCopy:
    """Takes a copy and locks it until this process ends. Workers share the copy of their run."""
    if manifest not in OPEN:
        require_linux("running a shipped suite")
        home = Path(os.path.realpath(cache_folder(os.environ)), COPIES, read_suite(manifest).name)
        try:
            OPEN[manifest] = _take_a_copy(manifest, home)
        except OSError as error:
            raise ShippingError(
                f"cannot copy the suite into {home}: {error}; "
                "set ROCMTEST_CACHE_DIR to another place"
            ) from error
    return OPEN[manifest]


def _take_a_copy(manifest: Path, home: Path) -> WorkingCopy:
    home.mkdir(parents=True, exist_ok=True)
    # This is looked for first, because another run may have given up an earlier copy meanwhile.
    for claim in home.glob("*.lock"):
        if claim.read_bytes() == _claim_of(os.getppid(), manifest) and _is_held(claim):
            return WorkingCopy(manifest, claim.with_suffix(""))
    for number in itertools.count(1):
        claim = home / f"{number}.lock"
        # NFS locks only a file that is open for writing.
        lock, copy = os.open(claim, os.O_RDWR | os.O_CREAT, 0o600), home / str(number)
        if try_lock(lock):
            break
        os.close(lock)
    claim.write_bytes(_claim_of(os.getpid(), manifest))
    remove_old_copies(home.parent)
    (taken := WorkingCopy(manifest, copy)).restore()
    return taken


def _is_held(claim: Path) -> bool:
    with claim.open("r+b") as lock:
        return not try_lock(lock.fileno())


def _claim_of(process: int, manifest: Path) -> bytes:
    """Returns the text of a lock file.

    It names the machine and the container, because others may share the cache and have a process
    with the same id.
    """
    container = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return os.fsencode(f"{platform.node()} {container} {process}\n{manifest}")

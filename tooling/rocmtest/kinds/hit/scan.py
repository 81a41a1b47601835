"""Walks labelled roots in HIT's order and reads every file."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rocmtest.errors import RocmtestError
from rocmtest.kinds.hit.directives import Directive, parse

#: Larger files are test data. The largest source in HIP's trees is under 1 MB.
LARGEST_SOURCE = 16 << 20
_LABEL = r"[A-Za-z]\w*"
#: Editors keep their locks as hidden, broken links.
SOURCE_NAME = re.compile(r"[^.].*\.(c|cc|cpp|cxx|cu|hip)")
_USUAL_LABELS = {"unit": "unit_tests", "performance": "performance_tests"}


class HitError(RocmtestError):
    """A HIT tree cannot be read or built."""


@dataclass(frozen=True)
class Root:
    label: str
    path: Path

    @classmethod
    def parse(cls, text: str, relative_to: Path) -> "Root":
        """Parses PATH or LABEL=PATH."""
        labelled = re.fullmatch(rf"({_LABEL})=(.+)", text, re.ASCII)
        if (relative_to / text).is_dir():
            labelled = None
        path = Path(os.path.abspath(relative_to / (labelled[2] if labelled else text)))
        if not path.is_dir():
            raise HitError(f"the HIT root {path} is not a folder")
        return cls(
            labelled[1] if labelled else _USUAL_LABELS.get(path.name, "directed_tests"), path
        )

    @property
    def performance(self) -> bool:
        return self.label.startswith("performance")

    def __str__(self) -> str:
        return f"{self.label}={self.path}"


class SourceFile(NamedTuple):
    root: Root
    path: str
    #: The label plus the folder under the root, where its programs go.
    folder: str
    content: bytes
    directives: list[Directive]


def scan(roots: Sequence[Root], skip: Collection[str] = ()) -> list[SourceFile]:
    files = [_read(root, *place) for root in roots for place in _walk_from(root, skip)]
    if not any(file.directives for file in files):
        where = " or ".join(str(root.path) for root in roots)
        raise HitError(f"no file under {where} has a HIT directive such as ` * BUILD: %t %s`")
    return files


def newer_files(root: Root, skip: Collection[str], than: int) -> list[SourceFile]:
    """Reads the files that changed after `than`, which is in nanoseconds since the epoch."""
    places = _walk_from(root, skip)
    return [
        _read(root, path, folder) for path, folder in places if os.stat(path).st_mtime_ns > than
    ]


def _walk_from(root: Root, skip: Collection[str]) -> Iterator[tuple[str, str]]:
    return _walk(root, str(root.path), root.label, (*skip,))


def _walk(root: Root, path: str, folder: str, skip: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yields the path of each file, with its `SourceFile.folder`."""
    entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    if folder != root.label and any(entry.name == "CMakeCache.txt" for entry in entries):
        return  # a build folder inside the sources
    subfolders = []
    for entry in entries:
        if entry.is_file():
            yield entry.path, folder
        elif entry.is_dir() and entry.name != ".git":
            subfolders.append(entry)
        elif SOURCE_NAME.fullmatch(entry.name):
            raise HitError(f"{entry.path} is a broken link, or not a file; mend it or remove it")
    # Skipping the folders we are inside stops a link that points back up.
    skip = (*skip, os.path.realpath(path))
    for entry in subfolders:
        if os.path.realpath(entry.path) not in skip:
            yield from _walk(root, entry.path, f"{folder}/{entry.name}", skip)


def _read(root: Root, path: str, folder: str) -> SourceFile:
    """Reads a file. An unreadable source is an error, since its tests would vanish unnoticed."""
    with open(path, "rb") as file:
        too_large = os.fstat(file.fileno()).st_size > LARGEST_SOURCE
        content = b"" if too_large else file.read()
    if too_large and SOURCE_NAME.fullmatch(os.path.basename(path)):
        raise HitError(f"{path} is over {LARGEST_SOURCE >> 20} MB, too large to be a HIT source")
    directives = parse(content)
    if b"\0" in content and parse(content.translate(None, b"\0\xfe\xff")) != directives:
        raise HitError(f"{path} has zero bytes in its directives, as UTF-16 does; save it as UTF-8")
    return SourceFile(root, path, folder, content, directives)

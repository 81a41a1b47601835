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
_USUAL_LABELS = {"unit": "unit_tests", "performance": "performance_tests"}


class HitError(RocmtestError):
    """A HIT tree cannot be read or built."""


@dataclass(frozen=True)
class Root:
    label: str
    path: Path

    @classmethod
    def parse(cls, text: str, relative_to: Path) -> "Root":
        """From PATH or LABEL=PATH."""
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
    files = [file for root in roots for file in _walk(root, str(root.path), root.label, (*skip,))]
    if not any(file.directives for file in files):
        where = " or ".join(str(root.path) for root in roots)
        raise HitError(f"no file under {where} has a HIT directive such as ` * BUILD: %t %s`")
    return files


def _walk(root: Root, path: str, folder: str, skip: tuple[str, ...]) -> Iterator[SourceFile]:
    entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    if folder != root.label and any(entry.name == "CMakeCache.txt" for entry in entries):
        return  # a build folder inside the sources
    subfolders = []
    for entry in entries:
        if entry.is_file():
            with open(entry.path, "rb") as file:
                too_large = os.fstat(file.fileno()).st_size > LARGEST_SOURCE
                content = b"" if too_large else file.read()
            yield SourceFile(root, entry.path, folder, content, parse(content))
        elif entry.is_dir() and entry.name != ".git":
            subfolders.append(entry)
    # Skipping the folders we are inside stops a link that points back up.
    skip = (*skip, os.path.realpath(path))
    for entry in subfolders:
        if os.path.realpath(entry.path) not in skip:
            yield from _walk(root, entry.path, f"{folder}/{entry.name}", skip)

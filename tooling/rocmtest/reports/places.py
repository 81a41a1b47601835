"""Finds the file and line in the checkout at which a test failed, from the test's report."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rocmtest.model import Result
from rocmtest.process import strip_colour
from rocmtest.reports.causes import cause_of

_LONGEST_TEXT, _MOST_CANDIDATES = 1 << 16, 200
#: A line number after a file's name, as printed by compilers and most frameworks, by MSVC, and by
#: Python.
_LINE = r'(?::|\(|", line )([1-9][0-9]{0,8})\b'
#: The pattern is bounded and starts only at a word, or matching a long word would take hours.
_PATH = r"""(?<![^\s"'(\[=])[^\s"'(\[=]{1,500}?\.\w{1,8}"""
_DECLARED = re.compile(r"(?m)^declared at .*")
_COMPLAINT = re.compile(r"(?i)fail|error|assert|fatal")


class Place(NamedTuple):
    #: The path is relative to the top of the repository, and has forward slashes.
    path: str
    line: int


def place_of(result: Result, workspace: Path) -> Place | None:
    """Prefers the failed check, then the innermost frame in the checkout, then the declaration."""
    pattern = re.compile(
        rf"({re.escape(str(workspace))}[^:\n]{{0,300}}?\.\w{{1,8}}|{_PATH}){_LINE}"
    )
    said = strip_colour(result.output[-_LONGEST_TEXT:]).splitlines()
    details = result.details[:_LONGEST_TEXT]
    texts = [
        _DECLARED.sub("", details),
        *(line for line in said if _COMPLAINT.search(line) and not line.startswith("$ ")),
        result.stack[:_LONGEST_TEXT],
        *_DECLARED.findall(result.details),
    ]
    found = list(dict.fromkeys(pair for text in texts for pair in pattern.findall(text)))
    # The cause may name its file without the folders, which the other texts then supply.
    named = pattern.findall(cause_of(result))
    causes = {(_file_name(path), line) for path, line in named}
    found = sorted([*found, *named], key=lambda each: (_file_name(each[0]), each[1]) not in causes)
    for path, line in found[:_MOST_CANDIDATES]:
        if file := next(filter(os.path.isfile, _files_for(path, workspace)), None):
            return Place(_in_repository(file, workspace), int(line))
    return None


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _files_for(path: str, workspace: Path) -> Iterator[Path]:
    """Yields the files that a path may mean, since it may come from another folder or machine."""
    if (here := Path(os.path.abspath(path))).is_relative_to(workspace):
        yield here
    parts = [part for part in PurePosixPath(path.replace("\\", "/")).parts if part.strip("./")]
    # An absolute path must match in two parts, since a library may have a file named like ours.
    shortest = 2 if re.match(r"/|\w:", path) else 1
    for start in range(len(parts) - shortest + 1):
        if ":" not in parts[start]:
            yield workspace.joinpath(*parts[start:])


def _in_repository(file: Path, workspace: Path) -> str:
    """Makes a path relative to the repository, which may be a folder of the workspace."""
    inside = [folder for folder in file.parents if folder.is_relative_to(workspace)]
    top = next((each for each in reversed(inside) if (each / ".git").exists()), workspace)
    return file.relative_to(top).as_posix()

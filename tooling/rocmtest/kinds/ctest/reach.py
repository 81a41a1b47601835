"""Finds the programs that a test would start, also behind a launcher, `sh -c` or a script."""

import functools
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmtest.kinds.ctest.entry import Entry
from rocmtest.process.conventions import WINDOWS, is_path, program_at

_PLAIN = r"""[^\s"'`;&|()<>=,]""" if WINDOWS else r"""\\.|[^\s"'`;&|()<>=,:]"""
_PIECE = re.compile(rf""""([^"\n]+)"|'([^'\n]+)'|((?:{_PLAIN})+)""")
_COMMENT = re.compile(r"(?m)^\s*#.*")
_BUILDS = re.compile(r"(?<![\w.-])(--build|--build-and-test|g?make|ninja)(?![\w./-])")
_SCRIPT = re.compile(r"\.(sh|bash|cmake|py|cmd|bat)$")
_LIBRARY = re.compile(r"\.so[.\d]*$")
#: These launchers look for a bare name in the working folder.
_MPI = re.compile(r"mpiexec|mpirun|srun")
_LARGEST_SCRIPT = 1 << 18


class Reach(NamedTuple):
    programs: tuple[str, ...]
    #: Whether the test also starts a build tool, which may bring those programs up to date.
    builds: bool


def reach_of(entry: Entry, command: Sequence[str]) -> Reach:
    settings = (*entry.words("ENVIRONMENT"), *entry.words("ENVIRONMENT_MODIFICATION"))
    texts, folders = [*command, *settings], [entry.cwd]
    searched = [entry.cwd] if _MPI.match(os.path.basename(command[0])) else []
    for setting in settings:
        if setting.startswith("PATH="):
            searched += filter(os.path.isabs, _pieces(setting))
    found: dict[str, None] = {}
    for text in texts:  # Scripts join the list as they are found.
        if not (searched or is_path(text) or "cd " in text):
            continue
        pieces = _pieces(text)
        moves = (after for before, after in itertools.pairwise(pieces) if before == "cd")
        folders += [os.path.join(entry.cwd, folder) for folder in moves]
        for piece in dict.fromkeys((text, text.rpartition("=")[2], *pieces)):
            for folder in folders if is_path(piece) else searched:
                path = os.path.normpath(os.path.join(folder, piece))
                if path not in found and os.path.isfile(path):
                    found[path] = None
                    texts += filter(None, [_script_at(path, os.stat(path).st_mtime_ns)])
    programs = tuple(path for path in found if program_at(path) or _LIBRARY.search(path))
    return Reach(programs, bool(_BUILDS.search("\n".join(texts))))


def programs_in(root: Path, entries: Sequence[Entry]) -> Iterator[str]:
    """Yields the tree's own programs that the tests' commands name. They identify its build.

    Every word is looked at, since a launcher or a script may come first. Data files do not count,
    since a test may write them.
    """
    inside = f"{root.as_posix()}/"
    words = {word.rpartition("=")[2] for entry in entries for word in entry.command}
    return (word for word in words if word.startswith(inside) and program_at(word))


@functools.lru_cache(maxsize=4096)
def _pieces(text: str) -> tuple[str, ...]:
    return tuple(_split(text))


def _split(text: str) -> Iterator[str]:
    """Splits a text into words. A quoted part may be one path or a command, so both are yielded."""
    for double, single, plain in _PIECE.findall(text):
        if plain:
            yield plain if WINDOWS else re.sub(r"\\(.)", r"\1", plain)
        else:
            yield double or single
            yield from _split(double or single)


@functools.lru_cache(maxsize=4096)
def _script_at(path: str, modified: int) -> str:
    """Returns the text of one of the project's own scripts, or else an empty string."""
    if path.startswith(("/usr/", "/bin/")) and not path.startswith("/usr/src/"):
        return ""
    try:
        with open(path, "rb") as file:
            if (start := file.read(2)) != b"#!" and not _SCRIPT.search(path):
                return ""
            text = os.fsdecode(start + file.read(_LARGEST_SCRIPT))
    except OSError:
        return ""
    return _COMMENT.sub("", text.partition("\0")[0])

"""How this system names programs, variables and folders. CTest imports this, so it is light."""

import os
import sys
from collections.abc import Mapping

from rocmtest.errors import RocmtestError
from rocmtest.process.environment import Environment

WINDOWS = sys.platform == "win32"
#: The variable that lists the folders of shared libraries.
LIBRARY_PATH = "PATH" if WINDOWS else "LD_LIBRARY_PATH"
#: These variables name the temporary folder.
TEMPORARY_VARIABLES = ("TMPDIR", "TEMP", "TMP") if WINDOWS else ("TMPDIR",)
#: Without this flag, os.open would translate line ends on Windows.
BINARY: int = getattr(os, "O_BINARY", 0)
_PROGRAM_SUFFIXES = (".exe", ".com", ".cmd", ".bat")


class LinuxOnly(RocmtestError):
    """What was asked for does not work on this system."""


def require_linux(what: str) -> None:
    if WINDOWS:
        raise LinuxOnly(f"{what} works only on Linux")


def variable_name(name: str) -> str:
    """Spells a name as os.environ does. On Windows, Path and PATH are one variable."""
    return name.upper() if WINDOWS else name


def merged(*environments: Mapping[str, str]) -> Environment:
    """Merges environments. A later one overrides the earlier ones."""
    env = Environment()
    for each in environments:
        env.update({name.upper(): value for name, value in each.items()} if WINDOWS else each)
    return env


def is_path(word: str) -> bool:
    """Says whether the word is a path. A bare name is looked for on PATH instead."""
    return "/" in word or os.sep in word


def way_to(path: str | os.PathLike[str], start: str | os.PathLike[str]) -> str:
    """Returns the relative path, or the absolute one if it is on another Windows drive."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def program_at(path: str | os.PathLike[str]) -> str | None:
    """Returns the file that this path starts. On Windows the path may leave out `.exe`."""
    path = os.fspath(path)
    if not WINDOWS:
        return path if os.path.isfile(path) and os.access(path, os.X_OK) else None
    endings = ("",) if path.lower().endswith(_PROGRAM_SUFFIXES) else _PROGRAM_SUFFIXES
    return next(filter(os.path.isfile, (path + ending for ending in endings)), None)


def split_words(text: str) -> list[str]:
    """Splits as sh does, except that on Windows a backslash is ordinary. Raises ValueError."""
    import shlex

    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", "" if WINDOWS else "\\"
    return list(words)


def as_argument(text: str) -> str:
    """Returns an argument that reaches a program as the UTF-8 of this text, in any locale."""
    return text.encode().decode("mbcs", "replace") if WINDOWS else os.fsdecode(text.encode())


def put_libraries_first(folder: os.PathLike[str]) -> None:
    """Makes Windows search this folder for the DLLs of our programs, even before System32."""
    if sys.platform == "win32":
        from rocmtest.process.windows.api import SetDllDirectory

        SetDllDirectory(os.fspath(folder))


def path_argument(path: os.PathLike[str]) -> str:
    """Spells a path for a program. On Windows the short name avoids letters that `argv` lacks."""
    text = os.fspath(path)
    if sys.platform == "win32" and not text.isascii():
        import ctypes

        from rocmtest.process.windows.api import GetShortPathName

        folder, name = os.path.split(text)
        short = ctypes.create_unicode_buffer(GetShortPathName(folder, None, 0))
        GetShortPathName(folder, short, len(short))
        return os.path.join(short.value, name)
    return text

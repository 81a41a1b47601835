"""Makes, keeps and removes the folders in which tests run. Like the sandbox, it imports little."""

import os

from rocmtest.process.conventions import WINDOWS

#: This subfolder is the test's TMPDIR. It also marks the folder as one of ours.
TEMPORARY = ".test-tmp"
#: Unlinking a folder raises this error. On Windows, so does unlinking a read-only file.
_REFUSED = PermissionError if WINDOWS else IsADirectoryError


def emptied(place: str) -> str:
    """Makes or empties a test's folder, and returns its path.

    Anything of that name without our temporary folder in it is the user's. It stays, and the test's
    folder gets a `+` instead.
    """
    temporary = f"{place}/{TEMPORARY}"
    try:
        os.mkdir(place)
    except FileExistsError:
        entries = _entries(place)
        if not ((own := entries.pop(TEMPORARY, None)) and own.is_dir()):
            return emptied(f"{place}+")
        # Emptied in place: removing a folder costs as much as starting a short program.
        for entry in entries.values():
            remove(entry.path)
        if not own.is_symlink():
            _empty(temporary)
            return place
        os.unlink(temporary)
    os.mkdir(temporary)
    return place


def is_left_over(place: str) -> bool:
    """Says whether an earlier run made the folder that `emptied` would choose."""
    while os.access(place, os.F_OK):
        if os.path.isdir(f"{place}/{TEMPORARY}"):
            return True
        place += "+"
    return False


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        return {entry.name: entry for entry in os.scandir(folder)}
    except (NotADirectoryError, FileNotFoundError):  # a file, or a link to nowhere
        return {}


def _empty(folder: str) -> None:
    for name in os.listdir(folder):
        remove(f"{folder}/{name}")


def remove(path: str) -> None:
    """Removes a file or a folder. Importing shutil would add a tenth to a short test's cost."""
    try:
        os.unlink(path)
    except _REFUSED:
        os.chmod(path, 0o700)  # a test may leave what it made read-only
        if os.path.isdir(path):
            _empty(path)
            os.rmdir(path)
        else:
            os.unlink(path)
    except FileNotFoundError:
        pass

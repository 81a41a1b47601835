"""Makes, keeps and removes the folders in which tests run. Like the sandbox, it imports little."""

import os

from rocmtest.process.conventions import WINDOWS

#: Its TMPDIR, and the sign that a folder is one of ours.
TEMPORARY = ".test-tmp"
#: How unlinking a folder fails. On Windows so does a file that is read-only.
_REFUSED = PermissionError if WINDOWS else IsADirectoryError


def emptied(place: str) -> str:
    """What has the same name but no temporary folder of ours in it is the user's, and stays."""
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


def remove_if_ours(place: str) -> None:
    """The folder that `emptied` would choose, if an earlier run made it."""
    while os.access(place, os.F_OK):
        if os.path.isdir(f"{place}/{TEMPORARY}"):
            remove(place)
            return
        place += "+"


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        return {entry.name: entry for entry in os.scandir(folder)}
    except (NotADirectoryError, FileNotFoundError):  # a file, or a link to nowhere
        return {}


def _empty(folder: str) -> None:
    for name in os.listdir(folder):
        remove(f"{folder}/{name}")


def remove(path: str) -> None:
    """As shutil.rmtree, whose import takes a tenth of the time that CTest allows us."""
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

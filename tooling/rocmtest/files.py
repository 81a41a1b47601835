"""Writes files so that readers never see half of one, and builds see no needless change."""

import contextlib
import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rocmtest.errors import RocmtestError

#: Reading a damaged file raises one of these errors.
DAMAGE = (KeyError, TypeError, ValueError, AttributeError, RecursionError, OverflowError)
_REPLACING_TRIES = 40
#: The results of a million tests take about a third of this.
_LARGEST_MIB = 2048


class StoredFileError(RocmtestError):
    """A file that rocmtest wrote cannot be read back."""


def typed_path(here: Path, text: str | Path) -> Path:
    """Returns the path that a user in `here` means. A shell does not expand `--flag=~/x`."""
    return here / os.path.expanduser(text)


def write_if_changed(path: Path, content: str | bytes, *, executable: bool = False) -> None:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    if path.is_char_device() or path.is_fifo():  # A device such as /dev/null must not be replaced.
        path.write_bytes(data)
        return
    with _replacement_for(path) as partial:
        partial.write_bytes(data)
        if executable:
            partial.chmod(0o755)


def write_in_pieces(path: Path, pieces: Iterable[str]) -> None:
    """Writes a text that is too large to hold. The file is replaced only when all is written."""
    with (
        _replacement_for(path) as partial,
        partial.open("w", 1 << 20, "utf-8", "surrogateescape", newline="") as file,
    ):
        file.writelines(pieces)


@contextlib.contextmanager
def _replacement_for(path: Path) -> Iterator[Path]:
    """Gives a temporary name to write to. That file replaces `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield partial
        _replace(path, partial)
    finally:
        partial.unlink(missing_ok=True)


def _replace(path: Path, by: Path) -> None:
    """Retries on Windows, which refuses while another run or a virus scanner reads either file."""
    for _ in range(_REPLACING_TRIES if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            by.replace(path)
            return
        time.sleep(0.05)
    by.replace(path)


def write_versioned(path: Path, version: int, fields: Mapping[str, Any]) -> None:
    write_if_changed(path, json.dumps({"format": version, **fields}, indent=1) + "\n")


def check_size(path: Path, most_mib: int = _LARGEST_MIB) -> None:
    if (mib := path.stat().st_size >> 20) > most_mib:
        raise StoredFileError(
            f"{path} has {mib:,} MiB, and such a file must not exceed {most_mib:,} MiB"
        )


def read_versioned(path: Path, newest: int, most_mib: int = _LARGEST_MIB) -> dict[str, Any]:
    """Returns the fields of a JSON file that `write_versioned` wrote."""
    check_size(path, most_mib)
    with damage_named(path):
        data = path.read_bytes()  # CMake writes a file's name as it is, in any encoding.
        fields: dict[str, Any] = json.loads(
            data.decode(json.detect_encoding(data), "surrogateescape")
        )
        version = int(fields.pop("format"))
    check_format(path, version, newest)
    return fields


@contextlib.contextmanager
def damage_named(path: Path, how: str = "is damaged or is not rocmtest's") -> Iterator[None]:
    """Turns an error in reading a file's fields into one that names the file."""
    try:
        yield
    except DAMAGE as error:
        raise StoredFileError(f"{path} {how}: {fault(error)}") from error


def fault(error: Exception) -> str:
    """Describes one of the errors in DAMAGE."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, KeyError):
        return f"it has no {error}"
    return str(error) if isinstance(error, ValueError) else f"it has another form ({error})"


def check_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise StoredFileError(
            f"{path} has format {version} and this rocmtest reads up to {newest}; upgrade rocmtest"
        )


def mirror(files: Mapping[Path, Path], folder: Path) -> None:
    """Makes `folder` hold exactly `files`, which maps relative names to their sources."""
    for name, source in files.items():
        write_if_changed(folder / name, source.read_bytes(), executable=os.access(source, os.X_OK))
    for name in files_under(folder).keys() - files.keys():
        (folder / name).unlink()


def files_under(folder: Path, prefix: str = "") -> dict[Path, Path]:
    """Maps each file's relative name to its path. Hidden files and caches are left out."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if f != "__pycache__" and not f.startswith("."))
        for name in sorted(n for n in names if not n.startswith(".")):
            path = Path(parent, name)
            found[prefix / path.relative_to(folder)] = path
    return found


def remove(path: Path) -> None:
    """Removes a file, link or folder, if it exists."""
    try:
        path.unlink(missing_ok=True)
    except (IsADirectoryError, PermissionError):  # Windows raises the second for a folder.
        if not path.is_dir():
            raise
        try:
            path.rmdir()  # This is several times quicker for an empty folder.
        except OSError:
            shutil.rmtree(path)

"""The list of what a shipped suite holds, and where that list is found."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rocmtest.errors import RocmtestError
from rocmtest.files import check_format, damage_named, read_versioned

#: This file lies beside the .pyz in a prefix, and inside the single file of `rocmtest package`.
MANIFEST = "rocmtest-suite.json"
#: The folder beside the manifest that holds the suite's files.
FILES = "files"
#: Its two subfolders hold the project's files, and the CMake that the tests call.
TREE, CMAKE = "tree", "cmake"
#: The folder in the cache that has the working copies, as NAME/NUMBER.
COPIES = "working-copies"
FORMAT = 1


class ShippingError(RocmtestError):
    """A suite cannot be shipped, or a shipped one cannot be run."""


class StoredFile(NamedTuple):
    size: int
    checksum: int
    mode: int
    #: In seconds since the epoch.
    modified: int
    #: Where its compressed bytes start in a single file.
    offset: int = 0


@dataclass(frozen=True)
class Suite:
    """The manifest of a shipped suite.

    A "name" is a path relative to the suite's folder of files. All other paths are those of the
    build machine.
    """

    name: str
    #: Maps each original folder to its name in the suite. A run replaces these paths in commands,
    #: variables and text files.
    places: Mapping[str, str]
    #: Links, folders and modes are listed because archives and CI artifacts often drop them.
    files: Mapping[str, StoredFile] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    folders: Sequence[str] = ()
    #: The names of the text files that mention one of the places or tools.
    texts: Sequence[str] = ()
    #: The programs that tests start and that the test machine must have.
    tools: Sequence[str] = ()
    #: The name of its rocmtest.toml, if it has one.
    rules: str = ""
    commit: str = ""
    branch: str = ""
    build: str = ""
    #: One of these two describes the tests.
    ctest: Mapping[str, Any] = field(default_factory=dict)
    pytest: Mapping[str, Any] = field(default_factory=dict)


@functools.cache
def read_suite(manifest: Path) -> Suite:
    """`manifest` is what `manifest_of` gives."""
    is_packed = is_single_file(manifest)
    fields = _packed_fields(manifest) if is_packed else read_versioned(manifest, FORMAT)
    with damage_named(manifest):
        fields["files"] = {name: StoredFile(*row) for name, row in fields["files"].items()}
        suite = Suite(**fields)
        if bool(suite.ctest) == bool(suite.pytest):
            raise ValueError("it lists no tests")
        for name in (suite.name, *suite.files, *suite.links, *suite.folders):
            if name.startswith("/") or ".." in name.split("/"):
                raise ValueError(f"{name} is outside the suite")
    return suite


def is_single_file(manifest: Path) -> bool:
    return manifest.name != MANIFEST


def manifest_of(path: str | Path) -> Path | None:
    """Returns the manifest of a shipped suite's .pyz or folder, or None for any other path."""
    path = Path(os.path.realpath(path))
    if not path.is_file():
        return path / MANIFEST if (path / MANIFEST).is_file() else None
    return _manifest_of_pyz(path)


@functools.cache
def _manifest_of_pyz(pyz: Path) -> Path | None:
    import zipfile

    try:
        with zipfile.ZipFile(pyz) as archive:
            return pyz if MANIFEST in archive.NameToInfo else manifest_of(pyz.parent)
    except zipfile.BadZipFile:
        return None


def manifest_around(folder: Path) -> Path | None:
    """Returns the manifest of the suite whose working copy contains this folder."""
    copies = (each for each in folder.parents if each.parent.parent.name == COPIES)
    claim = next(filter(Path.is_file, (each.with_suffix(".lock") for each in copies)), None)
    return Path(os.fsdecode(claim.read_bytes()).partition("\n")[2]) if claim else None


def _packed_fields(pyz: Path) -> dict[str, Any]:
    import json
    import zipfile

    with damage_named(pyz), zipfile.ZipFile(pyz) as archive:
        fields: dict[str, Any] = json.loads(archive.read(MANIFEST))
        check_format(pyz, int(fields.pop("format")), FORMAT)
    return fields

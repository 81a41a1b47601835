"""A project of a user's own, whose tests take the place of the bundled suites."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rocmtest.errors import RocmtestError
from rocmtest.files import read_versioned, write_versioned
from rocmtest.workspace import sources

#: This is a JSON file, because CMake may run a bare Python 3.10, which cannot read TOML.
MARKER = "rocmtest-project.json"
#: The bundled suites use this in place of a project's name.
OUR_NAME = "rocprofiler-systems"
_FORMAT = 1
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
#: CMake takes these for its own syntax, or Ninja ends a header's name at them.
_NOT_IN_A_PATH = re.compile(r'[;"\\<>|*^`\x00-\x1f]')


class ProjectError(RocmtestError):
    """A project cannot be made or read."""


@dataclass(frozen=True)
class Project:
    root: Path
    name: str

    @classmethod
    def at(cls, root: Path) -> "Project | None":
        if not os.path.isfile(root / MARKER):
            return None
        name = read_versioned(root / MARKER, _FORMAT).get("name", "")
        if fault := fault_in_name(name):
            raise ProjectError(f"{root / MARKER}: {fault}")
        return cls(root, name)

    @classmethod
    def around(cls, path: Path) -> "Project | None":
        for folder in (path, *path.parents):
            if folder == sources.ROOT:
                break  # A project may hold a checkout of ours, or the environment that we are in.
            if project := cls.at(folder):
                return project
        return None

    @classmethod
    def shipped(cls) -> "Project | None":
        """Returns the project whose .pyz is running, if any."""
        return cls.at(sources.PACKAGE.parent / sources.SHIPPED_PROJECT)

    def save(self) -> None:
        write_versioned(self.root / MARKER, _FORMAT, {"name": self.name})

    @property
    def tests(self) -> Path:
        return self.root / "tests"

    @property
    def rules(self) -> Path:
        return self.root / "rocmtest.toml"

    @property
    def build_dir(self) -> Path:
        return self.root / "build"

    def shipped_files(self) -> dict[Path, Path]:
        """Maps names in the .pyz to the project's files."""
        files = [self.root / MARKER, *filter(Path.exists, [self.rules]), *_files_in(self.tests, ())]
        return {sources.SHIPPED_PROJECT / path.relative_to(self.root): path for path in files}


def fault_in_name(name: object) -> str:
    if name in (OUR_NAME, "rocmtest"):
        return f"the name {name} is taken by rocmtest's own tests"
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        return (
            f"{name!r} cannot be a project's name, which is a letter or digit and then up to 99 "
            "more of those or _.-, in ASCII"
        )
    return ""


def check_path(root: Path) -> None:
    """Refuses a path in which a build would fail, or never be up to date, without saying why."""
    text = str(root)
    if found := _NOT_IN_A_PATH.search(text):
        fault = repr(found[0])
    elif text.count("[") != text.count("]"):
        fault = "a square bracket without its partner"
    else:
        return
    raise ProjectError(f"CMake cannot build in {root}, whose path has {fault}; use another folder")


def _files_in(folder: Path, inside: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, since what they lead to will not be on the other machine."""
    is_made = any((folder / name).exists() for name in ("CMakeCache.txt", "rocmtest.json"))
    if is_made or folder.resolve() in inside:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from _files_in(path, (*inside, folder.resolve()))
        elif path.is_file():
            yield path
        else:
            raise ProjectError(f"{path} is a broken link, or not a file; mend it or remove it")

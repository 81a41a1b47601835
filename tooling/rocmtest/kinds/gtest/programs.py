"""The GoogleTest programs of a run: those that CMake registered, or those that the user named."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocmtest.errors import RocmtestError
from rocmtest.files import read_versioned
from rocmtest.kinds.base import shortest_name
from rocmtest.workspace.tree import Tree

#: Above the isolated runner's own default, which can say which of its cases hung.
TIMEOUT_SECONDS = 600.0
NO_GOOGLETEST = (
    "GoogleTest was not found when the tests were built; "
    "install it (Debian: apt-get install libgtest-dev) and run `rocmtest build` again"
)
#: Written by tooling/cmake/RocmTestGTest.cmake.
_LIST = "gtest.json"
_FORMAT = 1
_ONE_SHARD = {"GTEST_TOTAL_SHARDS": "1", "GTEST_SHARD_INDEX": "0"}


class GTestError(RocmtestError):
    """A program cannot be run as GoogleTest, or its cases cannot be listed."""


@dataclass(frozen=True)
class Program:
    name: str
    #: None when it was not built for want of GoogleTest.
    path: Path | None
    args: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    #: Each NAME or NAME=NUMBER.
    markers: tuple[str, ...] = ()
    timeout: float | None = None
    #: The build tree or prefix that it is registered in.
    tree: Path | None = None

    def command(self, report: Path, *flags: str) -> list[str]:
        """Our flags come last, to override the same ones in `args` and in GTEST_ variables."""
        return [str(self.path), *self.args, *flags, f"--gtest_output=xml:{report}"]

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Sharding has no flag, and would leave a case to a shard that nobody runs."""
        is_sharded = _ONE_SHARD.keys() & {*inherited, *self.environment}
        return {**self.environment, **(_ONE_SHARD if is_sharded else {})}


def registered_in(tree: Tree) -> list[Program]:
    path = tree.tests_dir / _LIST
    entries = read_versioned(path, _FORMAT)["programs"] if path.is_file() else []
    place = "installed" if tree.installed else "built"
    return [
        Program(
            entry["name"],
            tree.root / entry[place] if entry[place] else None,
            tuple(entry["args"]),
            dict(setting.split("=", 1) for setting in entry["environment"]),
            tuple(entry["markers"]),
            entry.get("timeout"),
            tree.root,
        )
        for entry in entries
    ]


def named_by_user(words: Sequence[str], args: Sequence[str], here: Path) -> list[Program]:
    paths = list(dict.fromkeys(here / os.path.expanduser(word) for word in words))
    for path in paths:
        if not (path.is_file() and os.access(path, os.X_OK)):
            fault = "is not an executable file" if path.exists() else "does not exist"
            raise GTestError(f"--gtest: {path} {fault}")
    return [Program(shortest_name(path, paths), path, tuple(args)) for path in paths]

"""Tells whether a test would start a program that is older than its sources, or another tree's."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rocmtest.errors import RocmtestError
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.reach import Reach, reach_of
from rocmtest.kinds.ctest.testfiles import TESTFILE
from rocmtest.workspace.cmake import cache_of

if TYPE_CHECKING:
    from rocmtest.workspace.outdated import Inspection

_NOTHING = Reach((), builds=False)


class WrongPrograms:
    def __init__(self, tests_root: Path, config: str) -> None:
        folders = (tests_root, *tests_root.parents)
        self._root = next((f for f in folders if (f / "CMakeCache.txt").is_file()), tests_root)
        made_in = cache_of(self._root).get("CMAKE_CACHEFILE_DIR") or _folder_in_heading(tests_root)
        self._made_in, self._config = os.path.normpath(made_in) if made_in else "", config
        #: Whether the tree was copied or moved from where it was configured.
        self._is_copy = bool(made_in) and not (
            os.path.isdir(made_in) and self._root.samefile(made_in)
        )
        self._inspection: Inspection | None = None
        self._current: set[str] = set()

    def reach(self, entry: Entry, command: Sequence[str]) -> Reach:
        """A tree that CMake did not configure has nothing to compare programs with."""
        return reach_of(entry, command) if self._made_in else _NOTHING

    def why_wrong(self, reach: Reach) -> str:
        why = self._why_foreign if self._is_copy else self._why_outdated
        return next(filter(None, map(why, reach.programs)), "")

    @property
    def hint(self) -> str:
        """For a test whose program or folder is not there."""
        return f"; the tree was configured in {self._made_in}" if self._is_copy else ""

    def _why_foreign(self, program: str) -> str:
        path, root, original = Path(program), self._root, Path(self._made_in)
        is_own = path.is_relative_to(root) and not original.is_relative_to(root)
        if is_own or not path.is_relative_to(original):
            return ""
        return (
            f"{root} is a copy of {original}, and this test would start the original's {program}; "
            "run the original, or configure and build in the new place"
        )

    def _why_outdated(self, program: str) -> str:
        if program in self._current:
            return ""
        # An earlier test may have built it, so a fault that was seen before is looked at again.
        earlier = self._inspection
        why = self._ask(earlier, program) if earlier else ""
        if why or not earlier:
            from rocmtest.workspace.outdated import inputs_of, inspection_of

            self._inspection = inspection_of(inputs_of(self._root, self._config))
            why = self._ask(self._inspection, program) if self._inspection else ""
        if not why:
            self._current.add(program)
        return why

    def _ask(self, inspection: "Inspection", program: str) -> str:
        with contextlib.suppress(RocmtestError, ValueError):  # CTest needs no working build tool
            return inspection.why_outdated(self._root, Path(program))
        return ""


def _folder_in_heading(tests_root: Path) -> str:
    """CMake names the folder in a comment, which is all that a copy without the cache has."""
    with contextlib.suppress(OSError), (tests_root / TESTFILE).open("rb") as file:
        found = re.search(rb"(?m)^# Build directory: (.+?)\r?$", file.read(1 << 14))
        return os.fsdecode(found[1]) if found else ""
    return ""

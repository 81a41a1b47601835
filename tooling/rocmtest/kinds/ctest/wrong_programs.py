"""Tells whether a test would start a program that is older than its sources, or another tree's."""

import contextlib
import functools
import os
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rocmtest.errors import RocmtestError
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.reach import Reach, reach_of
from rocmtest.kinds.ctest.testfiles import TESTFILE
from rocmtest.workspace.build_inputs import modified_at
from rocmtest.workspace.cmake import build_folder_around, cache_of

if TYPE_CHECKING:
    from rocmtest.workspace.outdated import Inspection

_NOTHING = Reach((), builds=False)


class WrongPrograms:
    def __init__(self, tests_root: Path, config: str) -> None:
        self._root = build_folder_around(tests_root) or tests_root
        made_in = cache_of(self._root).get("CMAKE_CACHEFILE_DIR") or _folder_in_heading(tests_root)
        self._made_in, self._config = os.path.normpath(made_in) if made_in else "", config
        #: Whether the tree was copied or moved from where it was configured.
        self._is_copy = bool(made_in) and not (
            os.path.isdir(made_in) and self._root.samefile(made_in)
        )
        #: For each program, why it is out of date, and the times of it and of Ninja's log then.
        self._known: dict[str, tuple[str, object]] = {}
        self._lock = threading.Lock()

    def reach(self, entry: Entry, command: Sequence[str]) -> Reach:
        """A tree that CMake did not configure has nothing to compare programs with."""
        if not self._made_in:
            return _NOTHING
        reach = reach_of(entry, command)
        # No build makes the original's programs the copy's own.
        return reach._replace(builds=False) if self._is_copy else reach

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
        """An earlier test may have built it, so only a fresh look can find it out of date."""
        why, seen_at = self._known.get(program, (None, None))
        if why == "":
            return why
        now = (modified_at(program), modified_at(f"{self._root}/.ninja_log"))
        if why is None or seen_at != now:
            with self._lock:
                if why := self._ask(program):
                    del self._inspection
                    why = self._ask(program)
            self._known[program] = why, now
        return why

    def _ask(self, program: str) -> str:
        with contextlib.suppress(RocmtestError, ValueError):  # CTest needs no working build tool
            if self._inspection:
                return self._inspection.why_outdated(self._root, Path(program))
        return ""

    @functools.cached_property
    def _inspection(self) -> "Inspection | None":
        from rocmtest.workspace.outdated import inputs_of, inspection_of

        return inspection_of(inputs_of(self._root, self._config))


def _folder_in_heading(tests_root: Path) -> str:
    """CMake names the folder in a comment, which is all that a copy without the cache has."""
    with contextlib.suppress(OSError), (tests_root / TESTFILE).open("rb") as file:
        found = re.search(rb"(?m)^# Build directory: (.+?)\r?$", file.read(1 << 14))
        return os.fsdecode(found[1]) if found else ""
    return ""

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
        #: For each program, this has why it is out of date, and its own and Ninja's log's times at
        #: that check.
        self._known: dict[str, tuple[str, object]] = {}
        self._lock = threading.Lock()

    def reach(self, entry: Entry, command: Sequence[str]) -> Reach:
        """Returns the test's programs, or none if CMake did not configure the tree."""
        if not self._made_in:
            return _NOTHING
        reach = reach_of(entry, command)
        # A build cannot help a copied tree, whose tests name the original's programs.
        return reach._replace(builds=False) if self._is_copy else reach

    def why_wrong(self, reach: Reach) -> str:
        why = self._why_foreign if self._is_copy else self._why_outdated
        return next(filter(None, map(why, reach.programs)), "")

    @property
    def hint(self) -> str:
        """Returns a hint for a test whose program or folder is missing."""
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
        """Returns why a program is outdated.

        It looks again, since an earlier test may have built it.
        """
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
        # CTest does not need a working build tool.
        with contextlib.suppress(RocmtestError, ValueError):
            if self._inspection:
                return self._inspection.why_outdated(self._root, Path(program))
        return ""

    @functools.cached_property
    def _inspection(self) -> "Inspection | None":
        from rocmtest.workspace.outdated import inputs_of, inspection_of

        return inspection_of(inputs_of(self._root, self._config))


def _folder_in_heading(tests_root: Path) -> str:
    """Reads the build folder from CMake's comment, for a copy that has no CMakeCache.txt."""
    with contextlib.suppress(OSError), (tests_root / TESTFILE).open("rb") as file:
        found = re.search(rb"(?m)^# Build directory: (.+?)\r?$", file.read(1 << 14))
        return os.fsdecode(found[1]) if found else ""
    return ""

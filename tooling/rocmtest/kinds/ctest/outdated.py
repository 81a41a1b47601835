"""Tells whether a test of someone else's build folder runs a program older than its sources."""

import contextlib
import functools
import threading
from collections.abc import Sequence
from pathlib import Path

from rocmtest.errors import RocmtestError
from rocmtest.process.conventions import program_at
from rocmtest.workspace.outdated import inputs_of, why_outdated_in


class OutdatedPrograms:
    def __init__(self, tests_root: Path) -> None:
        folders = (tests_root, *tests_root.parents)
        root = next((f for f in folders if (f / "CMakeCache.txt").is_file()), tests_root)
        self._inputs = inputs_of(root)
        # The build tool is asked once for each program, however many tests start together.
        self._lock, self._ask_once = threading.Lock(), functools.cache(self._ask)

    def in_command(self, command: Sequence[str]) -> str:
        """Why one is. A launcher or a script may come before it."""
        if not self._inputs:
            return ""
        inside = f"{self._inputs.build_dir}/"
        paths = (word.rpartition("=")[2] for word in command)
        with self._lock:
            faults = (self._ask_once(path) for path in paths if path.startswith(inside))
            return next(filter(None, faults), "")

    def _ask(self, path: str) -> str:
        if self._inputs and program_at(path):
            with contextlib.suppress(RocmtestError):  # CTest needs no working build tool
                return why_outdated_in(self._inputs, Path(self._inputs.build_dir), Path(path))
        return ""

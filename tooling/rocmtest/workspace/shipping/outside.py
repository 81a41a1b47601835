"""Notes what tests name outside the folders that a suite is taken from."""

import os
import re
from collections.abc import Iterable

from rocmtest.process.conventions import program_at
from rocmtest.workspace.shipping.paths import absolute_paths_in
from rocmtest.workspace.shipping.roots import Roots, is_of_the_machine

_CALLS_CMAKE = re.compile(r"(?<![\w./-])(cmake|ctest|cpack)(?![\w./-])|CMAKE_(CTEST)_COMMAND")


class Outside:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        #: The programs that tests start by their paths, and CMake's that they call by name.
        self.tools: set[str] = set()
        self.cmake_programs: set[str] = set()
        #: Why each path could not be carried.
        self.not_carried: dict[str, str] = {}

    def note_text(self, text: str, programs: Iterable[str] = ()) -> None:
        calls = _CALLS_CMAKE.findall(text)
        self.cmake_programs.update((name or variable).lower() for name, variable in calls)
        for path in {*absolute_paths_in(text), *filter(os.path.isabs, programs)}:
            if not self._roots.split(path) and os.path.exists(path):
                self.note_path(path, "is named by a test")

    def note_path(self, path: str, how: str) -> None:
        if program_at(path) and ".so" not in os.path.basename(path):
            self.tools.add(path)
        elif not is_of_the_machine(path):
            self.not_carried.setdefault(path, f"{how}, but lies outside the suite's folders")

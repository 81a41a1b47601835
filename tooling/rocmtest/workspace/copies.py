"""Tells a file that was edited from one that is newer only because it was checked out or unpacked.

Such copying gives new times to all files at once, while an edit gives one to a few.
"""

import glob
import os
from collections.abc import Iterable
from functools import cache, cached_property

from rocmtest.workspace.build_inputs import BuildInputs, modified_at
from rocmtest.workspace.origin import ask_git

_SECOND = 10**9
#: The files of one checkout or one unpacking are taken to be written within this time.
_LONGEST_COPYING = 300 * _SECOND
#: Identifying a compiler takes longer than this, and copying the files of that step does not.
_SHORTEST_IDENTIFYING = _SECOND // 50


class Copies:
    def __init__(self, inputs: BuildInputs) -> None:
        self._inputs = inputs
        self._top = modified_at(os.path.join(inputs.source_dir, "CMakeLists.txt")) or 0
        #: CMake writes this file whenever it configures.
        self._stamp = inputs.path("CMakeFiles/cmake.check_cache")
        self._oldest_in = cache(self._oldest_file_in)

    @cached_property
    def is_unpacked(self) -> bool:
        """Whether the build folder came out of an archive, which may have left files out."""
        if self._unpacked_at or not os.path.exists(self._stamp):
            return True
        status = os.stat(self._stamp)
        return status.st_ctime_ns - status.st_mtime_ns > _SHORTEST_IDENTIFYING

    def may_be_checkout(self, made: int) -> bool:
        """Whether the sources may have been checked out after the time `made`."""
        return self._top > made

    def explain(self, path: str, changed: int | None, made: int) -> bool:
        """Whether copying accounts for a file that is missing, or newer than the time `made`."""
        is_built = self._inputs.is_built(path)
        if changed is None:
            return self.is_unpacked if is_built else self.is_checkout(made)
        if not (made % _SECOND and changed % _SECOND) and changed - made <= 2 * _SECOND:
            return self.is_unpacked  # Archives round their times.
        if self._unpacked_at and changed <= self._unpacked_at + _LONGEST_COPYING:
            return is_built or self._committed_at <= made
        if is_built or not self.is_checkout(made):
            return False
        return changed <= self._oldest_in(os.path.dirname(path)) + _LONGEST_COPYING

    def is_checkout(self, made: int) -> bool:
        """Whether all sources were written after the time `made`, and no build was tried since."""
        if not self.may_be_checkout(made):
            return False
        if not self._unpacked_at and (modified_at(self._stamp) or 0) >= self._top:
            return False
        is_in_source = self._inputs.source_dir == self._inputs.build_dir
        is_whole = is_in_source or self._oldest_in(self._inputs.source_dir) > made
        return is_whole and self._committed_at <= made

    def first_edit(self, made: int, paths: Iterable[str]) -> str:
        """Describes the first of these that was edited or removed after the time `made`."""
        for path in paths:
            changed = modified_at(path)
            if (changed is None or changed > made) and not self.explain(path, changed, made):
                return change_to(path)
        return ""

    @cached_property
    def _unpacked_at(self) -> int:
        """Returns when all files of the build folder got new times, or 0 if they never did."""
        folder = glob.escape(self._inputs.path("CMakeFiles"))
        for last in glob.glob(f"{folder}/[0-9]*/CMakeDetermineCompilerABI_*.bin"):
            first = os.path.join(os.path.dirname(last), "CMakeSystem.cmake")
            start, end = modified_at(first) or 0, modified_at(last) or 0
            if end % _SECOND and end - start < _SHORTEST_IDENTIFYING:
                return end
        return 0

    @cached_property
    def _committed_at(self) -> int:
        """Returns when the commit was written, or 0 if git cannot say.

        A commit that was written after a build is not what was built.
        """
        words = ["rev-list", "-1", "--format=%at", "HEAD", "--", "."]
        last = ask_git(self._inputs.source_dir, words).strip().rpartition("\n")[2]
        return int(last) * _SECOND if last.isdecimal() else 0

    @staticmethod
    def _oldest_file_in(folder: str) -> int:
        with os.scandir(folder) as entries:
            files = (e for e in entries if e.is_file(follow_symlinks=False) and e.name[0] != ".")
            return min((file.stat().st_mtime_ns for file in files), default=0)


def change_to(path: str) -> str:
    return f"{path} has changed" if os.path.exists(path) else f"{path} is missing"

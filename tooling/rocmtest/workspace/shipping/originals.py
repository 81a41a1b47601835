"""Watches the folders that a suite was shipped from, where the test machine still has them.

A program may put a path together while it runs, as from `__FILE__`, which installing cannot see.
"""

import itertools
import os
from collections.abc import Collection, Iterator

from rocmtest.model import naming
from rocmtest.process.linux.opened_files import OpenedFiles
from rocmtest.workspace.shipping.suite import MANIFEST, Suite

_MOST_FOLDERS, _MOST_SHOWN = 5000, 5


class Originals:
    def __init__(self, suite: Suite, ours: Collection[str]) -> None:
        """`ours` are the files and folders that the run itself opens."""
        self._ours = set(map(os.path.realpath, ours))
        tops = {os.path.realpath(path) for path in suite.places if os.path.isdir(path)}
        folders = list(itertools.islice(self._folders_in(sorted(tops)), _MOST_FOLDERS))
        self._opened = OpenedFiles(folders) if folders else None

    def cautions(self) -> Iterator[str]:
        opened = self._opened.so_far() if self._opened else []
        paths = [p for p in opened if p not in self._ours and os.path.basename(p)[0] != "."]
        what = "files of the tree that this suite was shipped from were opened during the run"
        for line in naming(what, paths, _MOST_SHOWN):
            yield f"{line}. A test that used them does not work without that tree"

    def _folders_in(self, tops: list[str]) -> Iterator[str]:
        for folder, below, files in itertools.chain.from_iterable(map(os.walk, tops)):
            if folder in self._ours or not {MANIFEST, "rocmtest.json", "pyvenv.cfg"}.isdisjoint(
                files
            ):
                below.clear()
            else:
                below[:] = [name for name in below if name[0] != "."]
                yield folder

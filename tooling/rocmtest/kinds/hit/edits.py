"""Finds edits to HIT sources since the last build.

`staleness` covers those that a build has seen.
"""

import contextlib
import functools
import os
from collections.abc import Sequence
from pathlib import Path

from rocmtest.kinds.hit.catalog import ROOTS_RECORD, Catalog, scratch_folder
from rocmtest.kinds.hit.scan import HitError, Root, newer_files
from rocmtest.workspace.copies import Copies
from rocmtest.workspace.makefiles import prerequisites_in
from rocmtest.workspace.outdated import inputs_of


class Edits:
    """The edits in one group of roots. An installed prefix has none."""

    def __init__(self, tree_root: Path, catalog: Catalog) -> None:
        self._tree_root, self._catalog = tree_root, catalog
        self._scratch = scratch_folder(tree_root, catalog.group)
        self._inputs = inputs_of(tree_root) if self._scratch.is_dir() else None
        self._copies = Copies(self._inputs) if self._inputs else None
        # Many tests share a step, and many steps a header.
        self.to_step = functools.cache(self._to_step)
        self._counted = functools.cache(self._counted_path)

    def to_any(self, steps: Sequence[str]) -> str:
        return next(filter(None, map(self.to_step, steps)), "")

    def mark_in(self, failures: Path) -> None:
        """Marks each edited step as due in `failures`, so that its tests fail there too."""
        for step in filter(self.to_step, {s for test in self._catalog.tests for s in test.steps}):
            failures.mkdir(parents=True, exist_ok=True)
            (failures / step).touch()

    def new_sources(self) -> list[str]:
        """Returns the files with directives that were added since the tree was configured."""
        record = self._scratch / ROOTS_RECORD
        if not (self._copies and record.is_file()):
            return []
        roots = [Root("", Path(os.fsdecode(path))) for path in record.read_bytes().split(b"\0")]
        known = {test.source for test in self._catalog.tests}
        skip, since = [os.path.realpath(self._tree_root)], record.stat().st_mtime_ns
        if self._copies.is_checkout(since):
            return []
        with contextlib.suppress(HitError, OSError):  # The next build says what is wrong.
            files = [file for root in roots for file in newer_files(root, skip, since)]
            return [file.path for file in files if file.directives and file.path not in known]
        return []

    def _to_step(self, step: str) -> str:
        """Returns the first edit to a step's inputs.

        Only a step that compiles has a list of its inputs.
        """
        if not (self._copies and (made := self._scratch / f"{step}.o").is_file()):
            return ""
        read = filter(None, map(self._counted, prerequisites_in(made.with_suffix(".d"))))
        return self._copies.first_edit(made.stat().st_mtime_ns, read)

    def _counted_path(self, name: str) -> str:
        path = os.path.join(self._tree_root, self._catalog.build_root, name)
        return self._inputs.path(path) if self._inputs and self._inputs.counts(path) else ""

"""The HIT tests of the tree under test."""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.base import Kind, stand_in
from rocmtest.kinds.hit.launch import TIMEOUT_SECONDS, data_in, launch
from rocmtest.kinds.hit.verdict import build_failure, judge
from rocmtest.model import Needs, Outcome, TestSpec, Verdict, naming
from rocmtest.workspace.outdated import outdated_words

if TYPE_CHECKING:
    from rocmtest.kinds.hit.catalog import Catalog
    from rocmtest.kinds.hit.edits import Edits

_ONE_GPU, _NOTHING = Needs(gpus=1), Needs()


class _Launch(NamedTuple):
    program: str
    args: Sequence[str]
    data: Sequence[str]
    hip_path: str | None
    steps: Sequence[str]
    edits: "Edits"


class HitKind(Kind):
    OPTIONS = {
        "--performance": {
            "action": "store_true",
            "help": "Also run the performance tests of a HIT (HIP Integrated Tester) tree.",
        }
    }
    MARKERS = {
        "hit": "declared by a HIT directive in a source file",
        "performance": "from a HIT performance root; runs when asked",
    }

    def discover(self) -> Iterator[TestSpec]:
        from rocmtest.kinds.hit.catalog import failures_folder
        from rocmtest.kinds.hit.edits import Edits

        root = self.inputs.tree.root
        for catalog in self._catalogs:
            failures = str(failures_folder(self.inputs.tree.tests_dir, catalog.group))
            build_root = str(root / catalog.build_root)
            data, failure_of = data_in(build_root), functools.cache(build_failure)
            edits = Edits(root, catalog)
            if new := edits.new_sources():
                (unbuilt,) = naming("these sources are newer than the build; build again", new)
                yield stand_in("hit", ("hit",), Verdict(Outcome.ERROR, unbuilt))
            for test in catalog.tests:
                failure = failure_of(build_root, test.executable, failures, tuple(test.steps))
                program = os.path.join(build_root, test.executable)
                yield TestSpec(
                    test.name,
                    "hit",
                    _Launch(program, test.args, data, catalog.hip_path, test.steps, edits),
                    # A program that did not build fails whether or not there is a GPU for it.
                    needs=_NOTHING if failure else _ONE_GPU,
                    markers=("hit", "performance") if test.performance else ("hit",),
                    timeout=TIMEOUT_SECONDS,
                    origin=f"declared at {test.source}:{test.line}",
                    verdict=failure,
                )

    def programs(self) -> Iterator[str]:
        for catalog in self._catalogs:
            build_root = self.inputs.tree.root / catalog.build_root
            for executable in {test.executable for test in catalog.tests}:
                yield os.path.join(build_root, executable)

    @functools.cached_property
    def _catalogs(self) -> "list[Catalog]":
        if not self.inputs.tree.hit:
            return []
        from rocmtest.kinds.hit.catalog import Catalog

        return [Catalog.load(self.inputs.tree.tests_dir, group) for group in self.inputs.tree.hit]

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        own: _Launch = spec.payload
        if cause := own.edits.to_any(own.steps):
            # This is an error, so that no xfail takes it for the failure that it expects.
            return Verdict(Outcome.ERROR, outdated_words(own.program, cause))
        return judge(launch(sandbox, own.program, own.args, own.data, own.hip_path))

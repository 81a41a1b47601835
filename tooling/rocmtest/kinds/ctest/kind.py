"""The CTest kind. It runs the trees that --ctest names, or else a project's `add_test` tests."""

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.files import typed_path
from rocmtest.kinds.base import Group, Inputs, Kind, shortest_name, stand_in
from rocmtest.kinds.ctest.categories import patterns_met
from rocmtest.kinds.ctest.choosing import Chooser
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.listing import LISTING_SECONDS, CTestError, CTestTree
from rocmtest.kinds.ctest.opening import as_built, foreign_tests_of, is_tree, open_tree
from rocmtest.kinds.ctest.reach import programs_in
from rocmtest.kinds.ctest.registered import DISABLED, with_properties_of
from rocmtest.kinds.ctest.request import Place, Request
from rocmtest.kinds.ctest.resources import Resources
from rocmtest.kinds.ctest.running import Launch, run_test
from rocmtest.kinds.ctest.testfiles import TESTFILE, kind_of_ours
from rocmtest.kinds.unmatched_patterns import unmatched_patterns
from rocmtest.model import ANCHORS, Outcome, TestSpec, Verdict, name_for_id
from rocmtest.model.ids import told_apart

_ANCHOR = ANCHORS["ctest"]


class CTestKind(Kind):
    OPTIONS = {
        "--ctest": {
            "action": "append",
            "default": [],
            "metavar": "DIR",
            "help": "Run the tests of this CTest build folder, or of an installed one. This "
            "option can be repeated.",
        },
        "--ctest-config": {"metavar": "NAME", "help": "Test this configuration, as ctest -C does."},
        "--ctest-timeout": {
            "type": float,
            "metavar": "SECONDS",
            "help": "Set the timeout of CTest tests that have no TIMEOUT, as ctest --timeout does.",
        },
        "--resource-spec-file": {
            "metavar": "FILE",
            "help": "Read the resources for the tests' RESOURCE_GROUPS from this file, as ctest "
            "does.",
        },
        "--strict-ctest": {
            "action": "store_true",
            "help": "Also fail a CTest test that passes despite a bad exit status, or whose "
            "cases are all skipped.",
        },
        "--ctest-verdicts": {
            "action": "store_true",
            "help": "Give exactly CTest's verdicts, even to a test that checked nothing.",
        },
    }
    NAMED_BY = "ctest"
    MARKERS = {"ctest": "a test of a CTest tree"}
    HIDES_GPU_USE = OBEYS_GTEST_FILTER = HAS_OWN_FOLDER = True

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        if inputs.options.ctest_verdicts and inputs.options.strict_ctest:
            raise CTestError("--ctest-verdicts and --strict-ctest contradict each other")
        self._resources = Resources(inputs)
        self._printed_after_the_tests: list[str] = []
        words = inputs.options.ctest
        roots = [Path(os.path.abspath(typed_path(inputs.here, word))) for word in words]
        self._named = {root: self._list_named(root) for root in dict.fromkeys(roots)}
        if inputs.tier and inputs.tier.file and self._entries:
            inputs.tier.checks.append(self._patterns_met)

    def discover(self) -> Iterator[TestSpec | Group]:
        if len(self._named) > 1:
            for root, listed in self._named.items():
                name = shortest_name(root, list(self._named))
                yield Group(name, functools.partial(self._specs, *listed, f"{_ANCHOR}::{name}"))
        elif self._named:
            yield from self._specs(*next(iter(self._named.values())))
        elif isinstance(listed_here := self._projects_own_tree, RocmtestError):
            yield stand_in("ctest", ("ctest",), Verdict(Outcome.ERROR, str(listed_here)))
        else:
            tree, entries = listed_here
            yield from self._specs(tree, [e for e in entries if not kind_of_ours(e.command)])
        yield from unmatched_patterns(self.inputs.tier, self._patterns_met, "ctest", ("ctest",))

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        verdict = run_test(spec.payload, sandbox, self.inputs.options)
        return self._resources.after_test(spec.payload.entry, verdict)

    def advice(self) -> list[str]:
        return [*self._chooser.remarks, *self._printed_after_the_tests]

    def finish(self) -> Iterator[str]:
        for tree, _ in self._trees:
            if tree.commands.is_cleanup_due:
                with self.inputs.sandbox(None) as sandbox:
                    fault = tree.commands.after(sandbox, tree.environment(sandbox.environ))
                    printed = (each.log.excerpt().rstrip() for each in sandbox.finished if each.ok)
                    self._printed_after_the_tests += filter(None, printed)
                yield from filter(None, [fault])

    def programs(self) -> Iterator[str]:
        for tree, entries in self._trees:
            yield from map(as_built, programs_in(tree.root, entries))

    def with_properties(self, kind: str, found: TestSpec | Group) -> TestSpec | Group:
        """Applies CTest's properties to a test or group of another kind that has the same name."""
        if kind == "ctest" or not (entry := self._our_entries.get((kind, found.name))):
            return found
        return with_properties_of(entry, found)

    @property
    def _trees(self) -> list[tuple[CTestTree, list[Entry]]]:
        """Returns each tree that could be listed, with its tests."""
        listed = (*self._named.values(), self._projects_own_tree)
        return [each for each in listed if isinstance(each, tuple)]

    @property
    def _entries(self) -> list[Entry]:
        """Returns the tests of this kind in all trees."""
        return [e for _, entries in self._trees for e in entries if not kind_of_ours(e.command)]

    def _patterns_met(self) -> Iterator[tuple[str, str, bool]]:
        assert self.inputs.tier
        return patterns_met(self._entries, self.inputs.tier)

    def _list(self, root: Path) -> tuple[CTestTree, list[Entry]]:
        tree = open_tree(root, self.inputs)
        tree.request = self.inputs.options.ctest_request or tree.request
        with self.inputs.sandbox(LISTING_SECONDS) as sandbox:
            entries = tree.entries(sandbox)
            if self.inputs.options.ctest_request:
                tree.select(sandbox)
        self._resources.add_tree(tree.root, tree.effects.resource_file, entries)
        return tree, entries

    def _list_named(self, root: Path) -> tuple[CTestTree, list[Entry]]:
        if not is_tree(root):
            below = sorted(path.parent for path in root.glob(f"*/{TESTFILE}"))
            if not below and (root / "CMakeCache.txt").is_file():
                raise CTestError(
                    f"the project in {root} has no CTest tests. Turn on its option for tests, or "
                    "add enable_testing() and add_test() to its CMakeLists.txt, and build again"
                )
            fault = f"has no {TESTFILE}" if root.is_dir() else "is not a folder"
            hint = f"did you mean {below[0]}?" if below else "name the folder that you run ctest in"
            flag = "--test-dir" if self.inputs.options.ctest_request else "--ctest"
            raise CTestError(f"{flag}: {root} {fault}; {hint}")
        tree, entries = self._list(root)
        if not (entries or self.inputs.options.ctest_request):
            raise CTestError(f"--ctest: ctest finds no tests in {root}")
        return tree, entries

    @functools.cached_property
    def _projects_own_tree(self) -> tuple[CTestTree, list[Entry]] | RocmtestError:
        root, options = self.inputs.tree.root, self.inputs.options
        in_use = self.inputs.tree.manifest.is_file() and not (
            options.ctest or options.gtest or options.catch2
        )
        if not (in_use and (foreign := foreign_tests_of(self.inputs.tree))):
            return CTestTree(root, self.inputs.settings), []
        try:
            return self._list(foreign)
        except RocmtestError as error:
            return error

    @functools.cached_property
    def _our_entries(self) -> dict[tuple[str | None, str], Entry]:
        listed = self._projects_own_tree
        entries = [] if isinstance(listed, RocmtestError) else listed[1]
        return {(kind_of_ours(entry.command), entry.name): entry for entry in entries}

    def _specs(
        self, tree: CTestTree, entries: list[Entry], parent: str = _ANCHOR
    ) -> Iterator[TestSpec | Group]:
        """Yields the tests. Their ids start with `parent`."""
        # ctest lists all that a cleanup waits for under its DEPENDS.
        users = (entry for entry in entries if "FIXTURES_CLEANUP" not in entry.properties)
        awaited = {name for entry in users for name in entry.words("DEPENDS")}
        # Several folders may each have a test of the same name.
        names = told_apart([name_for_id(entry.name) for entry in entries])
        options = self.inputs.options
        limit = tree.default_timeout if options.ctest_timeout is None else options.ctest_timeout
        for index, entry in enumerate(entries):
            has_followers = entry.name in awaited or "FIXTURES_SETUP" in entry.properties
            spec = TestSpec(
                names[index],
                "ctest",
                Launch(tree, entry, has_followers),
                needs=self._resources.needs(entry),
                markers=("ctest",),
                labels=tuple(entry.words("LABELS")),
                timeout=max(entry.properties.get("TIMEOUT", limit), 0) or None,
                origin=entry.declared_at and f"declared at {entry.declared_at}",
                relations=entry.relations,
                verdict=DISABLED if entry.properties.get("DISABLED") else self._other_gpu(entry),
                title=entry.name,
                unsupported=self._resources.unsupported(entry),
            )
            spec = _as_requested(spec, index, options.ctest_request)
            chosen = self._chooser.choose(spec, f"{parent}::{spec.name}")
            if tree.request.arguments and isinstance(chosen, TestSpec):
                chosen = replace(chosen, batch_key=None)  # A batch would not get them.
            yield chosen

    @functools.cached_property
    def _chooser(self) -> Chooser:
        entries = (entry for _, entries in self._named.values() for entry in entries)
        return Chooser(self.inputs, {label for entry in entries for label in entry.words("LABELS")})

    def _other_gpu(self, entry: Entry) -> Verdict | None:
        """Skips a test for another GPU. ROCm's libraries register one for each architecture."""
        present = {gpu.arch for gpu in self.inputs.machine.gpus if gpu.arch}
        absent = [
            name for name in entry.gpu_types if name.startswith("gfx") and name not in present
        ]
        if absent and present and not self.inputs.options.ctest_verdicts:
            return Verdict(Outcome.SKIPPED, f"its RESOURCE_GROUPS ask for a {absent[0]}")
        return None


def _as_requested(spec: TestSpec, index: int, request: Request | None) -> TestSpec:
    """Applies ctest's selection.

    That includes the fixtures, so no other test may be added as one.
    """
    if not request:
        return spec
    if index not in request.selected:
        return replace(spec, left_out=True, relations=None)
    request.places[spec.name] = place = Place(request.selected[index], spec.payload.entry)
    return replace(spec, payload=spec.payload._replace(place=place))

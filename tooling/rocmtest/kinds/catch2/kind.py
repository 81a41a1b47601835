"""Runs each case of a Catch2 program, in a process of its own or in a batch."""

import re
from collections.abc import Callable, Iterator, Sequence

from rocmtest.config.categories import Category
from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.framework import FrameworkKind
from rocmtest.kinds.gtest.filters import any_of
from rocmtest.kinds.programs import LISTING_SECONDS, TIMEOUT_SECONDS, Program
from rocmtest.model import Outcome, TestSpec, Verdict, name_for_id

_HIDDEN = Verdict(Outcome.SKIPPED, "hidden in Catch2; see --catch2-run-hidden")


class Catch2Kind(FrameworkKind):
    OPTIONS = {
        "--catch2": {
            "action": "append",
            "default": [],
            "metavar": "PATH",
            "help": "Run each case of this Catch2 program. This option can be repeated.",
        },
        "--catch2-arg": {
            "action": "append",
            "default": [],
            "metavar": "WORD",
            "help": "Pass this argument to the --catch2 programs, as in --catch2-arg=--abort. "
            "This option can be repeated.",
        },
        "--catch2-run-hidden": {"action": "store_true", "help": "Also run Catch2's hidden cases."},
    }
    NAMED_BY = "catch2"
    MARKERS = {"catch2": "a case of a Catch2 program"}

    def cases_of(self, program: Program) -> list[TestSpec]:
        from rocmtest.kinds.catch2.cases import list_cases, printable
        from rocmtest.kinds.catch2.together import Catch2Program

        with self.inputs.sandbox(LISTING_SECONDS) as sandbox:
            cases = list_cases(program, sandbox)
        shared = Catch2Program(program, min(each.seconds for each in sandbox.finished))
        markers, with_hidden = self.markers_of(program), self.inputs.options.catch2_run_hidden
        return [
            TestSpec(
                name_for_id(case.name),
                "catch2",
                case if case.can_share_a_process else (program, case),
                markers=markers,
                labels=case.listed.tags,
                timeout=TIMEOUT_SECONDS,
                origin=f"declared at {case.listed.place}",
                verdict=_HIDDEN if case.disabled and not with_hidden else None,
                title=printable(case.listed.name),
                batch_key=shared if case.can_share_a_process else None,
            )
            for case in cases
        ]

    def chooser(self, category: Category) -> Callable[[TestSpec], bool]:
        named, unwanted = (any_of(":".join(e)) for e in (category.patterns, category.excluded))
        has_all = "[]" in category.tags or not (category.tags or category.patterns)

        def has(spec: TestSpec) -> bool:
            wanted = has_all or _has_any(spec, category.tags) or named(spec.title)
            return wanted and not (_has_any(spec, category.excluded_tags) or unwanted(spec.title))

        return has

    def patterns_of(self, category: Category) -> Iterator[tuple[str, Category]]:
        yield from ((name, Category(category.name, patterns=(name,))) for name in category.patterns)
        yield from ((tags, Category(category.name, tags=(tags,))) for tags in category.tags)

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        """Runs a case that cannot share a process."""
        from rocmtest.kinds.catch2.cases import run_case

        program, case = spec.payload
        return run_case(program, case, sandbox)


def _has_any(spec: TestSpec, expressions: Sequence[str]) -> bool:
    """Says whether any expression fits.

    They are written `[a]`, `[a][b]`, `[a]~[b]` or `[a],[b]`.
    """
    tags = {label.lower() for label in spec.labels}
    for part in (part for each in expressions for part in each.lower().split(",")):
        terms = re.findall(r"(~?)\[([^\]]+)\]", part) or [("", part.strip())]
        if all((tag in tags) != bool(negated) for negated, tag in terms):
            return True
    return False

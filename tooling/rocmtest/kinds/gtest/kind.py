"""Runs each case of a GoogleTest program, in a process of its own or in a batch."""

import argparse
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from rocmtest.config.categories import Category
from rocmtest.config.rules import parse_batch
from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.base import STAND_IN, Inputs
from rocmtest.kinds.framework import FrameworkKind
from rocmtest.kinds.gtest.filters import filter_in, runs_disabled, selector, selector_in
from rocmtest.kinds.programs import LISTING_SECONDS, TIMEOUT_SECONDS, Program
from rocmtest.model import Outcome, TestSpec, Verdict

_DISABLED = Verdict(Outcome.SKIPPED, "DISABLED_ in GoogleTest; see --gtest-run-disabled")
#: We set these flags of GoogleTest ourselves. Each is mapped to our option for the same purpose.
_INSTEAD = {"repeat": "--repeat", "output": "--junit-xml", "flagfile": "--gtest-filter"}
_INSTEAD |= {"total_shards": "--shard", "shard_index": "--shard"}
_OVERRIDDEN = re.compile(rf"--gtest_({'|'.join(_INSTEAD)})")


def _batch_size(text: str) -> int:
    try:
        return parse_batch(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


class GTestKind(FrameworkKind):
    OPTIONS = {
        "--gtest": {
            "action": "append",
            "default": [],
            "metavar": "PATH",
            "help": "Run each case of this GoogleTest program. This option can be repeated.",
        },
        "--gtest-arg": {
            "action": "append",
            "default": [],
            "metavar": "WORD",
            "help": "Pass this argument to the --gtest programs, as in --gtest-arg=--size=4. "
            "This option can be repeated.",
        },
        "--gtest-filter": {
            "metavar": "PATTERN",
            "help": "Run only the GoogleTest cases that match this --gtest_filter pattern.",
        },
        "--batch": {
            "type": _batch_size,
            "metavar": "N|auto",
            "help": "Run N GoogleTest or Catch2 cases in one process (default: 1). `auto` "
            "chooses N from the tests' durations and -n.",
        },
        "--gtest-batch": {
            "type": _batch_size,
            "metavar": "N|auto",
            "help": "Do what --batch does, but only for GoogleTest.",
        },
        "--gtest-run-disabled": {
            "action": "store_true",
            "help": "Also run GoogleTest's DISABLED_ cases.",
        },
    }
    NAMED_BY = "gtest"
    OBEYS_GTEST_FILTER = True
    MARKERS = {"gtest": "a case of a GoogleTest program"}

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._remarks: dict[str, None] = {}

    def cases_of(self, program: Program) -> list[TestSpec]:
        from rocmtest.kinds.gtest.changing import ChangingCases, Whole

        if self.inputs.settings.environ.get("GTEST_FILTER"):
            self._remarks["GTEST_FILTER is not obeyed; select cases with --gtest-filter"] = None
        for found in filter(None, map(_OVERRIDDEN.match, program.args)):
            self._remarks[
                f"{found[0]} is overridden by rocmtest; use {_INSTEAD[found[1]]} instead"
            ] = None
        like = TestSpec("", "gtest", markers=self.markers_of(program), timeout=TIMEOUT_SECONDS)
        try:
            return specs_of(program, self.inputs, like)
        except ChangingCases as error:
            self._remarks[f"{program.name} runs whole: {error}"] = None
        options = self.inputs.options
        flags = ["--gtest_also_run_disabled_tests"] if options.gtest_run_disabled else []
        whole = Whole(program, (filter_in(program.args), options.gtest_filter), flags)
        return [replace(like, name=STAND_IN, payload=whole)]

    def arguments_in(self, category: Category, program: Program) -> tuple[str, ...]:
        if not (name := category.test_yaml):
            return category.args
        assert program.path and self.inputs.tier and self.inputs.tier.file
        # A case runs in an empty folder, so it needs the whole path.
        paths = (each.absolute().parent / name for each in (program.path, self.inputs.tier.file))
        return "--yaml", next((str(path) for path in paths if path.is_file()), name), *category.args

    def as_whole_in(self, category: Category, spec: TestSpec) -> TestSpec | None:
        from rocmtest.kinds.gtest.changing import Whole

        if not isinstance(whole := spec.payload, Whole):
            return None
        filters = (*whole.filters, _filter_of(category), "-" + ":".join(category.excluded))
        return replace(spec, payload=whole._replace(filters=filters))

    def chooser(self, category: Category) -> Callable[[TestSpec], bool]:
        wanted = selector(_filter_of(category))
        kept = selector("-" + ":".join(category.excluded))
        return lambda spec: wanted(spec.name) and kept(spec.name)

    def patterns_of(self, category: Category) -> Iterator[tuple[str, Category]]:
        positive = ":".join(category.patterns).partition("-")[0]
        return ((p, Category(category.name, patterns=(p,))) for p in positive.split(":") if p)

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        """Runs a program whole."""
        from rocmtest.kinds.gtest.changing import run_whole

        return run_whole(spec.payload, sandbox)

    def advice(self) -> Iterator[str]:
        yield from self._remarks


def _filter_of(category: Category) -> str:
    """Returns the category's patterns as a filter. A `test_yaml` alone selects all its cases."""
    return ":".join(category.patterns) or ("*" if category.test_yaml else "")


def specs_of(
    program: Program, inputs: Inputs, like: TestSpec, *, own_filter: bool = False
) -> list[TestSpec]:
    """Returns a spec for each case of the program. `like` has the fields that they share.

    With `own_filter`, the cases that the program's arguments leave out do not even count as
    deselected.
    """
    from rocmtest.kinds.gtest.changing import steady_cases
    from rocmtest.kinds.gtest.together import GTestProgram

    with inputs.sandbox(LISTING_SECONDS) as sandbox:
        cases, seconds = steady_cases(program, sandbox, own_filter=own_filter)
        variables = {**sandbox.environ, **program.variables(sandbox)}
    options, shared = inputs.options, GTestProgram(program, seconds)
    by_args = selector_in(() if own_filter else program.args)
    by_option = bool if options.gtest_filter is None else selector(options.gtest_filter)
    enabled = options.gtest_run_disabled or runs_disabled(program.args, variables)
    return [
        TestSpec(
            case.name,
            "gtest",
            case,
            needs=like.needs,
            markers=like.markers,
            labels=like.labels,
            timeout=like.timeout,
            origin=f"where {case.parameters}" if case.parameters else like.origin,
            unsupported=like.unsupported,
            verdict=_DISABLED if case.disabled and not enabled else None,
            batch_key=shared,
            left_out=not (by_args(case.name) and by_option(case.name)),
        )
        for case in cases
    ]

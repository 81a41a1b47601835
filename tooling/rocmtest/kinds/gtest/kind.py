"""Each case of a GoogleTest program, in a process of its own or in a batch."""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from rocmtest.config.categories import Category
from rocmtest.config.rules import parse_batch
from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.base import Batch, Inputs
from rocmtest.kinds.framework import FrameworkKind
from rocmtest.kinds.gtest.filters import runs_disabled, selector, selector_in
from rocmtest.kinds.programs import LISTING_SECONDS, TIMEOUT_SECONDS, Program
from rocmtest.model import Outcome, TestSpec, Verdict

_DISABLED = Verdict(Outcome.SKIPPED, "DISABLED_ in GoogleTest; see --gtest-run-disabled")
#: Our flags for those of GoogleTest's that we set ourselves.
_INSTEAD = {"repeat": "--repeat", "output": "--junit-xml", "flagfile": "--gtest-filter"}
_OVERRIDDEN = re.compile(rf"--gtest_({'|'.join(_INSTEAD)})")
#: Below either, batches would not save enough to mention.
_MANY_CASES, _WASTED_SECONDS = 20, 1.0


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
            "help": "run this GoogleTest program's cases in place of the suites; may be repeated",
        },
        "--gtest-arg": {
            "action": "append",
            "default": [],
            "metavar": "WORD",
            "help": "an argument for those programs, as in --gtest-arg=--size=4; may be repeated",
        },
        "--gtest-filter": {
            "metavar": "PATTERN",
            "help": "run only the GoogleTest cases that this selects, as --gtest_filter does",
        },
        "--gtest-batch": {
            "type": _batch_size,
            "metavar": "N|auto",
            "help": "run so many GoogleTest cases in one process (default: 1)",
        },
        "--gtest-run-disabled": {
            "action": "store_true",
            "help": "also run GoogleTest's DISABLED_ cases",
        },
    }
    NAMED_BY = "gtest"
    OBEYS_GTEST_FILTER = True
    MARKERS = {"gtest": "a case of a GoogleTest program"}

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._polluters: dict[Program, set[str]] = defaultdict(set)
        #: For each case that passed in a process of its own: its seconds, and the process's.
        self._times: list[tuple[float, float]] = []
        #: The folder of a batch that got to no case, by its program's name.
        self._futile: dict[str, str] = {}
        self._is_batching = False
        self._remarks: dict[str, None] = {}

    def cases_of(self, program: Program) -> list[TestSpec]:
        if self.inputs.settings.environ.get("GTEST_FILTER"):
            self._remarks["GTEST_FILTER is not obeyed; select cases with --gtest-filter"] = None
        for found in filter(None, map(_OVERRIDDEN.match, program.args)):
            self._remarks[f"{found[0]} does not choose how cases run; see {_INSTEAD[found[1]]}"] = (
                None
            )
        like = TestSpec("", "gtest", markers=self.markers_of(program), timeout=TIMEOUT_SECONDS)
        return specs_of(program, self.inputs, like)

    def chooser(self, category: Category) -> Callable[[TestSpec], bool]:
        wanted = selector(":".join(category.patterns))
        kept = selector("-" + ":".join(category.excluded))
        return lambda spec: wanted(spec.name) and kept(spec.name)

    def patterns_of(self, category: Category) -> Iterator[tuple[str, Category]]:
        positive = ":".join(category.patterns).partition("-")[0]
        return ((p, Category(category.name, patterns=(p,))) for p in positive.split(":") if p)

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        from rocmtest.kinds.gtest.cases import run_cases
        from rocmtest.kinds.gtest.order import Inquiry
        from rocmtest.kinds.gtest.report import judge

        program, case, suspicion = spec.payload
        report, finished = run_cases(program, [case], sandbox)
        verdict = judge(case.name, report, finished)
        if suspicion and not (suspicion.is_spent or verdict.outcome.is_bad):
            return Inquiry(spec.payload, sandbox, self._polluters[program]).verdict(verdict)
        if report and verdict.outcome is Outcome.PASSED:
            self._times.append((report.seconds_of(case.name), finished.seconds))
        return verdict

    def run_batch(self, batch: Batch, sandbox: Sandbox) -> None:
        from rocmtest.kinds.gtest.batch import BatchRun

        self._is_batching, run = True, BatchRun(batch, sandbox)
        run.run(with_output=self.inputs.options.show_output)
        if not run.began:
            self._futile[batch.tests[0].payload.program.name] = sandbox.path

    def advice(self) -> Iterator[str]:
        yield from self._remarks
        for name, folder in self._futile.items():
            yield f"A batch of {name} got to no case, so each of its cases ran alone; see {folder}"
        in_cases, in_all = (sum(each[column] for each in self._times) for column in (0, 1))
        is_many = len(self._times) >= _MANY_CASES and not self._is_batching
        if is_many and in_all - in_cases > max(in_cases, _WASTED_SECONDS):
            yield (
                f"Starting a process for each of {len(self._times)} GoogleTest cases took "
                f"{in_all - in_cases:.1f} s, and the cases {in_cases:.1f} s; try --gtest-batch auto"
            )


def specs_of(
    program: Program, inputs: Inputs, like: TestSpec, *, own_filter: bool = False
) -> list[TestSpec]:
    """`like` has what they have in common.

    With `own_filter`, the cases that its arguments leave out are not even deselected tests.
    """
    from rocmtest.kinds.gtest.cases import list_cases
    from rocmtest.kinds.gtest.order import ProgramCase

    with inputs.sandbox(LISTING_SECONDS) as sandbox:
        cases = list_cases(program, sandbox, own_filter=own_filter)
        variables = {**sandbox.environ, **program.variables(sandbox)}
    options = inputs.options
    by_args = selector_in(() if own_filter else program.args)
    by_option = bool if options.gtest_filter is None else selector(options.gtest_filter)
    enabled = options.gtest_run_disabled or runs_disabled(program.args, variables)
    return [
        TestSpec(
            case.name,
            "gtest",
            ProgramCase(program, case),
            needs=like.needs,
            markers=like.markers,
            labels=like.labels,
            timeout=like.timeout,
            origin=f"where {case.parameters}" if case.parameters else like.origin,
            unsupported=like.unsupported,
            verdict=_DISABLED if case.disabled and not enabled else None,
            batch_key=program,
            left_out=not (by_args(case.name) and by_option(case.name)),
        )
        for case in cases
    ]

"""Each case of a GoogleTest program, in a process of its own."""

import functools
from collections.abc import Iterator
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Group, Inputs, Kind
from rocmtest.kinds.gtest.programs import (
    NO_GOOGLETEST,
    TIMEOUT_SECONDS,
    GTestError,
    Program,
    named_by_user,
    registered_in,
)
from rocmtest.model import Outcome, TestSpec, Verdict

_DISABLED = Verdict(Outcome.SKIPPED, "DISABLED_ in GoogleTest; see --gtest-run-disabled")


class GTestKind(Kind):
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
        "--gtest-run-disabled": {
            "action": "store_true",
            "help": "also run GoogleTest's DISABLED_ cases",
        },
    }
    NAMED_BY = "gtest"
    MARKERS = {"gtest": "a case of a GoogleTest program"}

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        options = inputs.options
        if options.gtest_arg and not options.gtest:
            raise GTestError("--gtest-arg needs --gtest")
        self._named = named_by_user(options.gtest, options.gtest_arg, inputs.here)

    def discover(self) -> Iterator[Group]:
        for program in self._all():
            yield Group(program.name, functools.partial(self._cases, program))

    def programs(self) -> Iterator[Path]:
        return (each.path for each in self._all() if each.path)

    def _all(self) -> list[Program]:
        return self._named or registered_in(self.inputs.tree)

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        from rocmtest.kinds.gtest.cases import run_case

        program, case = spec.payload
        return run_case(program, case, sandbox)

    def _cases(self, program: Program) -> list[TestSpec]:
        from rocmtest.kinds.gtest.cases import LISTING_SECONDS, list_cases

        if program.path is None:
            return _unlisted(Verdict(Outcome.SKIPPED, NO_GOOGLETEST, missing="gtest"))
        options = self.inputs.options
        try:
            with self.inputs.sandbox(LISTING_SECONDS) as sandbox:
                cases = list_cases(program, sandbox)
        except RocmtestError as error:
            if self._named or options.collectonly:
                raise
            # An error in collection would keep every other suite from running.
            return _unlisted(Verdict(Outcome.ERROR, str(error)))
        limit = [f"timeout={program.timeout}"] if program.timeout else []
        markers = ("gtest", *program.markers, *limit)
        return [
            TestSpec(
                case.name,
                "gtest",
                (program, case),
                markers=markers,
                timeout=TIMEOUT_SECONDS,
                origin=case.parameters and f"where {case.parameters}",
                verdict=_DISABLED if case.disabled and not options.gtest_run_disabled else None,
            )
            for case in cases
        ]


def _unlisted(verdict: Verdict) -> list[TestSpec]:
    """One test stands for the cases of a program that cannot be listed."""
    return [TestSpec("cases", "gtest", markers=("gtest",), verdict=verdict)]

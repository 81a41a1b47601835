"""Runs several one-case tests of a CTest tree in one process, and applies their properties."""

import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.base import Inputs
from rocmtest.kinds.batching.shared import PASSED, SharedProgram, Trial, Watcher
from rocmtest.kinds.catch2.versions import ALL_SKIPPED, major_in
from rocmtest.kinds.ctest.cases import only_case_of, program_of
from rocmtest.kinds.ctest.evidence import SANITIZER
from rocmtest.kinds.ctest.expressions import FAIL, SKIP, first_match, line_of
from rocmtest.kinds.ctest.running import Launch, run_test
from rocmtest.kinds.programs import LISTING_SECONDS
from rocmtest.model import Outcome, TestSpec, Verdict, first_line
from rocmtest.process import CannotStart


class _Discovered(SharedProgram):
    """The payload of each of its tests is a Launch."""

    def __init__(self, first: Launch, args: tuple[str, ...], inputs: Inputs) -> None:
        super().__init__(os.path.basename(first.entry.command[0]))
        self._program = replace(program_of(first.tree, first.entry), args=args)
        self._tree, self._entry, self._inputs = first.tree, first.entry, inputs

    @abstractmethod
    def _run(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial: ...

    @abstractmethod
    def _flags_to_list_one(self) -> list[str]: ...

    def together(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial:
        programs, entry = self._tree.programs, self._entry
        fault = self._tree.why_unprepared(sandbox)
        if fault := fault or programs.why_wrong(programs.reach(entry, entry.command)):
            raise CannotStart(fault)
        trial = self._run(tests, sandbox, seed, watcher)
        (by_test, rest), ended = trial.printed(), {}
        outside = self._verdict_by_output(rest) if trial.is_complete else None
        if outside and not outside.outcome.is_bad:
            return replace(trial, ended={})  # Only separate runs can show which tests skip.
        for test in (test for test in tests if test.name in trial.ended):
            step = trial.ended[test.name]
            if verdict := self._verdict(test, step.verdict, by_test.get(test.name, "")):
                ended[test.name] = step._replace(verdict=verdict)
        in_order = {name: ended[name] for name in trial.ended if name in ended}
        has_failures = any(step.verdict.outcome.is_bad for step in ended.values())
        fault = outside.reason if outside and not has_failures else ""
        return replace(trial, ended=in_order, fault=trial.fault or fault)

    def alone(self, test: TestSpec, sandbox: Sandbox, seed: int) -> Verdict:
        return run_test(test.payload, sandbox, self._inputs.options)

    def seconds_to_start(self) -> float:
        with self._inputs.sandbox(LISTING_SECONDS) as sandbox:
            return self._program.run(sandbox, self._flags_to_list_one()).seconds

    def _verdict(self, test: TestSpec, own: Verdict, output: str) -> Verdict | None:
        """Returns a test's verdict, or None if it must run alone to get the right one."""
        said = self._verdict_by_output(output)
        if own.outcome.is_bad or (said and said.outcome.is_bad):
            return own if own.outcome.is_bad else said
        if own.outcome is Outcome.XFAILED and self._entry.words(FAIL):
            return None  # Catch2 would print its failure.
        if own.outcome is not Outcome.SKIPPED:
            return said or PASSED
        is_declared = said or test.payload.entry.properties.get("SKIP_RETURN_CODE") == ALL_SKIPPED
        return own if is_declared or not self._inputs.options.strict_ctest else None

    def _verdict_by_output(self, output: str) -> Verdict | None:
        """Returns the verdict that this output gives a test, whatever its framework says."""
        may_have_report = "Sanitizer: " in output or ": runtime error: " in output
        if may_have_report and (found := re.search(SANITIZER, output)):
            return Verdict(Outcome.FAILED, f"a sanitizer reported {first_line(found[0])}")
        data = output.encode(errors="replace")
        if skip := output and first_match(self._entry.words(SKIP), data):
            return Verdict(Outcome.SKIPPED, f"the output matches {SKIP} {skip[0]}")
        if failure := output and first_match(self._entry.words(FAIL), data):
            printed = f"it printed {line_of(failure[1])!r}, which matches {FAIL} {failure[0]}"
            return Verdict(Outcome.FAILED, printed)
        return None


class GTestDiscovered(_Discovered):
    IS_GOOGLETEST = True

    def _run(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial:
        from rocmtest.kinds.gtest.cases import Case
        from rocmtest.kinds.gtest.filters import Names, runs_disabled
        from rocmtest.kinds.gtest.together import run_together

        among, program = Names(()), self._program
        cases = {test.name: Case(only_case_of(test.payload.entry) or "", among) for test in tests}
        if not runs_disabled(program.args, program.variables(sandbox)):
            tests = [test for test in tests if not cases[test.name].disabled]
        if not tests:
            raise CannotStart("GoogleTest would run none of these cases")
        return run_together(program, tests, [cases[t.name] for t in tests], sandbox, watcher)

    def _flags_to_list_one(self) -> list[str]:
        return ["--gtest_list_tests", f"--gtest_filter={only_case_of(self._entry)}"]


class CatchDiscovered(_Discovered):
    def _run(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial:
        from rocmtest.kinds.catch2.together import run_together

        names = {re.sub(r"\\(.)", r"\1", t.payload.entry.command[1]): t.name for t in tests}
        flags = self._seed_flags(seed)
        return run_together(self._program, names, flags, sandbox, watcher, self._verdict_by_output)

    def alone(self, test: TestSpec, sandbox: Sandbox, seed: int) -> Verdict:
        launch: Launch = test.payload
        command = [*launch.entry.command, *(self._seed_flags(seed) if seed else ())]
        launch = launch._replace(entry=replace(launch.entry, command=command))
        return run_test(launch, sandbox, self._inputs.options)

    def _seed_flags(self, seed: int) -> list[str]:
        from rocmtest.kinds.catch2.cases import seed_flags

        return seed_flags(self._program, major_in(str(self._program.path)), seed)

    def _flags_to_list_one(self) -> list[str]:
        return ["--list-tests", self._entry.command[1]]

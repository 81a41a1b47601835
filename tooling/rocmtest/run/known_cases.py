"""Finds the cases inside a program that runs whole, and the entries that fit each of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Inputs
from rocmtest.model import (
    Check,
    Outcome,
    TestSpec,
    Verdict,
    name_for_id,
    split_pinned,
)
from rocmtest.model.scope import ORDINARY_FAILURE
from rocmtest.process import Finished
from rocmtest.run.rules import Rules
from rocmtest.run.settle import settle_case, settle_whole, words_for
from rocmtest.run.tests import Policy, Test

if TYPE_CHECKING:
    from rocmtest.kinds.reported import Reported


class KnownCases:
    def __init__(self, rules: Rules, inputs: Inputs) -> None:
        self.rules, self._inputs = rules, inputs
        #: For each test with cases to skip, this has its spec without them, and the skipped cases.
        self._narrowed: dict[str, tuple[TestSpec, list[Check]]] = {}

    def leave_out_skipped(self, tests: Sequence[Test]) -> None:
        """Filters skipped cases out of whole programs.

        Listing a program's cases costs a start, so this is done only if some skip entry fits no
        test.
        """
        if any(self.rules.unused_skips()):
            for test in tests:
                if (
                    test.spec
                    and test.spec.kind == "ctest"
                    and _is_whole(test)
                    and not test.is_never_run
                ):
                    self._narrow(test, test.spec)

    def spec_of(self, test: Test) -> TestSpec:
        assert test.spec
        return self._narrowed[test.id][0] if test.id in self._narrowed else test.spec

    def applied(self, test: Test, verdict: Verdict, sandbox: Sandbox) -> Verdict:
        """Returns the verdict with a check for each case that failed or is a known failure."""
        if not (_is_whole(test) and sandbox.finished):
            return verdict
        may_have_failed = verdict.outcome is Outcome.FAILED
        if may_have_failed or (self.rules and verdict.outcome is Outcome.PASSED):
            verdict = self._by_cases(test, verdict, sandbox.finished[-1])
        skipped = self._narrowed[test.id][1] if test.id in self._narrowed else []
        return replace(verdict, checks=(*verdict.checks, *skipped)) if skipped else verdict

    def _by_cases(self, test: Test, verdict: Verdict, finished: Finished) -> Verdict:
        from rocmtest.kinds.reported import reported_in

        if not (reported := reported_in(finished.log)):
            return verdict
        checks = {check.name: check for check in verdict.checks}
        other = _other_fault(test, finished, reported) if verdict.outcome.is_bad else ""
        # A test of one case is known by its own name, also in a batch.
        ending = ORDINARY_FAILURE if reported.ran > 1 and not other else ""
        for name in reported.failed if verdict.outcome.is_bad else ():
            case = replace(checks.get(name, Check(name, Outcome.FAILED)), ending=ending)
            checks[name] = settle_case(case, self._policy_of(test, name))
        for name in reported.passed if self.rules else ():
            policy = self._policy_of(test, name)
            if policy.excuse:  # `known prune` counts the passes of a case in quarantine.
                checks[name] = settle_case(Check(name, Outcome.PASSED), policy)
        verdict = replace(verdict, checks=tuple(checks.values()))
        return settle_whole(verdict, set(reported.failed), other)

    def _policy_of(self, test: Test, case: str) -> Policy:
        """Returns a case's policy, from the entries that fit the case but not the whole test."""
        if not self.rules:
            return Policy()
        whole = replace(test, id=split_pinned(test.id)[0], policy=Policy())
        own = replace(whole, id=f"{whole.id}::{name_for_id(case)}")
        return self.rules.apply(own, copy_of=whole).policy

    def _narrow(self, test: Test, spec: TestSpec) -> None:
        from rocmtest.kinds.ctest.filtering import without_cases

        skipped = []

        def is_skipped(case: str) -> bool:
            excuse = self._policy_of(test, case).excuse
            if not excuse or excuse.kind != "skip":
                return False
            skipped.append(Check(case, Outcome.SKIPPED, words_for(excuse)))
            return True

        try:
            narrowed = without_cases(spec, self._inputs, is_skipped)
        except (RocmtestError, OSError):
            return  # The run warns of the skip that fits nothing.
        if skipped:
            self._narrowed[test.id] = narrowed, skipped


def _is_whole(test: Test) -> bool:
    spec = test.spec
    return bool(spec and spec.kind in ("ctest", "gtest") and spec.batch_key is None)


def _other_fault(test: Test, finished: Finished, reported: "Reported") -> str:
    """Returns what would fail the test even if its failed cases had passed."""
    from rocmtest.kinds.ctest.evidence import sanitizer_report
    from rocmtest.kinds.ctest.expressions import FAIL, first_match, line_of
    from rocmtest.kinds.ctest.frameworks import is_googletest

    if finished.signal or finished.timed_out:
        return f"it {finished.ending}"
    if is_googletest(finished.program) and finished.returncode not in (0, 1):
        return f"it {finished.ending}"
    if not reported.is_whole_story:
        return "it ended early, or failed outside its cases"
    if report := sanitizer_report(finished.log):
        return f"a sanitizer reported {report}"
    assert test.spec
    unwanted = test.spec.payload.entry.words(FAIL) if test.spec.kind == "ctest" else ()
    if found := first_match(unwanted, reported.rest.encode(errors="replace")):
        return f"it also printed {line_of(found[1])!r}, which matches {FAIL} {found[0]}"
    return ""

"""Applies the config file's known failures to the cases inside a program that runs whole."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Inputs
from rocmtest.model import (
    ANY_ENDING,
    Check,
    Excuse,
    Outcome,
    TestSpec,
    Verdict,
    name_for_id,
    naming,
    split_pinned,
)
from rocmtest.model.scope import ORDINARY_FAILURE, UNEXPECTED_PASS
from rocmtest.process import Finished
from rocmtest.run.rules import Rules
from rocmtest.run.tests import Policy, Test

if TYPE_CHECKING:
    from rocmtest.kinds.reported import Reported

_EXCUSED = {"xfail": Outcome.XFAILED, "quarantine": Outcome.QUARANTINED}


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
        """The verdict on a test that has run, with a check for each failed or known case."""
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
            checks[name] = replace(checks.get(name, Check(name, Outcome.FAILED)), ending=ending)
            policy = self._policy_of(test, name)
            is_covered = not policy.expect or policy.expect.ending in ("", ANY_ENDING)
            if (excuse := policy.excuse) and excuse.kind in _EXCUSED and is_covered:
                checks[name] = Check(name, _EXCUSED[excuse.kind], _words_for(excuse))
        fixed = []
        for name in reported.passed if self.rules else ():
            policy = self._policy_of(test, name)
            if (expected := policy.expect) and expected.is_strict:
                fixed.append(f"{name} passed, so remove or narrow {expected.entry}")
                message = f"[XPASS(strict)] {fixed[-1]}"
                checks[name] = Check(name, Outcome.FAILED, message, UNEXPECTED_PASS)
            elif policy.excuse:  # `known prune` counts the passes of a case in quarantine.
                checks[name] = Check(name, Outcome.PASSED)
        verdict = replace(verdict, checks=tuple(checks.values()))
        excused = [check for check in checks.values() if check.outcome in _EXCUSED.values()]
        if not (excused or fixed):
            return verdict
        failed = [n for n, check in checks.items() if check.outcome.is_bad and n in reported.failed]
        causes = naming("failed", failed) + naming("[XPASS(strict)]", fixed, 2)
        if other:
            causes.append(other)
        known = naming("known to fail", [check.name for check in excused])
        if causes:
            reason = "\n\n".join(filter(None, ["; ".join(causes), *known, verdict.reason]))
            return replace(verdict, outcome=Outcome.FAILED, reason=reason)
        is_expected = all(check.outcome is Outcome.XFAILED for check in excused)
        outcome = Outcome.XFAILED if is_expected else Outcome.QUARANTINED
        why = naming("because", list(dict.fromkeys(check.message for check in excused)), 3)
        return replace(verdict, outcome=outcome, reason="; ".join([*known, *why]))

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
            skipped.append(Check(case, Outcome.SKIPPED, _words_for(excuse)))
            return True

        try:
            narrowed = without_cases(spec, self._inputs, is_skipped)
        except (RocmtestError, OSError):
            return  # The run warns of the skip that fits nothing.
        if skipped:
            self._narrowed[test.id] = narrowed, skipped


def has_excused_cases(verdict: Verdict) -> bool:
    return any(check.outcome in _EXCUSED.values() for check in verdict.checks)


def _is_whole(test: Test) -> bool:
    spec = test.spec
    return bool(spec and spec.kind in ("ctest", "gtest") and spec.batch_key is None)


def _words_for(excuse: Excuse) -> str:
    return f"{excuse.reason} ({excuse.entry})"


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

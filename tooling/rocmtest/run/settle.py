"""Decides what an attempt at a test of any kind means: a final verdict, or another attempt.

The rules for --require, xfail, quarantine, reruns and moving off a sick GPU are all here.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from rocmtest.model import (
    ANY_ENDING,
    CRASH,
    TIMEOUT,
    Check,
    Excuse,
    Expectation,
    Outcome,
    Verdict,
    first_line,
    naming,
)
from rocmtest.model.excusing import XPASS, covers
from rocmtest.model.scope import ORDINARY_FAILURE, UNEXPECTED_PASS
from rocmtest.run.tests import Observation, Order, Policy

_HOW_IT_ENDED = {CRASH: "crashed", TIMEOUT: "timed out", "": "failed in an ordinary way"}

_EXCUSED = {"xfail": Outcome.XFAILED, "quarantine": Outcome.QUARANTINED}


class Final(NamedTuple):
    verdict: Verdict
    #: The reason of an `xfail` marker, if the test passed in spite of it.
    xpassed: str | None = None


class Retry(NamedTuple):
    """The test is to run again after a pause of this many seconds."""

    verdict: Verdict
    pause: float


class Move(NamedTuple):
    """The test is to run again on other devices."""

    verdict: Verdict


Decision = Final | Retry | Move


def settle(order: Order, seen: Observation, required: Collection[str]) -> Decision:
    if seen.verdict.missing in required:
        return Final(as_required(seen.verdict, required))
    policy, earlier = order.test.policy, order.earlier
    verdict, xpassed = _as_expected(seen, policy.expect or seen.marked)
    if verdict.outcome is Outcome.SKIPPED and earlier.attempts:
        verdict = _failed(
            verdict, f"it failed, and was then skipped on the rerun: {verdict.reason}"
        )
    if not verdict.outcome.is_bad and not seen.teardown_error:
        return Final(verdict, xpassed)
    after_teardown = replace(verdict, outcome=Outcome.ERROR, reason=seen.teardown_error)
    verdict = verdict if verdict.outcome.is_bad else after_teardown
    if seen.sick and order.lease.movable and not earlier.was_moved:
        return Move(verdict)
    if seen.may_repeat and earlier.reruns < policy.reruns.times:
        return Retry(verdict, policy.reruns.delay * policy.reruns.backoff**earlier.reruns)
    if policy.excuse and policy.excuse.kind == "quarantine" and _is_its_own(verdict, seen):
        # A teardown may belong to a fixture of other tests, so no entry excuses its failure.
        quarantined = replace(verdict, outcome=Outcome.QUARANTINED)
        return Final(after_teardown if seen.teardown_error else quarantined)
    return Final(verdict)


def settle_case(case: Check, policy: Policy) -> Check:
    """Applies a known failure to one case of a program that ran as a whole."""
    excuse, expected = policy.excuse, policy.expect
    if case.outcome is Outcome.PASSED:
        if not (expected and expected.is_strict):
            return case
        advice = f"{XPASS} {case.name} passed, so remove or narrow {expected.entry}"
        return Check(case.name, Outcome.FAILED, advice, UNEXPECTED_PASS)
    # A case that its program reports as failed has neither crashed nor timed out.
    is_covered = not expected or covers(expected.ending, ORDINARY_FAILURE)
    if excuse and excuse.kind in _EXCUSED and is_covered:
        return Check(case.name, _EXCUSED[excuse.kind], words_for(excuse))
    return case


def settle_whole(verdict: Verdict, failed_cases: Collection[str], other_fault: str) -> Verdict:
    """Judges a whole program by its settled cases. No entry for a case excuses `other_fault`."""
    excused = excused_cases(verdict)
    fixed = [check for check in verdict.checks if check.ending == UNEXPECTED_PASS]
    if not (excused or fixed):
        return verdict
    bad = (check.name for check in verdict.checks if check.outcome.is_bad)
    causes = naming("failed", [name for name in bad if name in failed_cases])
    advice = [check.message.removeprefix(f"{XPASS} ") for check in fixed]
    causes += [*naming(XPASS, advice, 2), *filter(None, [other_fault])]
    known = naming("known to fail", [check.name for check in excused])
    if causes:
        parts = "; ".join(causes), *known, verdict.reason
        return _failed(verdict, "\n\n".join(filter(None, parts)))
    is_expected = all(check.outcome is Outcome.XFAILED for check in excused)
    outcome = Outcome.XFAILED if is_expected else Outcome.QUARANTINED
    why = naming("because", list(dict.fromkeys(check.message for check in excused)), 3)
    return replace(verdict, outcome=outcome, reason="; ".join([*known, *why]))


def excused_cases(verdict: Verdict) -> list[Check]:
    return [check for check in verdict.checks if check.outcome in _EXCUSED.values()]


def words_for(excuse: Excuse) -> str:
    return f"{excuse.reason} ({excuse.entry})"


def as_required(verdict: Verdict, required: Collection[str]) -> Verdict:
    """Fails a test or subtest if it lacked something which --require names."""
    if verdict.outcome.is_bad or verdict.missing not in required:
        return verdict
    lines = (f"--require {verdict.missing}: {line}" for line in verdict.reason.splitlines() or [""])
    return _failed(verdict, "\n".join(lines))


def is_failure(decision: Decision) -> bool:
    """Says whether the attempt is shown as a failure, and so needs its evidence."""
    return decision.verdict.outcome.is_bad or decision.verdict.outcome is Outcome.QUARANTINED


def own_ending(seen: Observation, required: Collection[str]) -> str:
    """Returns how a failed test itself ended, or an empty string if no entry can excuse it."""
    if seen.verdict.missing in required or seen.teardown_error or not seen.started:
        return ""
    if seen.verdict.outcome is Outcome.FAILED:
        return seen.ending or ORDINARY_FAILURE
    return UNEXPECTED_PASS if seen.verdict.outcome is Outcome.PASSED else ""


def _as_expected(seen: Observation, expected: Expectation | None) -> tuple[Verdict, str | None]:
    """Applies an xfail. Returns the verdict, and the xfail's reason if the test passed anyway."""
    verdict = seen.verdict
    if verdict.outcome is Outcome.XFAILED:  # The test or its own framework said so.
        return verdict if seen.started else not_run(verdict), None
    if not expected or verdict.outcome is Outcome.SKIPPED:
        return verdict, None
    if verdict.outcome is Outcome.PASSED:
        if not expected.is_strict:
            return verdict, expected.reason
        advice = expected.entry and f"it passed, so remove or narrow {expected.entry}: "
        return _failed(verdict, f"{XPASS} {advice}{expected.reason}"), None
    if not seen.started and not expected.entry:
        return not_run(verdict), None
    if not _is_its_own(verdict, seen):
        return verdict, None
    if not covers(expected.ending, seen.ending):
        advice = f'give it ending = "{seen.ending or ANY_ENDING}" if that is known'
        whose = f"the xfail in {expected.entry}" if expected.entry else "its xfail marker"
        note = f"It {_HOW_IT_ENDED[seen.ending]}, which {whose} does not cover; {advice}."
        return replace(verdict, reason=f"{verdict.reason.rstrip()}\n{note}"), None
    return replace(verdict, outcome=Outcome.XFAILED, reason=expected.reason), None


def _is_its_own(verdict: Verdict, seen: Observation) -> bool:
    """Says whether the test ran and failed. Only such a failure can be excused."""
    return verdict.outcome is Outcome.FAILED and seen.started


def not_run(verdict: Verdict) -> Verdict:
    """Turns an expected failure into a skip if the test never began, since it checked nothing."""
    cause = f"expected to fail, but it did not even start: {first_line(verdict.reason)}"
    return replace(verdict, outcome=Outcome.SKIPPED, reason=cause)


def _failed(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, outcome=Outcome.FAILED, reason=reason)

"""Converts between the result of a program that ran whole, and the results of its cases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rocmtest.model.ids import name_for_id, own_name, pinned_id, split_pinned, unescaped
from rocmtest.model.results import Result
from rocmtest.model.tests import CRASH, TIMEOUT, Check, Outcome

FAILING = frozenset({Outcome.FAILED, Outcome.ERROR, Outcome.XFAILED, Outcome.QUARANTINED})
Results = dict[str, Result]


def cases_of(result: Result) -> list[Result]:
    """Returns the cases that a whole program named because they failed or have an entry."""
    if own_name(result.id) == result.id:  # The checks of a Python test are not cases.
        return []
    whole = split_pinned(result.id)[0]
    return [
        replace(
            result,
            id=f"{whole}::{name_for_id(check.name)}",
            outcome=check.outcome,
            message=check.message,
            ending=check.ending,
            checks=(),
        )
        for check in result.checks
    ]


def program_of(case: str) -> str:
    """Returns the id that a case's program has when it runs whole, or else an empty string."""
    test, devices = split_pinned(case)
    program = test.rpartition("::")[0]
    return pinned_id(program, devices) if own_name(program) != program else ""


def in_one_form(before: Results, now: Results) -> tuple[Results, Results]:
    """Makes two runs comparable if a program ran whole in one and case by case in the other.

    Such a program is compared by its cases if they explain how it ended, and otherwise as a whole.
    """
    before, now = dict(before), dict(now)
    for with_wholes, with_cases in ((before, now), (now, before)):
        for program, cases in _split_programs(with_wholes, with_cases).items():
            whole = with_wholes[program]
            if _is_told_by_cases(whole):
                del with_wholes[program]
                with_wholes |= _as_cases(whole, cases)
                continue
            for case in cases:
                del with_cases[case.id]
            # A program that broke off earlier does not show whether a case is newly failing.
            with_cases[program] = _as_whole(program, cases, with_checks=with_cases is before)
    return before, now


def _split_programs(with_wholes: Results, with_cases: Results) -> Mapping[str, list[Result]]:
    found = defaultdict(list)
    for test in (test for test in with_cases if test not in with_wholes):
        if (program := program_of(test)) in with_wholes and program not in with_cases:
            found[program].append(with_cases[test])
    return found


def _is_told_by_cases(whole: Result) -> bool:
    if whole.outcome not in FAILING:
        return True
    if whole.timed_out or whole.signal or whole.ending in (CRASH, TIMEOUT):
        return False
    outcomes = {check.outcome for check in whole.checks}
    return any(o.is_bad for o in outcomes) if whole.outcome.is_bad else bool(outcomes & FAILING)


def _as_cases(whole: Result, others: Sequence[Result]) -> Results:
    """Returns a result for each case that the program named, and for each of the `others`."""
    devices, found = split_pinned(whole.id)[1], {}
    for other in others:
        # A case that the program did not name has either passed or skipped.
        has_skipped = Outcome.SKIPPED in (whole.outcome, other.outcome)
        outcome = Outcome.SKIPPED if has_skipped else Outcome.PASSED
        found[other.id] = Result(other.id, outcome, whole.message if has_skipped else "")
    for case in cases_of(whole):
        test = pinned_id(case.id, devices)
        is_excused = case.outcome.is_bad and not whole.outcome.is_bad
        outcome = whole.outcome if is_excused else case.outcome
        if test in found or outcome.is_bad:
            found[test] = Result(test, outcome, case.message or whole.message)
    return found


def _as_whole(program: str, cases: Sequence[Result], *, with_checks: bool) -> Result:
    worst = max(
        cases, key=lambda c: (c.outcome.is_bad, c.outcome in FAILING, c.outcome is Outcome.PASSED)
    )
    names = (unescaped(split_pinned(case.id)[0].rpartition("::")[2]) for case in cases)
    checks = (Check(name, case.outcome) for name, case in zip(names, cases, strict=True))
    return replace(worst, id=program, attempts=(), checks=tuple(checks) if with_checks else ())

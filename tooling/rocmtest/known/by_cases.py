"""Records a whole program by its failed cases, so that another case that breaks is noticed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rocmtest.model import Excuse, Outcome, Result, split_pinned
from rocmtest.model.cases import cases_of
from rocmtest.model.scope import ORDINARY_FAILURE

#: A case can pass unexpectedly only because of an entry, since it has no marker.
_ITS_ENTRY = Excuse("xfail", "", "")


def by_cases(tests: Mapping[str, Sequence[Result]]) -> Iterator[tuple[str, Sequence[Result]]]:
    """Yields each test with its results, or its cases instead if they explain all its failures."""
    for test, results in tests.items():
        failures = [result for result in results if result.outcome.is_bad]
        # An entry for a case would also fit the copies of the test on other devices.
        if split_pinned(test)[0] != test or not all(map(_is_explained_by_cases, failures)):
            yield test, results
            continue
        ran = [(r, {case.id: case for case in cases_of(r)}) for r in results]
        failed = {name for _, cases in ran for name, case in cases.items() if case.outcome.is_bad}
        for name in failed:
            own = (cases.get(name) or _unmentioned(whole) for whole, cases in ran)
            yield name, [replace(case, excuse=_ITS_ENTRY) for case in own]


def _is_explained_by_cases(failure: Result) -> bool:
    endings = [case.ending for case in cases_of(failure) if case.outcome.is_bad]
    return failure.ending == ORDINARY_FAILURE and bool(endings) and all(endings)


def _unmentioned(whole: Result) -> Result:
    """A case has passed if its program ran and did not name it."""
    return whole if whole.outcome is Outcome.SKIPPED else replace(whole, outcome=Outcome.PASSED)

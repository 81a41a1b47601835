"""Applies --gtest-filter and skip entries to a CTest test that runs whole.

A test is left out only if the filter is known to select none of its cases.
"""

from collections.abc import Callable
from dataclasses import replace

from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Inputs
from rocmtest.kinds.ctest.cases import has_many_cases, only_case_of, program_of
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.expressions import PASS
from rocmtest.kinds.ctest.frameworks import is_googletest
from rocmtest.kinds.ctest.reach import reach_of
from rocmtest.kinds.ctest.running import Launch
from rocmtest.kinds.gtest.changing import ChangingCases, steady_cases
from rocmtest.kinds.gtest.filters import both, filter_in, selector
from rocmtest.kinds.programs import LISTING_SECONDS
from rocmtest.model import Outcome, TestSpec, Verdict


def filtered(spec: TestSpec, inputs: Inputs) -> tuple[TestSpec, str]:
    """Returns the filtered test, and a reason if it may run more cases than the filter selects."""
    launch: Launch = spec.payload
    entry, text = launch.entry, inputs.options.gtest_filter
    wanted = selector(text)
    if case := only_case_of(entry):
        return replace(spec, left_out=not wanted(case)), ""
    if not entry.command:  # Its missing program may have had cases that are wanted.
        return spec, ""
    if not any(map(is_googletest, reach_of(entry, entry.command).programs)):
        takes_all = "*" in (text.partition("-")[0] or "*").split(":")
        return replace(spec, left_out=not (text and takes_all and wanted(entry.name))), ""
    if spec.verdict:
        return spec, ""
    why = _why_all_must_run(launch)
    if not has_many_cases(entry):
        why = why or ("it has a filter of its own" if _has_own_filter(entry) else "")
        return spec if why else replace(spec, payload=launch._replace(inherited_filter=text)), why
    programs = launch.tree.programs
    if programs.why_wrong(programs.reach(entry, entry.command)):
        return spec, ""  # An outdated program's list of cases means nothing.
    try:
        with inputs.sandbox(LISTING_SECONDS) as sandbox:
            cases, _ = steady_cases(program_of(launch.tree, entry), sandbox, own_filter=True)
    except ChangingCases as error:
        if why or (joined := both(filter_in(entry.command), text)) is None:
            return spec, why or str(error)
        return replace(spec, payload=launch._replace(own_filter=joined)), ""
    except (RocmtestError, OSError):
        return spec, "its cases cannot be listed"
    names = [case.name for case in cases if wanted(case.name)]
    if len(names) in (0, len(cases)):
        return replace(spec, left_out=not names), ""
    narrowed = launch._replace(own_filter=cases[0].among.filter_for(names))
    return spec if why else replace(spec, payload=narrowed), why


def without_cases(spec: TestSpec, inputs: Inputs, is_unwanted: Callable[[str], bool]) -> TestSpec:
    """Gives a test that is a GoogleTest program a filter which leaves out the unwanted cases."""
    launch: Launch = spec.payload
    entry, programs = launch.entry, launch.tree.programs
    if not has_many_cases(entry) or programs.why_wrong(programs.reach(entry, entry.command)):
        return spec
    with inputs.sandbox(LISTING_SECONDS) as sandbox:
        cases, _ = steady_cases(program_of(launch.tree, entry), sandbox, own_filter=True)
    names = list(filter(selector(launch.own_filter or "*"), (case.name for case in cases)))
    if not (wanted := [name for name in names if not is_unwanted(name)]):
        return replace(
            spec, verdict=Verdict(Outcome.SKIPPED, "the config file skips all of its cases")
        )
    return replace(spec, payload=launch._replace(own_filter=cases[0].among.filter_for(wanted)))


def _why_all_must_run(launch: Launch) -> str:
    if launch.has_followers:
        return "other tests depend on it"
    names = [name for name in (PASS, "WILL_FAIL") if launch.entry.properties.get(name)]
    return f"its {names[0]} may depend on any of its cases" if names else ""


def _has_own_filter(entry: Entry) -> bool:
    texts = (*entry.command, *entry.words("ENVIRONMENT"), *entry.words("ENVIRONMENT_MODIFICATION"))
    return any("gtest_filter" in text.lower() for text in texts)

"""Runs several cases of a GoogleTest program in one process."""

import functools
import time
from collections.abc import Mapping, Sequence

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.batching.shared import PASSED, ListedProgram, Step, Trial, Watcher
from rocmtest.kinds.gtest.cases import Case, run_case, run_cases
from rocmtest.kinds.gtest.printed import printed_by
from rocmtest.kinds.gtest.report import FILTERED_OUT, UNEXPLAINED_SKIP, Report, without_a_report
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome, TestSpec, Verdict


class GTestProgram(ListedProgram):
    """The payload of each of its tests is a Case."""

    IS_GOOGLETEST = True

    def together(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial:
        return run_together(self._program, tests, [t.payload for t in tests], sandbox, watcher)

    def alone(self, test: TestSpec, sandbox: Sandbox, seed: int) -> Verdict:
        return run_case(self._program, test.payload, sandbox)


def run_together(
    program: Program,
    tests: Sequence[TestSpec],
    cases: Sequence[Case],
    sandbox: Sandbox,
    watcher: Watcher | None,
) -> Trial:
    from rocmtest.kinds.gtest.events import events_for

    test_of = {case.name: test.name for case, test in zip(cases, tests, strict=True)}

    def tell(running: str, news: Mapping[str, Step]) -> None:
        if watcher:
            watcher(test_of.get(running, ""), _by_test(news, test_of))

    events = events_for(sandbox, tell)
    if watcher:
        with events:
            report, finished = run_cases(
                program, cases, sandbox, events.flags, events.last_progress
            )
    else:
        report, finished = run_cases(program, cases, sandbox)
    steps, running = events.ended, events.running
    if report:
        fault, running = report.fault(finished), ""
        _correct(steps, report, fault)
    else:
        fault = without_a_report(finished)
        if suite := events.setting_up:  # That counts as a part of the suite's first case.
            waiting = (name for name in test_of if name not in steps)
            running = next((name for name in waiting if name.startswith(f"{suite}.")), "")
    return Trial(
        finished,
        _by_test(steps, test_of),
        test_of.get(running, ""),
        fault,
        report is not None,
        functools.cache(
            lambda: printed_by(finished.log, {n: test_of[n] for n in steps if n in test_of})
        ),
        [word for word in finished.command if not word.startswith("--gtest_output=")],
    )


def _by_test(steps: Mapping[str, Step], test_of: Mapping[str, str]) -> dict[str, Step]:
    return {test_of[name]: step for name, step in steps.items() if name in test_of}


def _correct(steps: dict[str, Step], report: Report, fault: str) -> None:
    """Corrects the steps by the report, which decides each verdict and has the silent cases too."""
    now = time.time()
    for name, verdict in report.cases.items():
        step = steps.get(name)
        if step and step.verdict is verdict is PASSED:
            continue
        if verdict is FILTERED_OUT:
            steps.pop(name, None)
            continue
        if report.other_failures and verdict.reason == UNEXPLAINED_SKIP:
            # Its suite or a global environment was not set up.
            verdict = Verdict(Outcome.FAILED, fault)
        steps[name] = step._replace(verdict=verdict) if step else Step(verdict, now, 0.0)
    for name in steps.keys() - report.cases.keys():
        del steps[name]

"""Runs many cases in one process, and decides which of them that has settled.

Only a pass or a skip is ever settled here. A case that did neither is run alone.
"""

from collections.abc import Sequence
from dataclasses import replace

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.base import Batch, Settled
from rocmtest.kinds.gtest.cases import Case, run_cases
from rocmtest.kinds.gtest.events import Step, events_for
from rocmtest.kinds.gtest.order import ProgramCase, Suspicion, shortest_start, try_together
from rocmtest.kinds.gtest.printed import output_by_case
from rocmtest.kinds.gtest.report import FILTERED_OUT, UNEXPLAINED_SKIP, Report
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome, TestSpec, Verdict
from rocmtest.process import Finished

_PASSED = Verdict(Outcome.PASSED)


class BatchRun:
    def __init__(self, batch: Batch, sandbox: Sandbox) -> None:
        self._batch, self._sandbox = batch, sandbox
        self._program: Program = batch.tests[0].payload.program
        #: Those that nothing has been decided about.
        self._open = {spec.name: spec for spec in batch.tests}
        self._cases: dict[str, Case] = {spec.name: spec.payload.case for spec in batch.tests}
        self._events = events_for(sandbox, batch.on_start)
        self._order: list[Case] = []
        #: Whether the program got as far as any of them.
        self.began = False

    def run(self, *, with_output: bool) -> None:
        events, cases = self._events, list(self._cases.values())
        try:
            with events:
                report, finished = run_cases(
                    self._program, cases, self._sandbox, events.flags, events.last_progress
                )
        except KeyboardInterrupt:
            self._settle_passes_so_far()
            self._batch.interrupted = self._running()
            raise
        self._order = [self._cases[name] for name in events.ended if name in self._cases]
        self.began = bool(report or events.ended or events.running or events.setting_up)
        if report:
            self._after_a_report(report, finished)
        elif self.began:
            self._after_a_crash(finished)
        self._batch.again += ([spec] for spec in self._open.values())
        if with_output:
            self._batch.output = output_by_case(finished.log, list(events.ended))

    def _after_a_report(self, report: Report, finished: Finished) -> None:
        verdicts = {name: report.verdict_on(name) for name in self._cases}
        for name, verdict in verdicts.items():
            if verdict is FILTERED_OUT:
                self._batch.again.append([self._open.pop(name)])
            elif verdict.outcome.is_bad:
                self._suspect(name, verdict.reason)
        if fault := report.fault(finished):
            self._after_a_fault(fault)
            return
        unsure = []
        for name, spec in list(self._open.items()):
            verdict, doubted = verdicts[name], spec.payload.suspicion
            if verdict.reason == UNEXPLAINED_SKIP and report.failures_in_cases:
                unsure.append(name)  # fail_fast skips whatever follows a failure
            elif not (doubted and verdict.outcome is Outcome.PASSED):
                self._settle(name, verdict, report)
        self._again(unsure)

    def _after_a_crash(self, finished: Finished) -> None:
        ending = f"the program {finished.ending}"
        if not (culprit := self._running()):
            self._after_a_fault(f"{ending} outside the case")
            return
        self._suspect(culprit, ending)
        self._settle_passes_so_far()
        ended = self._events.ended
        unsure = [name for name in ended if name in self._open and not ended[name].passed]
        for name in unsure:
            self._open[name] = self._suspected(name, "it did not pass", may_have_skipped=True)
        self._again(unsure)
        self._again_in_halves()

    def _after_a_fault(self, fault: str) -> None:
        """Of the whole process, as at its exit. It falls on the case with which it first shows."""
        # Without events, as when a global environment fails, we go by the order of the list.
        order = self._order = self._order or list(self._cases.values())

        def shows(cases: Sequence[Case]) -> bool:
            report, finished = try_together(self._program, cases, self._sandbox)
            return report is None or bool(report.fault(finished))

        if (culprit := order[shortest_start(order, shows, at_least=1) - 1].name) in self._open:
            self._suspect(culprit, fault)
        self._again_in_halves()

    def _running(self) -> str:
        """Setting up a suite counts as a part of its first case."""
        if suite := self._events.setting_up:
            waiting = (name for name in self._open if name not in self._events.ended)
            return next((name for name in waiting if name.startswith(f"{suite}.")), "")
        return self._events.running if self._events.running in self._open else ""

    def _settle_passes_so_far(self) -> None:
        for name, step in self._events.ended.items() if self._events.IS_PROOF else ():
            is_sound = step.passed and name.partition(".")[0] not in self._events.failed_suites
            if is_sound and name in self._open and not self._open[name].payload.suspicion:
                self._settle(name, _PASSED)

    def _settle(self, name: str, verdict: Verdict, report: Report | None = None) -> None:
        if not (step := self._events.ended.get(name)):
            step = Step(False, self._batch.start, report.seconds_of(name) if report else 0.0)
        self._batch.settled[self._open.pop(name).name] = Settled(verdict, step.start, step.seconds)

    def _suspect(self, name: str, reason: str) -> None:
        self._batch.again.append([self._suspected(name, reason)])
        del self._open[name]

    def _suspected(self, name: str, reason: str, *, may_have_skipped: bool = False) -> TestSpec:
        program_case: ProgramCase = self._open[name].payload
        if program_case.suspicion and may_have_skipped:
            return self._open[name]
        suspicion = Suspicion(self._order, reason, self._sandbox.path, may_have_skipped)
        return replace(self._open[name], payload=program_case._replace(suspicion=suspicion))

    def _again(self, names: Sequence[str]) -> None:
        if names:
            self._batch.again.append([self._open.pop(name) for name in names])

    def _again_in_halves(self) -> None:
        """So that many crashes do not each cost a pass over all the cases."""
        names = list(self._open)
        self._again(names[: len(names) // 2])
        self._again(names[len(names) // 2 :])

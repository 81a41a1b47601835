"""The direct door, with CTest's ways to repeat, shuffle and stop, and with its console."""

import random
import sys
import time
from dataclasses import replace

from rocmtest.cli._ctest.display import Display, SharedScreen
from rocmtest.cli._ctest.files import LastTestLog, write_files
from rocmtest.cli._ctest.job import Job
from rocmtest.cli._ctest.lines import closing_lines
from rocmtest.cli._ctest.order import in_ctests_order
from rocmtest.cli._ctest.pace import Pace
from rocmtest.cli._ctest.records import Record
from rocmtest.history.nights.from_run import WHOLE_RUN
from rocmtest.kinds.ctest.request import Request
from rocmtest.model import TIMEOUT, ExitStatus, Outcome, Result, Run, Verdict
from rocmtest.model.judging import with_losses
from rocmtest.run import events
from rocmtest.run.direct import DirectDoor, last_line, run_tests
from rocmtest.run.options import Options
from rocmtest.run.output import ConsoleCopy
from rocmtest.run.rerun_from import CacheFolder
from rocmtest.run.screen import Screen, Style
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Observation, Test

#: ctest's exit status when tests have failed. Its other steps have other bits.
TESTS_FAILED = 8
_SHORTEST_SECONDS = 0.01


class CTestDoor(DirectDoor):
    def __init__(
        self, cache: CacheFolder, options: Options, job: Job, pace: Pace, request: Request
    ) -> None:
        super().__init__(cache)
        self._options, self._job, self._pace, self._request = options, job, pace, request
        #: Under until-fail, these tests have stopped repeating. Each has the message of its last
        #: result.
        self._over: dict[str, str] = {}

    def carry_out(self, stages: Stages, copy: ConsoleCopy) -> int:
        job, screen = self._job, SharedScreen(self._job, copy, monochrome=self._options.monochrome)
        log = stages.context.resources.enter_context(LastTestLog(job))
        self._display = Display(job, self._request, stages, screen, log.append)
        self._request.output_watcher = self._display.outputs
        stages.listeners.append(self._follow)
        screen.write(f"Test project {job.tree.as_posix()}")
        if self._pace.seed is not None:
            screen.write(f"The order is that of --schedule-random-seed {self._pace.seed}")
        for warning in (*job.warnings(), *self._request.warnings):
            _complain(f"Warning: {warning}", copy)
        ended_with = run_tests(stages, self, screen)
        self._display.console.live.erase()
        run = stages.conclude(ended_with)
        status = self._close(stages, run, screen, copy)
        if log.fault:
            _complain(f"Warning: {log.fault}", copy)
        return status

    def select(self, stages: Stages, tests: list[Test]) -> list[Test]:
        tests = super().select(stages, tests)
        if self._pace.seed is not None:
            random.Random(self._pace.seed).shuffle(tests)
        if self._options.is_parallel or self._pace.seed is not None:
            return tests
        return in_ctests_order(tests, self._cost_of)

    def before(self, test: Test) -> tuple[Test, Verdict | None]:
        if test.id in self._over:
            return test, Verdict(Outcome.SKIPPED, self._over[test.id])
        left = max(self._pace.stop_time - time.time(), _SHORTEST_SECONDS)
        left /= self._options.timeout_scale
        cleans_up = test.relations and test.relations.cleans_up
        if cleans_up or left >= (test.policy.timeout or float("inf")):
            return test, None
        return replace(test, policy=test.policy._replace(timeout=round(left, 6))), None

    def after(self, test: Test, seen: Observation) -> Observation:
        is_by_flag = test.policy.reruns.times == self._options.reruns
        is_final = self._pace.repeat == "after-timeout" and is_by_flag and seen.ending != TIMEOUT
        return seen._replace(may_repeat=False) if is_final or self.wants_to_stop() else seen

    def wants_to_stop(self) -> bool:
        return time.time() >= self._pace.stop_time

    def _cost_of(self, test: Test) -> float:
        place = self._display.place_of(test.id)
        return float(place.entry.properties.get("COST", 0)) if place else 0.0

    def _follow(self, event: events.Event) -> None:
        if isinstance(event, events.Started) and event.id in self._over:
            return
        if isinstance(event, events.Finished):
            if event.result.id in self._over:
                return
            if self._pace.repeat == "until-fail" and event.result.outcome is not Outcome.PASSED:
                self._over[event.result.id] = event.result.message
        self._display(event)

    def _close(self, stages: Stages, run: Run, screen: Screen, copy: ConsoleCopy) -> int:
        records = sorted(self._display.records.values(), key=lambda record: record.number)
        if self.wants_to_stop():
            _complain("The stop time has been passed. Stopping all tests.", copy)
        for line in stages.summary(every_cause=True):
            screen.write(*line)
        screen.write(last_line(run, self.not_failed), Style.BAD if run.exit_status else Style.GOOD)
        has_tests = bool(records or stages.tests)
        if run.exit_status and not any(record.has_failed for record in records):
            # Without this record, the closing lines and the XML files would say that all went well.
            cause = "; ".join(run.faults) or run.stopped_by or "no test checked anything"
            records.append(Record(Result(WHOLE_RUN, Outcome.FAILED, cause)))
        for line in closing_lines(records, run.seconds, self._job) if has_tests else ():
            screen.write(*line)
        if run.exit_status == ExitStatus.NOTHING_RAN and not has_tests:
            _complain("No tests were found!!!", copy)
            _complain("That fails the run, unless you add --no-tests=ignore", copy)
        losses = list(write_files(records, run, self._job))
        for loss in losses:
            _complain(f"ERROR: {loss}", copy)
        status = with_losses(run, *losses).exit_status
        if status and "-Q" not in self._job.flags:
            _complain("Errors while running CTest", copy)
        return TESTS_FAILED if status in (ExitStatus.FAILED, ExitStatus.NOTHING_RAN) else status


def _complain(text: str, copy: ConsoleCopy) -> None:
    copy.write(f"{text}\n")
    print(text, file=sys.stderr, flush=True)

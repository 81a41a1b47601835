"""Watches the reports that pytest makes, and gathers those of a test that runs in this process."""

import time
from collections import defaultdict

import pytest

from rocmtest.model import Result
from rocmtest.plugin import internals
from rocmtest.plugin.display import show_decision
from rocmtest.plugin.observations import (
    Report,
    details_of,
    is_deciding,
    is_late,
    notes_of,
    verdict_in,
    with_report,
)
from rocmtest.run.door import Supervisor
from rocmtest.run.events import Finished, Listener
from rocmtest.run.tests import Order, nothing_seen

#: xdist gives this phase to its own report of a test that killed its worker.
_WORKER_DIED = "???"


class Observer:
    NAME = "rocmtest-observer"

    def __init__(self, session: pytest.Session, publish: Listener) -> None:
        self._session, self._publish = session, publish
        self._open: tuple[Order, Supervisor] | None = None
        self._seen = nothing_seen(0.0)
        self._failed_reports: dict[str, list[Report]] = defaultdict(list)
        #: This is the message with which the run was interrupted, as by `pytest.exit`.
        self.interruption = ""

    def begin(self, order: Order, supervisor: Supervisor) -> None:
        self._open, self._seen = (order, supervisor), nothing_seen(time.time())

    def end(self, *, is_cut_short: bool = False) -> None:
        if self._open:
            (order, supervisor), seen, self._open = self._open, self._seen, None
            if is_cut_short:
                seen = seen._replace(may_repeat=False, seconds=time.time() - seen.start)
            supervisor.observed(order, seen)

    def take_failed_reports(self, test: str) -> list[Report]:
        return self._failed_reports.pop(test, [])

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._failed_reports.pop(nodeid, None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Changes the report to show the run's decision, before pytest counts it."""
        if isinstance(report, pytest.SubtestReport):
            self._session.testsfailed -= report.failed  # Only its test is counted.
            return
        if is_late(report) or report.when == _WORKER_DIED:
            self._publish_stray(report)
            return
        internals.forget_failed_subtests(self._session.config, report)
        if self._open:
            order, supervisor = self._open
            self._seen = with_report(self._seen, report)
            if is_deciding(report) or report.failed:
                show_decision(report, order.test, self._seen, supervisor.preview(order, self._seen))
        if report.failed and (self._open or notes_of(report).get("is_from_worker")):
            self._failed_reports[report.nodeid].append(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._publish_stray(report)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interruption = str(excinfo.value)

    def _publish_stray(self, report: Report) -> None:
        """Publishes a report that belongs to no attempt. No rule of the run can excuse it."""
        details = details_of(report) if report.failed else ""
        self._failed_reports[report.nodeid] = [report] if report.failed else []
        self._publish(Finished(Result.of(report.nodeid, verdict_in(report), (), details=details)))

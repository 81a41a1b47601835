"""Gathers the reports of each running Python test into an observation, wherever the test runs."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pytest

from rocmtest.model import Result, Verdict
from rocmtest.plugin import internals
from rocmtest.plugin.display import show_decision
from rocmtest.plugin.observations import (
    WORKER_DIED,
    Report,
    details_of,
    is_deciding,
    verdict_in,
    with_death,
    with_report,
)
from rocmtest.run.door import Supervisor
from rocmtest.run.events import Finished, Listener
from rocmtest.run.settle import Decision, Final
from rocmtest.run.tests import Observation, Order, nothing_seen


@dataclass
class _Open:
    order: Order
    supervisor: Supervisor
    seen: Observation


class Observer:
    """Each attempt is known by its xdist worker, or by None if it runs in this process."""

    NAME = "rocmtest-observer"

    def __init__(self, session: pytest.Session, publish: Listener) -> None:
        self._session, self._publish = session, publish
        self._open: dict[Any, _Open] = {}
        self._failed_reports: dict[str, list[Report]] = defaultdict(list)
        #: What the one who interrupted the run said, as through `pytest.exit`.
        self.interruption = ""

    def begin(self, worker: Any, order: Order, supervisor: Supervisor) -> None:
        self._open[worker] = _Open(order, supervisor, nothing_seen(time.time()))
        self._failed_reports.pop(order.test.id, None)

    def order_in(self, worker: Any) -> Order | None:
        return self._open[worker].order if worker in self._open else None

    def decision_in(self, worker: Any) -> Decision:
        attempt = self._open[worker]
        return attempt.supervisor.preview(attempt.order, attempt.seen)

    def will_run_again(self, worker: Any) -> bool:
        return not isinstance(self.decision_in(worker), Final)

    def forbid_rerun(self, worker: Any) -> None:
        self._open[worker].seen = self._open[worker].seen._replace(may_repeat=False)

    def end(self, worker: Any, *, will_ask: bool = False) -> None:
        if attempt := self._open.pop(worker, None):
            attempt.supervisor.observed(attempt.order, attempt.seen, will_ask=will_ask)

    def end_all(self) -> None:
        for worker in list(self._open):
            self.forbid_rerun(worker)
            self.end(worker)

    def take_failed_reports(self, test: str) -> list[Report]:
        return self._failed_reports.pop(test, [])

    def note_death(self, worker: Any, report: pytest.TestReport) -> None:
        attempt = self._open[worker]
        seen = with_death(attempt.seen, report, time.time() - attempt.seen.start)
        attempt.seen = seen._replace(worker=worker.gateway.id)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Before pytest counts the report, it is changed to show how the attempt is settled."""
        if isinstance(report, pytest.SubtestReport):
            self._session.testsfailed -= report.failed  # Its test stands for it.
            return
        attempt = self._open.get(getattr(report, "node", None))
        has_died = report.when == WORKER_DIED
        if vars(report).get("rocmtest", {}).get("is_late") or (has_died and not attempt):
            self._publish_stray(report)
        elif attempt:
            if not has_died:
                attempt.seen = with_report(attempt.seen, report)
            if is_deciding(report) or report.failed:
                internals.forget_failed_subtests(self._session.config, report)
                decision = attempt.supervisor.preview(attempt.order, attempt.seen)
                show_decision(report, attempt.order.test, attempt.seen, decision)
            if report.failed:
                self._failed_reports[attempt.order.test.id].append(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._publish_stray(report)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interruption = str(excinfo.value)

    def _publish_stray(self, report: Report) -> None:
        """It belongs to no attempt, so no rule of the run can excuse it."""
        verdict: Verdict = verdict_in(report)
        details = details_of(report) if report.failed else ""
        self._failed_reports[report.nodeid] = [report] if report.failed else []
        self._publish(Finished(Result.of(report.nodeid, verdict, (), details=details)))

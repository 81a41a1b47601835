"""Starts the run's workers as xdist workers, and turns what they send into pytest's reports.

They are xdist workers so that `worker_id`, pytest-cov and xdist's other hooks keep working. The run
sends them their tests through a channel of its own, because xdist starts a test only once the next
one has been sent. `worker` is the other end.
"""

import collections
import contextlib
import itertools
import pickle
import queue
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from rocmtest.model import Outcome
from rocmtest.plugin import internals, xdist_internals
from rocmtest.plugin.context import context_of, send_to_worker, state_of
from rocmtest.plugin.display import show_decision
from rocmtest.plugin.observations import is_deciding, is_late, notes_of, with_report
from rocmtest.plugin.parallel.messages import CHANNEL, UNSENT, Assignment, Fault, Stop, Warned
from rocmtest.plugin.parallel.outbox import messages_in, never_sent
from rocmtest.process.resident import Resident
from rocmtest.run.events import Property
from rocmtest.run.python.link import Decide, Ended, Message
from rocmtest.run.tests import Observation, Order, Test, nothing_seen

_DRAINING_SECONDS = 5.0


class XdistLauncher:
    def __init__(self, session: pytest.Session) -> None:
        self.session, self.config, self._numbers = session, session.config, itertools.count()
        self.command: Sequence[str] = xdist_internals.worker_command()
        self.is_told_limits = internals.has_hook(self.config, "pytest_timeout_set_timer")
        self.nodes = xdist_internals.node_manager(self.config, context_of(self.config).slots)
        self._is_serial = not state_of(self.config).options.is_parallel
        #: The link that is being opened, with what its worker is to collect.
        self.opening: tuple[_Link, Assignment] | None = None
        self.config.pluginmanager.register(self)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        assert self.opening
        link, assignment = self.opening
        node.workerinput.update({CHANNEL: link.channel, UNSENT: str(link.unsent)})
        send_to_worker(node, "assignment", assignment)

    def link_to(self, resident: Resident, stacks: Path) -> "_Link":
        return _Link(self, resident, f"gw{next(self._numbers)}", stacks)

    def announce(self, test: Test) -> None:
        self.config.hook.pytest_runtest_logstart(nodeid=test.id, location=test.item.location)

    def show(self, order: Order, seen: Observation, decide: Decide, reports: Any) -> None:
        test, hook = order.test, self.config.hook
        link, reports = reports or (None, [])
        if link:
            link.show_the_rest(with_errors=True)
        for report in (report for report in reports if report.failed):
            notes_of(report)["is_from_worker"] = True
        own = [report for report in reports if not isinstance(report, pytest.SubtestReport)]
        if seen.has_verdict and not any(map(is_deciding, own)):
            is_call = seen.started and seen.verdict.outcome is not Outcome.ERROR
            reports.append(
                _report_from(test, "call" if is_call else "setup", seen, seen.verdict.reason)
            )
        elif seen.teardown_error and not any(r.when == "teardown" and r.failed for r in own):
            reports.append(_report_from(test, "teardown", seen, seen.teardown_error))
        for report in reports:
            if link and not self._is_serial:  # The terminal then names the worker.
                report.node = link.node
            if (is_deciding(report) or report.failed) and not isinstance(
                report, pytest.SubtestReport
            ):
                # A failed teardown has a report of its own, and changes no earlier one.
                so_far = seen if report.when == "teardown" else seen._replace(teardown_error="")
                show_decision(report, test, so_far, decide(order, so_far))
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=test.id, location=test.item.location)

    def report_fault(self, worker: str, text: str) -> None:
        self.config.hook.pytest_collectreport(
            report=pytest.CollectReport(worker, "failed", text, [])
        )


def _report_from(test: Test, when: Any, seen: Observation, reason: str) -> pytest.TestReport:
    times: dict[str, Any] = {"duration": seen.seconds, "start": seen.start}
    return pytest.TestReport(test.id, test.item.location, {}, "failed", reason, when, **times)


class _Link:
    def __init__(
        self, launcher: XdistLauncher, resident: Resident, name: str, stacks: Path
    ) -> None:
        self._launcher, self._config, self.name = launcher, launcher.config, name
        self.inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._reports: list[pytest.TestReport] = []
        #: These messages wait for the run's own thread: xdist's events, late reports and requests
        #: to stop.
        self._rest: collections.deque[tuple[str, dict[str, Any]]] = collections.deque()
        self._is_collector = self._is_ignored = False
        self.node: Any = None
        self.unsent, self._received = stacks.with_suffix(".unsent"), 0
        has_debugger = bool(context_of(self._config).stacks and context_of(self._config).debugger)
        given = str(stacks), has_debugger, resident.our_output
        self._gateway = xdist_internals.gateway_to(resident, name, launcher.nodes, given)
        self.channel = self._gateway.newchannel()
        self.channel.setcallback(self._hear)

    def open(self, tests: Sequence[Test] | None) -> None:
        launcher, self._is_collector = self._launcher, tests is None
        launcher.opening = self, Assignment.of(tests, self._config)
        self.node = xdist_internals.start_session(launcher.nodes, self._gateway, self._hear_xdist)

    def send(self, order: Order, after: Test | None) -> None:
        self._send((order, after and after.id))

    def take_reports(self, start: float) -> tuple[Observation, Any]:
        reports, self._reports, seen = self._reports, [], nothing_seen(start)
        for report in reports:
            seen = seen if isinstance(report, pytest.SubtestReport) else with_report(seen, report)
        return seen, (self, reports)

    def ignore_further_reports(self) -> None:
        self._take(never_sent(self.unsent, self._received))
        self._is_ignored = True

    def finish(self) -> None:
        self._send(None)

    def hang_up(self) -> None:
        self._gateway.exit()

    def drain(self) -> None:
        self._gateway.join(_DRAINING_SECONDS)
        xdist_internals.forget_gateway(self._gateway)
        self.ignore_further_reports()

    def show_the_rest(self, *, with_errors: bool) -> None:
        hook = self._config.hook
        while self._rest:
            name, given = self._rest.popleft()
            if name == "workerready":
                self.node.workerinfo = given["workerinfo"] | {
                    "id": self.name,
                    "spec": self._gateway.spec,
                }
                hook.pytest_testnodeready(node=self.node)
            elif name == "collectionfinish":
                hook.pytest_xdist_node_collection_finished(node=self.node, ids=given["ids"])
            elif name in ("workerfinished", "errordown"):
                hook.pytest_testnodedown(node=self.node, error=given.get("error"))
            elif name == "collectreport" and self._is_collector:
                hook.pytest_collectreport(report=given["rep"])
            elif name == "warning":
                given["warning"].record(self._config)
            elif name == "property":
                state_of(self._config).publish(given["event"])
            elif name == "fault" and with_errors:
                self._launcher.report_fault(self.name, given["text"])
            elif name == "late" and with_errors:
                hook.pytest_runtest_logreport(report=given["report"])
            elif name == "stop":
                self._launcher.session.shouldstop = given["reason"]

    def _send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # The worker has died, which the run is about to notice.
            self.channel.send(pickle.dumps(message))

    # The following methods are called in the gateway's thread.

    def _hear(self, data: bytes) -> None:
        self._received += 1
        self._take(messages_in(data))

    def _take(self, messages: Sequence[Any]) -> None:
        for message in () if self._is_ignored else messages:
            if isinstance(message, Stop):
                if message.is_immediate:
                    self.inbox.put(Ended(stop_the_run=message.stop_the_run))
                else:
                    self._rest.append(("stop", {"reason": message.reason}))
            elif isinstance(message, Warned):
                self._rest.append(("warning", {"warning": message}))
            elif isinstance(message, Property):
                self._rest.append(("property", {"event": message}))
            elif isinstance(message, Fault):
                self._rest.append(("fault", {"text": message.text}))
            elif not isinstance(message, dict):
                self.inbox.put(message)
            else:
                report = self._config.hook.pytest_report_from_serializable(
                    config=self._config, data=message
                )
                if is_late(report):
                    self._rest.append(("late", {"report": report}))
                else:
                    self._reports.append(report)

    def _hear_xdist(self, event: tuple[str, dict[str, Any]]) -> None:
        self._rest.append(event)
        name, given = event
        if name in ("workerfinished", "errordown", "internal_error"):
            self.inbox.put(Ended(str(given.get("error") or given.get("formatted_error") or "")))

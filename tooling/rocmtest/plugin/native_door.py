"""Lets a user's marks and hooks act on native tests, and makes pytest's reports for them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import pytest

from rocmtest.config.rules import PROFILER_MARKERS
from rocmtest.model import Outcome, Result, Verdict
from rocmtest.plugin import internals
from rocmtest.plugin.display import show_decision
from rocmtest.plugin.foreign_hooks import ForeignHooks, Hooks
from rocmtest.plugin.marks import expectation_of, test_of
from rocmtest.plugin.observations import message_of, notes_of, verdict_in
from rocmtest.plugin.profilers import markers as profiler_markers
from rocmtest.plugin.requirements import missing_in
from rocmtest.run.catalog import Catalog
from rocmtest.run.settle import Decision, Final, Retry
from rocmtest.run.tests import Observation, Test

_When = Literal["setup", "call", "teardown"]


class NativeDoor:
    def __init__(self, config: pytest.Config, catalog: Catalog, *, is_parallel: bool) -> None:
        self._config, self._catalog, self.foreign = config, catalog, ForeignHooks(config)
        #: This is true if the terminal prints anything when a test starts.
        self._shows_starts = not is_parallel or internals.shows_each_test(config)
        #: The reports of a test's phases as the user's hooks have left them, by the test's id.
        self._reviewed: dict[str, list[pytest.TestReport]] = {}
        self._announced: set[str] = set()

    def announce(self, test: Test) -> None:
        if test.id not in self._announced and (
            self._shows_starts or any(self.foreign.of(test.item))
        ):
            self._announced.add(test.id)
            relay = self.foreign.relay(test.item)
            relay.pytest_runtest_logstart(nodeid=test.id, location=test.item.location)

    def before(self, test: Test) -> tuple[Test, Verdict | None]:
        item, hooks = test.item, self.foreign.of(test.item)
        if any(hooks):
            self.announce(test)
        if verdict := _objection(test, hooks):
            return test, verdict
        if hooks.setup:  # The hook may have added marks.
            fresh = test_of(item, self._catalog)
            policy = fresh.policy._replace(in_debugger=test.policy.in_debugger)
            test = replace(test, markers=fresh.markers, policy=policy)
        if "xfail" not in test.markers or self._config.option.runxfail or test.policy.expect:
            return test, None
        call = pytest.CallInfo.from_call(lambda: internals.xfail_of(item), "setup")
        if call.excinfo:
            return test, _verdict_of_error(item, call.excinfo)
        if (xfail := call.result) and not xfail.run:
            return test, Verdict(Outcome.SKIPPED, f"[NOTRUN] {xfail.reason}")
        if xfail and _expects_a_failure(xfail.raises):
            test = replace(test, policy=test.policy._replace(expect=expectation_of(item, xfail)))
        return test, None

    def after(self, test: Test, seen: Observation) -> Observation:
        item, verdict, hooks = test.item, seen.verdict, self.foreign.of(test.item)
        if any(hooks):
            if (error := hooks.run(item, "teardown").excinfo) and not error.errisinstance(
                pytest.skip.Exception
            ):
                seen = seen._replace(teardown_error=_verdict_of_error(item, error).reason)
            report = _report(test, seen, "setup" if verdict.outcome is Outcome.ERROR else "call")
            show_decision(report, test, seen, Final(verdict))
            phases = [_report(test, seen, "setup")] if report.when == "call" else []
            phases += [report, _report(test, seen, "teardown")]
            self._reviewed[test.id] = phases = [hooks.review(item, phase) for phase in phases]
            if (reviewed := verdict_in(phases[-2])).outcome is not verdict.outcome:
                verdict = replace(verdict, outcome=reviewed.outcome, reason=reviewed.reason)
            if others := [each for each in (*phases[:-2], phases[-1]) if each.failed]:
                seen = seen._replace(teardown_error=seen.teardown_error or message_of(others[0]))
                for each in others:  # The test's own report will show it.
                    each.outcome = "passed"
        if item.user_properties:
            given = {str(key): str(value) for key, value in item.user_properties}
            verdict = replace(verdict, properties=tuple((given | dict(verdict.properties)).items()))
        if verdict.outcome.is_bad and test.policy.reruns.times and seen.may_repeat:
            failure = pytest.CallInfo.from_call(lambda: pytest.fail(verdict.reason), "call").excinfo
            seen = seen._replace(may_repeat=internals.may_rerun(item, failure))
        return seen._replace(verdict=verdict)

    def abandon(self, test: Test) -> None:
        self.foreign.of(test.item).run(test.item, "teardown")

    def show(self, test: Test, seen: Observation, result: Result, *, is_final: bool) -> None:
        """Logs the test's reports.

        pytest counts a failure as an error only if its phase is setup.
        """
        self.announce(test)
        self._announced.discard(test.id)
        phases = self._reviewed.pop(test.id, None)
        report = phases[-2] if phases else _report(test, seen, "call")
        report.when = "setup" if result.outcome is Outcome.ERROR else report.when
        report.user_properties = list(result.properties)
        report.outcome = "failed" if report.when == "setup" else report.outcome
        verdict = Verdict(result.outcome, result.details or result.message)
        decision: Decision = Final(verdict, result.message if result.xpassed else None)
        show_decision(report, test, seen, decision if is_final else Retry(verdict, 0.0))
        if report.failed:
            report.longrepr = verdict.reason
            parts = {"runner output": result.output, "stack": result.stack}
            report.sections += [(title, text) for title, text in parts.items() if text]
        if report.passed and any(each.get("status") == "UNKNOWN" for each in result.measurements):
            notes_of(report)["status"] = "passed", "?", "UNKNOWN"
        relay = self.foreign.relay(test.item)
        for each in phases or [report]:
            relay.pytest_runtest_logreport(report=each)
        relay.pytest_runtest_logfinish(nodeid=test.id, location=test.item.location)


def _objection(test: Test, hooks: Hooks) -> Verdict | None:
    """Returns a verdict if a skip mark or a `pytest_runtest_setup` stops the test."""
    item, checks = test.item, list[Callable[[], object]]()
    if hooks.setup or "skip" in test.markers or "skipif" in test.markers:
        checks.append(lambda: _obey_skip_marks(item))
    if hooks.setup:
        # The hook may add a skip mark, so those are checked again.
        checks += [lambda: hooks.run(item, "setup").excinfo, checks[0]]
    if not test.markers.keys().isdisjoint(PROFILER_MARKERS):
        checks.append(lambda: profiler_markers.pytest_runtest_setup(item))
    for check in checks:
        call = pytest.CallInfo.from_call(check, "setup", (pytest.exit.Exception, KeyboardInterrupt))
        if isinstance(error := call.excinfo or call.result, pytest.ExceptionInfo):
            return _verdict_of_error(item, error)
    return None


def _obey_skip_marks(item: pytest.Item) -> None:
    if (reason := internals.skip_reason(item)) is not None:
        pytest.skip(reason)


def _verdict_of_error(item: pytest.Item, error: pytest.ExceptionInfo[BaseException]) -> Verdict:
    if isinstance(error.value, pytest.skip.Exception):
        return Verdict(Outcome.SKIPPED, error.value.msg or "", missing=missing_in(error))
    if isinstance(error.value, pytest.xfail.Exception):
        return Verdict(Outcome.XFAILED, error.value.msg or "")
    return Verdict(Outcome.ERROR, f"{error.exconly()}\n\n{item.repr_failure(error)}")


def _expects_a_failure(raises: Any) -> bool:
    """Says whether a mark's `raises` covers a native failure, which counts as `pytest.fail`."""
    named = isinstance(raises, type | tuple)
    return raises is None or (named and issubclass(pytest.fail.Exception, raises))


def _report(test: Test, seen: Observation, when: _When) -> pytest.TestReport:
    seconds = seen.seconds if when == "call" else 0.0
    report = pytest.TestReport(test.id, test.item.location, {}, "passed", None, when)
    report.duration, report.start, report.stop = seconds, seen.start, seen.start + seconds
    return report

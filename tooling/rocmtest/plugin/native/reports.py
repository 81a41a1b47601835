"""The reports by which pytest, and other plugins, hear how a native test's attempt ended."""

from dataclasses import replace
from typing import Literal

import pytest

from rocmtest.model import Outcome
from rocmtest.plugin.native.attempt import NativeAttempt, verdict_of_error
from rocmtest.plugin.native.foreign_hooks import Hooks
from rocmtest.plugin.recording.folding import NOT_RUN, Notes, message_of, outcome_of
from rocmtest.process.log import shortened

When = Literal["setup", "call", "teardown"]


def reports_of(attempt: NativeAttempt, hooks: Hooks) -> list[pytest.TestReport]:
    """One has the verdict. Foreign hooks also get the usual ones before and after it."""
    if not any(hooks):
        return [report_of(attempt)]
    item = attempt.item
    if (error := hooks.run(item, "teardown").excinfo) and not _is_bad(attempt):
        attempt.verdict = verdict_of_error(item, error)
    report = report_of(attempt)
    before = [hooks.review(item, _passed(attempt, "setup"))] if report.when == "call" else []
    outcome = outcome_of(report)
    report = hooks.review(item, report)
    if attempt.verdict and outcome_of(report) is not outcome:
        changed = {"outcome": outcome_of(report), "reason": message_of(report)}
        attempt.verdict = replace(attempt.verdict, **changed)  # type: ignore[arg-type]
    return [*before, report, hooks.review(item, _passed(attempt, "teardown"))]


def _is_bad(attempt: NativeAttempt) -> bool:
    return bool(attempt.verdict and attempt.verdict.outcome.is_bad)


def details_of(attempt: NativeAttempt) -> str:
    assert attempt.verdict
    return f"{shortened(attempt.verdict.reason.rstrip())}\n{attempt.item.spec.origin}".rstrip()


def _passed(attempt: NativeAttempt, when: When) -> pytest.TestReport:
    item, start = attempt.item, attempt.start
    report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, when)
    report.start = report.stop = start
    vars(report)["rocmtest"] = Notes(result=None)
    return report


def report_of(attempt: NativeAttempt) -> pytest.TestReport:
    verdict = attempt.verdict
    assert verdict
    # It is by the phase that pytest tells an error from a failure.
    report = _passed(attempt, "setup" if verdict.outcome is Outcome.ERROR else "call")
    report.duration, report.stop = attempt.seconds, attempt.start + attempt.seconds
    report.user_properties = [*attempt.item.user_properties, *verdict.properties]
    if verdict.outcome.is_bad:
        report.outcome, report.longrepr = "failed", details_of(attempt)
        report.sections = attempt.sections
    elif verdict.outcome is not Outcome.PASSED:
        report.outcome = "skipped"
        report.longrepr = str(attempt.item.path), 1, f"Skipped: {verdict.reason}"
    if attempt.xfail_reason is not None:
        report.wasxfail = attempt.xfail_reason
    elif verdict.reason.startswith(NOT_RUN):
        report.wasxfail = verdict.reason
    return report

"""Reads pytest's reports, and folds those of one Python test into one result."""

import socket
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict

import pytest

from rocmtest.model import INTERRUPTED, Attempt, Check, Ending, Outcome, Result, Verdict, first_line
from rocmtest.process.log import EXCERPT_SIZE, shortened
from rocmtest.reports.run_file import result_in

OUTPUT_SECTION = "runner output"
STACK_SECTION = "stack"
REPEAT_SECTION = "to repeat this failure"
SKIPPED_ON_RERUN = "it failed, and was then skipped on the rerun: "
#: pytest's sign of an expected failure that checked nothing. To us that is a skip.
NOT_RUN = "[NOTRUN]"
#: The phase of the report that xdist makes when a test takes its worker down.
CRASH = "???"
Report = pytest.TestReport | pytest.CollectReport


class Notes(TypedDict, total=False):
    """Our one record on a report. In a worker it is plain data, which xdist carries along."""

    #: On every report of a native test, and on no other. The one with the verdict has its result.
    result: Result | str | None
    #: The name, outcome and message of each subtest.
    checks: list[tuple[str, str, str]]
    endings: list[dict[str, Any]]
    devices: list[str]
    used_gpu: bool
    folder: str
    output: str
    repeat: str
    stack: str
    #: The cause, where the failure's own first line does not give that.
    headline: str
    #: What is wrong with each device that the test has left sick.
    retired: dict[str, str]
    #: Whether it is to run again on other devices.
    moved: bool
    #: The fields of the Excuse that the config file has for it.
    excuse: dict[str, str]
    #: On a report that was a failure until that excused it.
    quarantined: bool


def not_run(cause: str) -> str:
    return f"{NOT_RUN} expected to fail, but it did not even start: {first_line(cause)}"


def notes_of(report: Report) -> Notes:
    notes: Notes = vars(report).setdefault("rocmtest", {})
    return notes


def native_result(report: Report) -> Result | None:
    result = notes_of(report).get("result")
    return result_in(result) if isinstance(result, str) else result


def _is_quarantined(report: Report) -> bool:
    return "quarantined" in vars(report).get("rocmtest", ())


def outcome_of(report: Report) -> Outcome:
    if report.passed:
        return Outcome.PASSED
    if _is_quarantined(report):
        return Outcome.QUARANTINED
    if report.skipped:
        ran = not getattr(report, "wasxfail", NOT_RUN).startswith(NOT_RUN)
        return Outcome.XFAILED if ran else Outcome.SKIPPED
    around_the_test = report.when in ("collect", "setup", "teardown")
    is_error = around_the_test and not hasattr(report, "unmet_requirement")
    return Outcome.ERROR if is_error else Outcome.FAILED


def message_of(report: Report) -> str:
    if report.passed:
        return ""
    if hasattr(report, "wasxfail") and not _is_quarantined(report):
        return first_line(str(report.wasxfail))
    if isinstance(report.longrepr, tuple | list):
        return first_line(report.longrepr[2].removeprefix("Skipped: "))
    crash = getattr(report.longrepr, "reprcrash", None)
    return first_line(crash.message if crash else str(report.longrepr))


def fold(reports: Sequence[Report]) -> Result:
    """`reports` are all of one test's, in order, apart from its subtests'."""
    attempts: list[list[Report]] = []
    for report in reports:
        if report.when == "setup" or not attempts or attempts[-1][-1].when == CRASH:
            attempts.append([])
        attempts[-1].append(report)
    last = attempts[-1]
    notes = Notes()
    for report in last:
        notes.update(notes_of(report))
    # A failure that was not superseded by a rerun stands, whichever attempt it was in.
    bad = [r for r in reports if r.failed] or list(filter(_is_quarantined, reports))
    bad = bad or [r for r in last if outcome_of(r).is_bad]
    deciding = (bad or [report for report in last if not report.passed] or last)[0]
    outcome, message = outcome_of(deciding), message_of(deciding)
    if outcome is Outcome.PASSED and all(report.when != "call" for report in last):
        outcome, message = Outcome.ERROR, INTERRUPTED
    sections = dict(section for report in bad for section in report.sections)
    details = [report.longreprtext for report in bad]
    details += [
        f"--- {title} ---\n{text}"
        for title, text in sections.items()
        if title not in (OUTPUT_SECTION, STACK_SECTION, REPEAT_SECTION)
    ]
    checks = [check for report in last for check in notes_of(report).get("checks", ())]
    properties = getattr(last[-1], "user_properties", ())
    verdict = Verdict(
        outcome,
        message,
        checks=tuple(Check(name, Outcome(word), text) for name, word, text in checks),
        properties=tuple((str(key), str(value)) for key, value in properties),
    )
    result = Result.of(
        reports[0].nodeid,
        verdict,
        list(filter(None, map(_attempt, attempts))),
        details=shortened("\n\n".join(details), 8 * EXCERPT_SIZE),  # subtests may be many
        output=notes.get("output", "") if bad else "",
        repeat=notes.get("repeat", "") if bad else "",
        stack=notes.get("stack", "") if bad else "",
        folder=notes.get("folder"),
        used_gpu=notes.get("used_gpu", False) and outcome is not Outcome.SKIPPED,
    )
    return with_xpass(result, next((r for r in last if r.when == "call"), deciding))


def with_xpass(result: Result, report: Report) -> Result:
    if result.outcome is Outcome.PASSED and hasattr(report, "wasxfail"):
        return replace(result, xpassed=True, message=first_line(str(report.wasxfail)))
    return result


def time_crash(
    report: pytest.TestReport, earlier: Sequence[Report], start: float, devices: Sequence[str]
) -> None:
    """xdist gives it no times. The test was dispatched at `start`, or at 0 if that is unknown."""
    start = max(start, getattr(earlier[-1], "stop", 0.0) if earlier else 0.0)
    if start and (worker := getattr(report, "node", None)):
        report.start, report.stop = start, time.time()
        report.duration = max(report.stop - start, 0.0)
        vars(report)["worker_id"], notes_of(report)["devices"] = worker.gateway.id, list(devices)


def _attempt(reports: Sequence[Report]) -> Attempt | None:
    first = reports[0]
    if not isinstance(first, pytest.TestReport) or first.when not in ("setup", CRASH):
        return None
    if first.when == CRASH and not first.start:
        return None
    endings = next(filter(None, (notes_of(r).get("endings") for r in reversed(reports))), [])
    return Attempt(
        first.start,
        sum(getattr(report, "duration", 0.0) for report in reports),
        socket.gethostname(),
        getattr(first, "worker_id", "main"),
        tuple(notes_of(first).get("devices", ())),
        next(filter(None, map(message_of, reports)), ""),
        tuple(Ending(**ending) for ending in endings),
    )


def fold_subtests(subtests: list[pytest.SubtestReport], report: pytest.TestReport) -> None:
    """Into the report of the phase that they ran in."""
    if not subtests:
        return
    checks = [(_name(sub), outcome_of(sub).value, message_of(sub)) for sub in subtests]
    notes_of(report)["checks"] = checks
    failed = [sub for sub in subtests if sub.failed]
    if failed:
        details = [f"[{_name(sub)}]\n{sub.longreprtext}" for sub in failed]
        if report.failed:
            report.sections.append(("failed checks", "\n\n".join(details)))
            return
        first = f"[{_name(failed[0])}] {message_of(failed[0])}"
        summary = f"{len(failed)} of {len(subtests)} checks failed: {first}"
        report.outcome, report.longrepr = "failed", "\n\n".join([summary, *details])
        report.sections += [section for sub in failed for section in sub.sections]
        vars(report).pop("wasxfail", None)
    elif (
        report.passed
        and report.when == "call"
        and all(outcome_of(s) is Outcome.SKIPPED for s in subtests)
    ):
        cause = "; ".join(dict.fromkeys(message for _, _, message in checks))
        path, line, _ = report.location
        report.outcome, report.longrepr = "skipped", (path, (line or 0) + 1, cause)
        vars(report).pop("wasxfail", None)


def _name(report: pytest.SubtestReport) -> str:
    values = (f"{key}={value}" for key, value in report.context.kwargs.items())
    return " ".join(filter(None, [report.context.msg, *values])) or "subtest"

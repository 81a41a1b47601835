"""Reads pytest's reports, and folds those of one test into one result."""

import socket
from collections.abc import Sequence
from typing import Any

import pytest

from rocmtest.model import Attempt, Check, Outcome, Result

OUTPUT_SECTION = "runner output"
REPEAT_SECTION = "to repeat this failure"
Report = pytest.TestReport | pytest.CollectReport


def notes_of(report: Report) -> dict[str, Any]:
    """Plain data of ours on a report, which xdist carries to the controller with the rest."""
    notes: dict[str, Any] = vars(report).setdefault("rocmtest", {})
    return notes


def outcome_of(report: Report) -> Outcome:
    if report.passed:
        return Outcome.PASSED
    if report.skipped:
        ran = not getattr(report, "wasxfail", "[NOTRUN]").startswith("[NOTRUN]")
        return Outcome.XFAILED if ran else Outcome.SKIPPED
    around_the_test = report.when in ("collect", "setup", "teardown")
    is_error = around_the_test and not hasattr(report, "unmet_requirement")
    return Outcome.ERROR if is_error else Outcome.FAILED


def message_of(report: Report) -> str:
    if report.passed:
        return ""
    if hasattr(report, "wasxfail"):
        return str(report.wasxfail)
    if isinstance(report.longrepr, tuple | list):
        return report.longrepr[2].removeprefix("Skipped: ")
    crash = getattr(report.longrepr, "reprcrash", None)
    return (crash.message if crash else str(report.longrepr)).strip().partition("\n")[0]


def fold(reports: Sequence[Report]) -> Result:
    """`reports` are all of one test's, in order, apart from its subtests'."""
    attempts: list[list[Report]] = []
    for report in reports:
        if report.when == "setup" or not attempts:
            attempts.append([])
        attempts[-1].append(report)
    last = attempts[-1]
    notes = {key: value for report in last for key, value in notes_of(report).items()}
    # A failure that was not superseded by a rerun stands, whichever attempt it was in.
    bad = [r for r in reports if r.failed] or [r for r in last if outcome_of(r).is_bad]
    deciding = (bad or [report for report in last if not report.passed] or last)[0]
    outcome, message = outcome_of(deciding), message_of(deciding)
    if outcome is Outcome.PASSED and all(report.when != "call" for report in last):
        outcome, message = Outcome.ERROR, "interrupted before it finished"
    sections = dict(section for report in bad for section in report.sections)
    details = [report.longreprtext for report in bad]
    details += [
        f"--- {title} ---\n{text}"
        for title, text in sections.items()
        if title not in (OUTPUT_SECTION, REPEAT_SECTION)
    ]
    return Result(
        reports[0].nodeid,
        outcome,
        message,
        details="\n\n".join(details),
        output=notes.get("output", "") if bad else "",
        checks=tuple(
            Check(n, Outcome(o), m) for r in last for n, o, m in notes_of(r).get("checks", ())
        ),
        attempts=tuple(filter(None, map(_attempt, attempts))),
        timeout_share=notes.get("timeout_share", 0.0),
        repeat=notes.get("repeat", "") if bad else "",
        folder=notes.get("folder"),
        properties=tuple((str(k), str(v)) for k, v in getattr(last[-1], "user_properties", ())),
        used_gpu=notes.get("used_gpu", False),
    )


def _attempt(reports: Sequence[Report]) -> Attempt | None:
    first = reports[0]
    if not isinstance(first, pytest.TestReport) or first.when != "setup":
        return None
    return Attempt(
        first.start,
        sum(getattr(report, "duration", 0.0) for report in reports),
        socket.gethostname(),
        getattr(first, "worker_id", "main"),
        tuple(notes_of(first).get("devices", ())),
        next(filter(None, map(message_of, reports)), ""),
    )

"""Turns pytest's reports of an attempt at a Python test into an observation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict

import pytest

from rocmtest.model import (
    Check,
    Ending,
    Expectation,
    Outcome,
    Verdict,
    first_line,
)
from rocmtest.process.log import EXCERPT_SIZE, shortened
from rocmtest.run.settle import not_run
from rocmtest.run.tests import Observation

Report = pytest.TestReport | pytest.CollectReport
_AS_THEY_ARE = ("started", "ending", "may_repeat", "could_use_gpu", "only_checks_failed")
_OF_THE_FIRST_FAILURE = ("output", "stack", "script")


class Notes(TypedDict, total=False):
    """The facts that only the test's own process knows. They travel on its reports as plain data.

    A field without a comment is that of an Observation, and is set only if it is not the default.
    """

    started: bool
    ending: str
    may_repeat: bool
    could_use_gpu: bool
    only_checks_failed: bool
    sick: dict[str, str]
    endings: list[dict[str, Any]]
    folder: str
    output: str
    stack: str
    script: str
    marked: list[Any]
    #: This is how the test failed before its `xfail` mark hid that. It is empty for a strict pass.
    cause: str
    #: This has the name of what the test lacked, as --require knows it, and the reason.
    missing: list[str]
    #: The name, outcome and message of each subtest.
    checks: list[tuple[str, str, str]]
    #: This is true for a fixture that was torn down after the test's attempt had ended.
    is_late: bool
    is_from_worker: bool
    #: This has the category, letter and word that pytest shows, if the outcome does not imply them.
    status: tuple[str, str, str]


def notes_of(report: Report) -> Notes:
    notes: Notes = vars(report).setdefault("rocmtest", {})
    return notes


def is_deciding(report: pytest.TestReport) -> bool:
    """Says whether the report has the attempt's verdict."""
    return report.when == "call" or (report.when == "setup" and not report.passed)


def is_late(report: pytest.TestReport) -> bool:
    return bool(vars(report).get("rocmtest", {}).get("is_late"))


def with_report(seen: Observation, report: pytest.TestReport) -> Observation:
    notes: Notes = vars(report).get("rocmtest", {})
    known: dict[str, Any] = {"seconds": seen.seconds + report.duration}
    verdict = seen.verdict
    if report.when == "setup":
        known |= {"start": report.start, "worker": getattr(report, "worker_id", "main")}
    # The mark from the setup counts if the test then kills its worker.
    if report.when != "teardown":
        known["marked"] = Expectation(*notes["marked"]) if "marked" in notes else None
    if is_deciding(report):
        verdict = replace(verdict_in(report), checks=verdict.checks)
        known |= {"has_verdict": True, "may_repeat": True}
        known |= {name: notes[name] for name in _AS_THEY_ARE if name in notes}  # type: ignore[literal-required]
    elif report.failed:
        known["teardown_error"] = message_of(report)
        known["may_repeat"] = notes.get("may_repeat", seen.may_repeat)
    if report.failed or notes.get("cause"):
        details = "\n\n".join(filter(None, [seen.details, details_of(report)]))
        known["details"] = shortened(details, 8 * EXCERPT_SIZE)  # Subtests may be many.
    if notes:
        known |= {
            name: getattr(seen, name) or notes.get(name, "") for name in _OF_THE_FIRST_FAILURE
        }
        known |= {"folder": notes.get("folder", seen.folder), "sick": notes.get("sick", seen.sick)}
        known["endings"] = (
            tuple(Ending(**each) for each in notes.get("endings", ())) or seen.endings
        )
        checks = (Check(name, Outcome(word), text) for name, word, text in notes.get("checks", ()))
        verdict = replace(verdict, checks=(*verdict.checks, *checks))
    if report.user_properties:
        properties = {str(key): str(value) for key, value in report.user_properties}
        verdict = replace(verdict, properties=tuple(properties.items()))
    return seen._replace(verdict=verdict, **known)


def verdict_in(report: Report) -> Verdict:
    """Returns a report's verdict without the effect of an `xfail` mark, which the run applies."""
    notes = notes_of(report)
    failed = Outcome.FAILED if report.when == "call" else Outcome.ERROR
    name, cause = notes.get("missing", ("", ""))
    if report.passed or (report.failed and notes.get("cause") == ""):
        return Verdict(Outcome.PASSED, cause, missing=name)
    if report.failed:
        return Verdict(failed, message_of(report), missing=name)
    if not hasattr(report, "wasxfail"):
        return Verdict(Outcome.SKIPPED, message_of(report), missing=name)
    if "cause" in notes:
        return Verdict(failed, notes["cause"])
    return Verdict(Outcome.XFAILED, first_line(str(report.wasxfail)))


def message_of(report: Report) -> str:
    if report.passed:
        return ""
    if isinstance(report.longrepr, tuple | list):
        return first_line(report.longrepr[2].removeprefix("Skipped: "))
    crash = getattr(report.longrepr, "reprcrash", None)
    return first_line(crash.message if crash else str(report.longrepr))


def details_of(report: Report) -> str:
    sections = (f"--- {title} ---\n{text}" for title, text in dict(report.sections).items())
    return "\n\n".join([report.longreprtext, *sections])


def fold_subtests(subtests: Sequence[pytest.SubtestReport], report: pytest.TestReport) -> None:
    """Adds the verdicts of subtests to the report of the phase in which they ran."""
    notes, checks = notes_of(report), [_check(sub) for sub in subtests]
    notes["checks"] = [(check.name, check.outcome.value, check.message) for check in checks]
    covered = [sub for sub in subtests if notes_of(sub).get("cause")]
    if failed := [sub for sub in subtests if sub.failed]:
        details = [f"[{_name(sub)}]\n{sub.longreprtext}" for sub in failed]
        if lacking := [
            vars(sub)["unmet_requirement"] for sub in failed if hasattr(sub, "unmet_requirement")
        ]:
            notes["missing"] = [lacking[0], ""]
        if report.failed and notes.get("cause") != "":
            report.sections.append(("failed checks", "\n\n".join(details)))
            return
        first = f"[{_name(failed[0])}] {message_of(failed[0])}"
        summary = f"{len(failed)} of {len(subtests)} checks failed: {first}"
        report.outcome, report.longrepr = "failed", "\n\n".join([summary, *details])
        report.sections += [section for sub in failed for section in sub.sections]
        notes["only_checks_failed"] = True
        notes["started"] = all(notes_of(sub).get("started", True) for sub in failed)
    elif covered and report.when == "call" and (report.passed or notes.get("cause") == ""):
        # pytest has applied the xfail mark to the subtests, and takes the test for a pass.
        report.outcome, report.wasxfail = "skipped", covered[0].wasxfail
        notes["cause"] = f"[{_name(covered[0])}] {notes_of(covered[0])['cause']}"
        notes["started"] = all(notes_of(sub).get("started", True) for sub in covered)
        return
    elif (
        report.passed and report.when == "call" and {c.outcome for c in checks} == {Outcome.SKIPPED}
    ):
        cause = "; ".join(dict.fromkeys(check.message for check in checks))
        path, line, _ = report.location
        report.outcome, report.longrepr = "skipped", (path, (line or 0) + 1, cause)
    else:
        return
    vars(report).pop("wasxfail", None)
    notes.pop("marked", None)
    notes.pop("cause", None)


def _check(report: pytest.SubtestReport) -> Check:
    if report.skipped and hasattr(report, "wasxfail"):
        verdict = Verdict(Outcome.XFAILED, first_line(report.wasxfail))
        if not notes_of(report).get("started", True):
            verdict = not_run(replace(verdict, reason=message_of(report)))
        return Check(_name(report), verdict.outcome, verdict.reason)
    return Check(_name(report), Outcome(report.outcome), message_of(report))


def _name(report: pytest.SubtestReport) -> str:
    values = (f"{key}={value}" for key, value in report.context.kwargs.items())
    return " ".join(filter(None, [report.context.msg, *values])) or "subtest"

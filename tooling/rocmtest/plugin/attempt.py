"""Folds a test's subtests into its own report, and decides when its programs' output is shown.

This happens where the test runs. What the controller needs travels on the report.
"""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import pytest

from rocmtest.model import Outcome
from rocmtest.plugin._reports import OUTPUT_SECTION, message_of, notes_of, outcome_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.programs import finish_attempt, programs_of


@dataclass
class _Subtests:
    #: While the test or a fixture runs, every report that pytest makes is a subtest's.
    in_body: bool = False
    reports: list[pytest.SubtestReport] = field(default_factory=list)


_SUBTESTS = pytest.StashKey[_Subtests]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocmtest")
    group.addoption("--show-output", action="store_true", help="show every program's output")
    group.addoption(
        "--show-output-on-subtest-fail",
        action="store_true",
        help="show programs' output when a subtest fails, not only when the test itself does",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SUBTESTS] = _Subtests()
    config.pluginmanager.register(_SubtestListener(config), "rocmtest-subtests")


@dataclass(frozen=True)
class _SubtestListener:
    config: pytest.Config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        subtests = self.config.stash[_SUBTESTS]
        if subtests.in_body and isinstance(report, pytest.SubtestReport):
            subtests.reports.append(report)


def _phase(item: pytest.Item) -> Generator[None]:
    subtests = item.config.stash[_SUBTESTS] = _Subtests(in_body=True)
    try:
        yield
    finally:
        subtests.in_body = False


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    yield from _phase(item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    yield from _phase(item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    yield from _phase(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    subtests = item.config.stash[_SUBTESTS]
    if subtests.in_body:
        notes_of(report)["subtest"] = True
        return report
    option, programs = item.config.option, programs_of(item)
    notes: dict[str, object] = {}
    failed_itself = report.failed
    _fold(subtests.reports, report)
    if programs.attempt > 1 and outcome_of(report) is Outcome.SKIPPED:
        cause = f"it failed, and was then skipped on the rerun: {message_of(report)}"
        report.outcome, report.longrepr = "failed", cause
    if report.when == "call":
        notes["used_gpu"] = bool(
            item.get_closest_marker("gpu") and gpu_support_of(item.config).gpus
        )
    if programs.finished and report.when != "teardown":
        notes["crashed"] = any(finished.crashed for finished in programs.finished)
        in_time = (
            f.seconds / f.timeout for f in programs.finished if f.timeout and not f.timed_out
        )
        notes["timeout_share"] = max(in_time, default=0.0)
    programs.failed |= report.failed
    if programs.finished and (report.failed or (option.show_output and report.when == "call")):
        notes["output"] = output = programs.transcript()
        if not option.show_output and (failed_itself or option.show_output_on_subtest_fail):
            report.sections.append((OUTPUT_SECTION, output))
    if programs.has_folder and report.when != "teardown":
        notes["folder"] = str(programs.folder)
    if report.when == "teardown":
        finish_attempt(item)
    # xdist's serialiser is the largest cost of a short test, so nothing empty is sent.
    if notes := {name: value for name, value in notes.items() if value}:
        notes_of(report).update(notes)
    return report


def _fold(subtests: list[pytest.SubtestReport], report: pytest.TestReport) -> None:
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


def _name(report: pytest.SubtestReport) -> str:
    values = (f"{key}={value}" for key, value in report.context.kwargs.items())
    return " ".join(filter(None, [report.context.msg, *values])) or "subtest"


@pytest.hookimpl(wrapper=True)
def pytest_report_teststatus(report: pytest.TestReport) -> Generator[None, Any, Any]:
    """The test's own report has its subtests' failures, so they are not counted as tests too."""
    status = yield
    if isinstance(report, pytest.SubtestReport) and status[0] in ("failed", "skipped"):
        return f"subtests {status[0]}", *status[1:]
    return status

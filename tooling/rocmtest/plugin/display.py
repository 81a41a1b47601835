"""Makes pytest show what the run has settled, and lets our console write among its lines."""

import functools
from collections.abc import Callable, Generator
from typing import Any, cast

import pytest

from rocmtest.model import Outcome, Result, Verdict
from rocmtest.plugin import internals
from rocmtest.plugin.observations import Report, is_deciding, notes_of
from rocmtest.run.console import Console
from rocmtest.run.output import ConsoleCopy
from rocmtest.run.screen import Screen, Style, outlasting_its_reader
from rocmtest.run.settle import Decision, Final
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Observation, Test

#: These name pytest's lists of reports. A test is counted in the first list that has it.
_BY_WEIGHT = ("failed", "error", "quarantined", "xfailed", "xpassed", "passed", "skipped", "")
_MARKUP = {
    Style.GOOD: {"green": True},
    Style.WARNING: {"yellow": True},
    Style.BAD: {"red": True, "bold": True},
}


def show_decision(
    report: pytest.TestReport, test: Test, seen: Observation, decision: Decision
) -> None:
    """Changes a report to show the decision. A failed teardown stays so unless a rerun follows."""
    if is_deciding(report) or (report.when != "teardown" and not seen.teardown_error):
        xpassed = decision.xpassed if isinstance(decision, Final) else None
        _show_verdict(report, test, decision.verdict, seen.verdict.reason, xpassed)
    if not isinstance(decision, Final):
        # pytest-rerunfailures marks a rerun in this way, and other plugins look for it.
        vars(report).update(outcome="rerun", rerun=getattr(test.item, "execution_count", 1) - 1)
        vars(test.item)["execution_count"] = report.rerun + 2
        notes_of(report)["status"] = "rerun", "R", "RERUN"


def _show_verdict(
    report: pytest.TestReport, test: Test, verdict: Verdict, observed: str, xpassed: str | None
) -> None:
    vars(report).pop("wasxfail", None)
    outcome, has_traceback = verdict.outcome, hasattr(report.longrepr, "toterminal")
    if outcome is Outcome.PASSED:
        report.outcome = "passed"
        vars(report).update({} if xpassed is None else {"wasxfail": xpassed})
    elif outcome is Outcome.SKIPPED:
        if not isinstance(report.longrepr, tuple):
            report.longrepr = (
                str(test.path),
                (report.location[1] or 0) + 1,
                f"Skipped: {verdict.reason}",
            )
        report.outcome = "skipped"
    elif outcome.is_bad:
        if verdict.reason != observed and has_traceback:
            report.sections.append(("rocmtest", verdict.reason))
        elif verdict.reason != observed or not report.failed and not has_traceback:  # noqa: RUF021
            report.longrepr = verdict.reason
        report.outcome = "failed"
        if outcome is Outcome.FAILED and report.when == "setup":
            notes_of(report)["status"] = "failed", "F", "FAILED"
    elif outcome is Outcome.QUARANTINED and test.policy.excuse:
        report.outcome, report.wasxfail = "skipped", test.policy.excuse.reason
        notes_of(report)["status"] = "quarantined", "q", "QUARANTINED"
    else:
        report.outcome, report.wasxfail = "skipped", verdict.reason


@pytest.hookimpl(wrapper=True)
def pytest_report_teststatus(report: pytest.TestReport) -> Generator[None, Any, Any]:
    status = yield
    if isinstance(report, pytest.SubtestReport) and status[0] in ("failed", "skipped"):
        return f"subtests {status[0]}", *status[1:]  # Only its test is counted.
    if own := vars(report).get("rocmtest", {}).get("status"):
        return own[0], own[1], own[2] if report.failed else (own[2], {"yellow": True})
    return status


def keep_one_report_each(config: pytest.Config) -> None:
    """Makes pytest's last line count each test once, however often it has run."""
    counts = internals.terminal_counts(config)
    seen: set[str] = set()
    for word in [word for word in _BY_WEIGHT if word in counts]:
        first = {report.nodeid: report for report in reversed(counts.pop(word))}
        if kept := [report for test, report in reversed(first.items()) if test not in seen]:
            counts[word] = kept
        seen.update(first)


class PytestScreen(Screen):
    def __init__(self, config: pytest.Config) -> None:
        self._terminal = cast(Any, config.pluginmanager.get_plugin("terminalreporter"))
        self._writer, option = config.get_terminal_writer(), config.option
        # A test that writes to the terminal itself would write over the live lines.
        is_shared = option.capture in ("no", "tee-sys") or getattr(option, "usepdb", False)
        if self._terminal.isatty() and self._terminal.hasmarkup and not is_shared:
            self.live = internals.terminal_file(config)

    def write(self, text: str, style: Style = Style.PLAIN) -> None:
        self._terminal.ensure_newline()
        if self.column:
            self._writer.line()
        if rule := {Style.HEADING: "=", Style.PART: "-"}.get(style):
            self._terminal.write_sep(rule, text)
        else:
            self._terminal.write_line(text, **_MARKUP.get(style, {}))

    @property
    def column(self) -> int:
        return self._writer.width_of_current_line


def open_console(
    config: pytest.Config,
    stages: Stages,
    copy: ConsoleCopy,
    reports_of: Callable[[str], list[Report]],
) -> None:
    if not config.pluginmanager.has_plugin("terminalreporter"):
        return

    def explain(result: Result) -> bool:
        """Shows a Python test's traceback as pytest would. Returns False if there is none."""
        for report in (reports := reports_of(result.id)):
            internals.show_failure(config, report)
        return bool(reports)

    def write_too(write: Callable[..., None], text: str, *, flush: bool = False) -> None:
        if "\n" in text:  # Otherwise it stays on pytest's own line.
            console.live.erase()
        with outlasting_its_reader(internals.terminal_file(config)):
            write(text + copy.write(text), flush=True)

    console = Console(PytestScreen(config), stages.context.options, explain)
    stages.listeners.append(console)
    internals.wrap_terminal_writes(config, lambda write: functools.partial(write_too, write))
    internals.leave_out_failures_at_the_end(config)

"""Shortens what a Python test printed or raised, in the same way as a program's output."""

from collections.abc import Generator

import pytest

from rocmtest.engine.sandbox import Sandbox
from rocmtest.plugin import internals
from rocmtest.plugin.observations import Report, message_of
from rocmtest.process.log import EXCERPT_SIZE, shortened


def cut_to_size(item: pytest.Item, report: pytest.TestReport, sandbox: Sandbox) -> None:
    """Shortens a report, and saves the whole text in the test's folder."""
    if _cut(report, sandbox):
        # The reports of later phases copy these sections.
        internals.replace_captured(item, dict(report.sections))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _cut(report, None)
    return report


def _cut(report: Report, sandbox: Sandbox | None) -> bool:
    """Shortens the report. Returns whether any section was too long."""
    if report.failed and len(text := str(report.longrepr)) > 2 * EXCERPT_SIZE:
        text = _kept(report.longreprtext or text, f"failure {report.when}", sandbox)
        report.longrepr = f"{message_of(report)}\n\n{text}"
    long = [n for n, (_, text) in enumerate(report.sections) if len(text) > 2 * EXCERPT_SIZE]
    for index in long:
        title, text = report.sections[index]
        report.sections[index] = title, _kept(text, title, sandbox)
    return bool(long)


def _kept(text: str, title: str, sandbox: Sandbox | None) -> str:
    return shortened(text, whole=sandbox and sandbox.save_text(title, text))

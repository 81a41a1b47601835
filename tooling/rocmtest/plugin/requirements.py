"""Provides skips that name what is missing, and `--require`, which turns them into failures.

This module also works alone, without the rest of the plugin.
"""

from collections.abc import Generator
from typing import NoReturn

import pytest

from rocmtest.errors import SettingError
from rocmtest.model import Outcome, Verdict
from rocmtest.plugin.option_names import add_options
from rocmtest.run.requirements import REQUIRE, parse_required
from rocmtest.run.settle import as_required

__all__ = ["is_required", "skip_missing"]


def skip_missing(name: str, cause: str) -> NoReturn:
    """Skip this test or subtest because `name`, one that --require knows, is missing."""
    __tracebackhide__ = True
    skipped = pytest.skip.Exception(cause)
    vars(skipped)["rocmtest_missing"] = name
    raise skipped


def is_required(config: pytest.Config, name: str) -> bool:
    return name in parse_required(config.option.rocmtest_require)[0]


def missing_in(error: pytest.ExceptionInfo[BaseException] | None) -> str:
    """Returns the name that `skip_missing` was given, if that function raised this error."""
    return getattr(error and error.value, "rocmtest_missing", "")


def fail_if_required(
    config: pytest.Config, report: pytest.TestReport, call: pytest.CallInfo[None]
) -> None:
    """Applies --require to a subtest's report, or to any report if this module is loaded alone."""
    if call.excinfo and (name := missing_in(call.excinfo)) and is_required(config, name):
        skipped = Verdict(Outcome.SKIPPED, str(call.excinfo.value), missing=name)
        report.outcome, report.longrepr = "failed", as_required(skipped, [name]).reason
        vars(report)["unmet_requirement"] = name


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser, [("--require", REQUIRE)])


def pytest_configure(config: pytest.Config) -> None:
    try:
        parse_required(config.option.rocmtest_require)
    except SettingError as error:
        raise pytest.UsageError(str(error)) from error


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.excinfo and not item.config.pluginmanager.has_plugin("rocmtest.plugin.attempt"):
        fail_if_required(item.config, report, call)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    # pytest would call it an error, because fixtures are where most of these arise.
    if report.failed and report.when == "setup" and hasattr(report, "unmet_requirement"):
        return "failed", "F", "FAILED"
    return None

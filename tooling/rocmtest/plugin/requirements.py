"""Skips that name what is missing, and `--require`, which makes failures of them.

This module also works alone, without the rest of the plugin.
"""

from collections.abc import Generator
from typing import NoReturn

import pytest

__all__ = ["is_required", "skip_missing"]

NAMES = ("gpu", "gtest", "hardware", "lkg", "mpi", "rocprofsys", "rocprofv3", "tools", "traces")
_REQUIRED = pytest.StashKey[frozenset[str]]()


def skip_missing(name: str, cause: str) -> NoReturn:
    """Skip this test or subtest because `name`, one of NAMES, is missing."""
    __tracebackhide__ = True
    skipped = pytest.skip.Exception(cause)
    vars(skipped)["rocmtest_missing"] = name
    raise skipped


def is_required(config: pytest.Config, name: str) -> bool:
    return name in config.stash[_REQUIRED]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rocmtest").addoption(
        "--require",
        action="append",
        default=[],
        metavar="NAME[,NAME]",
        help=f"fail instead of skipping when one of these is missing: {', '.join(NAMES)}",
    )


def pytest_configure(config: pytest.Config) -> None:
    words = ",".join(config.option.require).lower().split(",")
    names = frozenset(filter(None, map(str.strip, words)))
    if unknown := sorted(names - set(NAMES)):
        raise pytest.UsageError(
            f"--require does not know {', '.join(unknown)}; choose from {', '.join(NAMES)}"
        )
    config.stash[_REQUIRED] = names | {"gpu"} if "hardware" in names else names


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    name = getattr(call.excinfo.value, "rocmtest_missing", "") if call.excinfo else ""
    if call.excinfo and is_required(item.config, name):
        report.outcome = "failed"
        report.longrepr = f"--require {name}: {call.excinfo.value}"
        vars(report)["unmet_requirement"] = name
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    # pytest would call it an error, because fixtures are where most of these arise.
    if report.failed and report.when == "setup" and hasattr(report, "unmet_requirement"):
        return "failed", "F", "FAILED"
    return None

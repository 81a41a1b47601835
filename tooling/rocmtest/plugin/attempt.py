"""Around one attempt at a Python test: its sandbox, its subtests, and the notes on its reports.

This happens where the test runs. What the controller needs travels on the report.
"""

import os
import subprocess
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from rocmtest.engine.pool import Lease
from rocmtest.engine.sandbox import Sandbox
from rocmtest.model import Outcome, path_in
from rocmtest.plugin import internals
from rocmtest.plugin.choosing.excuses import excuses_of, is_known_to_fail, take_back_xfail
from rocmtest.plugin.debugging import DEBUGGED, was_debugged
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.leases import LEASE, RETIRED
from rocmtest.plugin.needs import marks_of, needs_of, timeout_of
from rocmtest.plugin.recording.cutting import cut_to_size
from rocmtest.plugin.recording.evidence import (
    endings_of,
    examine_failure,
    is_folder_kept,
    new_sandbox,
    output_of,
)
from rocmtest.plugin.recording.folding import (
    REPEAT_SECTION,
    SKIPPED_ON_RERUN,
    fold_subtests,
    message_of,
    not_run,
    notes_of,
    outcome_of,
)
from rocmtest.plugin.repeat import repeat_command
from rocmtest.plugin.requirements import skip_missing
from rocmtest.process import CannotStart
from rocmtest.process.finished import NOT_STARTED_CODES
from rocmtest.profilers.errors import ProfilerError

__all__ = ["notes_of"]

DEFAULT_TIMEOUT = 300.0


@dataclass
class _Attempt:
    number: int
    lease: Lease
    sandbox: Sandbox
    failed: bool = False


@dataclass(eq=False)
class _Subtests:
    #: While the test or a fixture runs, every report that pytest makes is a subtest's.
    in_body_of: pytest.Item | None = None
    reports: list[pytest.SubtestReport] = field(default_factory=list)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (item := self.in_body_of) and isinstance(report, pytest.SubtestReport):
            cut_to_size(item, report, item.stash[_ATTEMPT].sandbox)
            self.reports.append(report)


_ATTEMPT = pytest.StashKey[_Attempt]()
_SUBTESTS = pytest.StashKey[_Subtests]()


def sandbox_of(item: pytest.Item) -> Sandbox:
    """A fixture or the test itself may have added a `timeout` marker, so that is read anew."""
    sandbox = item.stash[_ATTEMPT].sandbox
    sandbox.timeout = timeout_of(marks_of(item)) or DEFAULT_TIMEOUT
    return sandbox


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SUBTESTS] = _Subtests()
    config.pluginmanager.register(config.stash[_SUBTESTS], "rocmtest-subtests")


def _phase(item: pytest.Item) -> Generator[None]:
    subtests = item.config.stash[_SUBTESTS]
    subtests.in_body_of, subtests.reports = item, []
    try:
        yield
    finally:
        subtests.in_body_of = None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    before, lease = item.stash.get(_ATTEMPT, None), item.stash.get(LEASE, Lease())
    is_rerun = before and before.lease.round == lease.round
    number = max(before.number + 1 if before and is_rerun else 1, 2 if lease.moved else 1)
    sandbox = new_sandbox(item, number, lease, os.environ, DEFAULT_TIMEOUT)
    item.stash[_ATTEMPT] = _Attempt(number, lease, sandbox)
    yield from _phase(item)


@pytest.hookimpl(specname="pytest_runtest_setup")
def pytest_runtest_setup_gpus(item: pytest.Item) -> None:
    if verdict := gpu_support_of(item.config).shortfall(needs_of(item, marks_of(item)).gpus):
        if verdict.missing:
            skip_missing(verdict.missing, verdict.reason)
        internals.skip_at_the_test(verdict.reason)
    if (lease := item.stash[_ATTEMPT].lease).needs.gpus and not lease.devices:
        pytest.fail(RETIRED, pytrace=False)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    yield from _phase(item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    yield from _phase(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    subtests = item.config.stash[_SUBTESTS]
    if not (attempt := item.stash.get(_ATTEMPT, None)):
        return report
    if call.excinfo and outcome_of(report) is Outcome.XFAILED and _never_began(call, attempt):
        report.wasxfail = not_run(call.excinfo.exconly())
        if is_known_to_fail(item):
            take_back_xfail(report)
    if subtests.in_body_of:
        return report
    failed_itself = report.failed
    fold_subtests(subtests.reports, report)
    checks_failed = any(sub.failed or hasattr(sub, "wasxfail") for sub in subtests.reports)
    if checks_failed and report.when == "call" and is_known_to_fail(item):
        report.outcome, report.wasxfail = "skipped", excuses_of(item.config)[item.nodeid].reason
    cut_to_size(item, report, attempt.sandbox)
    if attempt.number > 1 and outcome_of(report) is Outcome.SKIPPED:
        report.outcome, report.longrepr = "failed", SKIPPED_ON_RERUN + message_of(report)
    if report.when == "call" and was_debugged(attempt.sandbox):
        report.outcome, report.longrepr = "skipped", (str(item.path), 1, DEBUGGED)
    if report.when != "teardown":
        _note_what_ran(item, attempt, report)
    if report.when == "call" and _used_a_gpu(item, attempt.sandbox):
        notes_of(report)["used_gpu"] = True
    if report.failed:
        show = failed_itself or item.config.option.show_output_on_subtest_fail
        _note_failure(item, attempt, report, show)
    if report.when == "teardown":
        is_kept = attempt.failed or is_folder_kept(item.config, attempt.lease)
        if not (is_kept or item.get_closest_marker("preserve")):
            attempt.sandbox.discard()
        attempt.sandbox.finished.clear()
    return report


def _used_a_gpu(item: pytest.Item, sandbox: Sandbox) -> bool:
    """One that tried no program is taken to have used it by its own means."""
    on_gpu = gpu_support_of(item.config).gpus and item.get_closest_marker("gpu")
    return bool(on_gpu) and not sandbox.started_nothing


def _never_began(call: pytest.CallInfo[None], attempt: _Attempt) -> bool:
    """Whether a test that raised did so before its body or any program of its had started."""
    assert call.excinfo
    if call.when != "call":
        return call.when == "setup"
    if attempt.sandbox.was_used:
        return attempt.sandbox.started_nothing
    if isinstance(error := call.excinfo.value, subprocess.CalledProcessError):
        return error.returncode in NOT_STARTED_CODES
    in_popen = call.excinfo.traceback[-1].path == Path(subprocess.__file__)
    return isinstance(error, CannotStart | ProfilerError) or (
        isinstance(error, OSError) and in_popen
    )


def _note_what_ran(item: pytest.Item, attempt: _Attempt, report: pytest.TestReport) -> None:
    """xdist's serialiser is the largest cost of a short test, so nothing empty is noted."""
    sandbox, in_call = attempt.sandbox, report.when == "call"
    if attempt.lease.devices and not in_call:
        notes_of(report)["devices"] = [device.label for device in attempt.lease.devices]
    if sandbox.has_folder:
        notes_of(report)["folder"] = sandbox.path
    if sandbox.finished:
        notes_of(report)["endings"] = list(map(vars, endings_of(sandbox)))
        if in_call and item.config.option.show_output:
            notes_of(report)["output"] = output_of(item.config, sandbox)


def _note_failure(
    item: pytest.Item, attempt: _Attempt, report: pytest.TestReport, show_output: bool
) -> None:
    attempt.failed = True
    given = item, attempt.sandbox, attempt.lease, message_of(report)
    notes, sections = examine_failure(*given, show_output=show_output)
    if headline := notes.get("headline"):
        if crash := getattr(report.longrepr, "reprcrash", None):
            crash.message = f"{headline}\n{crash.message}"
        else:
            report.longrepr = f"{headline}\n\n{report.longrepr}"
    notes_of(report).update(notes)
    report.sections += sections
    if "retired" in notes and attempt.lease.movable and report.when == "call":
        notes_of(report)["moved"] = True
        vars(report)["outcome"] = "rerun"  # pytest-rerunfailures' word for it


@pytest.hookimpl(optionalhook=True)
def pytest_handlecrashitem(crashitem: str, report: pytest.TestReport, sched: Any) -> None:
    path = sched.config.rootpath / path_in(crashitem)
    notes_of(report)["repeat"] = repeat_command(sched.config, path, crashitem)
    report.sections.append((REPEAT_SECTION, notes_of(report)["repeat"]))


@pytest.hookimpl(wrapper=True)
def pytest_report_teststatus(report: pytest.TestReport) -> Generator[None, Any, Any]:
    """The test's own report has its subtests' failures, so they are not counted as tests too."""
    status = yield
    if isinstance(report, pytest.SubtestReport) and status[0] in ("failed", "skipped"):
        return f"subtests {status[0]}", *status[1:]
    return status

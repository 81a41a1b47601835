"""Known failures: what `xfail`, `skip` and `quarantine` in the config file do to a test."""

from collections.abc import Generator

import pytest

from rocmtest.model import Excuse
from rocmtest.plugin.recording.folding import notes_of

_XPASS = "[XPASS(strict)]"
_EXCUSES = pytest.StashKey[dict[str, Excuse]]()
_MARK = pytest.StashKey[pytest.Mark]()


def excuses_of(config: pytest.Config) -> dict[str, Excuse]:
    """By the tests' ids."""
    return config.stash.setdefault(_EXCUSES, {})


def excuse(item: pytest.Item, given: Excuse) -> None:
    """It replaces an earlier one, unless that is a skip: the test may hang the machine."""
    earlier = excuses_of(item.config).get(item.nodeid)
    if earlier and earlier.kind == "skip" and _MARK in item.stash:
        return
    if _MARK in item.stash:
        item.own_markers[:] = (mark for mark in item.own_markers if mark is not item.stash[_MARK])
    excuses_of(item.config)[item.nodeid] = given
    if given.kind != "quarantine":
        strict = {"strict": True} if given.kind == "xfail" else {}
        mark = getattr(pytest.mark, given.kind)(reason=given.reason, **strict)
        item.stash[_MARK] = mark.mark
        item.add_marker(mark, append=False)


def unexpected_pass(item: pytest.Item, reason: str) -> str:
    """The failure of a strict xfail that passed."""
    known = excuses_of(item.config).get(item.nodeid)
    if known and known.kind == "xfail":
        return f"{_XPASS} it passed, so remove or narrow {known.entry}: {reason}"
    return f"{_XPASS} {reason}"


class _Reports:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._excuses = config, excuses_of(config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Before pytest counts it. Here we also see the crash of a worker."""
        if not (self._excuses or report.outcome != "passed" or hasattr(report, "node")):
            return
        notes = notes_of(report)
        if "excuse" in notes:  # from a worker, whose ids or tests may differ from ours
            self._excuses[report.nodeid] = Excuse(**notes["excuse"])
        if not (known := self._excuses.get(report.nodeid)):
            return
        notes["excuse"] = vars(known)
        if known.kind == "quarantine" and report.failed and _is_the_tests_own(report):
            report.outcome, report.wasxfail, notes["quarantined"] = "skipped", known.reason, True


def _is_the_tests_own(report: pytest.TestReport) -> bool:
    """A subtest's failure is its test's too. What is torn down may be other tests' fixture."""
    required = isinstance(report.longrepr, str) and report.longrepr.startswith("--require ")
    return not (required or isinstance(report, pytest.SubtestReport) or report.when == "teardown")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Reports(config), "rocmtest-excuses")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if isinstance(report.longrepr, str) and report.longrepr.startswith(f"{_XPASS} "):
        report.longrepr = unexpected_pass(item, report.longrepr.removeprefix(f"{_XPASS} "))
    if known := excuses_of(item.config).get(item.nodeid):
        notes_of(report)["excuse"] = vars(known)
        if call.when == "teardown" and call.excinfo and hasattr(report, "wasxfail"):
            take_back_xfail(report)
    return report


def is_known_to_fail(item: pytest.Item) -> bool:
    """By an xfail of the config file. Unlike the mark, that covers only a test which has run."""
    known = excuses_of(item.config).get(item.nodeid)
    return bool(known and known.kind == "xfail" and not item.config.option.runxfail)


def take_back_xfail(report: pytest.TestReport) -> None:
    report.outcome = "failed"
    del report.wasxfail


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    if report.skipped and "quarantined" in notes_of(report):
        return "quarantined", "q", "QUARANTINED"
    return None

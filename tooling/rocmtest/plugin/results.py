"""Gathers one result per test in the controller, writes the reports, and sets the exit status."""

import os
import platform
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import pytest

from rocmtest.distribute.durations import remember
from rocmtest.files import StoredFileError, write_if_changed
from rocmtest.model import NO_GPU_USED, Outcome, Result, Run, Trend
from rocmtest.plugin._reports import OUTPUT_SECTION, Report, fold, notes_of
from rocmtest.plugin.context import context_of, is_worker
from rocmtest.plugin.durations import cached_durations_file, durations_file
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.health import retirements
from rocmtest.plugin.output import output_root
from rocmtest.plugin.requirements import is_required
from rocmtest.plugin.shards import SELECTED, SHARD
from rocmtest.reports.junit import junit_xml

#: For the HTML page; whoever runs benchmarks fills it in.
TRENDS = pytest.StashKey[list[Trend]]()
_GATHERER = pytest.StashKey["Gatherer"]()


@dataclass(eq=False)
class Gatherer:
    config: pytest.Config
    junit_path: str | None
    started: float = field(default_factory=time.time)
    #: Why a run with no failed test is no success.
    objection: str = ""
    warning: str = ""
    _reports: dict[str, list[Report]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def results(self) -> list[Result]:
        """Complete from `pytest_sessionfinish` on."""
        return [fold(reports) for reports in self._reports.values()]

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._reports[report.nodeid].append(report)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if isinstance(report, pytest.SubtestReport):
            # Its test fails too, unless a rerun passes.
            self._session.testsfailed -= report.failed
            return
        self._reports[report.nodeid].append(report)
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        if self.config.option.show_output and terminal and "output" in notes_of(report):
            terminal.write_sep("-", f"{OUTPUT_SECTION}: {report.nodeid}")
            terminal.write_line(notes_of(report)["output"])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = self._judge_run()
        run = self._as_run(int(session.exitstatus))
        try:
            self._write(run)
        except OSError as error:
            self.objection = f"its reports could not be written: {error}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR
        # Shards must all split by the same file, so none of them may change it.
        path = (cached_durations_file if run.shard else durations_file)(self.config)
        try:
            remember(path, run.results)
        except (StoredFileError, OSError) as error:
            self.warning = f"Durations were not remembered: {error}"

    def _as_run(self, exit_status: int) -> Run:
        config = self.config
        context = context_of(config)
        system = {
            "Machine": f"{platform.node()}, {platform.system()} {platform.release()}",
            "GPUs": str(context.machine),
            "Built for": context.tree.built_for,
            "Under test": str(context.subject.root),
            "Python": platform.python_version(),
        }
        if retired := retirements(config):
            system["Retired"] = "; ".join(retired)
        all_skipped = exit_status == pytest.ExitCode.NO_TESTS_COLLECTED
        return Run(
            self.started,
            time.time() - self.started,
            system,
            tuple(self.results),
            exit_status,
            faults=(self.objection,) if self.objection and not all_skipped else (),
            shard=config.stash.get(SHARD, None),
            selected=tuple(config.stash.get(SELECTED, ())),
            trends=tuple(config.stash.get(TRENDS, ())),
            requires_gpu=is_required(config, "gpu"),
        )

    def _write(self, run: Run) -> None:
        from rocmtest.reports.writing import write_reports

        config = self.config
        write_reports(run, output_root(config))
        if self.junit_path:
            name, prefix = config.getini("junit_suite_name"), config.option.junitprefix or ""
            path = os.path.expanduser(os.path.expandvars(self.junit_path))
            xml = junit_xml(run, name=name, prefix=prefix)
            write_if_changed(config.invocation_params.dir / path, xml)

    def _judge_run(self) -> pytest.ExitCode:
        ran = [result for result in self.results if result.outcome is not Outcome.SKIPPED]
        if any(result.outcome.is_bad for result in ran):
            return pytest.ExitCode.TESTS_FAILED
        if not ran:
            self.objection = "every test was skipped, so nothing was checked"
            return pytest.ExitCode.NO_TESTS_COLLECTED
        # One shard may well have been dealt no GPU test.
        excused = SHARD in self.config.stash and gpu_support_of(self.config).gpus
        if is_required(self.config, "gpu") and not (excused or any(r.used_gpu for r in ran)):
            self.objection = NO_GPU_USED
            return pytest.ExitCode.TESTS_FAILED
        return pytest.ExitCode.OK


def gatherer_of(config: pytest.Config) -> Gatherer | None:
    """None in an xdist worker, and in a run that executes no tests, such as --collect-only."""
    return config.stash.get(_GATHERER, None)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    only_looks = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")
    if is_worker(config) or any(getattr(option, name, False) for name in only_looks):
        return
    # Taking the option away keeps pytest's own writer from starting.
    config.stash[_GATHERER] = Gatherer(config, getattr(option, "xmlpath", None))
    option.xmlpath = None
    config.pluginmanager.register(config.stash[_GATHERER], "rocmtest-results")

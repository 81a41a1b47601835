"""Appends each test's result to the journal, and at the end judges the run and writes reports."""

import os
import platform
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import pytest

from rocmtest.distribute.durations import remember
from rocmtest.files import StoredFileError, write_if_changed
from rocmtest.model import NOTHING_CHECKED, Result, Run, Trend, judge_run, naming
from rocmtest.plugin.context import context_of, rocm_description
from rocmtest.plugin.durations import cached_durations_file, durations_file
from rocmtest.plugin.folding import OUTPUT_SECTION, Report, fold, native_result, notes_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.output import output_root
from rocmtest.plugin.requirements import is_required
from rocmtest.plugin.selection import CRITERIA
from rocmtest.plugin.wrappers import wrapper_for_all
from rocmtest.process.secrets import secrets_in, shell_words
from rocmtest.reports.journal import JOURNAL, Journal
from rocmtest.reports.junit import junit_xml
from rocmtest.system.gpu import Platform

#: For the HTML page; whoever runs benchmarks fills it in.
TRENDS = pytest.StashKey[list[Trend]]()
_RECORDER = pytest.StashKey["Recorder"]()


class Recorder:
    def __init__(self, config: pytest.Config, junit_path: str | None) -> None:
        self._config, self._junit_path, self._started = config, junit_path, time.time()
        #: What could not be saved. Any of it fails the run.
        self.losses: list[str] = []
        #: Why the run does not pass, where no failed test says so.
        self.faults: tuple[str, ...] = ()
        self.warnings: list[str] = []
        #: A line on each sick device, by its label.
        self.retirements: dict[str, str] = {}
        self.wrote_reports = False
        self.not_started: list[str] = []
        #: The ids that xdist's workers report under, where those differ from ours.
        self.renamed: dict[str, str] = {}
        self._deselected: set[pytest.Item] = set()
        self._python_reports: dict[str, list[Report]] = defaultdict(list)
        #: Tests that have started or are due to run again; a native one with its last result.
        self._unfinished: dict[str, Result | None] = {}
        self._to_run_again: set[str] = set()

    @cached_property
    def results(self) -> list[Result]:
        """Complete from `pytest_sessionfinish` on."""
        return self._journal.read()

    def add(self, result: Result) -> None:
        self._unfinished.pop(result.id, None)
        emulated = context_of(self._config).machine.emulator
        self._journal.append(replace(result, emulated=True) if emulated else result)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session, self._journal = session, Journal(output_root(self._config) / JOURNAL)
        self._config.add_cleanup(self._journal.close)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected.update(items)

    @property
    def deselected(self) -> int:
        selected = set(self._config.stash[CRITERIA].selected)
        return sum(item.nodeid not in selected for item in self._deselected)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.add(fold([report]))

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if isinstance(report, pytest.SubtestReport):
            # Its test fails too, unless a rerun passes.
            self._session.testsfailed -= report.failed
            return
        notes, test = notes_of(report), report.nodeid
        if "result" not in notes:
            self._add_python_report(report)
        elif (result := native_result(report)) and str(report.outcome) == "rerun":
            self._unfinished[test] = result
        elif result:
            self.add(result)
        for label, why in notes.get("retired", {}).items():
            self.retirements.setdefault(label, f"GPU {label} was retired after {test}: {why}")
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if self._config.option.show_output and terminal and "output" in notes:
            terminal.write_sep("-", f"{OUTPUT_SECTION}: {test}")
            terminal.write_line(notes["output"])

    def _add_python_report(self, report: pytest.TestReport) -> None:
        test = report.nodeid
        self._python_reports[test].append(report)
        self._unfinished[test] = None
        if report.when == "setup":
            self._to_run_again.discard(test)
        if str(report.outcome) == "rerun":
            self._to_run_again.add(test)
        # The report of a worker's crash has a phase of its own.
        if report.when not in ("setup", "call") and test not in self._to_run_again:
            self.add(fold(self._python_reports[test]))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        for test, result in list(self._unfinished.items()):
            self.add(result or fold(self._python_reports[test]))
        if self._journal.fault:
            self.losses.append(f"{JOURNAL} could not be written: {self._journal.fault}")
        ended = {result.id for result in self.results}
        ids = (self.renamed.get(item.nodeid, item.nodeid) for item in session.items)
        self.not_started = [test for test in ids if test not in ended]
        if session.exitstatus == pytest.ExitCode.OK:
            lost = naming("never ran", self.not_started)
            status, self.faults = judge_run(self.results, self._required_here(), lost)
            session.exitstatus = pytest.ExitCode(status)
        run = self._as_run(session)
        try:
            self._write(run)
            self.wrote_reports = True
        except OSError as error:
            self.losses.append(f"its reports could not be written: {error}")
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR
        # Shards must all split by the same file, so none of them may change it.
        path = (cached_durations_file if run.shard else durations_file)(self._config)
        try:
            remember(path, run.results)
        except (StoredFileError, OSError) as error:
            self.warnings.append(f"Durations were not remembered: {error}")

    def _required_here(self) -> list[str]:
        """One shard may well have been dealt no GPU test. The merge asks it of them all."""
        excused = self._config.stash[CRITERIA].shard and gpu_support_of(self._config).gpus
        asked = ["hardware"] if excused else ["gpu", "hardware"]
        return [name for name in asked if is_required(self._config, name)]

    def _as_run(self, session: pytest.Session) -> Run:
        config, context = self._config, context_of(self._config)
        system = {
            "Machine": f"{platform.node()}, {platform.system()} {platform.release()}",
            "GPUs": str(context.machine),
            "Built for": context.tree.built_for,
            "Under test": ", ".join(config.option.ctest) or str(context.subject.root),
            "Python": platform.python_version(),
        }
        if context.tree.platform is Platform.AMD:
            system["ROCm"] = rocm_description(context)
        if wrapper := wrapper_for_all(config):
            system["Wrapper"] = shell_words(wrapper, secrets_in(context.settings.environ))
        if self.retirements:
            system["Retired"] = "; ".join(self.retirements.values())
        if self.losses:
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR
        return Run(
            self._started,
            time.time() - self._started,
            system,
            tuple(self.results),
            int(session.exitstatus),
            # In JUnit a fault is an error, which a shard of only skips is not.
            faults=(*(fault for fault in self.faults if fault != NOTHING_CHECKED), *self.losses),
            shard=config.stash[CRITERIA].shard,
            selected=tuple(config.stash[CRITERIA].selected),
            trends=tuple(config.stash.get(TRENDS, ())),
            requires_gpu=is_required(config, "gpu"),
            not_started=tuple(self.not_started),
            deselected=self.deselected,
            requires_hardware=is_required(config, "hardware"),
        )

    def _write(self, run: Run) -> None:
        from rocmtest.reports.writing import write_reports

        config = self._config
        try:
            write_reports(run, output_root(config), context_of(config).settings.cache_dir)
        finally:  # it may well be on another disk
            if self._junit_path:
                name, prefix = config.getini("junit_suite_name"), config.option.junitprefix or ""
                path = os.path.expanduser(os.path.expandvars(self._junit_path))
                xml = junit_xml(run, name=name, prefix=prefix)
                write_if_changed(config.invocation_params.dir / path, xml)


def recorder_of(config: pytest.Config) -> Recorder | None:
    """None in an xdist worker, and in a run that executes no tests, such as --collect-only."""
    return config.stash.get(_RECORDER, None)


#: Its name in release 0.1.0.
gatherer_of = recorder_of


def start_recording(config: pytest.Config) -> None:
    config.stash[_RECORDER] = Recorder(config, getattr(config.option, "xmlpath", None))
    config.option.xmlpath = None  # which keeps pytest's own writer from starting
    config.pluginmanager.register(config.stash[_RECORDER], "rocmtest-results")

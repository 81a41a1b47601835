"""Appends each test's result to the journal, and at the end writes the reports."""

import functools
import socket
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pytest

from rocmtest.distribute.durations import remember
from rocmtest.distribute.old_reports import junit_path, remove_junit
from rocmtest.engine.pool import Lease
from rocmtest.files import StoredFileError
from rocmtest.model import NOTHING_CHECKED, Outcome, Result, Run, Trend
from rocmtest.plugin import guarding
from rocmtest.plugin.choosing.excuses import excuses_of
from rocmtest.plugin.choosing.rerun_from import remember_polluters
from rocmtest.plugin.context import context_of
from rocmtest.plugin.durations import cached_durations_file, durations_file
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.output import output_root
from rocmtest.plugin.recording.comparison import compared, old_run
from rocmtest.plugin.recording.description import origin_of, system_of
from rocmtest.plugin.recording.folding import (
    CRASH,
    OUTPUT_SECTION,
    Report,
    fold,
    native_result,
    notes_of,
    time_crash,
    with_xpass,
)
from rocmtest.plugin.recording.judging import CUT_SHORT, judge_session
from rocmtest.plugin.recording.kernel_log import KernelWatch
from rocmtest.plugin.recording.node import NodeWatch, labels_here
from rocmtest.plugin.requirements import is_required
from rocmtest.plugin.rounds import Tally, is_repeating
from rocmtest.plugin.selection import CRITERIA
from rocmtest.process.interrupts import ignore_interrupts
from rocmtest.reports.journal import JOURNAL, Journal
from rocmtest.reports.junit import JUnitFile
from rocmtest.reports.salvage import salvage

#: For the HTML page; whoever runs benchmarks fills it in.
TRENDS = pytest.StashKey[list[Trend]]()
_RECORDER = pytest.StashKey["Recorder"]()


class Recorder:
    #: Set as the session starts.
    node: NodeWatch

    def __init__(self, config: pytest.Config, junit: JUnitFile | None) -> None:
        self._config, self._junit, self._started = config, junit, time.time()
        #: What could not be saved. Any of it fails the run.
        self.losses: list[str] = []
        #: Why the run does not pass, where no failed test says so.
        self.faults: tuple[str, ...] = ()
        self.warnings: list[str] = []
        #: Likewise, and for the reports too.
        self.notices: list[str] = []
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
        self._tally = Tally() if is_repeating(config) else None
        #: When each running test was dispatched, and with what.
        self._dispatched: dict[str, tuple[float, Lease]] = {}
        self._interruption = ""

    @functools.cached_property
    def results(self) -> list[Result]:
        """Complete from `pytest_sessionfinish` on."""
        return self._journal.read()

    def add(self, result: Result) -> None:
        self._unfinished.pop(result.id, None)
        self._dispatched.pop(result.id, None)
        if excuse := excuses_of(self._config).get(result.id):
            result = replace(result, excuse=excuse)
        result = self.kernel.with_its_lines(result)
        if self._tally:
            result = self._tally.with_earlier_rounds(result)
            self._python_reports.pop(result.id, None)
        emulated = context_of(self._config).machine.emulator
        self._journal.append(replace(result, emulated=True) if emulated else result)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config, folder = self._config, output_root(self._config)
        self.session, self._journal = session, Journal(folder / JOURNAL)
        config.add_cleanup(self._journal.close)
        self.kernel = KernelWatch(config)
        self._journal.describe(self._so_far())
        cache = context_of(config).settings.cache_dir
        guarding.leave_will(config, functools.partial(salvage, folder, self._junit, cache))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        return bool(gpu_support_of(self._config).refusal) or None

    def expect(self, tests: Sequence[str]) -> None:
        self._journal.describe(replace(self._so_far(), not_started=tuple(tests)))

    def note_start(self, test: str, lease: Lease, after: str = "") -> None:
        test = self.renamed.get(test, test)
        self._journal.note_start(test, after)
        self._dispatched[test] = time.time(), lease
        self.kernel.catch_up()
        real = gpu_support_of(self._config).gpus and not context_of(self._config).machine.emulator
        if real and lease.devices:  # it may take the machine down
            self._journal.sync()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        cause = f": {excinfo.value}" if str(excinfo.value) else ""
        self._interruption = CUT_SHORT[pytest.ExitCode.INTERRUPTED] + cause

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
            self.session.testsfailed -= report.failed
            return
        notes, test = notes_of(report), report.nodeid
        if "result" not in notes:
            self._add_python_report(report)
        elif (result := native_result(report)) and str(report.outcome) == "rerun":
            self._unfinished[test] = result
        elif result:
            result = with_xpass(result, report)
            self.add(
                replace(result, outcome=Outcome.QUARANTINED) if "quarantined" in notes else result
            )
        self.note_retired(test, notes.get("retired", {}))
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if self._config.option.show_output and terminal and "output" in notes:
            terminal.write_sep("-", f"{OUTPUT_SECTION}: {test}")
            terminal.write_line(notes["output"])

    def note_retired(self, test: str, sick: Mapping[str, str]) -> None:
        for label, why in sick.items():
            self.retirements.setdefault(label, f"GPU {label} was retired after {test}: {why}")

    def _add_python_report(self, report: pytest.TestReport) -> None:
        test = report.nodeid
        if str(report.when) == CRASH:
            start, lease = self._dispatched.get(test, (0.0, None))
            devices = [device.label for device in lease.devices] if lease else []
            time_crash(report, self._python_reports[test], start, devices)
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
        heed_interrupts = ignore_interrupts()
        guarding.ask_for_patience(self._config)
        try:
            self._finish(session)
            guarding.note_reports_written(self._config, session.exitstatus)
        finally:
            heed_interrupts()

    def _finish(self, session: pytest.Session) -> None:
        for test, result in list(self._unfinished.items()):
            self.add(result or fold(self._python_reports[test]))
        self.warnings += filter(None, [self.kernel.lack])
        if self._journal.fault:
            self.losses.append(f"{JOURNAL} could not be written: {self._journal.fault}")
        ended = {result.id for result in self.results}
        ids = (self.renamed.get(item.nodeid, item.nodeid) for item in session.items)
        self.not_started = [test for test in ids if test not in ended]
        given = self.results, self.not_started, list(self.node.faults(self.results))
        session.exitstatus, self.faults = judge_session(session, *given)
        if self.losses:
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR
        run = self._write(compared(self._config, self._as_run(session)))
        session.exitstatus = session.exitstatus or pytest.ExitCode(run.exit_status)
        remember_polluters(self._config, run.results)
        # Shards must all split by the same file, so none of them may change it.
        path = (cached_durations_file if run.shard else durations_file)(self._config)
        try:
            remember(path, run.results)
        except (StoredFileError, OSError) as error:
            self.warnings.append(f"Durations were not remembered: {error}")

    def _so_far(self) -> Run:
        """All that is known before any test has run."""
        config = self._config
        return Run(
            self._started,
            time.time() - self._started,
            system_of(config),
            results=(),
            exit_status=pytest.ExitCode.INTERRUPTED,
            shard=config.stash[CRITERIA].shard,
            selected=tuple(config.stash[CRITERIA].selected),
            requires_gpu=is_required(config, "gpu"),
            deselected=self.deselected,
            requires_hardware=is_required(config, "hardware"),
            origin=origin_of(config),
            warnings=(*config.stash[CRITERIA].warnings, *self.node.warnings, *self.notices),
            devices=tuple((socket.gethostname(), label) for label in labels_here(config)),
        )

    def _as_run(self, session: pytest.Session) -> Run:
        run = self._so_far()
        retired = {"Retired": "; ".join(self.retirements.values())} if self.retirements else {}
        return replace(
            run,
            system={**run.system, **retired},
            results=tuple(self.results),
            exit_status=int(session.exitstatus),
            # In JUnit a fault is an error, which a shard of only skips is not.
            faults=(*(fault for fault in self.faults if fault != NOTHING_CHECKED), *self.losses),
            trends=tuple(self._config.stash.get(TRENDS, ())),
            not_started=tuple(self.not_started),
            stopped_by=self._stopped_by(session),
        )

    def _stopped_by(self, session: pytest.Session) -> str:
        most = self._config.option.maxfail
        if most and session.testsfailed >= most and self.not_started:
            return f"{'-x' if most == 1 else f'--maxfail={most}'} stopped the run"
        return self._interruption or CUT_SHORT.get(session.exitstatus, "")

    def _write(self, run: Run) -> Run:
        from rocmtest.reports.writing import write_all

        cache = context_of(self._config).settings.cache_dir
        written, page = write_all(run, output_root(self._config), self._junit, cache)
        self.losses += written.faults[len(run.faults) :]
        self.wrote_reports = page is not None
        return written


def recorder_of(config: pytest.Config) -> Recorder | None:
    """None in an xdist worker, and in a run that executes no tests, such as --collect-only."""
    return config.stash.get(_RECORDER, None)


#: Its name in release 0.1.0.
gatherer_of = recorder_of


def start_recording(config: pytest.Config) -> None:
    old_run(config)
    junit = None
    if name := getattr(config.option, "xmlpath", None):
        path = junit_path(name, config.invocation_params.dir)
        junit = JUnitFile(path, config.getini("junit_suite_name"), config.option.junitprefix or "")
        remove_junit(path)
    config.stash[_RECORDER] = Recorder(config, junit)
    config.option.xmlpath = None  # which keeps pytest's own writer from starting
    config.pluginmanager.register(config.stash[_RECORDER], "rocmtest-results")

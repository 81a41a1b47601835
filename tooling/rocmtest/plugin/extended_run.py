"""The hooks of a run with extended tests. Only the controller touches history, logs or a server."""

import shlex
from contextlib import suppress
from typing import Any

import pytest

from rocmtest.bench import tables
from rocmtest.bench.case import AdapterInputs
from rocmtest.bench.config import load_config
from rocmtest.bench.execute import Baselines
from rocmtest.bench.session import Session, in_order
from rocmtest.bench.suites import list_suites
from rocmtest.errors import RocmtestError
from rocmtest.history.records import Record
from rocmtest.history.text import readable
from rocmtest.kinds.benchmarks.kind import BenchmarkKind, Extended
from rocmtest.model import Outcome, Trend
from rocmtest.plugin.context import context_of, from_controller, send_to_worker
from rocmtest.plugin.extended import MARKERS
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.internals import is_worker
from rocmtest.plugin.native import KINDS, NativeItem
from rocmtest.plugin.recording.description import origin_of
from rocmtest.plugin.recording.folding import native_result
from rocmtest.plugin.results import TRENDS, recorder_of
from rocmtest.reports.step_summary import add_to_step_summary


class ExtendedRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config, context = config, context_of(config)
        self._session: Session | None = None
        self._by_test: dict[str, list[Record]] = {}
        project = context.subject.project
        options = load_config(context.settings, config.option.extended_config, project)
        # ROCm's own tools run on GPUs that our binaries may have no code for.
        support, machine = gpu_support_of(config), context.machine
        gpus = support.gpus or tuple(gpu for gpu in machine.gpus if not gpu.spare)
        self._inputs = AdapterInputs(
            options, context.settings, context.tree, gpus, support.most_at_once
        )
        suites = list(list_suites(self._inputs))
        self._baselines = Baselines("", {}, "", {})
        if (recorder := recorder_of(config)) and config.option.rocmtest_each_gpu:
            from rocmtest.plugin.recording.outliers import Outliers

            config.pluginmanager.register(Outliers(config, recorder), "rocmtest-outliers")
        elif recorder:
            command = shlex.join(["pytest", *config.invocation_params.args])
            branch, record = origin_of(config).branch, not config.option.rocmtest_no_record
            self._session = Session(self._inputs, suites, command, branch=branch, record=record)
            self._baselines = self._session.baselines
            config.add_cleanup(self._session.close)
        elif is_worker(config):
            self._baselines = from_controller(config, "extended")
        for kind in config.stash[KINDS].values():
            if isinstance(kind, BenchmarkKind):
                kind.extended = Extended(self._inputs, suites, self._baselines)

    @property
    def _records(self) -> list[Record]:
        return in_order(self._by_test)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        send_to_worker(node, "extended", self._baselines)

    def pytest_report_header(self) -> str:
        options = self._inputs.config
        if self._config.option.rocmtest_each_gpu:
            return "extended tests: each device is judged by its peers, with no history"
        shared = f" and at {options.api.urls[0]}" if options.api else ""
        source = options.path or "no config.yml"
        return readable(f"extended tests: {source}; history in {options.results_dir}{shared}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        if report.passed and any(r.status is Outcome.UNKNOWN for r in _records_on(report)):
            return "passed", "?", ("UNKNOWN", {"yellow": True})
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._session and (records := _records_on(report)):
            # A rerun takes the place of the attempt before it.
            self._by_test[report.nodeid] = records
            for record in records:
                self._session.note(record)
            if str(report.outcome) != "rerun" and not context_of(self._config).machine.emulator:
                with suppress(RocmtestError, OSError):  # the end tries again, and reports
                    self._session.save(self._by_test, origin_of(self._config), report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        recorder, records = recorder_of(self._config), self._records
        if not (recorder and self._session and records):
            return
        self._config.stash[TRENDS] = [self._trend(r) for r in records if r.score is not None]
        interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED
        ours = (i for i in session.items if isinstance(i, NativeItem) and i.spec.kind in MARKERS)
        ended = all(recorder.renamed.get(i.nodeid, i.nodeid) in self._by_test for i in ours)
        # Where xdist is in charge, this process has no list of the tests.
        complete = ended if session.items else not interrupted
        try:
            if context_of(self._config).machine.emulator:
                self._session.remarks.append("The GPUs were emulated, so no result was kept")
            else:
                origin = origin_of(self._config)
                # Whoever interrupts a run will not wait for a slow server. The reports come next.
                self._session.finish(
                    self._by_test, origin, complete=complete, upload=not interrupted
                )
            add_to_step_summary(self._inputs.settings.environ, tables.markdown(records))
        except (RocmtestError, OSError) as error:
            recorder.losses.append(f"the extended results could not be saved: {error}")

    def _trend(self, record: Record) -> Trend:
        series, baseline = record.series, self._baselines.baseline(record.series)
        scores = [*(baseline.trend if baseline else ()), record.score or 0.0]
        return Trend(series.name, series.unit, scores, record.word, record.lkg, series.flag)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._session and (self._records or self._inputs.config.remarks):
            terminalreporter.write_sep("=", "extended tests")
            for line in (*tables.terminal_lines(self._records), *self._session.remarks):
                terminalreporter.write_line(readable(line))


def _records_on(report: pytest.TestReport) -> list[Record]:
    result = native_result(report)
    return list(map(Record.from_plain, result.measurements)) if result else []

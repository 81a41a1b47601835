"""The hooks of a run with extended tests. Only the controller touches history, logs or a server."""

import shlex
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.kinds.benchmarks import tables
from rocmtest.kinds.benchmarks.case import AdapterInputs
from rocmtest.kinds.benchmarks.config import load_config
from rocmtest.kinds.benchmarks.execute import Baselines
from rocmtest.kinds.benchmarks.history.records import WORDS, Record
from rocmtest.kinds.benchmarks.session import Session
from rocmtest.kinds.benchmarks.suites import list_suites
from rocmtest.model import Outcome, Trend
from rocmtest.plugin._extended_items import KNOWN, NOTE, ExtendedItem, SuiteCollector
from rocmtest.plugin._reports import notes_of
from rocmtest.plugin.context import context_of, from_controller, is_worker, send_to_worker
from rocmtest.plugin.extended import ExtendedTests
from rocmtest.plugin.results import TRENDS, gatherer_of


class ExtendedRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._session: Session | None = None
        self._by_test: dict[str, list[Record]] = {}

    @property
    def _records(self) -> list[Record]:
        return [record for _, records in sorted(self._by_test.items()) for record in records]

    # Before xdist starts its workers, which it does last.
    def pytest_sessionstart(self) -> None:
        config, context = self._config, context_of(self._config)
        try:
            options = load_config(context.settings, config.option.extended_config)
            self._inputs = AdapterInputs(
                options, context.settings, context.tree, context.machine.gpus
            )
            self._suites = list(list_suites(self._inputs))
            if gatherer_of(config):
                command = shlex.join(["pytest", *config.invocation_params.args])
                self._session = Session(self._inputs, self._suites, command)
                config.add_cleanup(self._session.close)
        except RocmtestError as error:
            raise pytest.UsageError(str(error)) from error
        if is_worker(config):
            config.stash[KNOWN] = from_controller(config, "extended")
        else:
            config.stash[KNOWN] = (
                self._session.known if self._session else Baselines("", {}, "", {})
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        send_to_worker(node, "extended", self._config.stash[KNOWN])

    def pytest_report_header(self) -> str:
        options = self._inputs.config
        shared = f" and at {options.api.urls[0]}" if options.api else ""
        source = options.path or "no config.yml"
        return f"extended tests: {source}; history in {options.results_dir}{shared}"

    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, obj: object
    ) -> list[SuiteCollector] | None:
        if not isinstance(obj, ExtendedTests):
            return None
        return [
            SuiteCollector.from_parent(collector, name=suite.name, suite=suite, inputs=self._inputs)
            for suite in self._suites
            if suite.kind == obj.marker
        ]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, ExtendedItem):
            item.annotate(report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        verdicts = (record["status"] for record in notes_of(report).get(NOTE, ()))
        if report.passed and WORDS[Outcome.UNKNOWN] in verdicts:
            return "passed", "?", ("UNKNOWN", {"yellow": True})
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._session and NOTE in notes_of(report):
            # A rerun takes the place of the attempt before it.
            self._by_test[report.nodeid] = list(map(Record.from_plain, notes_of(report)[NOTE]))
            for record in self._by_test[report.nodeid]:
                self._session.note(record)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        gatherer, records = gatherer_of(self._config), self._records
        if not (gatherer and self._session and records):
            return
        self._config.stash[TRENDS] = [
            Trend(record.series.name, record.series.unit, [*self._past(record), record.score])
            for record in records
            if record.score is not None
        ]
        # A tool that is not installed has no results to keep.
        kept = [r for r in records if r.kind != "benchmark" or r.status is not Outcome.SKIPPED]
        try:
            if kept:
                self._session.finish(kept)
            if summary := self._inputs.settings.environ.get("GITHUB_STEP_SUMMARY"):
                with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
                    file.write(tables.markdown(records))
        except (RocmtestError, OSError) as error:
            gatherer.objection = f"the extended results could not be saved: {error}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR

    def _past(self, record: Record) -> list[float]:
        baseline = self._config.stash[KNOWN].baseline(record.series)
        return list(baseline.trend) if baseline else []

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._session and self._records:
            terminalreporter.write_sep("=", "extended tests")
            for line in (*tables.terminal_lines(self._records), *self._session.remarks):
                terminalreporter.write_line(line)

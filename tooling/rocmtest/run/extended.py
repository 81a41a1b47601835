"""Adds the baselines, the history and the table for benchmarks and functional tests."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from rocmtest.bench import tables
from rocmtest.bench.case import AdapterInputs
from rocmtest.bench.config import load_config
from rocmtest.bench.execute import Baselines
from rocmtest.bench.session import Session, in_order
from rocmtest.bench.suites import list_suites
from rocmtest.errors import RocmtestError
from rocmtest.history.records import Record
from rocmtest.kinds.benchmarks.kind import BenchmarkKind, Extended
from rocmtest.kinds.registry import Kinds
from rocmtest.model import Origin, Trend
from rocmtest.reports.step_summary import add_to_step_summary
from rocmtest.run import events
from rocmtest.run.context import Context
from rocmtest.run.outliers import Outliers
from rocmtest.run.screen import Line, Style
from rocmtest.run.selection import EXTENDED_MARKERS
from rocmtest.run.tests import Test
from rocmtest.text import readable


class ExtendedRun:
    def __init__(self, context: Context, kinds: Kinds, origin: Origin | None) -> None:
        """A run that keeps no records has no `origin`, and touches no history, log or server."""
        self._context, self._kinds, self._origin = context, kinds, origin or Origin()
        self._session: Session | None = None
        self._by_test: dict[str, list[Record]] = {}
        options, support = context.options, context.gpus
        config = load_config(context.settings, options.extended_config, context.subject.project)
        # ROCm's own tools run on GPUs that our binaries may have no code for.
        gpus = support.gpus or tuple(gpu for gpu in context.machine.gpus if not gpu.spare)
        self._inputs = AdapterInputs(
            config, context.settings, context.tree, gpus, support.most_at_once
        )
        self._suites = list(list_suites(self._inputs))
        self.outliers = Outliers(context) if origin and options.each_gpu else None
        if origin and not self.outliers:
            command = shlex.join(["pytest", *options.arguments])
            self._session = Session(
                self._inputs,
                self._suites,
                command,
                branch=origin.branch,
                record=not options.no_record,
            )
            context.resources.callback(self._session.close)
        self.use_baselines(self._session.baselines if self._session else Baselines("", {}, "", {}))

    def use_baselines(self, baselines: Baselines) -> None:
        self.baselines = baselines
        for kind in self._kinds.values():
            if isinstance(kind, BenchmarkKind):
                kind.extended = Extended(self._inputs, self._suites, baselines)

    def header(self) -> str:
        config = self._inputs.config
        if self._context.options.each_gpu:
            return "extended tests: each device is judged by its peers, with no history"
        shared = f" and at {config.api.urls[0]}" if config.api else ""
        source = config.path or "no config.yml"
        return readable(f"extended tests: {source}; history in {config.results_dir}{shared}")

    def __call__(self, event: events.Event) -> None:
        if not (isinstance(event, events.Finished | events.Retrying) and event.result.measurements):
            return
        if self.outliers and isinstance(event, events.Finished):
            self.outliers.note(event)
        if self._session:
            # A rerun takes the place of the attempt before it.
            test, plain = event.result.id, event.result.measurements
            self._by_test[test] = list(map(Record.from_plain, plain))
            for record in self._by_test[test]:
                self._session.note(record)
            if isinstance(event, events.Finished) and not self._context.machine.emulator:
                # `finish` tries again, and reports a failure.
                with suppress(RocmtestError, OSError):
                    self._session.save(self._by_test, self._origin, test)

    def finish(self, tests: Sequence[Test], is_interrupted: bool) -> list[str]:
        """Saves the scores, and returns a message for anything that could not be saved."""
        if not (self._session and self._by_test):
            return []
        ours = (test for test in tests if test.spec and test.spec.kind in EXTENDED_MARKERS)
        # Where xdist is in charge, this process has no list of the tests.
        complete = all(test.id in self._by_test for test in ours) if tests else not is_interrupted
        try:
            if self._context.machine.emulator:
                self._session.remarks.append("The GPUs were emulated, so no result was kept")
            else:
                # Whoever interrupts a run will not wait for a slow server. The reports come next.
                upload = not is_interrupted
                self._session.finish(self._by_test, self._origin, complete=complete, upload=upload)
            add_to_step_summary(
                self._inputs.settings.environ, tables.markdown(in_order(self._by_test))
            )
        except (RocmtestError, OSError) as error:
            return [f"the extended results could not be saved: {error}"]
        return []

    def trends(self) -> Iterator[Trend]:
        for record in in_order(self._by_test):
            if record.score is not None:
                series, baseline = record.series, self.baselines.baseline(record.series)
                scores = [*(baseline.trend if baseline else ()), record.score]
                yield Trend(series.name, series.unit, scores, record.word, record.lkg, series.flag)

    def summary(self) -> Iterator[Line]:
        if self._session and (self._by_test or self._inputs.config.remarks):
            yield Line("extended tests", Style.HEADING)
            lines = (*tables.terminal_lines(in_order(self._by_test)), *self._session.remarks)
            yield from (Line(readable(line)) for line in lines)

"""The stages of a run, in their order. Each door calls them one after another."""

import functools
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rocmtest.distribute.durations import remember
from rocmtest.files import StoredFileError
from rocmtest.model import (
    CUT_SHORT,
    NOTHING_CHECKED,
    ExitStatus,
    Outcome,
    Result,
    Run,
    first_line,
    judge_run,
)
from rocmtest.model.judging import with_losses
from rocmtest.process.interrupts import ignore_interrupts
from rocmtest.process.this_system import PROGRAMS
from rocmtest.reports.github import tell_github
from rocmtest.reports.journal import JOURNAL
from rocmtest.reports.salvage import salvage
from rocmtest.run import header, shipped
from rocmtest.run.catalog import Catalog
from rocmtest.run.context import Context
from rocmtest.run.description import origin_of, system_of
from rocmtest.run.door import Door
from rocmtest.run.durations import cached_durations_file, durations_file, known_durations
from rocmtest.run.events import Event, Finished, Listener, Started
from rocmtest.run.execution import Execution
from rocmtest.run.guarding import Watch
from rocmtest.run.history import History
from rocmtest.run.node import NodeWatch
from rocmtest.run.output import Folders
from rocmtest.run.recorder import Recorder
from rocmtest.run.repeat import with_repeat_command
from rocmtest.run.rerun_from import Cache, last_entangled, remember_failures
from rocmtest.run.scope import scope_of
from rocmtest.run.screen import Line
from rocmtest.run.selection import Selection
from rocmtest.run.slow import SlowPythonTests
from rocmtest.run.summary import advice, summary
from rocmtest.run.tests import Test

if TYPE_CHECKING:
    from rocmtest.run.extended import ExtendedRun


class Stages:
    def __init__(self, context: Context, watch: Watch, cache: Cache | None) -> None:
        """Opens the run. `cache` is where --lf remembers failures."""
        self.context, self._watch, self._cache, options = context, watch, cache, context.options
        self._started = time.time()
        self.listeners: list[Listener] = []
        #: The tests that this run is to execute.
        self.tests: Sequence[Test] = ()
        self._by_item: dict[object, Test] = {}
        self._node = NodeWatch(context)
        self.durations = known_durations(context)
        self.catalog = Catalog(context)
        self.selection = Selection(options, self.catalog, context.rerun)
        self._look: SlowPythonTests | None = None
        self._notices: list[str] = []
        self._faults_of_kinds: list[str] = []
        self._recorder: Recorder | None = None
        self.extended: ExtendedRun | None = None
        if options.keeps_records:
            self._origin, self._system = origin_of(context, self.catalog.kinds), system_of(context)
        self._history = History(
            context,
            lambda: (
                self._origin if options.keeps_records else origin_of(context, self.catalog.kinds)
            ),
        )
        self.selection.balance = self._history.shard_durations
        if options.extended:
            from rocmtest.run import extended

            origin = self._origin if options.keeps_records else None
            self.extended = extended.ExtendedRun(context, self.catalog.kinds, origin)
            self.listeners.append(self.extended)
        if options.keeps_records:
            self._start_recording()
            shipped.watch_originals(context)

    def header(self) -> list[str]:
        return [
            *header.what_is_tested(self.context),
            *(f"this run will not pass: {fault}" for fault in self._node.faults),
            *self.context.notes,
            *header.how_it_is_run(self.context, self.catalog.tier),
            *(f"  {line}" for line in self._profilers()),
            *([self.extended.header()] if self.extended else ()),
        ]

    def publish(self, event: Event) -> None:
        if isinstance(event, Finished) and not event.test:
            event = Finished(with_repeat_command(self.context, event.result))
        for listener in self.listeners:
            listener(event)

    def expect(self, tests: Sequence[Test]) -> None:
        """Records the selected tests, so that the reports can name any that never start."""
        self.tests = tests
        self.catalog.known_cases.leave_out_skipped(tests)
        everything, suffix = self.selection.collected or tests, self.context.options.folder_suffix
        self.folder_of = Folders(self.context.output, everything, suffix)
        if self._recorder:
            self._recorder.describe(self._so_far(), [test.id for test in tests])

    def test_for(self, item: object) -> Test:
        """Returns the selected test that belongs to this item of the door."""
        if not self._by_item:
            self._by_item.update((test.item, test) for test in self.tests)
        return self._by_item[item]

    def execute(self, tests: Sequence[Test], door: Door) -> None:
        if self.context.gpus.refusal:
            return
        together = set(self.context.rerun.together if self.context.rerun else ())
        if self._cache and self.context.options.lf:
            together.update(last_entangled(self._cache))

        def tell(event: Event) -> None:
            if isinstance(event, Started) and event.test and door.holds_up_the_run(event.test):
                self._have_named_if_slow(event.test)
            door.show(event)
            self.publish(event)

        def run(tests: Sequence[Test]) -> None:
            given = self.context, self.catalog.kinds, door, tell, self.folder_of, together
            Execution(*given, self.catalog.known_cases).run(tests, self.durations)

        try:
            run(tests)
            if self.extended and self.extended.outliers:
                self._notices += self.extended.outliers.judge(run, tell)
            self._finish_kinds(tests)
        finally:
            PROGRAMS.end_lingering()  # This is last, since a kind may stop its own servers.

    def conclude(self, ended_with: int, interruption: str = "") -> Run:
        """Judges the run and writes its reports. `ended_with` is as for `judge_run`."""
        heed_interrupts = ignore_interrupts()
        self._watch.allow_slow_stop()
        try:
            self._run = self._report(self._judge(ended_with, interruption))
            self._watch.reports_are_written(self._run.exit_status)
        finally:
            heed_interrupts()
        return self._run

    def summary(self, *, every_cause: bool) -> Iterator[Line]:
        assert self._recorder
        context, run = self.context, replace(self._run, faults=self._faults)
        warnings = [*header.cautions(context), *self._recorder.retirements.values()]
        warnings += filter(None, [self._node.driver.lack, *self._later_warnings])
        warnings += advice(context, self.catalog, self.tests, run.results)
        if context.options.label and not run.results:
            known = ", ".join(self.selection.known_labels) or "none"
            warnings.append(f"No test was selected. The labels are: {known}")
        yield from self.extended.summary() if self.extended else ()
        yield from self._history.summary()
        yield from summary(context, run, warnings, self._page, every_cause=every_cause)

    def _finish_kinds(self, tests: Sequence[Test]) -> None:
        for fault in (fault for kind in self.catalog.kinds.values() for fault in kind.finish()):
            if self.context.options.is_worker:  # Only results reach xdist's controller.
                self.publish(Finished(Result(tests[0].id, Outcome.ERROR, first_line(fault), fault)))
            else:
                self._faults_of_kinds.append(fault)

    def _have_named_if_slow(self, test: Test) -> None:
        options = self.context.options
        if options.keeps_records and not options.is_parallel:
            timeout = test.policy.scaled_timeout(options.timeout_scale)
            look = SlowPythonTests(self.context.output / JOURNAL, timeout)
            if look != self._look:
                self._look = look
                self._watch.on_tick(look)

    def _profilers(self) -> Iterable[str]:
        return self.context.profilers.description() if self.context.options.show_config else ()

    def _start_recording(self) -> None:
        context = self.context
        self._recorder = Recorder(context, self._node.driver)
        self.listeners.insert(0, self._recorder)
        self._recorder.describe(self._so_far())
        given = context.output, context.options.junit, context.settings.cache_dir
        self._watch.on_death(functools.partial(salvage, *given))

    def _so_far(self) -> Run:
        """Returns the run's record as far as it is known, without the results."""
        options, deselected = self.context.options, self.selection.deselected
        return Run(
            self._started,
            time.time() - self._started,
            self._system,
            results=(),
            exit_status=ExitStatus.INTERRUPTED,
            shard=options.own_shard,
            selected=tuple(self.selection.selected),
            requires_gpu="gpu" in options.required,
            deselected=deselected,
            scope=scope_of(self.context, deselected),
            requires_hardware="hardware" in options.required,
            origin=self._origin,
            warnings=(
                # An entry may fit a case that only its program's output has shown.
                *self.catalog.rules.warnings(len(self.selection.collected)),
                *self.selection.warnings,
                *self._node.warnings,
                *self._notices,
            ),
            devices=tuple((socket.gethostname(), label) for label in self._node.labels),
            rerun_of=self.context.rerun.sources if self.context.rerun else (),
        )

    def _judge(self, ended_with: int, interruption: str) -> Run:
        assert self._recorder
        options, results = self.context.options, self._recorder.results()
        ended = {result.id for result in results}
        not_started = [test.id for test in self.tests if test.id not in ended]
        losses = self._recorder.losses
        if self.extended:
            losses += self.extended.finish(self.tests, ended_with == ExitStatus.INTERRUPTED)
        self._node.finish(results)
        faults = [*filter(None, [self.context.gpus.refusal]), *self.selection.faults]
        if self.context.rerun:
            faults += self.context.rerun.unchecked(results)
        faults += [*self._node.faults, *self._faults_of_kinds]
        status, reasons = judge_run(
            results,
            # A shard may have no GPU test, so the merge applies --require to all shards together.
            () if options.own_shard else options.required,
            faults,
            not_started=not_started,
            ended_with=ended_with,
            may_check_nothing=self._is_spare_shard()
            or (options.may_select_nothing and not self.tests),
        )
        self._faults = (*reasons, *losses)
        retired = "; ".join(self._recorder.retirements.values())
        run = replace(
            self._so_far(),
            system={**self._system, "Retired": retired} if retired else self._system,
            results=tuple(results),
            exit_status=int(status),
            # JUnit shows a fault as an error, and a shard whose tests all skip is not an error.
            faults=tuple(fault for fault in reasons if fault != NOTHING_CHECKED),
            trends=tuple(self.extended.trends() if self.extended else ()),
            properties=tuple(self._recorder.properties),
            not_started=tuple(not_started),
            stopped_by=self._stopped_by(results, not_started, status, interruption),
        )
        return with_losses(run, *losses)

    def _is_spare_shard(self) -> bool:
        """Says whether this is a shard of TheRock's job that has nothing to run.

        TheRock uses the same number of shards however few tests a tier has, so such a shard passes.
        """
        options = self.context.options
        # If the machine made a test skip, the other shards may have checked nothing either.
        is_spare = not self.selection.all_skip and all(test.is_never_run for test in self.tests)
        return bool(options.therock and options.own_shard) and is_spare

    def _stopped_by(
        self, results: Sequence[Result], not_started: Sequence[str], status: int, interruption: str
    ) -> str:
        most = self.context.options.maxfail
        if most and not_started and sum(result.outcome.is_bad for result in results) >= most:
            return f"{'-x' if most == 1 else f'--maxfail={most}'} stopped the run"
        if interruption:  # `pytest.exit` may give any status.
            return f"{CUT_SHORT[ExitStatus.INTERRUPTED]}: {interruption}"
        return CUT_SHORT.get(status, "")

    def _report(self, run: Run) -> Run:
        from rocmtest.reports.writing import write_all

        context, self._page, self._later_warnings = self.context, None, list[str]()
        judged, run = run, self._history.before_reports(run)
        self._faults += run.faults[len(judged.faults) :]
        if context.baseline and run.exit_status == ExitStatus.REFUSED:
            return run  # Its reports might replace the baseline, which the next try will need.
        if context.baseline:
            from rocmtest.reports.compare import compare

            run = replace(run, comparison=compare(context.baseline, run))
        given = context.output, context.options.junit, context.settings.cache_dir
        written, self._page = write_all(run, *given)
        self._faults += written.faults[len(run.faults) :]
        self._later_warnings += tell_github(written, context.settings.environ)
        try:
            if self._cache:
                remember_failures(self._cache, run.results)
            # Shards must all split by the same file, so none of them may change it.
            remember((cached_durations_file if run.shard else durations_file)(context), run.results)
        except (StoredFileError, OSError) as error:
            self._later_warnings.append(f"Durations were not remembered: {error}")
        self._history.after_reports(run)
        return written

"""The pytest items of benchmarks and functional tests."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pytest

from rocmtest.kinds.benchmarks.case import AdapterInputs, Case
from rocmtest.kinds.benchmarks.execute import Baselines, Trial
from rocmtest.kinds.benchmarks.history.records import Record, Series
from rocmtest.kinds.benchmarks.session import hardware_name
from rocmtest.kinds.benchmarks.suites import Suite
from rocmtest.model import Outcome
from rocmtest.plugin._reports import message_of, notes_of
from rocmtest.plugin.context import context_of
from rocmtest.plugin.programs import programs_of
from rocmtest.plugin.requirements import is_required, skip_missing
from rocmtest.system.gpu import Gpu
from rocmtest.system.visibility import visible

KNOWN = pytest.StashKey[Baselines]()
NOTE = "extended"
_TIMEOUT = 1800


class SuiteCollector(pytest.Collector):
    def __init__(self, *, suite: Suite, inputs: AdapterInputs, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.suite, self.inputs = suite, inputs

    def collect(self) -> Iterator["ExtendedItem"]:
        for case, missing in self.suite.cases:
            item = ExtendedItem.from_parent(
                self, name=case.name, case=case, missing=missing, owner=self
            )
            marks: list[str | pytest.MarkDecorator] = [self.suite.kind, "gpu"]
            marks.append(pytest.mark.timeout(case.timeout or _TIMEOUT))
            if missing and not is_required(self.config, "tools"):
                marks.append(pytest.mark.skip(reason=missing))
            elif not missing:
                marks += ["exclusive"] * (self.suite.kind == "benchmark")
                marks += [pytest.mark.multi_gpu(case.gpus)] * (case.gpus > 1)
            for mark in marks:
                item.add_marker(mark)
            yield item


class ExtendedItem(pytest.Item):
    def __init__(
        self, *, case: Case, missing: str, owner: SuiteCollector, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.case, self.missing, self.owner = case, missing, owner
        self._records: list[Record] = []

    def runtest(self) -> None:
        if self.missing:
            skip_missing("tools", self.missing)
        programs, rule = programs_of(self), self.owner.inputs.config.rule
        known = self.config.stash[KNOWN]
        trial = Trial(self.case, self._blank(), known, rule, programs.folder, programs.run)
        self._records = trial.run()
        if bad := [record for record in self._records if record.status.is_bad]:
            pytest.fail("\n".join(f"{r.series.name}: {r.reason}" for r in bad), pytrace=False)
        if self._records[0].status is Outcome.SKIPPED:
            raise pytest.skip.Exception(self._records[0].reason, _use_item_location=True)
        unknown = [record for record in self._records if record.status is Outcome.UNKNOWN]
        if unknown and is_required(self.config, "lkg"):
            lines = (f"--require lkg: {r.series.name} is UNKNOWN: {r.reason}" for r in unknown)
            pytest.fail("\n".join(lines), pytrace=False)

    def annotate(self, report: pytest.TestReport) -> None:
        """Puts the records on the report, which takes them to the controller."""
        if report.when == "teardown" or (report.when == "setup" and report.passed):
            return
        records, self._records = self._records, []
        if not records:
            fault = Outcome.FAILED if self.case.parse else Outcome.ERROR
            status = Outcome.SKIPPED if report.skipped else fault
            records = [replace(self._blank(), status=status, reason=message_of(report))]
        notes = notes_of(report)
        notes[NOTE] = [record.to_plain() for record in records]
        # The tool ran and its result is sound, so the test passes. The comparison was not made.
        notes["checks"] = [
            (record.series.name, Outcome.SKIPPED.value, f"UNKNOWN: {record.reason.split(':')[0]}")
            for record in records
            if record.status is Outcome.UNKNOWN
        ]

    def _blank(self) -> Record:
        suite, hardware = self.owner.suite, hardware_name(self._gpu(), self.config.stash[KNOWN].cpu)
        series = Series(suite.name, self.case.name, self.case.arguments, hardware)
        return Record(
            series, suite.kind, Outcome.UNKNOWN, started=time.time(), extras=self.case.extras
        )

    def _gpu(self) -> Gpu | None:
        """The first that its programs see, which on a mixed machine is the scheduler's choice."""
        context = context_of(self.config)
        machine, environ = context.machine, context.settings.environ
        platform = self.case.platform or next((gpu.platform for gpu in machine.gpus), None)
        own = [gpu for gpu in (*machine.gpus, *machine.hidden) if gpu.platform is platform]
        own.sort(key=lambda gpu: gpu.index)
        seen = visible(own, {**environ, **programs_of(self).variables})
        return next(iter(seen or own), None)

    def reportinfo(self) -> tuple[str, int, str]:
        return str(self.path), 0, f"{self.owner.suite.name}/{self.name}"

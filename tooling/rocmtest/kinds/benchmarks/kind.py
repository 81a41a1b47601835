"""Benchmarks and functional tests. Every run imports this, so it loads the rest only when asked."""

import functools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.base import Group, Kind
from rocmtest.model import Bounds, Check, Needs, Outcome, TestSpec, Verdict
from rocmtest.text import readable

if TYPE_CHECKING:
    from rocmtest.bench.case import AdapterInputs
    from rocmtest.bench.execute import Baselines
    from rocmtest.bench.suites import Suite
    from rocmtest.history.records import Record


@dataclass(frozen=True)
class Extended:
    """What a run that was asked for these tests has prepared."""

    inputs: "AdapterInputs"
    suites: "list[Suite]"
    baselines: "Baselines"


class BenchmarkKind(Kind):
    NAME: ClassVar[str] = "benchmark"
    OPTIONS = {
        "--no-record": {
            "action": "store_true",
            "help": "Judge the benchmarks, but do not store their scores.",
        }
    }
    MARKERS = {"benchmark": "measures speed; runs with --extended"}
    extended: Extended | None = None

    def discover(self) -> Iterator[Group]:
        for suite in self.extended.suites if self.extended else ():
            if suite.kind == self.NAME:
                yield Group(suite.name, functools.partial(self._specs, suite))

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        from rocmtest.bench.execute import Trial

        assert self.extended
        (_, case), rule = spec.payload, self.extended.inputs.config.rule
        blank = self._blank_record(spec, sandbox)
        records = Trial(
            case, blank, self.extended.baselines, rule, sandbox.folder, sandbox.run
        ).run()
        records = [_within(spec.bounds, record) for record in records]
        if self.inputs.options.each_gpu:  # They are compared with the other GPUs later.
            records = list(map(_passed_for_now, records))
        unknown = [record for record in records if record.status is Outcome.UNKNOWN]
        verdict = Verdict(
            Outcome.PASSED,
            "\n".join(f"{record.series.name} is UNKNOWN: {record.reason}" for record in unknown),
            # The tool ran and its result is sound, so it passes. The comparison was not made.
            missing="lkg" if unknown else "",
            checks=tuple(
                Check(r.series.name, Outcome.SKIPPED, f"UNKNOWN: {r.reason.split(':')[0]}")
                for r in unknown
            ),
            measurements=tuple(record.to_plain() for record in records),
        )
        if bad := [record for record in records if record.status.is_bad]:
            reason = "\n".join(f"{record.series.name}: {record.reason}" for record in bad)
            return replace(verdict, outcome=Outcome.FAILED, reason=reason, missing="")
        if records[0].status is Outcome.SKIPPED:
            return replace(verdict, outcome=Outcome.SKIPPED, reason=records[0].reason)
        return verdict

    def measurements_of(
        self, spec: TestSpec, verdict: Verdict, sandbox: Sandbox
    ) -> tuple[Mapping[str, Any], ...]:
        """Gives a benchmark that did not run a record, so that the tables and files list it too."""
        if verdict.measurements:
            return verdict.measurements
        status, (_, case) = verdict.outcome, spec.payload
        if status.is_bad:
            status = Outcome.FAILED if case.parse else Outcome.ERROR
        reason = verdict.reason.strip().partition("\n")[0]
        record = replace(self._blank_record(spec, sandbox), status=status, reason=reason)
        return (record.to_plain(),)

    def _blank_record(self, spec: TestSpec, sandbox: Sandbox) -> "Record":
        """Makes a record without a score. Its hardware is the first GPU that the program sees."""
        from rocmtest.bench.session import hardware_name
        from rocmtest.history.records import Record, Series
        from rocmtest.process.secrets import public_name, secrets_in
        from rocmtest.system.vendors import vendor_of
        from rocmtest.system.visibility import visible

        assert self.extended
        (suite, case), machine = spec.payload, self.inputs.machine
        platform = case.platform or machine.platform
        own = [gpu for gpu in (*machine.gpus, *machine.hidden) if gpu.platform is platform]
        own.sort(key=lambda gpu: gpu.index)
        environ = {**self.inputs.settings.environ, **sandbox.variables}
        seen = visible(own, vendor_of(platform).layers, environ)
        hardware = hardware_name(next(iter(seen or own), None), self.extended.baselines.cpu)
        # A score under valgrind or numactl is not comparable with one without.
        secrets = secrets_in(self.inputs.settings.environ)
        wrapper = public_name(sandbox.wrapper, secrets) if sandbox.wrapper else ""
        # Nor is that of a program which we built with sanitizers.
        sanitized = [f"-fsanitize={name}" for name in self.inputs.tree.sanitizers if case.platform]
        arguments = " ".join(filter(None, [wrapper, *sanitized, case.arguments]))
        series = Series(*map(readable, (suite.name, case.name, arguments, hardware)))
        return Record(series, self.NAME, Outcome.UNKNOWN, started=time.time(), extras=case.extras)

    def _specs(self, suite: "Suite") -> Iterator[TestSpec]:
        for case, missing in suite.cases:
            needs = Needs(case.gpus, exclusive=self.NAME == "benchmark")
            verdict = Verdict(Outcome.SKIPPED, missing, missing="tools") if missing else None
            if self.inputs.machine.emulator and self.NAME == "benchmark":
                cause = "the GPU is emulated, so its speed means nothing"
                verdict = Verdict(Outcome.SKIPPED, cause, missing="hardware")
            if case.fault:
                verdict = Verdict(Outcome.FAILED, case.fault)
            yield TestSpec(
                case.name,
                self.NAME,
                (suite, case),
                needs=Needs(gpus=1) if verdict else needs,
                markers=(self.NAME,),
                timeout=case.timeout,
                verdict=verdict,
                bounds=case.bounds,
                threshold=case.threshold,
            )


class FunctionalKind(BenchmarkKind):
    NAME = "functional"
    OPTIONS = {}
    MARKERS = {"functional": "checks a tool's result; runs with --extended"}


def _within(bounds: Bounds, record: "Record") -> "Record":
    from rocmtest.history.verdict import outside

    fault = "" if record.score is None else outside(bounds, record.score, record.series.unit)
    return replace(record, status=Outcome.FAILED, reason=fault) if fault else record


def _passed_for_now(record: "Record") -> "Record":
    is_unknown = record.status is Outcome.UNKNOWN
    return replace(record, status=Outcome.PASSED, reason="") if is_unknown else record

"""Runs one case, as often as its verdict needs, and makes its records."""

import statistics
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import Protocol

from rocmtest.kinds.benchmarks.case import OUTPUT_FILE, Case
from rocmtest.kinds.benchmarks.history.baseline import Baseline
from rocmtest.kinds.benchmarks.history.records import (
    IF_INTENDED,
    SMALLEST_SCORE,
    VANISHED,
    Record,
    Series,
    accept_arguments,
    software_changes,
)
from rocmtest.kinds.benchmarks.output import (
    ExecutionError,
    Measurement,
    NotApplicable,
    ResultError,
    complaint,
)
from rocmtest.kinds.benchmarks.verdict import NO_BASELINE, Rule, judge
from rocmtest.model import Outcome, Verdict
from rocmtest.process import CannotStart, Finished, Log

_LARGEST_OUTPUT = 64 << 20


class Start(Protocol):
    def __call__(
        self, command: Sequence[str], *, env: Mapping[str, str], cwd: Path | None
    ) -> Finished: ...


@dataclass(frozen=True)
class Baselines:
    """What is known before the first test runs."""

    run_id: str
    software: Mapping[str, str]
    cpu: str
    baselines: Mapping[Series, Baseline]
    #: The one that the run is uploaded to, if any.
    server: str = ""

    def baseline(self, series: Series, therock_name: str = "") -> Baseline | None:
        bare = (Series(series.test, name, "", "") for name in (series.subtest, therock_name))
        return next(filter(None, map(self.baselines.get, (series, *bare))), None)


@dataclass
class Trial:
    """One attempt at one case."""

    case: Case
    #: The record to be, lacking its outcome.
    blank: Record
    known: Baselines
    rule: Rule
    folder: Path
    start: Start
    _runs: list[Finished] = field(default_factory=list)

    def run(self) -> list[Record]:
        began = time.time()
        try:
            records = self._measure() if self.case.parse else [self._check(self.case)]
        except NotApplicable as error:
            records = [replace(self.blank, status=Outcome.SKIPPED, reason=str(error))]
        except ResultError as error:
            records = [replace(self.blank, status=Outcome.FAILED, reason=str(error))]
        except (ExecutionError, CannotStart) as error:
            status = Outcome.FAILED if self.case.parse else Outcome.ERROR
            records = [replace(self.blank, status=status, reason=f"could not run: {error}")]
        log = str(self._runs[-1].log.path) if self._runs else ""
        seconds = round((time.time() - began) / len(records), 6)
        return [replace(record, started=began, seconds=seconds, log=log) for record in records]

    def _start(self, case: Case, names: Collection[str] = ()) -> tuple[Finished, str]:
        file = self.folder / f"scores-{len(self._runs) + 1}.json"
        finished = self.start(case.command_for(names, file), env=case.env, cwd=case.cwd)
        self._runs.append(finished)
        in_file = any(OUTPUT_FILE in word for word in case.command) and file.is_file()
        log = Log(file) if in_file and finished.ok else finished.log
        if log.path.stat().st_size > _LARGEST_OUTPUT:
            raise ExecutionError(f"it printed over {_LARGEST_OUTPUT >> 20} MiB")
        return finished, log.excerpt(_LARGEST_OUTPUT).replace("\r\n", "\n")

    def _check(self, case: Case) -> Record:
        assert case.check
        finished, text = self._start(case)
        if case.fallback and case.fallback[0].search(text):
            return self._check(case.fallback[1])
        if finished.timed_out or finished.returncode < 0:
            raise ExecutionError(_ending(finished, text))
        if finished.returncode != case.exit_code:
            raise ResultError(_ending(finished, text))
        return replace(self.blank, status=Outcome.PASSED, reason=case.check(text))

    def _sample(self, names: Collection[str] = ()) -> dict[str, Measurement]:
        assert self.case.parse
        finished, text = self._start(self.case, names)
        try:
            scores = _one_score_each(self.case.parse(text))
        except ExecutionError:
            if finished.ok:
                raise
        if not finished.ok:
            raise ExecutionError(_ending(finished, text))
        if lost := [name for name in names if name not in scores]:
            raise ExecutionError(f"no result for {lost[0]} when it was measured again")
        if not scores:
            raise ExecutionError("no result: the output has no score")
        for each in scores.values():
            if each.flag not in ("H", "L"):
                raise ExecutionError(f"the flag of {each.name} is {each.flag!r}, not H or L")
            score = each.score or 0
            if score < SMALLEST_SCORE and not (score == 0 and self.case.zero_is_healthy):
                raise ResultError(f"wrong result: {each.name} is {score:g} {each.unit}")
        return scores

    def _measure(self) -> list[Record]:
        rule = replace(self.rule, threshold=self.case.threshold or self.rule.threshold)
        first = self._sample()
        pending = {name: [each.score or 0] for name, each in first.items()}
        records = {}
        while True:
            for name, samples in list(pending.items()):
                if record := self._judge(first[name], samples, rule):
                    records[name] = record
                    del pending[name]
            if not pending:
                return [*(records[name] for name in first), *self._vanished(first)]
            again = self._sample(pending.keys())
            for name, samples in pending.items():
                samples.append(again[name].score or 0)

    def _vanished(self, printed: Collection[str]) -> list[Record]:
        """A program that gives many scores may quietly stop giving one."""
        own = self.blank.series
        known = dict.fromkeys(
            own._replace(subtest=each.subtest)
            for each in self.known.baselines
            if (each.test, each.case, each.hardware) == (own.test, own.case, own.hardware)
            and each.subtest.startswith(f"{own.subtest}/")
        )
        reason = f"{VANISHED}: it has a baseline, but the output has no such score. "
        return [
            replace(
                self.blank, series=each, status=Outcome.FAILED, reason=reason + self._hint(each)
            )
            for each in known
            if each.subtest not in printed
        ]

    def _hint(self, series: Series) -> str:
        server = self.known.server and f"--server {quote(self.known.server)} "
        arguments = accept_arguments(series, self.known.run_id)
        return f"{IF_INTENDED}rocmtest bench accept {server}{arguments}"

    def _judge(self, first: Measurement, samples: list[float], rule: Rule) -> Record | None:
        series = self.blank.series._replace(subtest=first.name, unit=first.unit, flag=first.flag)
        baseline = self.known.baseline(series, first.therock_name)
        verdict: Verdict | None
        if not all(samples):
            verdict = Verdict(Outcome.UNKNOWN, f"{NO_BASELINE}: its score here is 0")
        else:
            verdict = judge(samples, first.flag, baseline, rule)
        if verdict is None:
            return None
        score, reason = statistics.median(samples), verdict.reason
        if baseline and verdict.outcome is Outcome.FAILED:
            reason = (
                f"regression: {score:g} {series.unit} against {baseline.score:g}, {reason}. "
                f"{_since(baseline, self.known.software)}. {self._hint(series)}"
            )
        judged = replace(self.blank, series=series, status=verdict.outcome, reason=reason)
        lkg = baseline.score if baseline else None
        return replace(judged, score=score, samples=tuple(samples), lkg=lkg)


def _one_score_each(found: Sequence[Measurement]) -> dict[str, Measurement]:
    """The median of a name's repetitions, or the tool's own median where it printed only that."""
    by_name: dict[str, list[Measurement]] = {}
    for each in found:
        if not each.aggregate and each.score is not None:
            by_name.setdefault(each.name, []).append(each)
    for each in found:
        if each.aggregate == "median":
            by_name.setdefault(each.name.removesuffix("_median"), [each])
    return {
        name: replace(same[0], name=name, score=statistics.median(m.score or 0 for m in same))
        for name, same in by_name.items()
    }


def _ending(finished: Finished, text: str) -> str:
    return f"{Path(finished.program).name} {finished.ending}; {complaint(text)}"


def _since(baseline: Baseline, software: Mapping[str, str]) -> str:
    if baseline.software is None:
        return "The server does not say which hardware or software its score is from"
    if changes := software_changes(baseline.software, software):
        return f"Changed since the baseline: {', '.join(changes)}"
    return "No change of ROCm, driver or firmware is recorded since the baseline"

"""Runs one case, as often as its verdict needs, and makes its records."""

import statistics
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic, sleep, time

from rocmtest.bench.case import Case
from rocmtest.bench.credentials import without_credentials
from rocmtest.bench.output import (
    ExecutionError,
    Measurement,
    NotApplicable,
    ResultError,
)
from rocmtest.bench.sampler import Sampler, Start, ending_of
from rocmtest.bench.watch import Watch
from rocmtest.history.baseline import Baseline
from rocmtest.history.records import (
    DEFAULT_THRESHOLD,
    IF_INTENDED,
    VANISHED,
    Record,
    Series,
    accept_arguments,
    software_changes,
)
from rocmtest.history.verdict import NO_BASELINE, Rule
from rocmtest.model import Outcome, Verdict
from rocmtest.process import CannotStart
from rocmtest.process.secrets import shell_word

#: A watch takes some seconds even if measuring is quick, because a machine's slow spells do too.
SECONDS_PER_WATCHED = 1 / 3


@dataclass(frozen=True)
class Baselines:
    """What is known before the first test runs."""

    #: This is empty for a run that is not stored.
    run_id: str
    software: Mapping[str, str]
    cpu: str
    by_series: Mapping[Series, Baseline]
    #: The server that the run is uploaded to, if any.
    server: str = ""

    def baseline(self, series: Series, therock_name: str = "") -> Baseline | None:
        bare = (Series(series.test, name, "", "") for name in (series.subtest, therock_name))
        return next(filter(None, map(self.by_series.get, (series, *bare))), None)


@dataclass
class Trial:
    """One attempt at one case."""

    case: Case
    #: The record that will be stored, still without its outcome.
    blank: Record
    baselines: Baselines
    rule: Rule
    folder: Path
    start: Start

    def __post_init__(self) -> None:
        self._sampler = Sampler(self.folder, self.start)

    def run(self) -> list[Record]:
        began = time()
        try:
            records = self._measure() if self.case.parse else [self._check(self.case)]
        except NotApplicable as error:
            records = [replace(self.blank, status=Outcome.SKIPPED, reason=str(error))]
        except ResultError as error:
            records = [replace(self.blank, status=Outcome.FAILED, reason=str(error))]
        except (ExecutionError, CannotStart) as error:
            status = Outcome.FAILED if self.case.parse else Outcome.ERROR
            records = [replace(self.blank, status=status, reason=f"could not run: {error}")]
        log = str(self._sampler.runs[-1].log.path) if self._sampler.runs else ""
        seconds = round((time() - began) / len(records), 6)
        # A reason may quote the program's output.
        return [
            replace(
                r, reason=without_credentials(r.reason), started=began, seconds=seconds, log=log
            )
            for r in records
        ]

    def _check(self, case: Case) -> Record:
        assert case.check
        finished, text = self._sampler.output(case)
        if case.fallback and case.fallback[0].search(text):
            return self._check(case.fallback[1])
        if finished.timed_out or finished.returncode < 0:
            raise ExecutionError(ending_of(finished, text))
        if finished.returncode != case.exit_code:
            raise ResultError(ending_of(finished, text))
        return replace(self.blank, status=Outcome.PASSED, reason=case.check(text))

    def _measure(self) -> list[Record]:
        rule = replace(self.rule, threshold=self.case.threshold or self.rule.threshold)
        began = monotonic()
        first = scores = self._sampler.sample(self.case)
        pending = {name: Watch(m.flag, self._baseline(m), rule) for name, m in first.items()}
        records, watched_since = {}, None
        while True:
            now = monotonic()
            in_haste = now - (watched_since or now) >= rule.longest_watch
            for name, watch in list(pending.items()):
                latest = scores[name].score_like(first[name])
                if record := self._judge(first[name], latest, watch, in_haste):
                    records[name] = record
                    del pending[name]
            if not pending:
                return [*(records[name] for name in first), *self._vanished(first)]
            if any(watch.is_suspect for watch in pending.values()):
                watched_since = watched_since or now
                sleep(max(0, began + SECONDS_PER_WATCHED - now))
            began = monotonic()
            scores = self._sampler.sample(self.case, pending.keys())

    def _vanished(self, printed: Collection[str]) -> list[Record]:
        """Returns a failure for each score that has a baseline and is no longer printed."""
        own = self.blank.series
        known = dict.fromkeys(
            own._replace(subtest=each.subtest)
            for each in self.baselines.by_series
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
        if not self.baselines.run_id:
            return "Only a run without --no-record can be accepted"
        server = self.baselines.server and f"--server {shell_word(self.baselines.server)} "
        arguments = accept_arguments(series, self.baselines.run_id)
        return f"{IF_INTENDED}rocmtest bench accept {server}{arguments}"

    def _series(self, score: Measurement) -> Series:
        return self.blank.series._replace(subtest=score.name, unit=score.unit, flag=score.flag)

    def _baseline(self, score: Measurement) -> Baseline | None:
        return self.baselines.baseline(self._series(score), score.therock_name)

    def _judge(
        self, first: Measurement, latest: float, watch: Watch, in_haste: bool
    ) -> Record | None:
        series, baseline = self._series(first), self._baseline(first)
        verdict: Verdict | None
        if latest:
            watch.add(latest)
            verdict, samples = watch.verdict(in_haste=in_haste), watch.samples
        else:
            verdict, samples = Verdict(Outcome.UNKNOWN, f"{NO_BASELINE}: its score here is 0"), [0]
        if verdict is None:
            return None
        score, reason = statistics.median(samples), verdict.reason
        if baseline and verdict.outcome is Outcome.FAILED:
            reason = (
                f"regression: {score:g} {series.unit} against {baseline.score:g}, {reason}. "
                f"{_since(baseline, self.baselines.software)}. {self._hint(series)}"
            )
        judged = replace(self.blank, series=series, status=verdict.outcome, reason=reason)
        if self.rule.threshold != DEFAULT_THRESHOLD:  # The trend page may have to judge it again.
            judged = replace(judged, extras={"threshold": self.rule.threshold, **judged.extras})
        lkg = baseline.score if baseline else None
        return replace(judged, score=score, samples=tuple(samples), lkg=lkg)


def _since(baseline: Baseline, software: Mapping[str, str]) -> str:
    if baseline.software is None:
        return "The server does not say which hardware or software its score is from"
    if changes := software_changes(baseline.software, software):
        return f"Changed since the baseline: {', '.join(changes)}"
    return "No change of ROCm, driver or firmware is recorded since the baseline"

"""Keeps measuring a suspected regression, since the machine may only be slow for a while."""

import statistics
from dataclasses import replace

from rocmtest.history.baseline import Baseline
from rocmtest.history.records import percent_better
from rocmtest.history.verdict import CONFIRMATIONS, Rule, judge
from rocmtest.model import Outcome, Verdict

#: How many further measurements a slowdown must last for. See tooling/perf/perf_verdict.py.
WATCHED = 30


class Watch:
    """Collects one score's measurements. If a slow score recovers, it is judged again."""

    def __init__(self, flag: str, baseline: Baseline | None, rule: Rule) -> None:
        self._flag, self._baseline, self._rule = flag, baseline, rule
        self._verdict: Verdict | None = None
        #: The samples that the verdict rests on.
        self.samples: list[float] = []
        #: The samples for the next verdict, while one is being made.
        self._fresh: list[float] | None = []
        self._later: list[float] = []
        self._all: list[float] = []
        self._is_over = False

    def add(self, sample: float) -> None:
        self._all.append(sample)
        if self._verdict:
            self._later.append(sample)
        if self._fresh is not None:
            self._fresh.append(sample)
            self._judge(self._fresh)
        elif len(recent := self._later[-CONFIRMATIONS:]) == CONFIRMATIONS:
            # They were picked for being good, so the new verdict does not count them.
            self._fresh = [] if self._gain(recent) > self._rule.threshold else None
        if len(self._later) >= WATCHED and self._fresh is None:
            self._judge_whole_watch()

    @property
    def is_suspect(self) -> bool:
        if not (self._verdict and self._baseline):
            return False
        score = statistics.median(self.samples)
        return -percent_better(score, self._baseline.score, self._flag) > self._rule.threshold

    def verdict(self, *, in_haste: bool = False) -> Verdict | None:
        """Returns None to ask for another measurement. `in_haste` ends the watch early."""
        if self._is_over or not (self._verdict and self.is_suspect):
            return self._verdict
        if not in_haste and (len(self._later) < WATCHED or self._fresh is not None):
            return None
        if not self._later:
            return self._verdict
        lasted = f"{self._verdict.reason}, watched for {len(self._later)} more"
        return replace(self._verdict, reason=lasted)

    def _judge(self, samples: list[float]) -> None:
        if verdict := judge(samples, self._flag, self._baseline, self._rule):
            # Other work only ever slows a machine down, so the better samples are trusted.
            if not self._verdict or self._gain(samples) > 0:
                self._verdict, self.samples = verdict, samples
            self._fresh = None

    def _judge_whole_watch(self) -> None:
        """A loss that a few measurements could not tell from noise may be plain in all of them."""
        if not (self._verdict and self._verdict.outcome is Outcome.UNKNOWN and self.is_suspect):
            return
        samples = self._all
        # If the other samples are much worse than the best ones, the machine was busy for a while.
        if self._gain(samples) >= -self._rule.threshold:
            rule = replace(self._rule, most_samples=len(samples))
            self._verdict = judge(samples, self._flag, self._baseline, rule, watched=True)
            self.samples, self._is_over = samples, True

    def _gain(self, samples: list[float]) -> float:
        """Returns the gain over the verdict's samples, in percent of the baseline."""
        assert self._baseline
        now, before = (
            percent_better(statistics.median(each), self._baseline.score, self._flag)
            for each in (samples, self.samples)
        )
        return now - before

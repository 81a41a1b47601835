"""Works out the status of each benchmark in a history, such as FAIL, ACCEPTED or STALE."""

import functools
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rocmtest.history.entries import Entry
from rocmtest.history.records import Series
from rocmtest.history.store import History
from rocmtest.history.verdict import still_fails

_STALE_RUNS, _STALE_DAYS = 3, 14
#: A series without its unit and flag: the test, the subtest, the arguments and the hardware.
Key = tuple[str, ...]


@dataclass
class Benchmark:
    """The results of one name with one set of arguments, on one kind of hardware."""

    #: There is one series for each unit, latest first. A benchmark that never gave a score has one
    #: series without a unit.
    series: list[Series]
    #: For a program with many scores, this may be the crash of that program.
    latest: Entry


class Statuses:
    def __init__(self, history: History) -> None:
        self._history, found = history, _benchmarks(history)
        #: A program is not listed under its own name if its scores are listed.
        self.benchmarks = _with_crashes_of_programs(found)
        self._by_name: dict[Key, list[Benchmark]] = defaultdict(list)
        self._in_program: dict[Key, list[Benchmark]] = defaultdict(list)
        for (test, name, _, hardware), each in found.items():
            self._by_name[test, name, hardware].append(each)
            for program in each.series[0].programs:
                self._in_program[test, program, hardware].append(each)
        started = [each.latest.started for each in _unless_aside(found.values())]
        self._today = min(max(started, default=0.0), time.time())
        self._share_repeated = functools.cache(lambda run: history.share_repeated(run, _STALE_RUNS))

    def of(self, benchmark: Benchmark) -> str:
        latest, others = benchmark.latest, list(self._namesakes(benchmark))
        verdict = self._verdict(benchmark)
        if verdict == "RETIRED":
            return verdict
        if latest.aside and any(not other.latest.aside for other in others):
            return "ASIDE"
        counted = (other for other in others if latest.aside or not other.latest.aside)
        if any(self._is_replaced(benchmark, other) for other in counted):
            return "EDITED"
        is_old = self._today - latest.started > _STALE_DAYS * 86400
        # Half of its run must have been repeated, since a shard or a run of one benchmark also
        # leaves others out.
        return "STALE" if is_old or self._share_repeated(latest.run) >= 0.5 else verdict

    def is_missed(self, benchmark: Benchmark) -> bool:
        """Whether there are later runs that lack this benchmark."""
        return benchmark.latest.started < self._today

    def _verdict(self, benchmark: Benchmark) -> str:
        latest, series = benchmark.latest, benchmark.series[0]
        record = latest.record
        if latest.is_gone:
            return "RETIRED"
        if not (record.status.is_bad and self._history.has_accepted(series)):
            return record.word
        if still_fails(record, self._history.baseline(series), is_accepted=latest.accepted):
            return record.word
        return "RETIRED" if record.has_vanished else "ACCEPTED"

    def _namesakes(self, benchmark: Benchmark) -> Iterator[Benchmark]:
        """Yields the benchmarks that have the same name or program, but other arguments."""
        own = benchmark.series[0]
        found = list(self._in_program.get((own.test, own.subtest, own.hardware), ()))
        for name in (own.subtest, *own.programs):
            found += self._by_name.get((own.test, name, own.hardware), ())
        return (other for other in found if other.series[0].case != own.case)

    def _is_replaced(self, benchmark: Benchmark, other: Benchmark) -> bool:
        """Two commands may both be in use, as when every second run has a wrapper."""
        if other.latest.started <= benchmark.latest.started:
            return False
        own, theirs = (self._history.times(each.series[0]) for each in (benchmark, other))
        if set(own) & set(theirs):
            return False
        took_turns = any(own[0] < moment < own[-1] for moment in theirs)
        return not took_turns or sum(moment > own[-1] for moment in theirs) >= _STALE_RUNS


def _unless_aside(benchmarks: Iterable[Benchmark]) -> list[Benchmark]:
    every = list(benchmarks)
    return [each for each in every if not each.latest.aside] or every


def _benchmarks(history: History) -> dict[Key, Benchmark]:
    # A result without a score has no unit, and so is in a series of its own.
    by_key = defaultdict(list)
    for series in history.series():
        by_key[series[:4]].append(Benchmark([series], history.current(series)))
    found: dict[Key, Benchmark] = {}
    for key, parts in by_key.items():
        parts = sorted(_unless_aside(parts), key=lambda part: part.latest.started)[::-1]
        with_units = [part.series[0] for part in parts if part.series[0].flag]
        found[key] = Benchmark(with_units or parts[0].series, parts[0].latest)
    return found


def _with_crashes_of_programs(found: dict[Key, Benchmark]) -> list[Benchmark]:
    """A program with many scores records a crash under its own name. This fails its last scores."""
    scores = defaultdict(list)
    for (test, _, case, hardware), each in found.items():
        for program in each.series[0].programs:
            scores[test, program, case, hardware].append(each)
    hidden = set()
    for key in scores.keys() & found.keys():
        crash = found[key].latest
        own = [each for each in scores[key] if crash.aside or not each.latest.aside]
        if not (crash.record.has_crashed and own):
            continue
        last = max(each.latest.started for each in _unless_aside(own))
        for each in own:
            if each.latest.started == last and not each.latest.record.has_vanished:
                hidden.add(key)
                if crash.started > last and crash.aside <= each.latest.aside:
                    each.latest = crash
    return [each for key, each in found.items() if key not in hidden]

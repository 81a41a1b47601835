"""Checks that the formats of one run hold the same records."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations, permutations
from typing import NamedTuple

from rocmtest.traces.errors import TraceCheckError
from rocmtest.traces.model import COUNTER_SAMPLES, NANOSECONDS, Trace
from rocmtest.traces.text import visible

__all__ = ["check_agreement"]

_DIFFERENCES_SHOWN = 5
# Perfetto gets the demangled symbol of a kernel's descriptor; the other formats get the kernel's.
_DESCRIPTOR_SUFFIX = re.compile(r"( \[clone \.kd\]|\.kd)$")
_SYNONYMS = {"memory_allocate": "memory_allocation"}
# These name a hardware counter alike. Perfetto has names of its own, and adds samples of zero.
_FORMATS_WITH_COUNTERS = {"json", "csv", "rocpd"}


class _Record(NamedTuple):
    ts: int
    dur: int
    name: str

    def __str__(self) -> str:
        return f"{self.name!r} ts={self.ts} dur={self.dur}"


@dataclass
class _Side:
    label: str
    format: str
    records: dict[str, Counter[_Record]]
    traces: list[Trace]

    def counts(self) -> dict[str, int]:
        counts = {category: records.total() for category, records in self.records.items()}
        samples = sum(len(counter.ts) for trace in self.traces for counter in trace.counters)
        return counts | ({COUNTER_SAMPLES: samples} if samples else {})

    def counter_totals(self) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        for trace in self.traces if self.format in _FORMATS_WITH_COUNTERS else ():
            for counter in trace.counters:
                totals[counter.name] += math.fsum(counter.values)
        return totals


def check_agreement(first: Trace, *others: Trace) -> str:
    """In each category that two sides have, they hold the same names, starts and durations.

    `first` is one side. The others form one side for each format, so that the CSVs of a run, or
    the traces of its ranks, count as one. Each side must share a category with another, and no
    file may be empty where another side has records.
    """
    _refuse_repeats([first, *others])
    sides = [_side(group) for group in _groups(first, others)]
    lines = [*_vacancies(sides), *_differing_counters(sides)]
    sharing, agreed = set(), not lines
    for category in sorted({category for side in sides for category in side.records}):
        holders = [number for number, side in enumerate(sides) if category in side.records]
        reference = sides[holders[0]]
        if len(holders) == 1:
            count = reference.records[category].total()
            lines.append(f"{category}: only in {reference.label} ({count:,} records)")
            continue
        sharing.update(holders)
        for number in holders[1:]:
            same, report = _compare(category, reference, sides[number])
            agreed &= same
            lines += report
    alone = [side.label for number, side in enumerate(sides) if number not in sharing]
    lines += [f"{label} shares no category with another side" for label in alone]
    lines = list(map(visible, lines))
    if alone or not agreed:
        heading = "nothing to compare" if agreed else "the traces differ"
        raise TraceCheckError("\n".join([f"{heading}:", *lines]))
    return "\n".join(lines)


def _refuse_repeats(traces: Sequence[Trace]) -> None:
    seen: dict[tuple[int, int], str] = {}
    for trace in traces:
        with suppress(OSError, ValueError):  # A trace that was built by hand may name no file.
            status = os.stat(trace.source)
            if (identity := (status.st_dev, status.st_ino)) in seen:
                cause = f"{seen[identity]} and {trace.source} are the same file"
                raise TraceCheckError(f"nothing to compare: {cause}")
            seen[identity] = trace.source


def _vacancies(sides: list[_Side]) -> Iterator[str]:
    """Yields the categories that a side should have and lacks, though another side has them."""
    counted = [(side, side.counts()) for side in sides]
    for (side, own), (other, counts) in permutations(counted, 2):
        for trace in side.traces:
            is_empty = not len(trace.slices) and not trace.counters
            patterns = {*trace.covers} or ({"*"} if is_empty else set())
            for category in sorted(counts.keys() - own.keys()):
                if any(fnmatchcase(category, pattern) for pattern in patterns):
                    found = f"{counts[category]:,} in {other.label}"
                    yield f"{category}: no records in {trace.source}, but {found}"


def _differing_counters(sides: list[_Side]) -> Iterator[str]:
    """A CSV rounds each value to six places, so totals need only be close."""
    for (a, in_a), (b, in_b) in combinations([(s, s.counter_totals()) for s in sides], 2):
        rounding = 1e-6 * max(side.counts().get(COUNTER_SAMPLES, 0) for side in (a, b))
        for name in sorted(in_a.keys() & in_b.keys()):
            if abs(in_a[name] - in_b[name]) > rounding + 1e-9 * abs(in_a[name]):
                found = f"{in_a[name]:.15g} in {a.label}, but {in_b[name]:.15g} in {b.label}"
                yield f"{COUNTER_SAMPLES}: {name} adds up to {found}"


def _groups(first: Trace, others: Sequence[Trace]) -> list[list[Trace]]:
    by_format: dict[str, list[Trace]] = defaultdict(list)
    for trace in others:
        by_format[trace.format].append(trace)
    if first.format == "csv" and len(by_format) > 1:  # As in `compare *.csv out.pftrace`.
        return [[first, *by_format.pop("csv", [])], *by_format.values()]
    return [[first], *by_format.values()]


def _side(traces: list[Trace]) -> _Side:
    records: dict[str, Counter[_Record]] = defaultdict(Counter)
    for trace in traces:
        slices, rate = trace.slices, trace.ticks_per_second
        categories = {given: given.removeprefix("rocm_") for given in set(slices.category)}
        names = {given: _DESCRIPTOR_SUFFIX.sub("", given) for given in set(slices.name)}
        rows = zip(slices.category, slices.name, slices.ts, slices.dur, strict=True)
        for category, name, ts, dur in rows:
            if rate != NANOSECONDS:
                ts, dur = ts * NANOSECONDS // rate, dur * NANOSECONDS // rate
            category = _SYNONYMS.get(categories[category], categories[category])
            records[category][_Record(ts, dur, names[name])] += 1
    label, format = traces[0].source, traces[0].format
    if len(traces) > 1:
        label = f"the {len(traces)} {format} files"
    return _Side(label, format, dict(records), traces)


def _compare(category: str, a: _Side, b: _Side) -> tuple[bool, list[str]]:
    in_a, in_b = a.records[category], b.records[category]
    only_a, only_b = sorted((in_a - in_b).elements()), sorted((in_b - in_a).elements())
    note = ""
    if category == "marker_api" and (a.format == "otf2") != (b.format == "otf2"):
        fuller = only_b if a.format == "otf2" else only_a
        if marks := sum(record.dur == 0 for record in fuller):
            fuller[:] = [record for record in fuller if record.dur != 0]
            note = f" (rocprofv3 leaves marks out of OTF2; {marks:,} not compared)"
    if not only_a and not only_b:
        count = min(in_a.total(), in_b.total())
        return True, [f"{category}: {count:,} records agree in {a.label} and {b.label}{note}"]
    heading = f"{category}: {len(only_a):,} of {in_a.total():,} records in {a.label} and"
    heading += f" {len(only_b):,} of {in_b.total():,} in {b.label} have no equal{note}"
    return False, [heading, *_first_differences(a.label, only_a, b.label, only_b)]


def _first_differences(
    label_a: str, only_a: list[_Record], label_b: str, only_b: list[_Record]
) -> Iterator[str]:
    """Shows a record beside its likely twin: one that agrees in two of name, start and end."""
    left: _Record | None
    right: _Record | None
    for _ in range(_DIFFERENCES_SHOWN):
        if only_a and (not only_b or only_a[0] <= only_b[0]):
            left = only_a.pop(0)
            right = _take_twin(left, only_b)
        elif only_b:
            right = only_b.pop(0)
            left = _take_twin(right, only_a)
        else:
            return
        yield f"  - {left or 'nothing'} in {label_a}"
        yield f"  + {right or 'nothing'} in {label_b}"


def _take_twin(record: _Record, candidates: list[_Record]) -> _Record | None:
    for position, other in enumerate(candidates):
        same_end = record.ts + record.dur == other.ts + other.dur
        same = (record.name == other.name, record.ts == other.ts, record.dur == other.dur, same_end)
        if sum(same) >= 2:
            return candidates.pop(position)
    return None

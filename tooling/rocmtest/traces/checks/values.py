"""Checks a trace's counters and annotations, and that nothing in it is broken."""

from collections import Counter
from collections.abc import Iterable, Mapping

from rocmtest.traces.checks.verdict import near, table, verdict
from rocmtest.traces.model import Trace

__all__ = ["check_annotations", "check_counters", "check_integrity"]

_PROBLEMS_SHOWN = 20


def check_counters(trace: Trace, names: Iterable[str] = ()) -> str:
    """The trace has counters, and those that contain each name, in any case, sum above zero."""
    counters = trace.counters
    failures = [] if counters else ["expected counters, found none at all"]
    for name in [names] if isinstance(names, str) else names:
        matching = [counter for counter in counters if name.lower() in counter.name.lower()]
        if not matching:
            nearest = near(name, (counter.name for counter in counters))
            failures.append(f"expected a counter containing {name!r}, found none{nearest}")
        elif not (total := sum(sum(counter.values) for counter in matching)) > 0:
            failures.append(
                f"expected counters containing {name!r} to sum above 0, found {total:g}"
            )
    rows = [(counter.name, len(counter.ts), f"{sum(counter.values):g}") for counter in counters]
    printout = table([("counter", "samples", "sum"), *rows]) if rows else ""
    return verdict(trace.source, failures, printout)


def check_annotations(trace: Trace, expected: Mapping[str, int | None]) -> str:
    """Each key is on exactly that many slices, or with None on at least one."""
    found = Counter(key for i in range(len(trace.slices)) for key in trace.annotations(i))
    failures = [] if len(trace.slices) else ["expected slices, found none at all"]
    if not expected and not found:
        failures.append("expected annotations, found none at all")
    for key, count in expected.items():
        if found[key] == 0 if count is None else found[key] != count:
            wanted = "at least 1" if count is None else count
            nearest = "" if found[key] else near(key, found)
            failures.append(f"expected {key!r} on {wanted} slices, found {found[key]}{nearest}")
    printout = table([("annotation", "slices"), *found.items()]) if found else ""
    return verdict(trace.source, failures, printout)


def check_integrity(trace: Trace) -> str:
    """The trace is not empty, and has no unfinished slices, negative durations or lost data."""
    problems = sorted(trace.problems, key=lambda problem: (problem.kind.value, -problem.count))
    failures = [f"{p.kind.value}: {p.detail} ({p.count:,})" for p in problems[:_PROBLEMS_SHOWN]]
    if len(problems) > _PROBLEMS_SHOWN:
        rest = Counter(problem.kind.value for problem in problems[_PROBLEMS_SHOWN:])
        failures += [f"{kind}: {count:,} more" for kind, count in rest.items()]
    samples = sum(len(counter.ts) for counter in trace.counters)
    if not len(trace.slices) and not samples:
        failures.append("empty: it has no slices and no counter samples")
    verdict(trace.source, failures, "")
    return f"{len(trace.slices):,} slices, {samples:,} counter samples"

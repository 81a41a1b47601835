"""A trace in the layout that the patterns of the profiler's own tests expect."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rocmtest.traces import Trace

__all__ = ["upstream_printout"]

_VALUE_NAMES = {str: "string_value", float: "real_value"}


def upstream_printout(trace: Trace, categories: Sequence[str], keys: Sequence[str]) -> str:
    """For a trace that has passed its checks."""
    rows = Counter(
        (each.name, each.depth)
        for each in trace.slices
        if not categories or each.category in categories
    )
    lines = [
        f"| {'  ' * (depth - 1)}{'|_' if depth else ''}{name} | {count} | {depth} |"
        for (name, depth), count in rows.items()
    ]
    lines += dict.fromkeys(_annotations(trace, keys))
    lines += (f"Track: {counter.name}" for counter in trace.counters if not categories)
    return "\n".join([*lines, f"{trace.source} validated"])


def _annotations(trace: Trace, keys: Sequence[str]) -> Iterator[str]:
    for index in range(len(trace.slices) if keys else 0):
        for key, value in trace.annotations(index).items():
            if key in keys:
                yield f"key :: debug.{key}"
                yield f"{_VALUE_NAMES.get(type(value), 'int_value')} :: {value}"

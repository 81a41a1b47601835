"""Any Google Benchmark program, in its JSON, CSV or console format."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from rocmtest.bench.case import OUTPUT_FILE
from rocmtest.bench.output import (
    ExecutionError,
    Measurement,
    csv_rows,
    finite,
    json_in,
    no_result,
)
from rocmtest.text import readable

ARGUMENTS = (f"--benchmark_out={OUTPUT_FILE}", "--benchmark_out_format=json")
FILTER = ("--benchmark_filter={}",)
Entry = Mapping[str, Any]
_STATISTICS = ("mean", "median", "stddev", "cv")
_CONSOLE_ROW = re.compile(
    r"(?m)^(?P<name>\S.*?) +(?:(?P<real_time>\S+) (?P<time_unit>[num]?s) +\S+ [num]?s\b"
    r"(?: +(?P<iterations>\d+))?"
    r"|(?P<error_occurred>ERROR) OCCURRED: (?P<error_message>.*))"
)


def entries(text: str) -> Iterator[Entry]:
    """Yields the entries that have a time.

    An entry that reports an error fails the whole output.
    """
    found: list[Any] | None = json_in(text, "benchmarks")
    if found is None:
        console = (row.groupdict() for row in _CONSOLE_ROW.finditer(text))
        found = list(csv_rows(text, "real_time")) or list(console)
    iterations: dict[str, list[str]] = {}
    for entry in found:
        iterations.setdefault(str(entry.get("name")), []).append(str(entry.get("iterations")))
    for entry in found:
        if entry.get("error_occurred") not in (None, False, "", "false"):
            raise ExecutionError(f"{entry.get('name')} failed: {entry.get('error_message')}")
        # Complexity fits have no unit, and no time of their own.
        timed = entry.get("time_unit") in ("ns", "us", "ms", "s") and "real_time" in entry
        if timed and not entry.get("skipped"):
            yield entry if "run_type" in entry else {**entry, **_aggregate(entry, iterations)}


def _aggregate(entry: Entry, iterations: dict[str, list[str]]) -> dict[str, str]:
    """Recognises an aggregate by the other rows, since only JSON marks it as one."""
    stem, _, ending = str(entry.get("name")).rpartition("_")
    # An aggregate's iterations are the number of repetitions, which may themselves be left out.
    own, repetitions = str(entry.get("iterations")), len(iterations.get(stem, ()))
    follows = ending in _STATISTICS and repetitions and (repetitions > 1 or own == "1")
    in_full_set = all(own in iterations.get(f"{stem}_{name}", ())[:1] for name in _STATISTICS[:3])
    if not (follows or in_full_set):
        return {}
    return {"aggregate_name": ending, "aggregate_unit": "percentage" if ending == "cv" else "time"}


def measured(entry: Entry, column: str, unit: str, flag: str) -> Measurement:
    name = readable(str(entry.get("name")))
    aggregate = entry.get("aggregate_name")
    score = finite(entry.get(column), f"{column} of {name}")
    if entry.get("aggregate_unit") == "percentage":  # Written as a fraction, beside a time unit.
        score, unit, flag = score * 100, "%", "L"
    return Measurement(name, score, unit, flag, readable(str(aggregate)) if aggregate else None)


def parse(text: str) -> list[Measurement]:
    found = [measured(entry, "real_time", entry["time_unit"], "L") for entry in entries(text)]
    if not found:
        raise no_result("benchmark with a real_time", text)
    return found

"""Any Google Benchmark program, in its JSON, CSV or console format."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from rocmtest.kinds.benchmarks.case import OUTPUT_FILE
from rocmtest.kinds.benchmarks.output import (
    ExecutionError,
    Measurement,
    csv_rows,
    finite,
    json_in,
    no_result,
)
from rocmtest.kinds.benchmarks.text import readable

ARGUMENTS = (f"--benchmark_out={OUTPUT_FILE}", "--benchmark_out_format=json")
FILTER = ("--benchmark_filter={}",)
Entry = Mapping[str, Any]
_CONSOLE_ROW = re.compile(
    r"(?m)^(?P<name>\S.*?) +(?:(?P<real_time>\S+) (?P<time_unit>[num]?s) +\S+ [num]?s\b"
    r"|(?P<error_occurred>ERROR) OCCURRED: (?P<error_message>.*))"
)


def entries(text: str) -> Iterator[Entry]:
    """Those that have a time. One that reports an error fails the whole output."""
    found: list[Any] | None = json_in(text, "benchmarks")
    if found is None:
        console = (row.groupdict() for row in _CONSOLE_ROW.finditer(text))
        found = list(csv_rows(text, "real_time")) or list(console)
    for entry in found:
        if entry.get("error_occurred") not in (None, False, "", "false"):
            raise ExecutionError(f"{entry.get('name')} failed: {entry.get('error_message')}")
        # Complexity fits have no unit, and no time of their own.
        if entry.get("time_unit") in ("ns", "us", "ms", "s") and "real_time" in entry:
            yield from [] if entry.get("skipped") else [entry]


def measured(entry: Entry, column: str, unit: str, flag: str) -> Measurement:
    name = readable(str(entry.get("name")))
    ending = re.search(r"_(mean|median|stddev|cv)$", name)
    aggregate = entry.get("aggregate_name") if "run_type" in entry else ending and ending[1]
    score = finite(entry.get(column), f"{column} of {name}")
    return Measurement(name, score, unit, flag, readable(str(aggregate)) if aggregate else None)


def parse(text: str) -> list[Measurement]:
    found = [measured(entry, "real_time", entry["time_unit"], "L") for entry in entries(text)]
    if not found:
        raise no_result("benchmark with a real_time", text)
    return found

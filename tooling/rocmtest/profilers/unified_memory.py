"""Checks the profiler's report on page faults and migrations of managed memory."""

import re
from collections.abc import Callable
from pathlib import Path

from rocmtest.config.fields import Field, FieldError
from rocmtest.traces import Trace, TraceCheckError
from rocmtest.traces.files import load_json

__all__ = ["check_report"]

_DIRECTIONS = ("host_to_device", "device_to_host", "device_to_device")
_TRIGGERS = ("gpu_page_fault", "cpu_page_fault", "prefetch", "ttm_eviction", "unknown")
_FIGURES = (
    *(f"{which}_size_bytes" for which in ("total", "min", "max", "avg")),
    *("total_time_ns", "migration_throughput_gbps"),
)
_COLUMNS = ("Count", "Avg Size", "Total Size", "Migration Throughput")
_FAULT_TRACK = "Unified Memory Page Faults"
_THROUGHPUT_TRACK = "Unified Memory Migration Throughput"


def check_report(text_file: Path, json_file: Path, trace: Callable[[], Trace] | None) -> str:
    """Both forms are whole and agree, and something happened. `trace` reads the run's, if any."""
    faults, migrations = _totals(json_file)
    text = text_file.read_text(encoding="utf-8", errors="replace")
    wanted = ["Unified Memory profiling result", *(_COLUMNS if migrations else ())]
    wrong = [f"{text_file} lacks {heading!r}" for heading in wanted if heading not in text]
    if not re.search(rf"Total Page Faults:\s*{faults}\b", text):
        wrong.append(f"{text_file} lacks 'Total Page Faults: {faults}', which {json_file} has")
    if not faults and not migrations:
        wrong.append(f"{json_file} has no page fault and no migration")
    elif trace and not migrations:
        tracks = "\n".join(counter.name for counter in trace().counters)
        if _FAULT_TRACK not in tracks:
            wrong.append(f"there were page faults, but the trace has no {_FAULT_TRACK!r}")
        if _THROUGHPUT_TRACK in tracks:
            wrong.append(f"there was no migration, but the trace has {_THROUGHPUT_TRACK!r}")
    if wrong:
        raise TraceCheckError("\n".join(wrong))
    # The profiler's own tests look for the last sentence.
    return f"{faults} page faults, {migrations} migrations. All validation checks passed"


def _totals(path: Path) -> tuple[int, int]:
    report, migrations = Field(load_json(path), str(path)), 0
    try:
        summary = report["summary"].required()
        summary["xnack_enabled"].required()
        for trigger in _TRIGGERS:
            summary["migration_triggers"][trigger].whole()
        if not report["devices"]:
            report["devices"].refuse("is missing")
        for device in report["devices"].typed(list, described="a list"):
            device["device_id"].required()
            device["device_name"].required()
            for direction in (device["migrations"][name] for name in _DIRECTIONS):
                migrations += direction["count"].whole()
                for figure in _FIGURES:
                    direction[figure].number()
        return summary["total_page_faults"].whole(), migrations
    except FieldError as error:
        raise TraceCheckError(str(error)) from None

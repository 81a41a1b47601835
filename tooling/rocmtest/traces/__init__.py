"""Reads and checks the traces of ROCm's profilers. See docs/reference/traces.md."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rocmtest.traces.causal import CausalProfile, Experiment, Speedup, read_causal
    from rocmtest.traces.checks.agreement import check_agreement
    from rocmtest.traces.checks.calls import Expected, check_slices, check_timemory, expect
    from rocmtest.traces.checks.database import check_rocpd
    from rocmtest.traces.checks.speedups import ExpectedSpeedup, check_causal
    from rocmtest.traces.checks.values import check_annotations, check_counters, check_integrity
    from rocmtest.traces.csv_table import Table, read_csv
    from rocmtest.traces.errors import TraceCheckError, TraceError
    from rocmtest.traces.formats import read_trace, write_perfetto
    from rocmtest.traces.model import (
        Counter,
        Flow,
        Problem,
        ProblemKind,
        Slice,
        Slices,
        Trace,
        Track,
    )
    from rocmtest.traces.rocpd import open_rocpd
    from rocmtest.traces.timemory import Profile, ProfileRow, read_timemory
    from rocmtest.traces.writer import Span

__all__ = [
    "CausalProfile",
    "Counter",
    "Expected",
    "ExpectedSpeedup",
    "Experiment",
    "Flow",
    "Problem",
    "ProblemKind",
    "Profile",
    "ProfileRow",
    "Slice",
    "Slices",
    "Span",
    "Speedup",
    "Table",
    "Trace",
    "TraceCheckError",
    "TraceError",
    "Track",
    "check_agreement",
    "check_annotations",
    "check_causal",
    "check_counters",
    "check_integrity",
    "check_rocpd",
    "check_slices",
    "check_timemory",
    "expect",
    "open_rocpd",
    "read_causal",
    "read_csv",
    "read_timemory",
    "read_trace",
    "write_perfetto",
]
#: The modules that define those names, with the cheapest to import first.
_MODULES = (
    "errors",
    "writer",
    "model",
    "formats",
    "causal",
    "checks.agreement",
    "checks.calls",
    "checks.database",
    "checks.speedups",
    "checks.values",
    "csv_table",
    "rocpd",
    "timemory",
)


def __getattr__(name: str) -> object:
    """Every run writes a timeline, and should not wait for all the readers and checks."""
    for module in _MODULES if name in __all__ else ():
        if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

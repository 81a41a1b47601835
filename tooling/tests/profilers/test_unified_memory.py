"""The check of the report on managed memory, on generated files."""

import json

import pytest

from rocmtest.profilers.unified_memory import check_report
from rocmtest.traces import Trace, TraceCheckError
from rocmtest.traces.model import Counter

FAULTS, THROUGHPUT = "Unified Memory Page Faults [Device 0]", "Unified Memory Migration Throughput"
TEXT = "Unified Memory profiling result\n Total Page Faults: 7\n"
TABLE = "Count  Avg Size  Total Size  Migration Throughput\n"


def report(migrations=0, faults=7):
    figures = "total_size_bytes min_size_bytes max_size_bytes avg_size_bytes total_time_ns"
    each = dict.fromkeys([*figures.split(), "migration_throughput_gbps"], 0)
    ways = ("host_to_device", "device_to_host", "device_to_device")
    moved = {way: each | {"count": migrations} for way in ways}
    triggers = ("gpu_page_fault", "cpu_page_fault", "prefetch", "ttm_eviction", "unknown")
    summary = {"xnack_enabled": False, "total_page_faults": faults}
    return {
        "summary": summary | {"migration_triggers": dict.fromkeys(triggers, 0)},
        "devices": [{"device_id": 0, "device_name": "a GPU", "migrations": moved}],
    }


@pytest.fixture
def check(tmp_path):
    def run(data, text=TEXT, tracks=(FAULTS,)):
        (tmp_path / "a.txt").write_text(text)
        (tmp_path / "a.json").write_text(json.dumps(data))
        trace = Trace("a.proto", "perfetto", counters=list(map(Counter, tracks)))
        return check_report(tmp_path / "a.txt", tmp_path / "a.json", lambda: trace)

    return run


def test_whole_reports(check):
    assert check(report()) == "7 page faults, 0 migrations. All validation checks passed"
    assert check(report() | {"devices": []}).startswith("7 page faults, 0 migrations")
    assert check(report(2), TEXT + TABLE, [THROUGHPUT]).startswith("7 page faults, 6 migrations")


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ([report(faults=70)], "lacks 'Total Page Faults: 70'"),
        ([report(faults=0), TEXT.replace("7", "0")], "no page fault and no migration"),
        ([report(1)], "lacks 'Avg Size'"),
        ([report(), TEXT, []], "the trace has no 'Unified Memory Page Faults'"),
        ([report(), TEXT, [FAULTS, THROUGHPUT]], "there was no migration, but"),
        ([report() | {"devices": None}], "devices is missing"),
        ([report() | {"devices": {}}], "devices must be a list"),
        ([report() | {"summary": {"xnack_enabled": True}}], "gpu_page_fault is missing"),
        ([report("many")], "host_to_device.count is 'many'"),
    ],
)
def test_faulty_reports(check, given, fault):
    with pytest.raises(TraceCheckError, match=fault):
        check(*given)

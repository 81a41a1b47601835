"""Checks that another output of rocprofv3 has as many records as its JSON, category by category.

rocmtest.traces.check_agreement compares the records themselves.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from rocmtest.traces import TraceCheckError
from rocmtest.traces.records import category_of
from rocmtest.traces.rocprofv3_json import ROOT_KEY

__all__ = ["test_otf2_data", "test_perfetto_data", "test_rocpd_data"]

_SHORT_NAMES = {"hip": "hip_api", "hsa": "hsa_api", "marker": "marker_api"}
_SHORT_NAMES["kernel"] = "kernel_dispatch"
_COMMON = ("hip", "hsa", "marker", "kernel", "memory_copy")
_OTF2_AND_ROCPD = (*_COMMON, "memory_allocation", "rocdecode_api", "rocjpeg_api")
_PERFETTO = (*_OTF2_AND_ROCPD, "counter_collection", "scratch_memory")
_ROCPD_VIEWS = {
    "marker_api": "regions_and_samples",
    "kernel_dispatch": "kernels",
    "memory_copy": "memory_copies",
    "memory_allocation": "memory_allocations",
}


def test_perfetto_data(
    pftrace_data: Any, json_data: Any, categories: Iterable[str] = _PERFETTO
) -> None:
    rows = Counter(pftrace_data["category"])
    _compare("Perfetto", rows.__getitem__, json_data, _domains(categories, _PERFETTO))


def test_otf2_data(otf2_data: Any, json_data: Any, categories: Iterable[str] = _COMMON) -> None:
    rows = Counter(otf2_data["category"])
    domains = _domains(categories, _OTF2_AND_ROCPD)
    _compare("OTF2", rows.__getitem__, json_data, domains, left_out="roctxMarkA")


def test_rocpd_data(
    rocpd_data: sqlite3.Connection, json_data: Any, categories: Iterable[str] = _OTF2_AND_ROCPD
) -> None:
    def rows(domain: str) -> int:
        view = _ROCPD_VIEWS.get(domain, "regions")
        try:
            found = rocpd_data.execute(f"SELECT category, COUNT(*) FROM {view} GROUP BY category")
            return sum(
                n for kind, n in found if category_of(str(kind)).removeprefix("rocm_") == domain
            )
        except sqlite3.Error as error:
            raise TraceCheckError(f"cannot count {domain} in the ROCpd database: {error}") from None

    _compare("ROCpd", rows, json_data, _domains(categories, _OTF2_AND_ROCPD))


def _domains(categories: Iterable[str], known: tuple[str, ...]) -> list[str]:
    names = [categories] if isinstance(categories, str) else list(categories)
    domains = [_SHORT_NAMES.get(name, name) for name in names]
    for domain in domains:
        if domain not in (_SHORT_NAMES.get(name, name) for name in known):
            raise TraceCheckError(f"the category {domain!r} is none of {', '.join(known)}")
    return domains


def _compare(
    format: str, rows: Callable[[str], int], json_data: Any, domains: list[str], left_out: str = ""
) -> None:
    processes = json_data[ROOT_KEY]
    processes = processes if isinstance(processes, list) else [processes]
    counts = {d: (sum(_records(p, d, left_out) for p in processes), rows(d)) for d in domains}
    failures = [
        f"{domain}: the JSON has {expected} records, but {format} has {found}"
        for domain, (expected, found) in counts.items()
        if expected != found
    ]
    if failures:
        raise TraceCheckError("\n".join(failures))
    if not any(expected for expected, _ in counts.values()):
        wanted = ", ".join(domains) or "no category"
        raise TraceCheckError(f"nothing to compare: the JSON and {format} have no {wanted} records")


def _records(process: Any, domain: str, left_out: str) -> int:
    if domain == "counter_collection":
        return len(_counter_tracks(process))
    records = process["buffer_records"].get(domain, ())
    if not left_out or domain != "marker_api":
        return len(records)
    kinds = process["strings"]["buffer_records"]
    return sum(kinds[r["kind"]]["operations"][r["operation"]] != left_out for r in records)


def _counter_tracks(process: Any) -> set[tuple[int, str]]:
    nodes = {agent["id"]["handle"]: agent["node_id"] for agent in process["agents"]}
    names = {counter["id"]["handle"]: counter["name"] for counter in process["counters"]}
    return {
        (
            nodes[collected["dispatch_data"]["dispatch_info"]["agent_id"]["handle"]],
            names[record["counter_id"]["handle"]],
        )
        for collected in process["callback_records"].get("counter_collection", ())
        for record in collected["records"]
    }

"""Reads the JSON output of rocprofv3, with one process or several."""

import glob
from typing import Any

from rocmtest.traces.files import StrPath, gc_paused, shaped_as
from rocmtest.traces.model import Annotations, Trace
from rocmtest.traces.records import Records, category_of, thread_track

__all__ = ["ROOT_KEY", "parse_rocprofv3"]

ROOT_KEY = "rocprofiler-sdk-tool"
_TIMES = ("start_timestamp", "end_timestamp")


def parse_rocprofv3(path: StrPath, document: Any) -> Trace:
    records: Records[Any] = Records()
    with shaped_as(path, "rocprofv3 JSON"), gc_paused():
        processes = document[ROOT_KEY]
        processes = processes if isinstance(processes, list) else [processes]
        if not processes:
            raise ValueError("it holds no process")
        for number, process in enumerate(processes):
            _Process(path, number, process, records).add_all()
        return records.trace(str(path), "json", _annotations)


def _annotations(record: Any) -> Annotations:
    found = {key: value for key, value in record.items() if key not in (*_TIMES, "args")}
    if isinstance(arguments := record.get("args"), list):
        named = (item for item in arguments if isinstance(item, dict) and "name" in item)
        found.update((str(item["name"]), item.get("value")) for item in named)
    return found


def _pairs(entries: Any) -> dict[Any, Any]:
    return {entry["key"]: entry["value"] for entry in entries}


class _Process:
    """One process's records, and the tables that give them their names."""

    def __init__(self, path: StrPath, number: int, process: Any, records: Records[Any]) -> None:
        self._path = path
        self._number = number
        self._process = process
        self._records = records
        self._pid = process.get("metadata", {}).get("pid")
        self._strings = strings = process["strings"]
        self._messages = _pairs(strings.get("marker_api", ()))
        self._renamed = _pairs(strings.get("correlation_id", {}).get("external", ()))
        self._kernels = {
            symbol["kernel_id"]: symbol.get("formatted_kernel_name") or symbol["kernel_name"]
            for symbol in process.get("kernel_symbols", ())
        }
        self._agents = {
            agent["id"]["handle"]: agent.get("logical_node_id", agent.get("node_id"))
            for agent in process.get("agents", ())
        }

    def add_all(self) -> None:
        for domain, records in self._process["buffer_records"].items():
            self._records.covers.append(glob.escape(domain))
            add = self._add_pc_sample if domain.startswith("pc_sample") else self._add_record
            with shaped_as(self._path, f"rocprofv3 JSON, in buffer_records.{domain}"):
                for record in records:
                    add(record)
        with shaped_as(self._path, "rocprofv3 JSON, in counter_collection"):
            self._add_counters()

    def _add_record(self, record: Any) -> None:
        kind = self._strings["buffer_records"][record["kind"]]
        category = category_of(kind["kind"])
        ids = record.get("correlation_id", {})
        track = thread_track(self._pid, record.get("thread_id"))
        if category == "kernel_dispatch":
            info = record["dispatch_info"]
            name = self._renamed.get(ids.get("external")) or self._kernels[info["kernel_id"]]
            queue = info["queue_id"]["handle"]
            track = (f"{self._agent(info['agent_id'])} queue {queue}", self._pid, None)
        elif category == "marker_api" and ids.get("internal") in self._messages:
            name = self._messages[ids["internal"]]
        else:
            name = kind["operations"][record["operation"]] if kind["operations"] else kind["kind"]
            if not category.endswith("_api"):
                agent = record.get("dst_agent_id") or record.get("agent_id")
                track = (f"{self._agent(agent)} {category}", self._pid, None)
        if "timestamp" in record:
            start = end = record["timestamp"]
        else:
            start, end = record["start_timestamp"], record["end_timestamp"]
        correlation = (self._number, int(ids["internal"])) if ids.get("internal") else None
        self._records.add(category, name, start, end, track, correlation, record)

    def _add_pc_sample(self, sample: Any) -> None:
        record, index = sample["record"], sample.get("inst_index", -1)
        name = self._strings["pc_sample_instructions"][index] if index >= 0 else ""
        ts, track = record["timestamp"], ("PC samples", self._pid, None)
        self._records.add("pc_sampling", name, ts, ts, track, None, record)

    def _add_counters(self) -> None:
        """One sample for each dispatch and counter, summed over its instances as in the CSV."""
        names = {c["id"]["handle"]: c["name"] for c in self._process.get("counters", ())}
        for collected in self._process.get("callback_records", {}).get("counter_collection", ()):
            dispatch = collected["dispatch_data"]
            agent = self._agent(dispatch["dispatch_info"]["agent_id"])
            totals: dict[str, float] = {}
            for record in collected["records"]:
                name = names[record["counter_id"]["handle"]]
                totals[name] = totals.get(name, 0) + record["value"]
            for name, total in totals.items():
                self._records.sample(f"{agent} {name}", "", dispatch.get(_TIMES[0], 0), total)

    def _agent(self, agent: Any) -> str:
        node = self._agents.get(agent["handle"]) if agent else None
        return "Agent" if node is None else f"Agent {node}"

"""Small traces for the tests: Perfetto through its own package, and one run in every format."""

import csv
import json
import sqlite3
from contextlib import closing

from hypothesis import HealthCheck, settings
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as pb

from traces.otf2_stand_in import write_archive

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)


def packet(**fields):
    return pb.TracePacket(**{"trusted_packet_sequence_id": 1, **fields})


def event(ts, type, name=None, track=1, outer=None, **fields):
    body = {"type": type, "name": name, "track_uuid": track, **fields}
    return packet(timestamp=ts, track_event=body, **(outer or {}))


def serialize(*packets):
    return pb.Trace(packet=packets).SerializeToString()


def rows(trace):
    return [(row.name, row.ts, row.dur, row.depth) for row in trace.slices]


# Kind, operation, name, start and end; a record's correlation id is its position from 1.
RUN = [
    ("HIP_RUNTIME_API_EXT", "hipLaunchKernel", "hipLaunchKernel", 1000, 1500),
    ("HSA_CORE_API", "hsa_signal_create", "hsa_signal_create", 1100, 1200),
    ("KERNEL_DISPATCH", "KERNEL_DISPATCH_COMPLETE", "add(int*, int)", 1600, 1900),
    ("MEMORY_COPY", "MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_HOST_TO_DEVICE", 2000, 2400),
    ("MARKER_CORE_RANGE_API", "roctxThreadRangeA", "my range", 2500, 2900),
    ("MARKER_CORE_RANGE_API", "roctxMarkA", "my mark", 3000, 3000),
    ("ROCDECODE_API_EXT", "rocDecDecodeFrame", "rocDecDecodeFrame", 3100, 3300),
    ("MEMORY_ALLOCATION", "MEMORY_ALLOCATION_FREE", "MEMORY_ALLOCATION_FREE", 3400, 3500),
]
DOMAINS = {"HIP": "hip_api", "HSA": "hsa_api", "MAR": "marker_api", "ROC": "rocdecode_api"}


def domain(kind):
    return DOMAINS.get(kind[:3], kind.lower())


def json_process(records=RUN, pid=7):
    buffers = {"hip_api": [], "scratch_memory": []}
    for number, (kind, _, _, start, end) in enumerate(records):
        record = {"kind": number, "operation": 0, "thread_id": pid}
        record |= {"correlation_id": {"internal": number + 1, "external": 0}}
        record |= {"start_timestamp": start, "end_timestamp": end}
        if kind == "KERNEL_DISPATCH":
            ids = {"agent_id": {"handle": 90}, "queue_id": {"handle": 1}}
            record["dispatch_info"] = {"kernel_id": number, **ids}
        elif kind.startswith("MEMORY"):
            record["agent_id"] = {"handle": 90}
        else:
            record["args"] = [{"type": "int", "name": "flags", "value": "3"}]
        buffers.setdefault(domain(kind), []).append(record)
    return {
        "metadata": {"pid": pid},
        "agents": [{"id": {"handle": 90}, "node_id": 1, "logical_node_id": 1}],
        "counters": [{"id": {"handle": 5}, "name": "SQ_WAVES"}],
        "strings": {
            "buffer_records": [{"kind": r[0], "operations": [r[1]]} for r in records],
            "marker_api": [
                {"key": n, "value": r[2]} for n, r in enumerate(records, 1) if "MARKER" in r[0]
            ],
        },
        "kernel_symbols": [
            {"kernel_id": n, "formatted_kernel_name": r[2]} for n, r in enumerate(records)
        ],
        "callback_records": {"counter_collection": []},
        "buffer_records": buffers,
    }


def write_json(path, *processes):
    path.write_text(json.dumps({"rocprofiler-sdk-tool": list(processes or [json_process()])}))
    return path


def write_pftrace(path, records=RUN):
    packets = []
    for kind, _, name, start, end in records:
        if kind != "MEMORY_ALLOCATION":  # rocprofv3 draws these as counters
            name += " [clone .kd]" * (kind == "KERNEL_DISPATCH")
            packets += [event(start, BEGIN, name, categories=[domain(kind)]), event(end, END)]
    path.write_bytes(serialize(*packets))
    return path


def write_otf2(path, records=RUN):
    events = []
    for kind, operation, name, start, end in records:
        if operation != "roctxMarkA":
            events += [(start, name, domain(kind)), (end, name, None)]
    return write_archive(path, {"Thread 7": sorted(events, key=lambda each: each[0])})


def write_csv(path, records=RUN):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        ids = ["Process_Id", "Thread_Id", "Correlation_Id"]
        writer.writerow(["Domain", "Function", *ids, "Start_Timestamp", "End_Timestamp"])
        for number, (kind, _, name, start, end) in enumerate(records, 1):
            if "API" in kind:
                writer.writerow([kind, name, 7, 7, number, start, end])
    return path


_TABLES = {
    "string": "string",
    "event": "category_id, stack_id, extdata",
    "arg": "event_id, name, value",
    "info_process": "pid",
    "info_thread": "tid",
    "info_agent": "absolute_index",
    "info_kernel_symbol": "display_name",
    "info_pmc": "name, units, agent_id",
    "pmc_event": "event_id, pmc_id, value",
    "track": "name_id, pid, tid",
    "sample": "event_id, timestamp, track_id",
    "region": "event_id, start, end, pid, tid, name_id",
    "kernel_dispatch": "event_id, start, end, pid, agent_id, kernel_id, queue_id",
    "memory_copy": "event_id, start, end, pid, dst_agent_id, name_id",
    "memory_allocate": "event_id, start, end, pid, agent_id, level, type",
}
_VIEWS = {"regions": "region", "kernels": "kernel_dispatch", "memory_copies": "memory_copy"}
_VIEWS["memory_allocations"] = "memory_allocate"
GUID = "00000e85_e65d_765d_b7d4_edaca75d7b95"


def write_rocpd(path, records=RUN):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA page_size = 512")

        def add(kind, *values):
            marks = ", ".join("?" * len(values))
            sql = f"INSERT INTO rocpd_{kind}_{GUID} VALUES (NULL, 'g', {marks})"
            return db.execute(sql, values).lastrowid

        for kind, columns in _TABLES.items():
            db.execute(
                f"CREATE TABLE rocpd_{kind}_{GUID} (id INTEGER PRIMARY KEY, guid, {columns})"
            )
            db.execute(f"CREATE VIEW rocpd_{kind} AS SELECT * FROM rocpd_{kind}_{GUID}")
        join = "R JOIN rocpd_event E ON E.id = event_id JOIN rocpd_string S ON S.id = category_id"
        for view, kind in _VIEWS.items():
            columns = "S.string AS category, S.string AS name, start, end"
            db.execute(f"CREATE VIEW {view} AS SELECT {columns} FROM rocpd_{kind} {join}")
        db.execute(
            "CREATE VIEW regions_and_samples AS SELECT category FROM regions"
            f" UNION ALL SELECT S.string FROM rocpd_sample {join}"
        )
        add("info_process", 7), add("info_thread", 8), add("info_agent", 1)
        for number, (kind, operation, name, start, end) in enumerate(records, 1):
            extdata = json.dumps({"message": name} if "MARKER" in kind else {})
            own = add("event", add("string", kind), number, extdata)
            if kind == "KERNEL_DISPATCH":
                add("kernel_dispatch", own, start, end, 1, 1, add("info_kernel_symbol", name), 1)
                add("pmc_event", own, add("info_pmc", "SQ_WAVES", "", 1), 64)
            elif kind == "MEMORY_COPY":
                add("memory_copy", own, start, end, 1, 1, add("string", name))
            elif kind == "MEMORY_ALLOCATION":
                add("memory_allocate", own, start, end, 1, 1, "REAL", "FREE")
            elif start == end:
                add("sample", own, start, add("track", add("string", kind), 1, 1))
            else:
                add("region", own, start, end, 1, 1, add("string", operation))
                add("arg", own, "flags", "3")
    return path


def write_run(folder):
    return {
        "json": write_json(folder / "out_results.json"),
        "perfetto": write_pftrace(folder / "out_results.pftrace"),
        "otf2": write_otf2(folder / "out_results.otf2"),
        "csv": write_csv(folder / "out_api_trace.csv"),
        "rocpd": write_rocpd(folder / "out_results.db"),
    }


def write_timemory(path, *nodes, metric="wall_clock"):
    """Each node is a prefix, a depth and a count."""
    graph = [{"prefix": p, "depth": d, "entry": {"laps": n, "repr_data": 0.5}} for p, d, n in nodes]
    data = {"unit_repr": "sec", "ranks": [{"rank": 0, "graph": graph}]}
    path.write_text(json.dumps({"timemory": {metric: data}}))
    return path


def write_causal(path, *runs, root="rocprofsys", address=1):
    """Each run is a virtual speed-up, a duration and a number of visits."""
    info = {"file": "main.cpp", "line": 14, "dfunc": "slow()"}
    experiments = [
        {
            "virtual_speedup": virtual,
            "duration": duration,
            "selection": {"symbol_address": address, "info": info},
            "progress_points": [{"name": "round", "delta": visits}],
        }
        for virtual, duration, visits in runs
    ]
    path.write_text(json.dumps({root: {"causal": {"records": [{"experiments": experiments}]}}}))
    return path

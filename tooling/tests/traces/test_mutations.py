"""Whatever happens to a file, all that we do with it gives a result or our own error."""

import json
import random
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from rocmtest import traces
from rocmtest.traces.formats import read_any
from rocmtest.traces.summary import summarize
from traces import builders, mutations
from traces.builders import BEGIN, COUNTER, END, event, packet, serialize

ROUNDS = 100
CSVS = {
    "kernels.csv": "Kernel_Name,Agent_Id,Queue_Id,Start_Timestamp,End_Timestamp\nk,1,2,10,20\n",
    "counters.csv": "Agent_Id,Counter_Name,Counter_Value,Start_Timestamp\n1,SQ,2.5,10\n1,SQ,3,20\n",
    "rocprof.csv": "KernelName,gpu-id,pid,BeginNs,EndNs,SQ\nk,1,7,10,20,2.5\nk,2,7,15,30,1\n",
    "quotes.csv": '"Name","Calls","TotalDurationNs"\n"a "b" c",1,10\n"d",2,20\n',
    "stats.csv": "Name,Calls,TotalDurationNs,Percentage\nf,1,10,100.0\n",
}
CHROME = [
    {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "GPU"}},
    {"ph": "X", "pid": 1, "name": "a", "ts": 1, "dur": "2.5", "bind_id": 1, "flow_out": True},
    {"ph": "s", "pid": 1, "cat": "c", "ts": 2, "id": 1},
    {"ph": "f", "pid": 1, "cat": "c", "ts": 3, "id": 1},
    {"ph": "B", "pid": 1, "ts": 4, "args": {"k": 1}, "bind_id": 1, "flow_in": True},
    {"ph": "b", "tid": 2, "ts": 4, "id2": {"local": "0x1"}, "scope": "s"},
    {"ph": "C", "name": "memory", "ts": 5, "args": {"used": 3}},
]
JSONS = ["out_results.json", "wall.json", "tree.json", "causal.json", "chrome.json"]
OTF2_PARTS = ["out_results.otf2", "out_results.def", "out_results/0.evt", "out_results/0.def"]
BY_MEANING = dict.fromkeys(JSONS, "json") | dict.fromkeys([*CSVS, "out_api_trace.csv"], "csv")
BY_MEANING |= {"rich.pftrace": "perfetto", "out_results.db": "database"}
CASES = [*BY_MEANING.items(), *((name, "bytes") for name in [*BY_MEANING, *OTF2_PARTS])]
CASES += [("out_results.json", "gzip"), ("chrome.json", "gzip")]


def write_inputs(folder):
    builders.write_run(folder)
    builders.write_timemory(folder / "wall.json", ("|0>>> main", 0, 1), ("|0>>> |_f", 1, 2))
    node = {"prefix": "main", "tid": [0], "inclusive": {"entry": {"laps": 1, "repr_data": 2}}}
    graph = [[{"node": node, "children": [{"node": node, "children": []}]}]]
    (folder / "tree.json").write_text(json.dumps({"timemory": {"wall": {"graph": graph}}}))
    builders.write_causal(folder / "causal.json", (0, 10, 1), (0, 11, 1), (50, 8, 1), (50, 7, 1))
    (folder / "chrome.json").write_text(json.dumps({"traceEvents": CHROME}))
    for name, text in CSVS.items():
        (folder / name).write_text(text)
    clocks = [{"clock_id": 6, "timestamp": 9}, {"clock_id": 64, "is_incremental": True}]
    notes = [{"name": "d", "dict_entries": [{"name_iid": 1, "string_value": "s"}]}]
    extra = {"extra_counter_track_uuids": [2], "extra_counter_values": [5]}
    rich = serialize(
        packet(sequence_flags=1, trace_packet_defaults={"timestamp_clock_id": 64}),
        packet(clock_snapshot={"clocks": clocks}, interned_data={"event_names": [{"iid": 1}]}),
        packet(track_descriptor={"uuid": 2, "counter": {"unit_multiplier": 8}}),
        event(1, BEGIN, name_iid=1, debug_annotations=notes, flow_ids=[1]),
        event(1, None, "whole", legacy_event={"phase": ord("X"), "duration_us": 1}, **extra),
        event(1, None, legacy_event={"phase": ord("s"), "unscoped_id": 1, "tid_override": 2}),
        event(1, COUNTER, track=2, counter_value=3),
        packet(compressed_packets=zlib.compress(serialize(event(1, END)))),
    )
    (folder / "rich.pftrace").write_bytes(rich)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("run"))
    return folder


def use(path):
    content = read_any(path)
    list(summarize(content, 5))
    if isinstance(content, traces.Trace):
        texts = [*content.slices.name, *content.slices.category]
        texts += [key for i in range(len(content.slices)) for key in content.annotations(i)]
        texts += [track.name for track in content.tracks]
        texts += [text for counter in content.counters for text in (counter.name, counter.unit)]
        assert all(isinstance(text, str) for text in texts)
        assert all(0 <= index < len(content.slices) for flow in content.flows for index in flow)
    for check in checks_of(content, path):
        with suppress(traces.TraceCheckError):
            check()


def checks_of(content, path):
    if isinstance(content, traces.Trace):
        yield lambda: traces.check_integrity(content)
        yield lambda: traces.check_slices(content, [traces.Expected("absent")])
        yield lambda: traces.check_counters(content, ["absent"])
        yield lambda: traces.check_annotations(content, {"absent": 1})
        yield lambda: traces.check_agreement(content, replace(content, source="copy"))
        if content.format == "rocpd":
            yield lambda: traces.check_rocpd(path)
    elif isinstance(content, traces.Profile):
        yield lambda: traces.check_timemory(content, [traces.Expected("absent")])
    elif isinstance(content, traces.CausalProfile):
        yield lambda: traces.check_causal(content, [traces.ExpectedSpeedup("", "", 50, 0, 1)])


def outcome(path, entry, how, seed):
    """What comes of reading `entry` once `path` is damaged."""
    original = path.read_bytes()
    try:
        mutate = getattr(mutations, f"of_{how}")
        path.write_bytes(mutate(path if how == "database" else original, random.Random(seed)))
        use(entry)
    except traces.TraceError as error:
        message = str(error)
    else:
        return "read"
    finally:
        path.write_bytes(original)
    assert str(entry.parent) in message
    assert "\x1b" not in message
    return "refused"


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("name", "how"), CASES)
def test_a_damaged_file_is_read_or_refused(folder, name, how):
    entry = folder / (OTF2_PARTS[0] if name in OTF2_PARTS else name)
    use(entry)
    seen = Counter(outcome(folder / name, entry, how, seed) for seed in range(ROUNDS))
    assert seen["refused"]
    assert seen["read"] or how in ("bytes", "gzip")

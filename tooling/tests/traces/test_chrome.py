"""Chrome's JSON, as PyTorch and rocprof v1 write it."""

import gzip
import json

import pytest

from rocmtest.traces import ProblemKind, TraceError, Track, read_trace
from traces.builders import rows


def event(ph, ts, name="f", **fields):
    return {"ph": ph, "ts": ts, "name": name, "pid": 1, "tid": 2, **fields}


@pytest.fixture
def read(tmp_path):
    def read(*events):
        (path := tmp_path / "t.json").write_text(json.dumps({"traceEvents": events}))
        return read_trace(path)

    return read


def in_microseconds(trace):
    return [(name, ts // 1000, dur // 1000, depth) for name, ts, dur, depth in rows(trace)]


@pytest.mark.parametrize("frame", ['{"traceEvents": [%s]}', "[%s]", " [%s", "[%s,\n"])
@pytest.mark.parametrize(("name", "pack"), [("t.json.gz", gzip.compress), ("t.trace", bytes)])
def test_an_object_or_a_list_that_may_be_left_open(tmp_path, frame, name, pack):
    text = frame % json.dumps(event("X", 4, dur=2, cat="cpu_op"))
    (tmp_path / name).write_bytes(pack(text.encode()))
    trace = read_trace(tmp_path / name)
    assert (trace.format, list(trace.slices)) == ("chrome", [("cpu_op", "f", 0, 4000, 2000, 0)])


def test_times_keep_their_nanoseconds(read):
    trace = read(
        event("X", 7654321098765.432, dur=0.007), event("X", "1712345678901234", dur="1.5")
    )
    assert rows(trace) == [("f", 7654321098765432, 7, 0), ("f", 1712345678901234000, 1500, 0)]


def test_nesting_of_events_at_one_time(read):
    trace = read(
        *(event("B", 1, "first"), event("X", 5, "inner", dur=1), event("X", 5, "outer", dur=3)),
        *(event("E", 5, "first"), event("B", 9, "brief"), event("i", 9, "last")),
        event("E", 9, "brief"),
    )
    expected = [("first", 1, 4, 0), ("outer", 5, 3, 0), ("inner", 5, 1, 1), ("brief", 9, 0, 0)]
    assert (in_microseconds(trace), trace.problems) == ([*expected, ("last", 9, 0, 1)], ())


def test_a_slice_that_outlasts_its_parent_is_kept_and_holds_no_other(read):
    times = [(0, 20), (1, 5), (3, 7), (4, 1), (7, 1)]
    trace = read(*(event("X", ts, dur=dur) for ts, dur in times))
    assert list(trace.slices.depth) == [0, 1, 1, 2, 1]


def test_tracks_and_arguments(read):
    trace = read(
        {},
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "GPU3"}},
        event("M", 0, "thread_name", args={"name": "stream"}),
        *(event("B", 1, pid="1", tid="2", args={"a": 1}), event("E", 9, args={"b": [2]})),
        event("X", 2, dur=1, pid="Spans", tid="Profiler"),
        *(event("b", 3, cat="io", id="0x5"), event("e", 4, cat="io", id="0x5", pid=8)),
        *(event("n", 5, cat="io", id2={"local": "0x5"}), event("i", 6, s="g")),
    )
    assert [trace.tracks[row.track] for row in trace.slices] == [
        *(Track("GPU3 stream", 1, 2), Track("Spans Profiler")),
        *(Track("io 0x5"), Track("io 0x5", 1), Track("Global instants")),
    ]
    assert (trace.annotations(0), trace.problems) == ({"a": 1, "b": [2]}, ())


def test_flows(read):
    trace = read(
        *(event("s", 1, id=4), event("X", 1, dur=2), event("f", 5, id=4, tid=7, bp="e")),
        event("X", 5, dur=2, tid=7, bind_id="0x1", flow_out=True),
        *(event("X", 8, dur=2, bind_id="0x1", flow_in=True), event("s", 9, id=5)),
        *(event("f", 11, id=5, tid=7), event("X", 12, dur=1), event("X", 13, dur=1, tid=7)),
    )
    assert trace.flows == ((0, 1), (1, 2), (2, 4))


def test_counters(read):
    trace = read(
        event("C", 2, "mem", args={"used": 5, "free": "1.5"}),
        event("C", 1, "mem", args={"used": 4}),
    )
    found = [(c.name, list(c.ts), list(c.values)) for c in trace.counters]
    assert found == [("mem used", [1000, 2000], [4, 5]), ("mem free", [2000], [1.5])]


@pytest.mark.parametrize(
    ("flawed", "kind"),
    [
        (event("B", 1), ProblemKind.UNFINISHED),
        (event("X", 1, dur=-2), ProblemKind.NEGATIVE_DURATION),
        *((each, ProblemKind.LOST_DATA) for each in (event("E", 1), event("X", 1), event("?", 1))),
        *((event("i", ts), ProblemKind.LOST_DATA) for ts in (-1, "soon", 1e300, float("inf"))),
    ],
)
def test_a_flaw_is_reported(read, flawed, kind):
    assert [problem.kind for problem in read(flawed, event("O", 1)).problems] == [kind]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"[1, 2]", "no event of Chrome's format"),
        (b'[{"ph": "i"}, 2]', "event 1 is not an object"),
        (b'[{"ph": "i", "name": []}]', "name is not text"),
        (b'{"traceEvents": [{"ph": "i", "ts": 1}', "truncated JSON"),
        (b'[{"ph": "i", "args": {}', "truncated JSON"),
        (b"[" + b'{"ph": "B", "ts": 1},' * 10_001, "nested more than 10,000 deep"),
        (gzip.compress(b"[" + b'{"ph":"i"},' * 1_000_000), "holds too much for its size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, data, message):
    (tmp_path / "t.json").write_bytes(data)
    with pytest.raises(TraceError, match=message):
        read_trace(tmp_path / "t.json")

import gzip
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as pb

from rocmtest.traces import Flow, ProblemKind, Span, TraceError, Track, read_trace, write_perfetto
from rocmtest.traces.perfetto import framing, parse_perfetto
from traces.builders import BEGIN, COUNTER, END, INSTANT, event, packet, rows, seeded, serialize


def read(*packets):
    return parse_perfetto("t.pftrace", serialize(*packets))


def details(trace):
    return {problem.detail: problem.count for problem in trace.problems}


def interning(name, **fields):
    tables = {"event_names": [{"iid": 1, "name": name}]}
    tables["event_categories"] = [{"iid": 1, "name": f"{name}s"}]
    return packet(sequence_flags=1, interned_data=tables, **fields)


def snapshot(*clocks, **fields):
    listed = [{"clock_id": id, "timestamp": ts, **dict(more)} for id, ts, *more in clocks]
    return packet(clock_snapshot={"clocks": listed, **fields})


def test_events_are_sorted_and_an_end_closes_the_newest_slice():
    trace = read(event(2, BEGIN, "b"), event(9, END), event(1, BEGIN, "a"), event(5, END))
    assert rows(trace) == [("a", 1, 8, 0), ("b", 2, 3, 1)]
    assert not trace.problems


def test_unfinished_slices_and_stray_ends_are_reported():
    trace = read(event(1, END), event(2, BEGIN, "a"))
    assert rows(trace) == [("a", 2, -1, 0)]
    assert [p.kind for p in trace.problems] == [ProblemKind.UNFINISHED, ProblemKind.LOST_DATA]


# The expected rows of the next two tests come from trace processor v52.
def test_instants_at_one_time_nest():
    kinds = [(INSTANT, "i"), (INSTANT, "j"), (BEGIN, "b"), (END, None), (INSTANT, "k")]
    kinds += [(END, None), (INSTANT, "l")]
    trace = read(event(1, BEGIN, "a"), *(event(2, *kind) for kind in kinds))
    expected = [("a", 1, 1, 0), ("i", 2, 0, 1), ("j", 2, 0, 2), ("b", 2, 0, 1), ("k", 2, 0, 1)]
    assert rows(trace) == [*expected, ("l", 2, 0, 0)]


@pytest.mark.parametrize("b_ends", [3, 4])
def test_a_named_end_closes_its_own_slice(b_ends):
    trace = read(
        *(event(1, BEGIN, "a"), event(2, BEGIN, "b"), event(3, END, "a"), event(b_ends, END, "b")),
        *(event(5, BEGIN, "c"), event(6, END, "x"), event(7, END)),
    )
    assert rows(trace) == [("a", 1, 2, 0), ("b", 2, 1, 1), ("c", 5, 2, 0)]


def test_interned_names_belong_to_one_sequence_until_it_is_cleared():
    other = {"trusted_packet_sequence_id": 2}
    use = {"name_iid": 1, "category_iids": [1]}
    trace = read(
        *(interning("a"), interning("b", **other), event(1, INSTANT, **use)),
        *(event(2, INSTANT, outer=other, **use), interning("c"), event(3, INSTANT, **use)),
        event(4, INSTANT, name_iid=9),
    )
    assert [row[:2] for row in trace.slices] == [("as", "a"), ("bs", "b"), ("cs", "c"), ("", "")]
    assert details(trace) == {"events whose interned name or category was never defined": 1}


def test_tracks_come_from_descriptors_and_defaults():
    trace = read(
        packet(track_descriptor={"uuid": 5, "thread": {"pid": 10, "tid": 11}}),
        packet(track_descriptor={"uuid": 6, "parent_uuid": 5, "static_name": "queue"}),
        packet(track_descriptor={"uuid": 7, "process": {"pid": 10, "process_name": "app"}}),
        packet(sequence_flags=1, trace_packet_defaults={"track_event_defaults": {"track_uuid": 5}}),
        *(event(ts, BEGIN, "x", track=track) for ts, track in enumerate([None, 6, 7, 5], 1)),
    )
    found = [trace.tracks[number] for number in trace.slices.track]
    assert found[:3] == [Track("Thread 11", 10, 11), Track("queue", 10, 11), Track("app", 10)]
    assert list(trace.slices.depth) == [0, 0, 0, 1]


def test_incremental_timestamps_add_up_and_can_be_overridden():
    trace = read(
        packet(sequence_flags=1, trace_packet_defaults={"timestamp_clock_id": 64}),
        snapshot((6, 5000), (64, 2, ("is_incremental", True), ("unit_multiplier_ns", 1000))),
        event(1, BEGIN, "a"),
        event(9, INSTANT, "absolute", track=2, outer={"timestamp_clock_id": 6}),
        packet(timestamp=2, track_descriptor={"uuid": 3}),
        event(0, INSTANT, "same"),
        event(1, END),
    )
    assert rows(trace) == [("absolute", 9, 0, 0), ("a", 6000, 3000, 0), ("same", 8000, 0, 1)]


def test_other_clocks_use_the_latest_snapshot_and_may_take_several_steps():
    def at(ts, clock):
        return event(ts, INSTANT, str(clock), outer={"timestamp_clock_id": clock})

    trace = read(
        *(snapshot((6, 1000), (3, 100)), snapshot((6, 5000), (3, 200)), snapshot((3, 0), (1, 70))),
        *(at(50, 3), at(150, 3), at(250, 3), at(80, 1), at(5, 4)),
    )
    assert list(trace.slices.ts) == [910, 950, 1050, 5050]
    assert details(trace) == {"events without a timestamp on a known clock": 1}


def test_the_primary_clock_need_not_be_boottime():
    trace = read(
        snapshot((6, 1000), (3, 100), primary_trace_clock=3),
        event(1010, INSTANT, "a", outer={"timestamp_clock_id": 6}),
    )
    assert rows(trace) == [("a", 110, 0, 0)]


def test_legacy_events():
    def legacy(delta, phase, name=None, **fields):
        body = {"phase": ord(phase), **fields}
        return packet(track_event={"timestamp_delta_us": delta, "name": name, "legacy_event": body})

    trace = read(
        packet(
            sequence_flags=1, thread_descriptor={"pid": 1, "tid": 2, "reference_timestamp_us": 9}
        ),
        *(legacy(1, "B", "a"), legacy(1, "X", "x", duration_us=3), legacy(1, "I", "i")),
        *(legacy(0, "b", "async", unscoped_id=4), legacy(5, "E"), legacy(1, "e", unscoped_id=4)),
        legacy(1, "M"),
    )
    expected = [("a", 10000, 7000, 0), ("x", 11000, 3000, 1), ("i", 12000, 0, 2)]
    assert rows(trace) == [*expected, ("async", 12000, 6000, 0)]
    assert details(trace) == {"events of a kind that this reader does not know": 1}


def phased(ts, phase, name="f", **fields):
    body = {"name": name, "legacy_event": {"phase": ord(phase), **fields}}
    return packet(timestamp=ts * 1000, track_event=body)


THREAD = packet(sequence_flags=1, thread_descriptor={"pid": 1, "tid": 2})


def test_legacy_phases_imply_their_tracks():
    trace = read(
        THREAD,
        phased(1, "X", "work", duration_us=20),
        *(phased(2, "S", "read", global_id=1), phased(3, "S", "write", global_id=1)),
        *(phased(4, "T", "read", global_id=1), phased(5, "F", "read", global_id=1)),
        phased(6, "F", "write", global_id=1),
        *(phased(7, "b", "ours", local_id=1), phased(8, "n", "theirs", local_id=1, pid_override=5)),
        phased(9, "e", "ours", local_id=1),
        phased(10, "i", "everywhere", instant_event_scope=1),
        *(phased(11, "i", "other", tid_override=3), phased(12, "i", "own", tid_override=2)),
        *(phased(13, "M", "thread_name"), phased(13, "O"), phased(13, "C")),
    )
    assert [(name, dur // 1000, depth) for name, _, dur, depth in rows(trace)] == [
        *[("work", 20, 0), ("read", 3, 0), ("write", 3, 0), ("read", 0, 1), ("ours", 2, 0)],
        *[("theirs", 0, 0), ("everywhere", 0, 0), ("other", 0, 0), ("own", 0, 1)],
    ]
    assert not trace.problems


def test_legacy_flows():
    def whole(ts, tid=2, **fields):
        return phased(ts, "X", duration_us=5, tid_override=tid, **fields)

    trace = read(
        THREAD,
        *(whole(0, bind_id=7, flow_direction=2), whole(10, bind_id=7, flow_direction=3)),
        *(whole(20, bind_id=7, flow_direction=1), whole(30, bind_id=7, flow_direction=1)),
        *(phased(31, "s", unscoped_id=7), whole(40, 3)),
        phased(41, "t", unscoped_id=7, tid_override=3),
        *(whole(50), phased(51, "f", unscoped_id=7), whole(60)),
        phased(61, "f", "another name", unscoped_id=7, bind_to_enclosing=True),
    )
    assert trace.flows == ((0, 1), (1, 2), (1, 3), (3, 4), (4, 6))
    assert (len(trace.slices), trace.problems) == (7, ())


def test_counters_are_scaled_summed_and_sorted():
    def track(uuid, name, **counter):
        return packet(track_descriptor={"uuid": uuid, "name": name, "counter": counter})

    trace = read(
        track(1, "bytes", unit=3, unit_multiplier=1024),
        track(2, "total", is_incremental=True, unit_name="J"),
        event(9, COUNTER, counter_value=2),
        event(3, COUNTER, double_counter_value=0.5),
        event(2**64 - 5, COUNTER, counter_value=7),
        event(4, COUNTER, track=2, counter_value=10),
        event(5, INSTANT, "i", 3, extra_counter_track_uuids=[2], extra_counter_values=[5]),
    )
    found = [(c.name, c.unit, list(c.ts), list(c.values)) for c in trace.counters]
    assert found == [("bytes", "bytes", [3, 9], [512, 2048]), ("total", "J", [4, 5], [10, 15])]
    assert details(trace) == {"events whose timestamp or duration wrapped below zero": 1}


def test_each_sequence_sums_its_own_increments():
    def sample(ts, sequence):
        return event(ts, COUNTER, counter_value=5, outer={"trusted_packet_sequence_id": sequence})

    track = packet(track_descriptor={"uuid": 1, "counter": {"is_incremental": True}})
    samples = [sample(1, 1), sample(2, 2), sample(3, 1), packet(sequence_flags=1), sample(4, 1)]
    assert list(read(track, *samples).counters[0].values) == [5, 5, 10, 5]


def test_annotations_of_every_type_from_both_ends():
    tables = {"debug_annotation_names": [{"iid": 1, "name": "interned"}]}
    tables["debug_annotation_string_values"] = [{"iid": 1, "str": b"text"}]
    old = {"nested_type": 2, "array_values": [{"int_value": 0}, {"string_value": "s"}]}
    notes = [
        {"name_iid": 1, "string_value_iid": 1},
        {"name": "int", "int_value": -3},
        {"name": "false", "bool_value": False},
        {"name": "nothing"},
        {"name": "dict", "dict_entries": [{"name": "l", "array_values": [{"double_value": 0.5}]}]},
        {
            "name": "old",
            "nested_value": {"nested_type": 1, "dict_keys": ["k"], "dict_values": [old]},
        },
    ]
    trace = read(
        packet(sequence_flags=1, interned_data=tables),
        event(1, BEGIN, "a", debug_annotations=notes),
        packet(sequence_flags=1),
        event(2, END, debug_annotations=[{"name": "return", "string_value": "ok"}]),
    )
    expected = {"interned": "text", "int": -3, "false": False, "nothing": None, "return": "ok"}
    assert trace.annotations(0) == expected | {"dict": {"l": [0.5]}, "old": {"k": [0, "s"]}}


def test_a_flow_runs_until_it_is_terminated():
    uses = ["flow_ids", "flow_ids", "terminating_flow_ids", "flow_ids"]
    trace = read(*(event(ts, INSTANT, "x", **{use: [7]}) for ts, use in enumerate(uses, 1)))
    assert trace.flows == (Flow(0, 1), Flow(1, 2))


def test_a_flow_points_from_the_slice_that_began_first():
    trace = read(event(1, BEGIN), event(2, INSTANT, flow_ids=[7]), event(3, END, flow_ids=[7]))
    assert trace.flows == (Flow(0, 1),)


def compressed(*packets):
    return packet(compressed_packets=zlib.compress(serialize(*packets)))


def test_compressed_packets_share_the_sequence_state():
    begin = event(1, BEGIN, name_iid=1, debug_annotations=[{"name": "k", "uint_value": 4}])
    trace = read(interning("a"), compressed(compressed(begin)), compressed(event(3, END)))
    assert rows(trace) == [("a", 1, 2, 0)]
    assert trace.annotations(0) == {"k": 4}


def rank(name, track):
    return serialize(
        packet(trace_config={}, trusted_packet_sequence_id=9),
        interning(name, previous_packet_dropped=1),
        *(event(1, BEGIN, name_iid=1, track=track), event(2, END, track=track)),
    )


def test_concatenated_ranks_with_stray_zeros_and_gzip(tmp_path):
    path = tmp_path / "merged.proto.gz"
    path.write_bytes(gzip.compress(rank("a", 1) + b"\0") + gzip.compress(rank("b", 2) + b"\0\0"))
    trace = read_trace(path)
    assert rows(trace) == [("a", 1, 1, 0), ("b", 1, 1, 0)]
    assert not trace.problems


def test_lost_data_is_counted():
    stats = [packet(trace_stats={"buffer_stats": [{"chunks_discarded": n}]}) for n in (2, 3)]
    needy = event(5, INSTANT, name_iid=1, outer={"sequence_flags": 2})
    data = serialize(interning("a"), needy, packet(previous_packet_dropped=1), needy, *stats)
    trace = parse_perfetto("t", data + bytes(4096))
    assert rows(trace) == [("a", 5, 0, 0)]
    assert details(trace) == {
        "gaps where the profiler dropped packets": 1,
        "packets that depend on lost interned data": 1,
        "chunks_discarded in the profiler's own statistics": 3,
        "blocks of zero bytes in place of packets": 1,
    }


@pytest.mark.parametrize("compressed", [False, True])
def test_a_session_that_is_cut_after_its_statistics(compressed):
    read_once = packet(service_event={"read_tracing_buffers_completed": True})
    start = [packet(service_event={"tracing_started": True}), read_once, packet(trace_stats={})]
    rest = [event(1, INSTANT, "a"), event(2, INSTANT, "b"), read_once]
    for kept, cut in ((rest, False), (rest[:1], True)):
        zipped = [packet(compressed_packets=zlib.compress(serialize(*kept)))]
        found = details(read(*start, *(zipped if compressed else kept)))
        assert found == ({"the file ends before its tracing session does": 1} if cut else {})


GOOD = serialize(event(1, BEGIN, "a"))


def nested_compression(depth):
    return compressed(nested_compression(depth - 1)) if depth else event(1, INSTANT)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (GOOD + GOOD[:-1], f"offset {len(GOOD)}: truncated"),
        (GOOD + b"\n", f"offset {len(GOOD)}: truncated"),
        (GOOD + b"\n\x02\x5a\x7f", f"offset {len(GOOD)}: damaged packet"),
        (b'{"traceEvents": []}', "offset 0: damaged, or not a Perfetto trace"),
        (bytes(100), "no packets"),
        (b"\n\x04\x40\x01\x40\x02" + GOOD, "two timestamps"),
        (serialize(packet(service_event={"tracing_started": True})), "truncated: the statistics"),
        (
            serialize(packet(compressed_packets=zlib.compress(GOOD)[:-3])),
            "truncated: compressed data ends early",
        ),
        (
            serialize(packet(compressed_packets=zlib.compress(GOOD[:-1]))),
            "once decompressed, trunc",
        ),
        (serialize(nested_compression(5)), "nested more than 4 deep"),
        (b"\n\x04\xaa\x08\x01x", "zstd"),
        (GOOD * 10_001, "nested more than 10,000 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_offset_and_cause(data, message):
    with pytest.raises(TraceError, match=f"^t.pftrace: .*{message}"):
        parse_perfetto("t.pftrace", data)


@pytest.mark.parametrize("name", ["a", "a" * 300, "a" * 20_000], ids=len)
def test_plain_and_padded_lengths(name):
    begin = event(1, BEGIN, name)
    size = begin.ByteSize()
    length = bytes([size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14 | 0x80, 0])
    data = b"\n" + length + begin.SerializeToString() + serialize(begin, event(2, END))
    assert rows(parse_perfetto("t", data)) == [(name, 1, -1, 0), (name, 1, 1, 1)]


def test_packets_without_a_timestamp_do_not_shift_the_others():
    trace = read(event(0, BEGIN, "a"), event(None, INSTANT, "b"), packet(), event(7, END))
    assert rows(trace) == [("a", 0, 7, 0)]
    assert details(trace) == {"events without a timestamp on a known clock": 1}


call_trees = st.recursive(
    st.tuples(st.text(max_size=200), st.just([])),
    lambda inner: st.tuples(st.text(max_size=5), st.lists(inner, max_size=3)),
    max_leaves=12,
)


@seeded
@given(st.lists(call_trees, min_size=1, max_size=3), st.randoms(), st.integers(1, 300))
def test_what_the_real_schema_writes_is_read_back_in_any_order(forest, rng, chunk_bytes):
    packets, expected = [], []

    def add(tree, track, depth):
        start = len(packets) + 1
        note = [{"name": "start", "uint_value": start}]
        packets.append(event(start, BEGIN, tree[0], track, debug_annotations=note))
        for child in tree[1]:
            add(child, track, depth + 1)
        packets.append(event(len(packets) + 1, END, track=track))
        expected.append((tree[0], start, len(packets) - start, depth))

    for track, tree in enumerate(forest):
        add(tree, track, 0)
    rng.shuffle(packets)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(framing, "CHUNK_BYTES", chunk_bytes)
        trace = read(*packets)
    assert rows(trace) == sorted(expected, key=lambda row: row[1])
    assert [trace.annotations(i)["start"] for i in range(len(expected))] == list(trace.slices.ts)


times = st.integers(0, 12)


@seeded
@given(st.lists(st.builds(Span, st.sampled_from("ab"), st.text(max_size=3), times, times)))
def test_written_spans_come_back_even_when_they_overlap(tmp_path_factory, spans):
    path = tmp_path_factory.getbasetemp() / "spans.pftrace"
    write_perfetto(path, spans)
    trace = read_trace(path)
    found = [(trace.tracks[s.track].name, s.name, s.ts, s.dur) for s in trace.slices]
    assert sorted(found) == sorted((s.track, s.name, s.ts, s.dur) for s in spans)
    assert not trace.problems


def test_the_real_schema_reads_what_is_written(tmp_path):
    notes = {"ok": True, "n": -2, "s": 0.5, "why": "flaky"}
    write_perfetto(tmp_path / "t", [Span("gw0", "test_a", 5, 2, "passed", notes)])
    _, track, begin, end = pb.Trace.FromString((tmp_path / "t").read_bytes()).packet
    assert track.track_descriptor.name == "gw0"
    assert (begin.timestamp, begin.track_event.name, end.timestamp) == (5, "test_a", 7)
    assert begin.track_event.categories == ["passed"]
    assert read_trace(tmp_path / "t").annotations(0) == notes
    with pytest.raises(TraceError, match="duration -1"):
        write_perfetto(tmp_path / "t", [Span("gw0", "test_a", 5, -1)])

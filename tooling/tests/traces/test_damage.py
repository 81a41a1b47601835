"""Whatever happens to a file, reading it gives a result or our own error."""

import gc
import gzip
import zlib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmtest.traces import Trace, TraceError, files, read_trace
from rocmtest.traces.formats import read_any
from rocmtest.traces.summary import summarize
from traces.builders import (
    BEGIN,
    COUNTER,
    END,
    event,
    packet,
    seeded,
    serialize,
    write_causal,
    write_run,
    write_timemory,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run = write_run(folder)
    write_timemory(folder / "wall.json", ("|0>>> main", 0, 1))
    write_causal(folder / "causal.json", (0, 10, 1), (50, 8, 1))
    (folder / "out.json.gz").write_bytes(gzip.compress(run["json"].read_bytes()))
    clocks = [{"clock_id": 6, "timestamp": 9}, {"clock_id": 64, "is_incremental": True}]
    notes = [{"name": "d", "dict_entries": [{"name_iid": 1, "string_value": "s"}]}]
    rich = serialize(
        packet(sequence_flags=1, trace_packet_defaults={"timestamp_clock_id": 64}),
        packet(clock_snapshot={"clocks": clocks}, interned_data={"event_names": [{"iid": 1}]}),
        packet(track_descriptor={"uuid": 2, "counter": {"unit_multiplier": 8}}),
        event(1, BEGIN, name_iid=1, debug_annotations=notes, flow_ids=[1]),
        event(1, COUNTER, track=2, counter_value=3),
        packet(compressed_packets=zlib.compress(serialize(event(1, END)))),
    )
    (folder / "rich.pftrace").write_bytes(rich)
    return folder


WHOLE_OR_NOTHING = ["out_results.json", "out.json.gz", "out_results.db", "wall.json", "causal.json"]
OTF2_PARTS = ["out_results.otf2", "out_results.def", "out_results/0.evt", "out_results/0.def"]


def read_damaged(folder, name, damage):
    path = folder / name
    original = path.read_bytes()
    path.write_bytes(damage(bytearray(original)))
    try:
        content = read_any(folder / (OTF2_PARTS[0] if name in OTF2_PARTS else name))
        list(summarize(content, 5))
        if isinstance(content, Trace):
            return [content.flows, *map(content.annotations, range(len(content.slices)))]
        return content
    finally:
        path.write_bytes(original)


@pytest.mark.parametrize(
    "name", [*WHOLE_OR_NOTHING, *OTF2_PARTS, "rich.pftrace", "out_api_trace.csv"]
)
@settings(seeded, max_examples=10)
@given(st.randoms(use_true_random=True))
def test_flipped_and_cut_bytes(folder, name, rng):
    def damage(data):
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] ^= rng.choice([1, 2, 16, 128, 255])
        return data[: rng.choice([None, None, None, rng.randrange(len(data))])]

    for _ in range(12):
        with suppress(TraceError):
            assert read_damaged(folder, name, damage) is not None


@pytest.mark.parametrize("name", [*WHOLE_OR_NOTHING, *OTF2_PARTS])
@settings(seeded, max_examples=20)
@given(st.floats(0, 1))
def test_a_cut_file_never_reads_as_a_shorter_one(folder, name, fraction):
    with pytest.raises(TraceError, match=r"offset \d+: "):
        read_damaged(folder, name, lambda data: data[: int(fraction * (len(data) - 2))])


@pytest.mark.parametrize(
    "name", ["out_results.pftrace", "out_results.json", "out_results.db", "out_api_trace.csv"]
)
def test_content_decides_only_when_the_name_does_not(folder, tmp_path, name):
    expected = list(read_trace(folder / name).slices)
    for suffix in (".bin", ".pftrace", ".json", ".csv", ".otf2", ".db"):
        (copy := tmp_path / f"copy{suffix}").write_bytes((folder / name).read_bytes())
        if suffix == ".bin" or name.endswith(suffix):
            assert list(read_trace(copy).slices) == expected
        else:
            with pytest.raises(TraceError, match=rf"copy\{suffix}: offset \d+: "):
                read_trace(copy)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        *((f"t.{s}", b"", "offset 0: the file is empty") for s in ("proto", "otf2", "csv", "db")),
        ("t.txt", b"hello", "not a Perfetto, OTF2, JSON, CSV or ROCpd file"),
        ("t.json", b'{"traceEvents": []}', "not a profiler's JSON"),
        ("t.json", b'{"rocprofiler-sdk-tool": []}', "no process"),
        ("t.json", '{"é": [1, 2'.encode(), "offset 12: truncated JSON"),
        ("t.json", b"[" * 1_000_000, "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_empty_and_foreign_files(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(TraceError, match=message):
        read_trace(tmp_path / name)
    assert gc.isenabled()


def test_all_compressed_parts_of_a_file_share_one_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED", 3 << 20)
    part = packet(compressed_packets=zlib.compress(bytes(2 << 20)))
    (tmp_path / "t.pftrace").write_bytes(serialize(part, part))
    (tmp_path / "t.json.gz").write_bytes(gzip.compress(bytes(4 << 20)))
    for name in ("t.pftrace", "t.json.gz"):
        with pytest.raises(TraceError, match="decompresses to more than 3 MiB"):
            read_trace(tmp_path / name)

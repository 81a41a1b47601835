"""A small file cannot ask for much time or memory."""

import gzip
import random
import sqlite3
import zlib
from contextlib import closing

import pytest

from rocmtest.traces import TraceError, allowance, formats, read_trace
from rocprofiler_sdk.pytest_utils.dotdict import load_dotdict
from traces.builders import BEGIN, END, GUID, INSTANT, event, packet, serialize, write_rocpd
from traces.otf2_stand_in import write_archive

MIB = 1 << 20
TOO_LARGE = "decompresses to more than 32 MiB plus 200 times its size"
TOO_DENSE = "steps plus 20 for each byte"
PADDING = serialize(packet(synchronization_marker=random.Random(0).randbytes(MIB)))


def packed(data):
    return serialize(packet(compressed_packets=zlib.compress(data)))


@pytest.fixture
def few_steps(monkeypatch):
    """The same rule, but a file that breaks it is quick to make."""
    monkeypatch.setattr(allowance, "FREE_STEPS", 20_000)


def refused(path, data, message):
    path.write_bytes(data)
    with pytest.raises(TraceError, match=rf"{path.name}: offset \d+: .*{message}"):
        read_trace(path)


@pytest.mark.parametrize(
    ("name", "unit", "message"),
    [
        ("t.json.gz", b" ", TOO_LARGE),
        ("t.json.gz", b"{},", f"1,000,000 {TOO_DENSE}"),
        ("t.csv.gz", b"1;2\r", TOO_DENSE),
        ("t.pftrace.gz", b"\n\0", TOO_DENSE),
    ],
)
def test_gzip_bombs(tmp_path, name, unit, message):
    refused(tmp_path / name, gzip.compress(unit * MIB) * 64, message)


def test_the_facade_has_the_same_limits(tmp_path):
    (tmp_path / "t.json.gz").write_bytes(gzip.compress(b"[]," * MIB))
    with pytest.raises(TraceError, match=TOO_DENSE):
        load_dotdict(tmp_path / "t.json.gz")


@pytest.mark.parametrize("outside", [bytes, packed, gzip.compress], ids=lambda f: f.__name__)
def test_all_compressed_parts_of_a_file_share_one_limit(tmp_path, monkeypatch, outside):
    monkeypatch.setattr(allowance, "FREE_BYTES", 3 * MIB)
    part = packed(bytes(2 * MIB))
    (tmp_path / "one.pftrace").write_bytes(outside(part))
    assert not read_trace(tmp_path / "one.pftrace").slices
    refused(tmp_path / "t.pftrace", outside(part * 3), "decompresses to more than 3 MiB")


def test_padding_does_not_pay_for_a_bomb(tmp_path):
    bomb = packed(packed(bytes(MIB)) * 64)
    for data in (PADDING + bomb, bomb + PADDING):
        refused(tmp_path / "t.pftrace", data, TOO_LARGE)
    refused(tmp_path / "t.gz", gzip.compress(PADDING) + gzip.compress(bytes(MIB)) * 64, TOO_LARGE)


def test_no_size_of_file_lifts_the_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(allowance, "MAX_UNPACKED", MIB)
    refused(tmp_path / "t.gz", gzip.compress(PADDING), "more than 1 MiB, the limit; if you trust")


CLOCKS = [{"clock_id": number} for number in range(128)]
LONG_CATEGORY = packet(interned_data={"event_categories": [{"iid": 1, "name": "c" * 10_000}]})
COUNTERS = packet(
    trace_packet_defaults={"track_event_defaults": {"extra_counter_track_uuids": [2] * 5000}}
)
DEEP = serialize(event(1, BEGIN, "outer")) + serialize(event(2, BEGIN, "inner")) * 2000
COSTLY = {
    "changes of state": packed(serialize(packet(sequence_flags=1)) * 5000),
    "stray zeros": packed(b"\n\0\0" * 5000),
    "empty streams": packed(serialize(packet(compressed_packets=zlib.compress(b"") * 10_000))),
    "one huge packet": packed(serialize(event(1, INSTANT, flow_ids_old=[1] * 400_000))),
    "interned entries": packed(serialize(packet(interned_data={"event_names": [{}] * 60_000}))),
    "pairs of clocks": serialize(packet(clock_snapshot={"clocks": CLOCKS})) * 20,
    "joined categories": serialize(LONG_CATEGORY, event(1, INSTANT, category_iids=[1] * 1000)),
    "default counters": serialize(COUNTERS) + serialize(event(1, INSTANT)) * 100,
    "stray ends": packed(DEEP + serialize(event(3, END, "other")) * 200),
}


@pytest.mark.parametrize("kind", COSTLY)
def test_packets_that_cost_more_than_their_size(tmp_path, few_steps, kind):
    refused(tmp_path / "t.pftrace", COSTLY[kind], TOO_DENSE)


def test_a_long_trace_earns_its_steps(tmp_path, monkeypatch):
    monkeypatch.setattr(allowance, "FREE_STEPS", 1000)
    rng = random.Random(0)
    events = [serialize(event(rng.randrange(10**9), INSTANT, "i")) for _ in range(5000)]
    plain = b"".join(events)
    parts = b"".join(packed(b"".join(events[n : n + 500])) for n in range(0, len(events), 500))
    for data in (plain, gzip.compress(plain), parts, gzip.compress(parts)):
        (tmp_path / "t.pftrace").write_bytes(data)
        assert len(read_trace(tmp_path / "t.pftrace").slices) == len(events)


def test_otf2_leaves_that_search_a_deep_stack(tmp_path, few_steps):
    events = [(1, "a", "k")] * 2000 + [(2, "b", None)] * 2000
    with pytest.raises(TraceError, match=TOO_DENSE):
        read_trace(write_archive(tmp_path / "t.otf2", {"main": events}))


def test_the_parts_of_an_otf2_archive_are_not_unpacked(tmp_path):
    anchor = write_archive(tmp_path / "t.otf2", {"main": [(1, "a", "k")]})
    events = tmp_path / "t/0.evt"
    events.write_bytes(gzip.compress(events.read_bytes()))
    with pytest.raises(TraceError, match="not OTF2"):
        read_trace(anchor)


VIEW = "DROP VIEW rocpd_string; CREATE VIEW rocpd_string AS"
TABLE = f"rocpd_string_{GUID}"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (
            f"{VIEW} WITH RECURSIVE r(id) AS (SELECT 1 UNION SELECT id + 1 FROM r LIMIT 99)"
            " SELECT id, 'g' guid, 'x' string FROM r",
            "the view rocpd_string must do no more than list",
        ),
        (f"{VIEW} SELECT id, guid, string || string string FROM {TABLE}", "must do no more"),
        (f"DROP TABLE {TABLE}", "must do no more"),
        (f"ALTER TABLE {TABLE} ADD big AS (zeroblob(99))", f"{TABLE}.big is computed"),
        (f"ALTER TABLE {TABLE} ADD big DEFAULT '{'x' * 200}'", "limit of 200 characters"),
    ],
    ids=["recursion", "expression", "no table", "generated column", "default"],
)
def test_a_database_that_computes_its_rows(tmp_path, sql, message):
    with closing(sqlite3.connect(write_rocpd(tmp_path / "r.db"))) as connection:
        connection.executescript(sql)
    with pytest.raises(TraceError, match=message):
        read_trace(tmp_path / "r.db")


def test_a_view_cannot_multiply_rows(tmp_path):
    table = f"rocpd_region_{GUID}"
    expected = list(read_trace(write_rocpd(tmp_path / "r.db")).slices)
    with closing(sqlite3.connect(tmp_path / "r.db")) as connection:
        connection.execute("DROP VIEW rocpd_region")
        connection.execute(f"CREATE VIEW rocpd_region AS SELECT a.* FROM {table} a, {table} b")
    assert list(read_trace(tmp_path / "r.db").slices) == expected


def test_running_out_of_memory_names_the_file(monkeypatch):
    monkeypatch.setattr(formats, "read_bytes", lambda *_: bytes(1 << 60))
    with pytest.raises(TraceError, match=r"t\.json: there is not enough memory"):
        read_trace("t.json")

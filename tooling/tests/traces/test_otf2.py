import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmtest.traces import ProblemKind, TraceError, read_trace
from traces.builders import rows, seeded
from traces.otf2_stand_in import CHUNK_SIZE, write_archive


@pytest.fixture(scope="module")
def otf2():
    return pytest.importorskip("otf2", reason="the otf2 package stops at Python 3.11")


def library_writer(otf2, folder):
    sizes = {"chunk_size_events": CHUNK_SIZE, "chunk_size_definitions": CHUNK_SIZE}
    return otf2.writer.open(str(folder), timer_resolution=10**9, **sizes)


def thread(archive, name="main"):
    node = archive.definitions.system_tree_node("node")
    group = archive.definitions.location_group("rank", system_tree_parent=node)
    return archive.event_writer(name, group=group)


def printed_rows(anchor):
    """The slices that the enters and leaves in otf2-print's listing make."""
    if not shutil.which("otf2-print"):
        pytest.skip("otf2-print is not installed")
    listing = subprocess.run(["otf2-print", anchor], capture_output=True, text=True, check=True)
    stacks, found = {}, []
    pattern = r'^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*)" <\d+>$'
    for kind, location, time, name in re.findall(pattern, listing.stdout, re.MULTILINE):
        stack = stacks.setdefault(location, [])
        if kind == "ENTER":
            stack.append(int(time))
        else:
            start = stack.pop()
            found.append((name, start, int(time) - start, len(stack)))
    assert found
    return sorted(found)


def test_many_chunks_of_events_and_definitions(otf2, tmp_path):
    names = [f"{number:0900}" for number in range(400)]
    with library_writer(otf2, tmp_path / "a") as archive:
        writer, regions = thread(archive), [archive.definitions.region(name) for name in names]
        for number in range(14_000):
            writer.enter(10 * number, regions[number % 400])
            writer.leave(10 * number + 3, regions[number % 400])
    for file in ("traces.def", "traces/0.evt"):
        assert (tmp_path / "a" / file).stat().st_size > CHUNK_SIZE
    expected = [(names[number % 400], 10 * number, 3, 0) for number in range(14_000)]
    assert rows(read_trace(tmp_path / "a/traces.otf2")) == expected


def test_attributes_metrics_and_other_events(otf2, tmp_path):
    values = {"UINT8": 255, "UINT16": 999, "UINT32": 2**32 - 1, "UINT64": 2**64 - 1, "INT8": -1}
    values |= {"INT16": -9, "INT32": -1, "INT64": -(2**40), "FLOAT": 0.5, "DOUBLE": 0.1}
    with library_writer(otf2, tmp_path / "a") as archive:
        writer, define = thread(archive), archive.definitions
        region = define.region("work")
        attributes = {define.attribute(k, type=getattr(otf2.Type, k)): v for k, v in values.items()}
        many = {define.attribute(f"n{n}", type=otf2.Type.UINT64): 2**60 for n in range(40)}
        on_leave = {define.attribute("category", type=otf2.Type.STRING): "hip_api"}
        on_leave[define.attribute("caller", type=otf2.Type.REGION)] = region
        writer.enter(1, region, attributes | many)
        writer.mpi_request_test(2, 2**64 - 1)
        writer.omp_fork(2, 4)
        writer.metric(3, define.metric("watts", unit="W", value_type=otf2.Type.DOUBLE), 2.5)
        writer.metric(3, define.metric("delta", value_type=otf2.Type.INT64), -4)
        writer.leave(4, region, on_leave)
        context = define.calling_context(define.region("unwound"), None, None)
        writer.calling_context_enter(5, context, 1)
        writer.calling_context_leave(7, context)
    trace = read_trace(tmp_path / "a/traces.otf2")
    assert [row[:5] for row in trace.slices] == [
        ("hip_api", "work", 0, 1, 3),
        ("unk", "unwound", 0, 5, 2),
    ]
    values |= {f"n{n}": 2**60 for n in range(40)}
    assert trace.annotations(0) == values | {"category": "hip_api", "caller": "work"}
    found = [(c.name, c.unit, *c.ts, *c.values) for c in trace.counters]
    assert found == [("watts (rank: main)", "W", 3, 2.5), ("delta (rank: main)", "", 3, -4)]


@pytest.mark.parametrize("sparse", [False, True])
def test_mappings_and_clock_offsets_agree_with_otf2_print(otf2, tmp_path, sparse):
    import _otf2

    with library_writer(otf2, tmp_path / "a") as archive:
        writer = thread(archive)
        regions = [archive.definitions.region(name) for name in "abcdefgh"]
        for number in range(40):
            writer.enter(1000 + 97 * number, regions[number % 2])
            writer.leave(1050 + 97 * number, regions[number % 2])
        local = _otf2.Archive_GetDefWriter(archive.handle, 0)
        mapping = _otf2.IdMap_CreateFromUint64Array([7, 1, 2, 3, 4, 5, 6, 7], sparse)
        _otf2.DefWriter_WriteMappingTable(local, _otf2.MAPPING_REGION, mapping)
        for time, offset in [(1500, -30), (2500, 45), (4000, 11)]:
            _otf2.DefWriter_WriteClockOffset(local, time, offset, 0.0)
    found = rows(read_trace(tmp_path / "a/traces.otf2"))
    assert found[:2] == [("h", 932, 54, 0), ("b", 1037, 54, 0)]
    assert sorted(found) == printed_rows(tmp_path / "a/traces.otf2")


def test_sparse_ids_from_the_real_library(otf2, tmp_path):
    with library_writer(otf2, tmp_path / "a") as archive:
        writer = thread(archive)
        region = archive.definitions.region("hashed")
        region._ref = 0xFEDCBA98
        writer.enter(1, region)
        writer.leave(2, region)
    assert b"\x04\x98\xba\xdc\xfe" in (tmp_path / "a/traces/0.evt").read_bytes()
    assert rows(read_trace(tmp_path / "a/traces.otf2")) == [("hashed", 1, 1, 0)]


@settings(seeded, max_examples=15)
@given(st.lists(st.tuples(st.text("ab é<", max_size=300), st.integers(1, 2**50)), min_size=1))
def test_what_the_library_writes_is_read_back(otf2, tmp_path_factory, calls):
    folder, now, starts = tmp_path_factory.mktemp("otf2") / "a", 0, []
    with library_writer(otf2, folder) as archive:
        writer = thread(archive)
        for name, gap in calls:
            starts.append(now := now + gap)
            writer.enter(now, archive.definitions.region(name))
        for name, _ in reversed(calls):
            writer.leave(now, archive.definitions.region(name))
    expected = [(calls[depth][0], ts, now - ts, depth) for depth, ts in enumerate(starts)]
    assert rows(read_trace(folder / "traces.otf2")) == expected


def test_otf2_print_agrees_on_an_archive_like_those_of_rocprofv3(tmp_path):
    def events(count):
        for number in range(count):
            yield 10 * number, f"f{number % 7}", "hip_api"
            yield 10 * number + 5, f"f{number % 7}", None

    anchor = write_archive(tmp_path / "t.otf2", {"one": events(9000), "two": events(3)})
    assert (tmp_path / "t/0.evt").stat().st_size > CHUNK_SIZE
    assert sorted(rows(read_trace(anchor))) == printed_rows(anchor)


@pytest.mark.parametrize("name", ["scorep-ping-pong", "scorep-ping-pong-papi"])
def test_otf2_print_agrees_on_score_p(corpus, name):
    anchor = corpus / "traces/otf2" / name / "traces.otf2"
    assert sorted(rows(read_trace(anchor))) == printed_rows(anchor)


def test_overlapping_unfinished_stray_and_backward_regions(tmp_path):
    events = [(0, "a", "k"), (9, "b", "k"), (10, "a", None), (20, "b", None), (21, "x", None)]
    events += [(30, "back", "k"), (25, "back", None), (40, "open", "k")]
    trace = read_trace(write_archive(tmp_path / "t.otf2", {"queue": events}))
    assert rows(trace) == [
        ("a", 0, 10, 1),
        ("b", 9, 11, 0),
        ("back", 30, -5, 0),
        ("open", 40, -1, 0),
    ]
    assert {problem.kind for problem in trace.problems} == set(ProblemKind)


def patched(position, byte):
    return lambda data: data[:position] + bytes([byte]) + data[position + 1 :]


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("t.otf2", lambda data: data[:30], "t.otf2: offset 30: truncated"),
        ("t.otf2", lambda data: b"plain text", "t.otf2: offset 0: not an OTF2 anchor"),
        ("t.otf2", patched(1, 0x23), "big-endian"),
        ("t.otf2", patched(8, 3), "trace format 3"),
        ("t.otf2", patched(19, 1), "chunk size"),
        ("t.otf2", patched(29, 2), "compressed"),
        ("t.otf2", patched(38, 99), "t.def: .* but t.otf2 says 99"),
        ("t.def", lambda data: data[:-5], r"t.def: offset \d+: truncated"),
        ("t/0.evt", lambda data: data[:-2], r"0.evt: offset \d+: truncated"),
        ("t/0.evt", lambda data: b"", "0.evt: offset 0: the file is empty"),
        ("t/0.evt", patched(10, 5), "should end with event 5, not 2"),
        ("t/0.evt", patched(-3, 1), r"offset \d+: damaged: region \d+ is used but never defined"),
        ("t/0.evt", None, "0.evt: No such file"),
    ],
)
def test_damage_is_named(tmp_path, file, damage, message):
    anchor = write_archive(tmp_path / "t.otf2", {"main": [(1, "a", "k"), (2, "a", None)]})
    path = tmp_path / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(TraceError, match=message):
        read_trace(anchor)


def test_nesting_has_a_limit(tmp_path):
    anchor = write_archive(tmp_path / "t.otf2", {"main": [(1, "a", "k")] * 10_001})
    with pytest.raises(TraceError, match="nested more than 10,000 deep"):
        read_trace(anchor)

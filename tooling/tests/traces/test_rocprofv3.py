"""The formats that store whole records: JSON, CSV and ROCpd."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from rocmtest.traces import Flow, ProblemKind, TraceError, Track, open_rocpd, read_csv, read_trace
from traces import builders
from traces.builders import GUID, RUN, domain, json_process, rows, write_json, write_rocpd

EXPECTED = [(domain(r[0]), r[2], int("HSA" in r[0]), r[3], r[4] - r[3]) for r in RUN]


@pytest.mark.parametrize("name", ["r.json", "r.db"])
def test_records_get_their_names_categories_and_depths(tmp_path, name):
    trace = read_trace((write_json if name == "r.json" else write_rocpd)(tmp_path / name))
    assert [row[:5] for row in trace.slices] == EXPECTED
    assert trace.annotations(0)["flags"] == "3"
    assert trace.tracks[trace.slices[2].track] == Track("Agent 1 queue 1", 7)
    assert not trace.problems


def test_gzipped_json_with_two_processes_and_flows_within_each(tmp_path):
    first = json_process()
    first["buffer_records"]["kernel_dispatch"][0]["correlation_id"]["internal"] = 1
    plain = write_json(tmp_path / "r.json", first, json_process(pid=8))
    (path := tmp_path / "r.json.gz").write_bytes(gzip.compress(plain.read_bytes()))
    trace = read_trace(path)
    assert sorted(row[:5] for row in trace.slices) == sorted(EXPECTED * 2)
    assert trace.flows == (Flow(0, 4),)


def test_json_counters_pc_samples_and_renamed_kernels(tmp_path):
    process = json_process([RUN[2]])
    dispatch = process["buffer_records"]["kernel_dispatch"][0]
    dispatch["correlation_id"]["external"] = 4
    process["strings"]["correlation_id"] = {"external": [{"key": 4, "value": "my range"}]}
    process["strings"]["pc_sample_instructions"] = ["s_endpgm"]
    sample = {"record": {"timestamp": 1700}, "inst_index": 0}
    process["buffer_records"]["pc_sample_host_trap"] = [sample]
    values = [{"counter_id": {"handle": 5}, "value": value} for value in (3, 4)]
    collected = {"dispatch_data": dispatch, "records": values}
    process["callback_records"]["counter_collection"] = [collected]
    trace = read_trace(write_json(tmp_path / "r.json", process))
    assert rows(trace) == [("my range", 1600, 300, 0), ("s_endpgm", 1700, 0, 0)]
    assert [(c.name, *c.ts, *c.values) for c in trace.counters] == [("Agent 1 SQ_WAVES", 1600, 7)]


@pytest.mark.parametrize("value", [None, 1.5, "12", -1, 2**63])
def test_a_json_time_must_be_a_timestamp(tmp_path, value):
    process = json_process([(*RUN[0][:4], value)])
    with pytest.raises(TraceError, match=r"buffer_records\.hip_api: .* is not a timestamp"):
        read_trace(write_json(tmp_path / "r.json", process))


def test_a_record_that_ends_one_tick_early_is_negative_not_unfinished(tmp_path):
    trace = read_trace(builders.write_csv(tmp_path / "r.csv", [(*RUN[0][:3], 10, 9)]))
    assert [problem.kind for problem in trace.problems] == [ProblemKind.NEGATIVE_DURATION]


HEADER = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"
ROW = 'HIP_RUNTIME_API,"f(a, b)",7,7,1,3270763858918,3270763866201\n'


def read(tmp_path, text):
    (path := tmp_path / "r.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_trace(path)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROW.strip(),
        "\ufeff" + (HEADER + ROW).replace("\n", "\r\n"),
        (HEADER + ROW).replace("\n", "\r"),
        "sep=;\n" + (HEADER + ROW).replace(",", ";").replace("a;", "a,"),
        (HEADER + ROW).replace(",", "\t").replace("a\t", "a,"),
        "My run,,\n\n" + HEADER + ",,,,,,\n" + ROW + "\n",
        (HEADER + ROW).replace("\n", ",,\n"),
        HEADER.lower().replace(",", ", ") + ROW,
        HEADER + ROW.replace("3270763858918", '"3,270,763,858,918"'),
        HEADER + ROW.replace("3270763858918", "3270763858918.00"),
        HEADER + ROW.replace("3270763858918", "3.270763858918E+12"),
    ],
)
def test_a_csv_saved_by_a_spreadsheet_reads_the_same(tmp_path, text):
    assert list(read(tmp_path, text).slices) == [("hip_api", "f(a, b)", 0, 3270763858918, 7283, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEADER + ROW.replace("3270763858918", "1.2E+15"),
            "offset 82: line 2: a spreadsheet rounded Start_Timestamp to 1.2E",
        ),
        (HEADER + "HIP_API,f,7,7,1,1550151853029630,1550151853042430\n", "rounded .* 15 digits"),
        (HEADER + ROW + ROW[:30], "line 3: truncated or damaged: 5 cells"),
        (HEADER + ROW[:20], "truncated or damaged"),
        (HEADER + ROW[:-3], "truncated: the file ends in a timestamp"),
        (HEADER + ROW.replace(",1,", ",one,"), "Correlation_Id is 'one'"),
        (HEADER.replace("Thread_Id", "Function") + ROW, "Function appears twice"),
        ((HEADER + ROW).encode("utf-16"), "CSV UTF-8"),
        ("a,b\n1,2\n", "not a CSV of rocprofv3"),
        ("Counter_Name;Counter_Value\nSQ;1,234\n", "decimals or thousands"),
        ("Counter_Name,Counter_Value\nSQ,n/a\n", "not a number"),
    ],
)
def test_a_spoiled_csv_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(TraceError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("cell", ["16384.5", "16384,5", "16.384,5", "16,384.5", "1,63845E+04"])
def test_counter_values_in_any_locale(tmp_path, cell):
    (counter,) = read(
        tmp_path, f"Agent_Id;Counter_Name;Counter_Value\n4;SQ_WAVES;{cell}\n"
    ).counters
    assert (counter.name, *counter.values) == ("Agent 4 SQ_WAVES", 16384.5)


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        (
            "Kind,Agent_Id,Queue_Id,Kernel_Name",
            "KERNEL_DISPATCH,4,1,k",
            "kernel_dispatch k Agent 4 queue 1",
        ),
        (
            "Kind,Agent_Id,Queue_Id,Kernel_Name",
            "KERNEL_DISPATCH,Agent 4,1,k",
            "kernel_dispatch k Agent 4 queue 1",
        ),
        (
            "Kind,Direction,Destination_Agent_Id",
            "MEMORY_COPY,H2D,0.0",
            "memory_copy H2D Agent 0 memory_copy",
        ),
        (
            "Kind,Operation,Agent_Id",
            "SCRATCH_MEMORY,FREE,",
            "scratch_memory FREE Agent scratch_memory",
        ),
    ],
)
def test_device_csvs_old_and_new(tmp_path, columns, cells, expected):
    trace = read(tmp_path, f"{columns},Start_Timestamp,End_Timestamp\n{cells},5,8\n")
    (row,) = trace.slices
    assert f"{row.category} {row.name} {trace.tracks[row.track].name}" == expected
    assert (row.ts, row.dur, trace.annotations(0)["End_Timestamp"]) == (5, 3, 8)


QUOTED_HEADER = '"{}"\n'.format(HEADER.strip().replace(",", '","'))


def markers(*names):
    lines = (b'"MARKER_CORE_API","%s",7,7,1,%d,%d\n' % (n, i, i + 1) for i, n in enumerate(names))
    return QUOTED_HEADER.encode() + b"".join(lines)


@pytest.mark.parametrize(
    "name",
    ['open "a"', '"', 'shape "2","3"', '{"a": "",\n "b": 1}', 'x",1,2', '"' + "k" * 200_000],
    ids=lambda name: name[:20],
)
def test_rocprofv3_does_not_escape_text_in_a_csv(tmp_path, name):
    trace = read(tmp_path, markers(b"first", name.encode(), b'empty ""'))
    assert rows(trace) == [("first", 0, 1, 0), (name, 1, 1, 0), ('empty ""', 2, 1, 0)]


def test_doubled_quotes_are_one_where_the_whole_csv_is_regular(tmp_path):
    assert read(tmp_path, markers(b'open ""a""')).slices.name[0] == 'open "a"'


def test_loose_quotes_do_not_hide_a_row_that_is_cut_short(tmp_path):
    text = markers(b'a "b"', b"c", b"d").replace(b",1,1,2\n", b"\n")
    with pytest.raises(TraceError, match="line 3: truncated or damaged"):
        read(tmp_path, text)


def test_bytes_that_are_not_text_are_replaced(tmp_path):
    assert read(tmp_path, markers(b"k\xfe\x01")).slices.name[0] == "k\ufffd\x01"
    path = write_json(tmp_path / "r.json")
    path.write_bytes(path.read_bytes().replace(b"my range", b"k\xfe\x01"))
    assert read_trace(path).slices.name[4] == "k\ufffd\x01"
    stray = f"UPDATE rocpd_info_kernel_symbol_{GUID} SET display_name = CAST(x'6bfe' AS TEXT)"
    with closing(open_rocpd(altered(tmp_path / "r.db", stray))) as db:
        names = db.execute("SELECT display_name FROM rocpd_info_kernel_symbol").fetchall()
    assert names == [("k\ufffd",)]
    path.write_text("{}", "utf-16")
    with pytest.raises(TraceError, match="UTF-16"):
        read_trace(path)


@pytest.mark.parametrize(
    "header",
    [
        "Dispatch_ID,Kernel_Name,GPU_ID,Queue_ID,PID,SGPR,Start_Timestamp,End_Timestamp",
        "Index,KernelName,gpu-id,queue-id,pid,sgpr,BeginNs,EndNs",
        "Dispatch_ID,Kernel_Name,GPU_ID,queue-id,pid,wave_size_1,Start_Timestamp,End_Timestamp",
    ],
    ids=["rocprofv2", "rocprof v1", "pmc_perf"],
)
def test_older_profilers_give_each_gpu_its_track_and_counters(tmp_path, header):
    cells = '0,"f(a, b)",4,0,9,16,10,90,8,2.5,x\n1,g,5,0,9,16,20,30,6,1.0,y\n'
    trace = read(tmp_path, f"{header},SQ_WAVES,FETCH_SIZE,Note\n{cells}")
    assert rows(trace) == [("f(a, b)", 10, 80, 0), ("g", 20, 10, 0)]
    assert trace.tracks == [Track("Agent 4 queue 0", 9), Track("Agent 5 queue 0", 9)]
    assert [(c.name, *c.ts, *c.values) for c in trace.counters] == [
        ("Agent 4 SQ_WAVES", 10, 8),
        ("Agent 5 SQ_WAVES", 20, 6),
        ("Agent 4 FETCH_SIZE", 10, 2.5),
        ("Agent 5 FETCH_SIZE", 20, 1),
    ]


def test_rocprof_v1_without_timestamps_has_only_counters(tmp_path):
    trace = read(tmp_path, "Index,KernelName,gpu-id,obj,Wavefronts\n0,f,1,0x7f,32\n1,f,1,0x7f,\n")
    assert (rows(trace), [(c.name, *c.values) for c in trace.counters]) == (
        [],
        [("Agent 1 Wavefronts", 32)],
    )
    assert [problem.kind for problem in trace.problems] == [ProblemKind.LOST_DATA]


def test_statistics_are_a_table_not_a_trace(tmp_path):
    with pytest.raises(TraceError, match="a table of stats has no slices"):
        read(tmp_path, "Name,Calls,TotalDurationNs,Percentage\n12,4,9,85.15\n")
    expected = {"Name": "12", "Calls": 4, "TotalDurationNs": 9, "Percentage": 85.15}
    assert read_csv(tmp_path / "r.csv").row(0) == expected


def altered(path, *statements):
    with closing(sqlite3.connect(write_rocpd(path))) as db, db:
        for statement in statements:
            db.execute(statement)
    return path


def test_rocpd_is_never_written_to(tmp_path):
    path = altered(tmp_path / "odd ?#%name.db", "PRAGMA journal_mode = WAL")
    before = path.read_bytes()
    with closing(open_rocpd(path)) as db:
        for statement in (f"DELETE FROM rocpd_arg_{GUID}", f"VACUUM INTO '{tmp_path}/copy'"):
            with pytest.raises(sqlite3.DatabaseError):
                db.execute(statement)
        assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_rocpd_without_views_or_with_broken_references(tmp_path):
    drop = f"DELETE FROM rocpd_string_{GUID} WHERE string = 'hipLaunchKernel'"
    trace = read_trace(altered(tmp_path / "r.db", "DROP VIEW rocpd_region", drop))
    assert [row[3:5] for row in trace.slices] == [row[3:] for row in EXPECTED]
    assert [p.detail for p in trace.problems] == ["records whose name or category is missing"]
    assert [(c.name, *c.ts, *c.values) for c in trace.counters] == [("Agent 1 SQ_WAVES", 1600, 64)]


def test_rocpd_sums_the_instances_of_each_dispatch(tmp_path):
    path = write_rocpd(tmp_path / "r.db", [RUN[2], (*RUN[2][:3], 2000, 2100)])
    with closing(sqlite3.connect(path)) as db, db:
        more = [(1, 1, 5), (2, 2, 7), (1, 2, 1)]
        db.executemany(f"INSERT INTO rocpd_pmc_event_{GUID} VALUES (NULL, 'g', ?, ?, ?)", more)
    (counter,) = read_trace(path).counters
    assert (list(counter.ts), list(counter.values)) == ([1600, 2000], [70, 71])


def test_a_cut_or_foreign_database_is_refused(tmp_path):
    path = write_rocpd(tmp_path / "r.db")
    path.write_bytes(path.read_bytes()[:4096])
    with pytest.raises(TraceError, match="offset 4096: truncated"):
        read_trace(path)
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE t (x)")
    with pytest.raises(TraceError, match="no rocpd_"):
        read_trace(tmp_path / "other.db")

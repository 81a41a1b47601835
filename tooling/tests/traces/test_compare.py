"""`trace compare` passes only on evidence."""

import os
import shutil

import pytest

from rocmtest.traces import read_trace
from traces.builders import RUN, json_process, write_csv, write_json, write_rocpd, write_run
from traces.test_command import trace

TIMES = "Start_Timestamp,End_Timestamp\n"
API = f"Domain,Function,{TIMES}"
KERNELS = f"Kernel_Name,{TIMES}"
HIP_ONLY = RUN[:1]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return write_run(folder) | {"hip": write_csv(folder / "out_hip_api_trace.csv", HIP_ONLY)}


@pytest.mark.parametrize(
    ("name", "header", "category"),
    [
        ("out_kernel_trace.csv", KERNELS, "kernel_dispatch"),
        ("out_memory_copy_trace.csv", f"Direction,{TIMES}", "memory_copy"),
        ("out_memory_allocation_trace.csv", f"Kind,Operation,{TIMES}", "memory_allocation"),
        ("out_hsa_api_trace.csv", API, "hsa_api"),
        ("renamed.csv", API, "marker_api"),
        ("out_counter_collection.csv", "Counter_Name,Counter_Value\n", "counter samples"),
    ],
)
def test_a_csv_without_the_rows_that_the_other_side_has(run, tmp_path, name, header, category):
    (empty := tmp_path / name).write_text(header)
    for files in ([run["rocpd"], run["hip"], empty], [empty, run["hip"], run["rocpd"]]):
        output = trace("compare", *files, exit_code=1)
        assert f"{category}: no records in {empty}, but " in output


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("out_rccl_api_trace.csv", API),
        ("out_scratch_memory_trace.csv", f"Kind,Operation,Queue_Id,{TIMES}"),
    ],
)
def test_an_empty_csv_agrees_with_a_side_that_has_no_such_records(run, tmp_path, name, header):
    (empty := tmp_path / name).write_text(header)
    assert "1 records agree" in trace("compare", run["json"], run["hip"], empty)


def test_an_empty_list_table_or_trace_is_no_different(run, tmp_path):
    process = json_process()
    process["buffer_records"]["kernel_dispatch"] = []
    (no_events := tmp_path / "rank.pftrace").write_bytes(b"\n\0")
    for files, category in (
        ([write_json(tmp_path / "t.json", process)], "kernel_dispatch"),
        ([write_rocpd(tmp_path / "t.db", HIP_ONLY)], "kernel_dispatch"),
        ([no_events, run["perfetto"]], "memory_allocation"),
    ):
        output = trace("compare", run["json"], *files, exit_code=1)
        assert f"{category}: no records in {files[0]}" in output


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_file_is_no_evidence_for_itself(run, tmp_path, link):
    first = run["perfetto"]
    link(first, other := tmp_path / "other.pftrace")
    for files in ([first], [other], [run["json"], other]):
        assert "are the same file" in trace("compare", first, *files, exit_code=1)
    assert "Is a directory" in trace("compare", first.parent, first, exit_code=1)
    assert "agree" in trace("compare", first, shutil.copy(first, tmp_path / "copy.pftrace"))


@pytest.mark.parametrize(("change", "exit_code"), [(0, 0), (4e-7, 0), (1, 1)])
def test_a_counter_must_add_up_to_the_same(run, tmp_path, change, exit_code):
    counter = read_trace(run["rocpd"]).counters[0]
    agent, _, name = counter.name.rpartition(" ")
    rows = (
        f"{agent},{name},{value + change:.7f},{ts},{ts}\n"
        for ts, value in zip(counter.ts, counter.values, strict=True)
    )
    table = tmp_path / "out_counter_collection.csv"
    table.write_text(f"Agent_Id,Counter_Name,Counter_Value,{TIMES}{''.join(rows)}")
    output = trace("compare", run["rocpd"], run["hip"], table, exit_code=exit_code)
    assert (f"{counter.name} adds up to" in output) == bool(exit_code)

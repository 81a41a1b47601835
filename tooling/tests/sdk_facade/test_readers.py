import gzip
import sys
from contextlib import closing

import pytest

from rocmtest.traces import TraceError
from rocprofiler_sdk.pytest_utils.dotdict import load_dotdict
from rocprofiler_sdk.pytest_utils.otf2_reader import OTF2Reader
from rocprofiler_sdk.pytest_utils.perfetto_reader import PerfettoReader
from rocprofiler_sdk.pytest_utils.rocpd_reader import RocpdReader
from rocprofiler_sdk.tests import rocprofv3
from traces.builders import (
    COUNTER,
    RUN,
    event,
    json_process,
    packet,
    serialize,
    write_json,
    write_pftrace,
    write_run,
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run"))


def test_perfetto_frame(run, tmp_path):
    second = write_pftrace(run["perfetto"].with_name("second.pftrace"), RUN[:1])
    frame, roots = PerfettoReader([second, str(run["perfetto"])]).read()
    columns = "tp_index slice_id track_id category depth stack_id parent_stack_id ts dur name"
    assert list(frame.columns) == columns.split()
    assert list(frame["tp_index"]) == [0] * 7 + [1]
    (inner,) = frame.loc[frame["category"] == "hsa_api"].itertuples()
    assert (inner.name, inner.depth, inner.ts, inner.dur) == ("hsa_signal_create", 1, 1100, 100)
    assert list(frame["parent_stack_id"][:2]) == [0, frame["stack_id"][0]]
    assert len(roots) == 7
    assert (roots[0]["name"], roots[0]["time.inc"]) == ("hipLaunchKernel", 5e-7)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_perfetto_frame_of_chrome_json_under_any_name(run, tmp_path, pack):
    events = b'{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 3, "dur": 2}]}'
    (path := tmp_path / "t.pftrace").write_bytes(pack(b"\n" + events))
    frame, _ = PerfettoReader(path).read()
    assert frame[["category", "name", "ts", "dur"]].values.tolist() == [["kernel", "k", 3000, 2000]]
    with pytest.raises(TraceError, match="no event of Chrome's format"):
        PerfettoReader(run["json"]).read()


def counter_trace(path, tracks):
    packets = []
    for uuid, (name, values) in enumerate(tracks.items(), 1):
        packets.append(packet(track_descriptor={"uuid": uuid, "name": name, "counter": {}}))
        packets += [
            event(ts, COUNTER, None, uuid, counter_value=v) for ts, v in enumerate(values, 1)
        ]
    path.write_bytes(serialize(*packets))
    return PerfettoReader(path)


def test_agent_counters_add_rows_and_match_the_json(tmp_path):
    tracks = {"AGENT [1] PMC SQ_WAVES": [0, 5, 6], "Agent zero": [0], "COPY BYTES": [1]}
    frame, _ = counter_trace(tmp_path / "t.pftrace", tracks).read()
    found = frame[["category", "name", "ts", "dur", "depth"]].values.tolist()
    assert found == [["counter_collection", "AGENT [1] PMC SQ_WAVES", 2, 0, 0]]
    process = json_process([RUN[2]])
    collected = {"dispatch_data": process["buffer_records"]["kernel_dispatch"][0]}
    collected["records"] = [{"counter_id": {"handle": 5}, "value": 1}]
    process["callback_records"]["counter_collection"] = [collected, collected]
    json_data = load_dotdict(write_json(tmp_path / "r.json", process))
    rocprofv3.test_perfetto_data(frame, json_data, ["counter_collection"])
    with pytest.raises(ValueError, match="no slices"):
        counter_trace(tmp_path / "t.pftrace", {"COPY BYTES": [1]}).read()


def test_otf2_frame(run):
    frame, _ = OTF2Reader([run["otf2"]] * 2).read()
    columns = "system_tree_node location_group location region attributes depth name category"
    assert list(frame.columns) == [*columns.split(), "start_ts", "end_ts"]
    assert list(frame.index) == [*range(7)] * 2
    assert {str(frame[column].dtype) for column in ("depth", "start_ts", "end_ts")} == {"int64"}
    first = frame.iloc[0].tolist()
    assert [each.name for each in first[:4]] == ["app", "app", "Thread 7", "hsa_signal_create"]
    assert [(key.name, value) for key, value in first[4][0].items()] == [("category", "hsa_api")]
    assert first[5:] == [1, "hsa_signal_create", "hsa_api", 1100, 1200]


def test_score_p_does_not_crash_it(corpus):
    frame, _ = OTF2Reader(corpus / "traces/otf2/scorep-ping-pong-papi/traces.otf2").read()
    assert (len(frame), set(frame["category"])) == (42, {"unk"})


@pytest.mark.parametrize("reader", [PerfettoReader, OTF2Reader, RocpdReader])
def test_a_reader_takes_only_its_own_format(run, reader):
    with pytest.raises(TraceError, match="offset 0"):
        reader(run["json"]).read()
    with pytest.raises(TraceError, match="empty"):
        reader([])


def test_without_pandas_the_message_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        PerfettoReader(run["perfetto"]).read()


@pytest.fixture(params=["perfetto", "otf2", "rocpd"])
def count_check(request, run):
    reader = {"perfetto": PerfettoReader, "otf2": OTF2Reader, "rocpd": RocpdReader}[request.param]
    data, check = (
        reader(run[request.param]).read()[0],
        getattr(rocprofv3, f"test_{request.param}_data"),
    )
    yield lambda *arguments: check(data, *arguments)
    if request.param == "rocpd":
        data.close()


def test_counts_across_formats(count_check, run, tmp_path):
    json_data = load_dotdict(run["json"])
    count_check(json_data, ("hip", "hsa", "marker", "kernel", "memory_copy", "rocdecode_api"))
    doubled = load_dotdict(write_json(tmp_path / "r.json", json_process(), json_process()))
    with pytest.raises(AssertionError, match=r"hip_api: the JSON has 2 records, but \w+ has 1"):
        count_check(doubled)
    with pytest.raises(AssertionError, match="'hipp' is none of"):
        count_check(json_data, ["hipp"])
    with pytest.raises(AssertionError, match="nothing to compare"):
        count_check(json_data, ["rocjpeg_api"])


def test_real_rocpd_views_can_be_counted(corpus):
    path = corpus / "traces/rocpd/rocprofv3-transpose/1423019_results.db"
    json_data = {"rocprofiler-sdk-tool": {"buffer_records": {"hip_api": [{}] * 4132}}}
    with closing(RocpdReader(path).read()[0]) as connection:
        rocprofv3.test_rocpd_data(connection, json_data)
        with pytest.raises(AssertionError, match="but ROCpd has 4132"):
            rocprofv3.test_rocpd_data(connection, {"rocprofiler-sdk-tool": {"buffer_records": {}}})

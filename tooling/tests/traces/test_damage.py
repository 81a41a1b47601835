"""A cut or foreign file is refused, with the place and the cause."""

import gc
import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmtest.traces import TraceError, read_trace
from rocmtest.traces.formats import read_any
from traces.builders import seeded, write_causal, write_run, write_timemory


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run = write_run(folder)
    write_timemory(folder / "wall.json", ("|0>>> main", 0, 1))
    write_causal(folder / "causal.json", (0, 10, 1), (50, 8, 1))
    (folder / "out.json.gz").write_bytes(gzip.compress(run["json"].read_bytes()))
    return folder


WHOLE_OR_NOTHING = ["out_results.json", "out.json.gz", "out_results.db", "wall.json", "causal.json"]
OTF2_PARTS = ["out_results.otf2", "out_results.def", "out_results/0.evt", "out_results/0.def"]


def read_damaged(folder, name, damage):
    path = folder / name
    original = path.read_bytes()
    path.write_bytes(damage(bytearray(original)))
    try:
        return read_any(folder / (OTF2_PARTS[0] if name in OTF2_PARTS else name))
    finally:
        path.write_bytes(original)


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


def test_a_causal_number_too_wide_for_a_float_is_refused(tmp_path):
    with pytest.raises(TraceError, match="does not fit in 64 bits"):
        read_any(write_causal(tmp_path / "c.json", (0, 10**400, 1)))

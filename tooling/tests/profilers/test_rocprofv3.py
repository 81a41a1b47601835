"""The rocprofv3 suite and its validations, on generated files that are right or subtly wrong."""

import csv

import pytest

from profilers import stand_ins
from rocmtest.errors import RocmtestError
from rocmtest.profilers import rocdecode
from rocmtest.profilers.rocprofv3 import FORMATS, Output
from rocmtest.workspace.stage import stage
from support import REPOSITORY, rocmtest, run, write_files
from traces import builders

SUITES = REPOSITORY / "suites"
FUNCTIONS = """CreateBitstreamReader GetBitstreamCodecType GetBitstreamBitDepth CreateVideoParser
GetBitstreamPicData GetDecoderCaps CreateDecoder DecodeFrame ParseVideoData GetVideoFrame
GetDecodeStatus DestroyBitstreamReader"""


def timed(calls):
    """Records as the builders take them, from pairs of a kind and a name."""
    return [(k, n, n, 1000 * i, 1000 * i + 100 + i) for i, (k, n) in enumerate(calls, 1)]


DECODING = timed(("ROCDECODE_API_EXT", f"rocDec{name}") for name in FUNCTIONS.split())
TRANSPOSING = timed(
    [
        *[("HIP_RUNTIME_API_EXT", "hipStreamCreate")] * 2,
        ("HSA_CORE_API", "hsa_signal_create"),
        ("MEMORY_COPY", "MEMORY_COPY_HOST_TO_DEVICE"),
        *[("HIP_RUNTIME_API_EXT", "hipLaunchKernel"), ("KERNEL_DISPATCH", "transpose(int*)")] * 40,
        ("MEMORY_COPY", "MEMORY_COPY_DEVICE_TO_HOST"),
    ]
)


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([header.split(), *rows])


def write_csvs(folder, records):
    for table, prefix, header in [
        ("hip_api", "HIP", "Domain Function"),
        ("hsa_api", "HSA", "Domain Function"),
        ("kernel", "KERNEL", "Kind Kernel_Name"),
        ("memory_copy", "MEMORY", "Kind Direction"),
    ]:
        if rows := [(kind, *rest) for kind, _, *rest in records if kind.startswith(prefix)]:
            write_table(
                folder / f"out_{table}_trace.csv", f"{header} Start_Timestamp End_Timestamp", rows
            )
            spans = {
                row[1]: [end - start for _, n, start, end in rows if n == row[1]] for row in rows
            }
            stats = [(name, len(d), sum(d), min(d), max(d)) for name, d in spans.items()]
            write_table(
                folder / f"out_{table}_stats.csv", "Name Calls TotalDurationNs MinNs MaxNs", stats
            )


def write_run(folder, records, **other_records):
    """`other_records` gives a format records of its own."""
    of = {format: other_records.get(format, records) for format in FORMATS}
    builders.write_json(folder / "out_results.json", builders.json_process(of["json"]))
    builders.write_pftrace(folder / "out_results.pftrace", of["pftrace"])
    builders.write_otf2(folder / "out_results.otf2", of["otf2"])
    builders.write_rocpd(folder / "out_results.db", of["rocpd"])
    write_csvs(folder, of["csv"])
    return Output(folder, FORMATS)


def write_decoding(folder, change=lambda process, records: None, **other_records):
    write_run(folder, DECODING, **other_records)
    builders.write_csv(folder / "out_rocdecode_api_trace.csv", DECODING)
    process = builders.json_process(DECODING)
    operations = [record[1] for record in DECODING] + ["a", "b", "c", "d"]
    kinds = ["ROCDECODE_API", "ROCDECODE_API_EXT", "HIP_RUNTIME_API"]
    process["strings"]["buffer_records"] = [{"kind": k, "operations": [*operations]} for k in kinds]
    records = process["buffer_records"]["rocdecode_api"]
    for number, record in enumerate(records):
        record.update(size=96, kind=1, operation=number, retval={})
    records[0]["args"].append({"name": "input_file_path", "value": f"/v/{rocdecode.VIDEO}"})
    change(process, records)
    builders.write_json(folder / "out_results.json", process)
    return folder


def shifted(records, index):
    *start, end = records[index]
    return [*records[:index], (*start, end + 1), *records[index + 1 :]]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (shifted(TRANSPOSING, 7), "the traces differ"),
        (TRANSPOSING[:7] + TRANSPOSING[8:], "the traces differ"),
        ([r for r in TRANSPOSING if r[0] != "MEMORY_COPY"], "expected category 'memory_copy'"),
    ],
    ids=["one nanosecond", "one record", "one category"],
)
def test_a_difference_in_one_format_shows(format, records, cause, tmp_path):
    output = write_run(tmp_path, TRANSPOSING, **{format: records})
    with pytest.raises(RocmtestError, match=cause):
        output.check_agreement(["hip_api", "kernel_dispatch", "memory_copy"])


def test_missing_files_and_wrong_statistics(tmp_path):
    for format in FORMATS:
        with pytest.raises(RocmtestError, match="out_"):
            Output(tmp_path, FORMATS).check(format, [])
    with pytest.raises(RocmtestError, match="choose from"):
        Output(tmp_path, ("perfetto",))
    output = write_run(tmp_path, TRANSPOSING)
    stats = output.csv("kernel_stats")
    stats.write_text(stats.read_text().replace(",40,", ",41,"))
    with pytest.raises(RocmtestError, match=r"are \(41, .* gives \(40, "):
        output.check_statistics("kernel")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p, r: r.clear(), "no rocdecode_api records"),
        (lambda p, r: r[0]["args"][1].update(value="/v/other.265"), "second argument"),
        (lambda p, r: r[0]["args"][1].update(name="path"), "second argument"),
        (lambda p, r: p["strings"]["buffer_records"][0]["operations"].pop(), "15 operations"),
        (lambda p, r: r[5].pop("retval"), "record 5 has no retval"),
        (lambda p, r: r[5].update(size=0), "has size 0"),
        (lambda p, r: r[5].update(thread_id=0), "has thread_id 0"),
        (lambda p, r: r[5].update(end_timestamp=r[5]["start_timestamp"]), "start before it ends"),
        (lambda p, r: r[5].update(args=[]), "no arguments"),
        (lambda p, r: r[5].update(kind=2), "not rocDecode's"),
        (lambda p, r: r[5].update(operation=16), "unknown operation"),
        (lambda p, r: p.pop("strings"), "strings"),
    ],
)
def test_rocdecode_json_faults(change, cause, tmp_path):
    with pytest.raises(RocmtestError, match=cause):
        rocdecode.check_json(write_decoding(tmp_path, change) / "out_results.json")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("rocDecDecodeFrame", "rocDecGetErrorName", "no call of rocDecDecodeFrame"),
        ("ROCDECODE_API_EXT", "ROCJPEG_API", "row 1 has the domain"),
        ("Thread_Id", "Thread", "no column Thread_Id"),
        (",7,7,3,", ",7,7,0,", "row 3 has Correlation_Id 0"),
        (",3000,3103", ",3103,3000", "row 3 does not start before"),
    ],
)
def test_rocdecode_csv_faults(old, new, cause, tmp_path):
    path = builders.write_csv(tmp_path / "a.csv", DECODING)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(RocmtestError, match=cause):
        rocdecode.check_csv(path)


def options_for(folder):
    names = {f"--{format}-input": f"out_results.{format}" for format in ("json", "pftrace", "otf2")}
    names["--csv-input"] = "out_rocdecode_api_trace.csv"
    return [str(word) for option, name in names.items() for word in (option, folder / name)]


def test_the_four_options_under_rocmtest_run(tree, tmp_path):
    write_decoding(tmp_path, otf2=shifted(DECODING, 3), pftrace=DECODING[:-1])
    # It would be loaded if the options' values were taken for paths to test.
    write_files(tmp_path, {"conftest.py": "raise SystemExit('not a test folder')"})
    selection = ["-k", "TestRocDecodeFiles", "-n", "2", "-rf"]
    said = rocmtest("run", *options_for(tmp_path), *selection, cwd=tree.root, expect=1).stdout
    assert "2 failed, 3 passed" in said
    assert "::test_agrees_with_json[otf2]" in said
    assert "::test_agrees_with_json[pftrace]" in said


def test_the_four_options_in_the_staged_suite(tree, tmp_path):
    stage(tree.root, SUITES)
    command = ["pytest", tree.tests_dir / "pytest/rocprofv3", "-k", "TestRocDecodeFiles"]
    said = run(*command, *options_for(write_decoding(tmp_path)), cwd=tmp_path).stdout
    assert "5 passed" in said


@pytest.mark.parametrize("bundled", [[], ["rocprofv3/test_rocdecode.py::TestRocDecodeFiles"]])
def test_a_conftest_may_define_the_same_options(bundled, tree, tmp_path):
    conftest = """
        def pytest_addoption(parser):
            for format in ("json", "otf2", "pftrace", "csv"):
                parser.addoption(f"--{format}-input")
    """
    test = "def test_it(pytestconfig): assert pytestconfig.option.csv_input.endswith('.csv')"
    write_files(tmp_path, {"own/conftest.py": conftest, "own/test_own.py": test})
    said = rocmtest("run", "own", *bundled, *options_for(write_decoding(tmp_path)), cwd=tmp_path)
    assert f"{6 if bundled else 1} passed" in said.stdout


@pytest.fixture
def run_bundled(rocm, tree, outcomes):
    stand_ins.install(rocm, ["rocprofv3"])
    stand_ins.add_amd_gpu(rocm, tree)
    workload = "#!/bin/sh\necho rocmtest workload finished\n"
    write_files(tree.examples_dir, {"transpose": workload, "videodecoderaw": workload})
    write_files(rocm, {f"share/rocdecode/video/{rocdecode.VIDEO}": ""})
    common = ["-c", SUITES / "pytest.ini", "-p", "no:cacheprovider", "--show-output"]
    return lambda name: outcomes(None, *common, SUITES / "rocprofv3" / name)


def test_the_suite_of_formats(run_bundled, rocm, outcomes):
    write_run(rocm / "prepared", TRANSPOSING)
    counters = [("SQ_WAVES", 64)] * 40
    write_table(
        rocm / "prepared/out_counter_collection.csv", "Counter_Name Counter_Value", counters
    )
    found = run_bundled("test_formats.py::TestRocprofv3Transpose")
    # The stand-in writes every domain, whichever is asked for.
    assert "found 40 times" in found.pop("only_the_domain_asked_for_is_traced")
    assert list(found.values()) == ["passed"] * 8
    assert "no GPU is probed after a crash" in outcomes.result.stdout.str()
    flags = "--kernel-trace --output-format json --output-directory * --output-file out"
    outcomes.result.stdout.fnmatch_lines([f"stand-in: rocprofv3 {flags} -- */transpose 2 20 1"])


@pytest.mark.parametrize(("rocpd", "outcome"), [(DECODING, "passed"), (DECODING[1:], "failure")])
def test_the_suite_of_rocdecode(rocpd, outcome, run_bundled, rocm):
    write_decoding(rocm / "prepared", rocpd=rocpd)
    assert run_bundled("test_rocdecode.py::TestRocDecodeRun")["trace"].startswith(outcome)

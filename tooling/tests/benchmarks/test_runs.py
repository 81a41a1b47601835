"""Whole runs through pytest, with shell scripts standing in for the tools."""

import json
import logging
import shlex
import subprocess
import sys

import pytest

from rocmtest.bench.case import AdapterInputs
from rocmtest.bench.config import load_config
from rocmtest.bench.session import Session, hardware_name
from rocmtest.bench.suites import list_suites
from rocmtest.config.settings import Settings
from rocmtest.run import subject
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from support import run, write_files

TIMED = {"pattern": r"took (\S+) ms", "unit": "ms", "direction": "lower"}
SOLVED = 'printf "Results:\\ngpu_time_us\\n$(cat "$THEROCK_BIN_DIR/time")\\n"'
GESVD = "rocsolver_gesvd_d_S_S_250_250"


def configure(here, **sections):
    (here / "config.yml").write_text("Config: " + json.dumps(sections))


def test_ordinary_runs_leave_them_out_and_load_nothing(extended, run_suite, pytester, here):
    pytester.makepyfile(
        test_other="""
        import sys, pytest
        def test_plain():
            assert not {"yaml", "rocmtest.bench.case", "urllib3"} & set(sys.modules)
        @pytest.mark.benchmark
        def test_marked(): pass
        """
    )
    plugins = ["--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures"]
    result = pytester.runpytest_subprocess(
        *plugins, "-p", "rocmtest.plugin", "-m", "not functional"
    )
    result.assert_outcomes(passed=1, deselected=1)
    run_suite("-m", "benchmark", "--collect-only").stdout.fnmatch_lines(["*gemm_s_T_2047*"])
    assert not (here / "results").exists() and not (here / "logs").exists()


def test_a_regression_from_first_run_to_acceptance(extended, tools, here, command, monkeypatch):
    tools({"rocsolver-bench": SOLVED})
    write_files(here, {"rocm/.info/version": "7.1.0", "rocm/bin/time": "100"})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(here / "summary.md"))
    monkeypatch.setenv("ARTIFACT_RUN_ID", "41")
    first = extended("rocsolver", "-v")
    assert (first.ret, first.records[GESVD]["reason"]) == (0, "no baseline yet")
    first.stdout.fnmatch_lines(["*250 UNKNOWN*"])
    (file,) = first.files
    assert (file["test_name"], file["test_status"]) == ("rocsolver_benchmark", "UNKNOWN")
    assert file["test_metadata"]["artifact_run_id"] == "41"
    assert file["rocm_info"]["rocm_version"] == "7.1.0"

    monkeypatch.setenv("ARTIFACT_RUN_ID", "42")
    write_files(here, {"rocm/.info/version": "7.2.0", "rocm/bin/time": "120"})
    for _ in range(2):  # failures do not become the baseline
        slow = extended("rocsolver")
        assert (slow.ret, slow.records[GESVD]["samples"]) == (1, [120] * 3)
    slow.stdout.fnmatch_lines(["rocsolver *PASS*120*us*L*100*-20.00*FAIL", "*ROCm 7.1.0 -> 7.2.0*"])
    assert "| -20.00 | FAIL |" in (here / "summary.md").read_text()
    assert "ERROR rocsolver/" in "".join(path.read_text() for path in here.glob("logs/test_exec*"))

    compared = json.loads(command("bench", "compare", "41", "latest", "--json").stdout)
    assert (compared["results"][0]["change"], compared["changed"]) == (-20, ["ROCm 7.1.0 -> 7.2.0"])
    assert "-20.00" in command("bench", "compare", file["run_id"][:-1], "previous").stdout
    assert "no run 'x'" in command("bench", "compare", "x", "42", expect=1).stderr
    assert f"Accepted rocsolver/{GESVD} at 120 us" in command("bench", "accept").stdout
    assert extended("rocsolver", "--require=lkg").records[GESVD]["status"] == "PASS"
    assert "no regression" in command("bench", "accept", expect=1).stderr
    assert len(json.loads(command("bench", "history", "--json").stdout)["runs"]) == 4
    assert command("bench", "history", "rocsolver/*").stdout.count(" yes ") == 1
    assert "nothing in" in command("bench", "history", "rocblas", expect=1).stderr


def test_a_score_that_vanishes_fails_until_it_is_accepted(extended, here, command):
    named = {**TIMED, "pattern": r"(?P<name>\w+) took (\S+) ms"}
    configure(here, Benchmarks=[{"name": "c", "command": "cat scores", **named}])
    (here / "scores").write_text("a took 1 ms\nb took 2 ms\n")
    assert extended("custom").ret == 0
    (here / "scores").write_text("a took 1 ms\n")
    for _ in range(2):
        result = extended("custom")
        assert (result.ret, result.records["c/a"]["status"]) == (1, "PASS")
        assert result.records["c/b"]["reason"].startswith("vanished")
    (accepted,) = command("bench", "accept").stdout.splitlines()
    assert "custom/c/b as gone" in accepted
    result = extended("custom", "--require=lkg")
    assert (result.ret, list(result.records)) == (0, ["c/a"])
    (here / "scores").write_text("a took 1 ms\nb took 9 ms\n")
    assert extended("custom").records["c/b"]["status"] == "UNKNOWN"


def test_a_missing_tool_fails_only_when_required(extended, tools):
    extended("rocsolver").assert_outcomes(skipped=1)
    result = extended("rocsolver", "--require=tools")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*--require tools: rocsolver-bench is not in THEROCK_BIN_DIR*"])


def test_unknown_fails_only_when_required(extended, tools, here):
    (tools({"rocsolver-bench": SOLVED}) / "time").write_text("5")
    result = extended("rocsolver", "--require=lkg")
    result.stdout.fnmatch_lines(["*--require lkg: * no baseline yet*"])
    assert result.ret == 1
    assert extended("rocsolver", "--require=lkg").ret == 0


def test_a_broken_benchmark_never_passes(extended, here):
    scripts = {
        "crash": ("echo took 1 ms; kill -SEGV $$", "could not run: sh was killed by SIGSEGV"),
        "status": ("echo took 1 ms; exit 3", "could not run: sh exited with 3"),
        "silent": ("true", "could not run: no result"),
        "hang": ("sleep 60", "could not run: sh timed out"),
        "zero": ("echo took 0 ms", "wrong result"),
        "nan": ("echo took nan ms", "the score is nan"),
        "later": ("test -e mark || echo took 1 ms; touch mark", "could not run: no result"),
    }
    entries = [{"name": k, "command": ["sh", "-c", v], **TIMED} for k, (v, _) in scripts.items()]
    entries[3]["timeout"] = 0.2
    configure(here, Benchmarks=[*entries, {"name": "absent", "command": "./absent", **TIMED}])
    result = extended("custom")
    result.assert_outcomes(failed=8)
    for name, (_, reason) in {**scripts, "absent": ("", "could not run: cannot start")}.items():
        record = result.records[name]
        assert (record["status"], record["score"]) == ("FAIL", None)
        assert record["reason"].startswith(reason), name


def test_own_benchmarks_under_xdist(extended, pytester, here, monkeypatch):
    adapter = """
        from rocmtest.benchmarks import Measurement
        def parse(text):
            return [Measurement("length", len(text), "B", "H")]
        def broken(text):
            return 1 / 0
    """
    write_files(here, {"adapter.py": adapter})
    many = {**TIMED, "pattern": r"(?P<name>\w+)=(\d+)", "threshold": 50}
    override = {"gfx9X": {"command": "echo took 2 ms"}}
    configure(
        here,
        Benchmarks=[
            {"name": "many", "command": "sh -c 'echo a=$A b=2'", "env": {"A": "${A}"}, **many},
            {"name": "family", "command": "false", "gpu_overrides": override, **TIMED},
            {"name": "mine", "command": "echo abc", "parser": "adapter.py:parse"},
            {"name": "bad", "command": "true", "parser": "adapter.py:broken"},
        ],
    )
    monkeypatch.setenv("AMDGPU_FAMILIES", "gfx90a")
    monkeypatch.setenv("A", "10")
    assert "ZeroDivisionError" in extended("custom").records["bad"]["reason"]
    monkeypatch.setenv("A", "14")
    result = extended("custom", "-n", "2", "-k", "not bad", "--output-dir=out")
    scores = {name: (r["score"], r["status"]) for name, r in result.records.items()}
    passed = {"many/a": 14, "many/b": 2, "family": 2, "mine/length": 4}
    assert scores == {name: (score, "PASS") for name, score in passed.items()}
    trends = json.loads((here / "out/results.json").read_text())["trends"]
    assert [each["scores"] for each in trends if each["name"] == "custom/many/a"] == [[10, 14]]


def test_a_real_google_benchmark_program(extended, here, command):
    source = """
        #include <benchmark/benchmark.h>
        #include <cstdlib>
        template <class T> void timed(benchmark::State& state) {
          for (auto _ : state) state.SetIterationTime(state.range(0) && getenv("SLOW") ? 2 : 1);
        }
        BENCHMARK(timed<int[2]>)->Arg(0)->Arg(1)->UseManualTime()->Repetitions(2);
        BENCHMARK_MAIN();
    """
    write_files(here, {"b.cpp": source})
    if subprocess.run(["c++", "b.cpp", "-lbenchmark", "-pthread"], capture_output=True).returncode:
        pytest.skip("Google Benchmark is not installed")
    for form in ("console", "csv", "json"):
        text = run("./a.out", f"--benchmark_format={form}").stdout
        found = json.loads(command("bench", "parse", "google-benchmark", "-", input=text).stdout)
        assert [each["score"] for each in found if "aggregate" not in each] == [1e9] * 4
    configure(here, Benchmarks=[{"name": "b", "command": "./a.out", "parser": "google-benchmark"}])
    extended("custom")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLOW", "1")
        result = extended("custom")
    verdicts = [(r["status"], len(r["samples"])) for r in result.records.values()]
    assert verdicts == [("PASS", 1), ("FAIL", 3)]
    assert "--benchmark_filter=^(timed<int\\[2]>/1/" in result.stdout.str()


def test_each_tool_gets_its_own_flags(extended, tools, here):
    primbench = '{"specializations": [{"name": "x", "bytes_per_second": 9}]}'
    csv = "name,real_time,time_unit,throughput_gigabytes_per_second\\nx,1,ms,7\\n"
    fft = "Execution gpu time: 1 2 9 ms\\nExecution gflops: 3\\n"
    tools(
        {
            "benchmark_host_api": f"test $1 = --json-out && echo '{primbench}' > $2",
            "benchmark_rocrand_device_api": f"test $1 = --trials && printf '{csv}'",
            "rocfft-bench": f"test $2 = 8 && printf '{fft}' || echo 'SKIPPED: Problem size'",
            "all_reduce_perf": "echo Avg bus bandwidth : $((HSA_FORCE_FINE_GRAIN_PCIE - 1))",
            "gather_perf": "echo Out of bounds values : 2 FAILED; exit 1",
            "mpirun": 'shift 2; exec "$@"',
        }
    )
    write_files(here, {"config.yml": "Config:", "rocfft.json": '{"generic": ["8", "9"]}'})
    result = extended("rocrand", "test_it.py::rocfft", "test_it.py::rccl")
    assert {name: record["score"] for name, record in result.records.items()} == {
        "host_api/x": 9,
        "device_api/x": 7,
        "rider_length=8_b_10_N_20_time": 2,
        "rider_length=8_b_10_N_20_gflops": 3,
        "all_reduce_perf_float_sum": 0,
        "gather_perf_float_sum": None,
    }
    assert result.records["gather_perf_float_sum"]["reason"].startswith("wrong result")
    result.assert_outcomes(passed=4, failed=1, skipped=7)
    result.stdout.fnmatch_lines(["*scatter_perf is not in THEROCK_BIN_DIR*"])


def test_functional_tests(extended, tools, here):
    driver = """
        case $MIOPEN_DEBUG_FIND_ONLY_SOLVER in Old) echo No suitable algorithm; exit 7;; esac
        case $LD_LIBRARY_PATH,$1 in
          */rocm/lib,wrong) echo Forward Convolution FAILED: 1;;
          */rocm/lib,crash) kill -ABRT $$;;
          */rocm/lib,*) echo Forward Convolution Verifies OK;;
        esac
    """
    tools({"MIOpenDriver": driver})
    (here / "rocm/lib").mkdir()
    commands = ["conv -F 1", "wrong -F 1", "crash", "conv -F 3", "conv -F 1 -V 0"]
    suites = {"a": {"commands": commands}, "b": {"algorithm": "Old", "commands": commands[:1]}}
    (here / "miopendriver_conv.json").write_text(json.dumps({"test_suites": suites}))
    entries = [
        {"name": "good", "command": "sh -c 'echo ok; exit 2'", "expect": "^ok$", "exit_code": 2},
        {"name": "other", "command": "echo no", "expect": ["no", "ok"]},
        {"name": "rejected", "command": "echo ok BAD", "expect": "ok", "reject": "BAD"},
        {"name": "status", "command": "sh -c 'echo ok; exit 1'", "expect": "ok"},
        {"name": "absent", "command": "absent", "expect": "ok"},
    ]
    configure(here, Functional=entries)
    result = extended("miopen_driver_conv", "test_it.py::custom")
    assert {name: record["status"] for name, record in result.records.items()} == {
        "a_case1": "PASS",
        "a_case2": "FAIL",
        "a_case3": "ERROR",
        "a_case4": "ERROR",
        "a_case5": "SKIP",
        "b_case1": "PASS",
        "good": "PASS",
        "other": "FAIL",
        "rejected": "FAIL",
        "status": "FAIL",
        "absent": "ERROR",
    }
    assert "Old does not apply" in result.records["b_case1"]["reason"]
    counts = next(f for f in result.files if "miopen" in f["test_name"])["test_metadata"]
    assert (counts["total_tests"], counts["error_tests"], counts["skipped_tests"]) == (6, 2, 1)


def test_what_cannot_work_stops_the_run_before_it_starts(extended, here, monkeypatch):
    write_files(here, {"results/history.sqlite": "not a database, but long enough to be read"})
    extended("hip").stderr.fnmatch_lines(["*cannot use the history in *history.sqlite*"])
    monkeypatch.setenv("THEROCK_BIN_DIR", "/absent")
    extended("hip").stderr.fnmatch_lines(["*THEROCK_BIN_DIR names /absent*"])


def test_results_that_cannot_be_saved_fail_the_run(extended, here):
    wrecker = "sh -c 'echo took 1 ms; yes | head -c 999 > results/history.sqlite'"
    configure(here, Benchmarks=[{"name": "a", "command": wrecker, **TIMED}])
    result = extended("custom")
    result.stdout.fnmatch_lines(["*results could not be saved*"])
    assert result.ret != 0 and result.records["a"]["score"] == 1


def test_runners_share_a_server_and_an_upload_waits_for_it(extended, here, monkeypatch, command):
    pytest.importorskip("waitress")
    api = {"ResultsAPI": {"MaxRetries": 0}, "LogLevel": "DEBUG"}
    configure(here, Core=api, Benchmarks=[{"name": "a", "command": "echo took ${T} ms", **TIMED}])
    monkeypatch.setenv("API_KEY", "the-secret")
    monkeypatch.setenv("ROCMTEST_RESULTS_DIR", "shared")
    serve = [sys.executable, "-m", "rocmtest", "serve", "--port=0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("BENCHMARK_DB_URL", server.stdout.readline().split()[-1])

            def runner(name, time, key="the-secret"):
                for variable, value in {
                    "ROCMTEST_RESULTS_DIR": name,
                    "T": time,
                    "API_KEY": key,
                }.items():
                    monkeypatch.setenv(variable, value)
                return extended("custom")

            runner("one", "10", key="stale-secret").stdout.fnmatch_lines(["*kept for next*401*"])
            runner("one", "10").stdout.fnmatch_lines(["Uploaded 1 run"] * 2)
            slower = runner("two", "20")
            assert slower.ret == 1 and "accept --server http://127.0.0.1:" in slower.stdout.str()
            assert "Accepted custom/a at 20" in command("bench", "accept").stdout
            runner("three", "20").stdout.fnmatch_lines(["Benchmarks: 1 PASS"])
            monkeypatch.setenv("ROCMTEST_RESULTS_DIR", "four")
            assert "give a NAME" in command("bench", "accept", expect=1).stderr
            assert "Accepted custom/a" in command("bench", "accept", "custom/a").stdout
        finally:
            server.terminate()
    offline = runner("three", "20")
    offline.stdout.fnmatch_lines(["Benchmarks: 1 PASS", "Judging by the local history alone*"])
    assert not any("-secret" in path.read_text() for path in here.glob("logs/*"))
    monkeypatch.setenv("ROCMTEST_RESULTS_DIR", "shared")
    assert len(json.loads(command("bench", "history", "--json").stdout)["runs"]) == 4


@pytest.mark.parametrize("backups", [0, 2])
def test_the_log_rotates(here, tree, backups):
    configure(here, Core={"LogMaxSizeMB": 1, "LogBackupCount": backups, "LogLevel": "ERROR"})
    settings = Settings.read()
    session = Session(AdapterInputs(load_config(settings), settings, tree, ()), [], "")
    for level in [logging.ERROR] * 9 + [logging.INFO]:
        logging.getLogger("rocmtest.extended").log(level, "x" * 400_000)
    session.close()
    logs = list(here.glob("logs/*"))
    assert len(logs) == backups + 1
    assert all(0 < log.stat().st_size <= 2**20 and "INFO" not in log.read_text() for log in logs)


def test_hardware_is_named_by_what_software_cannot_change():
    gpu = Gpu(Platform.AMD, 3, "gfx942", "MI300X", device_id="0x74a1", compute_units=304)
    assert hardware_name(gpu, "EPYC") == "gfx942 0x74a1 304 CUs on EPYC"
    assert hardware_name(Gpu(Platform.NVIDIA, 0, "sm_90", "H100"), "Xeon") == "sm_90 H100 on Xeon"


def test_rccl_uses_the_pool(extended, tools, monkeypatch):
    gpus = tuple(Gpu(Platform.AMD, n, "gfx90a", bdf=f"{n}") for n in range(4))
    monkeypatch.setattr(subject, "detect", lambda settings: Machine(gpus))
    tools({"all_reduce_perf": 'echo "$*" | grep -e "--ngpus 2" && echo Avg bus bandwidth : 5'})
    records = extended("rccl", "-k", "all_reduce_perf", "--gpu-pool=1,3").records
    assert records["all_reduce_perf_float_sum"]["score"] == 5


def test_rocrands_host_batches_are_short_and_its_history_is_the_same(tools, tree):
    tools({"benchmark_host_api": "", "benchmark_device_api": ""})
    settings = Settings.read()
    suites = list_suites(AdapterInputs(load_config(settings, None), settings, tree, ()))
    ((host, _), (device, _)) = next(suite.cases for suite in suites if suite.name == "rocrand")
    assert host.command[-2:] == ("--min-gpu-ms-per-batch", "100")
    assert host.arguments == device.arguments == shlex.join(device.command[1:])


def test_a_wrappers_scores_have_a_history_of_their_own(extended, here):
    entry = "{name: speed, command: echo 5, pattern: (5), unit: ms, direction: lower}"
    write_files(here, {"config.yml": f"Config: {{Benchmarks: [{entry}]}}"})
    runs = [extended("custom", *flags) for flags in ([], [], ["--wrapper=env"])]
    assert [run.records["speed"]["status"] for run in runs][::2] == ["UNKNOWN", "UNKNOWN"]
    assert [run.records["speed"].get("lkg_score") for run in runs] == [None, 5, None]

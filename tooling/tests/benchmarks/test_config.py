"""config.yml, the tools' JSON files, and the command lines made from them."""

import json
from dataclasses import replace

import pytest

from rocmtest.bench.case import AdapterInputs
from rocmtest.bench.config import load_config
from rocmtest.bench.suites import list_suites
from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.system.gpu import Gpu, Platform
from support import write_files

FULL = """
Config:
  Core:
    LogLevel: debug
    LogToFile: "${TO_FILE:-false}"
    DeployedUser: "${DEPLOYED_USER:-bot}"
    ExecutionLabel: "${EMPTY:-unused}"
    CIGroup: "${NESTED}-$${kept}"
    ResultsAPI:
      URL: "${BENCHMARK_DB_URL}"
      FallbackURL: "${BENCHMARK_DB_FALLBACK_URL}"
      APIKey: "${API_KEY:-}"
      Timeout: "${T:-7}"
  Results: {OutputDirectory: ./out, SaveJSON: false}
"""


@pytest.fixture
def suites(tree):
    def listed(gpus=(), named=None, **environ):
        settings = Settings.read({"PATH": "", **environ})
        inputs = AdapterInputs(load_config(settings, named), settings, tree, gpus)
        found = {}
        for suite in list_suites(inputs):
            found.setdefault(suite.name, {}).update({case.name: case for case, _ in suite.cases})
        return found

    return listed


def line(case):
    return " ".join(case.command)


def test_variables_are_expanded_once_and_a_missing_url_means_no_server(here):
    (here / "config.yml").write_bytes(b"\xef\xbb\xbf" + FULL.replace("\n", "\r\n").encode())
    environ = {"EMPTY": "", "NESTED": "${EMPTY}"}
    config = load_config(Settings.read(environ))
    assert list(config.labels.values()) == ["bot", "", "${EMPTY}-${kept}"]
    assert (config.api, config.logging.level, config.logging.folder) == (None, "DEBUG", None)
    assert (config.results_dir, config.save_json) == (here / "out", False)

    environ |= {
        "BENCHMARK_DB_URL": "http://127.0.0.1:1/x/api/v1/rock-ci-results/",
        "API_KEY": "s3c",
    }
    config = load_config(Settings.read(environ))
    assert (config.api.urls, config.api.timeout) == (("http://127.0.0.1:1/x",), 7)
    assert config.api.key == "s3c" and "s3c" not in repr(config)


def entry(**keys):
    fields = {"name": "a", "command": "a", "pattern": "(.)", "unit": "s", "direction": "L", **keys}
    return f"Benchmarks: [{json.dumps(fields)}]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Core: {LogLevel: LOUD}", "Config.Core.LogLevel is 'LOUD'"),
        ("Core: {Loglevel: INFO}", "did you mean LogLevel"),
        ("Core: {LogMaxSizeMB: 0}", "Config.Core.LogMaxSizeMB is '0'"),
        ("Core: {LogBackupCount: 1.5}", "whole number"),
        ("Core: {LogToFile: maybe}", "LogToFile is 'maybe'"),
        ("Core: {CIGroup: '${UNSET}'}", "Config.Core.CIGroup cannot be read: UNSET is not set"),
        ("Core: {ResultsAPI: {Timeout: 301}}", "ResultsAPI.Timeout is '301'.* from 1 to 300"),
        ("Core: {ResultsAPI: {URL: 'localhost'}}", "ResultsAPI.URL .* must look like"),
        ('Core: {ResultsAPI: {APIKey: "a\\nb"}}', "APIKey has a character"),
        ("Core: [1]", "Config.Core must be a mapping"),
        ("Results: {OutputDirectory: [a]}", "OutputDirectory must be text"),
        ("Core: {}, Core: {}", "line 1: Core is repeated"),
        ("Core: {", "line 1"),
        (entry(direction="up"), r"Benchmarks\[0\].direction"),
        (entry(pattern="x"), "one group around the score"),
        (entry(pattern="("), "not a regular expression"),
        (entry(parser="rccl"), "either a pattern"),
        (entry(pattern=None, parser="nope"), "choose from rocblas"),
        (entry(pattern=None, parser="no.py:f"), "cannot be loaded"),
        (entry(name="a b"), "letters, digits"),
        (entry(command="a 'b"), "cannot be split"),
        (entry(gpu_overrides={"gfx1": {"comand": "b"}}), "did you mean command"),
        ("Functional: [{name: a, command: a}]", r"Functional\[0\].expect is missing"),
        ("Functional: [{name: a, command: a, expect: ''}]", "matches anything"),
    ],
)
def test_mistakes_name_their_key(here, suites, text, message):
    (here / "config.yml").write_text(f"Config: {{{text}}}")
    with pytest.raises(RocmtestError, match=message):
        suites()


def test_which_file_is_read(here):
    write_files(here, {"config.yml": "theme: dark", "other/config.yml": "Config: {}"})
    assert load_config(Settings.read({})).path is None
    named = Settings.read({"ROCMTEST_EXTENDED_CONFIG": "other"})
    assert load_config(named).path == here / "other/config.yml"
    with pytest.raises(RocmtestError, match=r"cannot read .*absent"):
        load_config(named, here / "absent.yml")


def test_nothing_is_written_into_a_prefix(tree, monkeypatch, here):
    replace(tree, installed=True).save()
    monkeypatch.chdir(tree.tests_dir)
    config = load_config(Settings.read({"XDG_DATA_HOME": str(here)}))
    assert config.results_dir == here / "rocmtest/results"
    assert config.logging.folder == here / "rocmtest/logs"


def test_the_bundled_cases(suites):
    found = suites()
    assert {name: len(cases) for name, cases in found.items()} == {
        "hip": 6,
        "rocblas": 114,
        "hipblaslt": 19,
        "rocfft": 17,
        "rocrand": 2,
        "rocsolver": 1,
        "rccl": 8,
        "miopen_driver_conv": 18,
    }
    assert line(found["rocblas"]["gemm_h_T_2047"]) == (
        "rocblas-bench --function gemm --precision h --initialization rand_int -m 2047 -n 2047 "
        "-k 2047 --lda 2047 --ldb 2047 --ldc 2047 --transposeB T --alpha 1 --beta 0 "
        "--transposeA N --iters 1000 --cold_iters 1000"
    )
    assert "--ldd 2048 --compute_type s" in line(found["rocblas"]["gemm_hpa_hgemm_h_N_2048"])
    assert "--lda 10002 --transposeA T" in line(found["rocblas"]["gemv_d_T_10001_10001_10002"])
    transposed = "-m 4096 -n 77 -k 40 --alpha 1 --beta 0 --lda 4096 --ldb 77 "
    assert any(transposed in line(case) for case in found["hipblaslt"].values())
    assert line(found["rocfft"]["rider_length=60_b_1024_N_20"]).endswith("60 -b 1024 -N 20")
    assert "rocsolver_gesvd_d_S_S_250_250" in found["rocsolver"]


@pytest.mark.parametrize(
    ("family", "arch", "large", "ffts"),
    [
        ("gfx94X-dcgpu", None, True, 18),
        ("gfx110X-all", None, True, 17),
        ("gfx950-dcgpu", None, False, 18),
        ("gfx94X-igpu", None, False, 17),
        ("gfx90a", "gfx942", False, 17),
        ("", "gfx942", True, 18),
    ],
)
def test_overrides_follow_the_family(suites, family, arch, large, ffts):
    found = suites((Gpu(Platform.AMD, 0, arch),), AMDGPU_FAMILIES=family)
    assert ("dot_s_100000002" in found["rocblas"], len(found["rocfft"])) == (large, ffts)


def test_files_in_therocks_layout_replace_ours(here, suites, tools):
    rccl = {"benchmarks": ["a_perf"], "data_types": ["half"], "operations": ["max"]}
    rccl |= dict.fromkeys(
        ["min_size", "max_size", "step_factor", "warmup_iters", "test_iters"], "2"
    )
    rccl["gpu_overrides"] = {"gfx906": {"max_size": "1M"}}
    suite = {"algorithm": "Solver", "commands": ["conv -F 2"]}
    miopen = {"test_suites": {"Backward_Conv_9": suite}}
    miopen["gpu_specific_flags"] = {"gfx906": {"backward_flags": "-V 0"}}
    files = {
        "configs/config.yml": "Config: {}",
        "benchmark/configs/rccl.json": json.dumps(rccl),
        "functional/configs/miopendriver_conv.json": json.dumps(miopen),
    }
    folder = tools({"a_perf": "", "mpirun": ""})
    gpus = (Gpu(Platform.AMD, 0, "gfx906"), Gpu(Platform.AMD, 1, "gfx906"))
    found = suites(gpus, write_files(here / "theirs", files), THEROCK_BIN_DIR=str(folder))
    (case,) = found["rccl"].values()
    assert case.gpus == 2
    assert line(case).startswith(
        f"{folder}/mpirun --np 1 {folder}/a_perf --minbytes 2 --maxbytes 1M"
    )
    assert line(found["miopen_driver_conv"]["Backward_Conv_9_case1"]).endswith("conv -F 2 -V 0")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("hipblaslt", '{"input_shapes": ["1 2 3"]}', r"input_shapes\[0\] is '1 2 3'"),
        ("hipblaslt", '{"shapes": []}', "defines no case"),
        ("rocfft", '{"generic": ["8",]}', "rocfft.json is not JSON"),
        ("rocsolver", '{"cases": ["-m 8", "-n 8"]}', "both named rocsolver_8"),
        (
            "rocblas",
            '{"benchmark_config": {"benchmarks": [{"name": "g", "dimensions": "separate"}]},'
            '"g": {"precision": "s", "m": [1, 2], "n": [1], "lda": [1]}}',
            "g must have as many",
        ),
    ],
)
def test_mistakes_in_a_tools_file(here, suites, name, text, message):
    with pytest.raises(RocmtestError, match=message):
        suites(named=write_files(here / "mine", {f"{name}.json": text}))

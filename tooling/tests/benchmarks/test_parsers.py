"""`rocmtest bench parse`, on real output and on synthetic output in the tools' formats."""

import json

import pytest

TOOLS = {
    "rocblas-bench": ("rocblas", "gflops"),
    "hipblaslt-bench": ("hipblaslt", "gflops"),
    "hipfft-rider": ("rocfft", None),
    "rocrand-legacy": ("rocrand", "gb_per_s"),
    "primbench": ("rocrand", "bytes_per_second"),
    "rocsolver-bench": ("rocsolver", "gpu_time_us"),
    "rccl-tests": ("rccl", "avg_bus_bandwidth"),
    "nccl-tests": ("rccl", "avg_bus_bandwidth"),
    "MIOpenDriver": ("miopen", "kernel_ms"),
    "google-benchmark": ("google-benchmark", "real_time"),
}
RAND_HEADER = (
    "engine,distribution,mode,name,iterations,real_time,cpu_time,time_unit,bytes_per_second,"
    "throughput_gigabytes_per_second,lambda,items_per_second,label,error_occurred,error_message\n"
)
RAND_ROW = 'lfsr,poisson,default,"generate<lfsr,poisson({0})>",9,5,5,ms,1e+09,{1},{0},1,,,\n'
LT = "[0]:m,hipblaslt-Gflops,us,norm_error\n  8,{},1,{}\n"


@pytest.fixture
def parse(command):
    def run(tool, text, *options, expect=0):
        result = command("bench", "parse", tool, "-", *options, input=text, expect=expect)
        return result.stderr if expect else json.loads(result.stdout)

    return run


@pytest.mark.parametrize("saved", [bytes, lambda b: b"\xef\xbb\xbf" + b.replace(b"\n", b"\r\n")])
def test_every_real_sample_gives_its_expected_values(corpus, parse, saved):
    folder, checked = corpus / "tool-output", 0
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if expected["tool"] not in TOOLS:
            continue
        (tool, key), text = TOOLS[expected["tool"]], saved((folder / name).read_bytes())
        if expected["status"] == "ok":
            wanted = [result[key] for result in expected.get("results", [expected])]
            assert [record["score"] for record in parse(tool, text)] == wanted, name
        else:
            assert expected.get("error", "wrong result") in parse(tool, text, expect=1), name
        checked += 1
    assert checked >= 21


@pytest.mark.parametrize(
    ("tool", "text", "expected"),
    [
        (
            "rocblas",
            "transA, M ,hot_iters,rocblas-Gflops,rocblas-GB/s,us\n\nN,8,10, 1.5e+03,2,3\n",
            [("N_8", 1500, "Gflops", "H")],
        ),
        ("hipblaslt", LT.format(7, 0.01), [("gemm_8", 7, "Gflops", "H")]),
        (
            "rocfft",
            "Execution gpu time: 2 90 1 ms\nExecution gflops:   50 1.1 100\n",
            [("rider_time", 2, "ms", "L"), ("rider_gflops", 50, "GFLOPS", "H")],
        ),
        (
            "rocrand",
            "Load Average: 1, 2, 3\n" + RAND_HEADER + RAND_ROW.format(1, 5) + RAND_ROW.format(9, 6),
            [
                ("generate<lfsr,poisson(1)>", 5, "GiB/s", "H"),
                ("generate<lfsr,poisson(9)>", 6, "GiB/s", "H"),
            ],
        ),
        (
            "rocrand",
            'index,name,bytes_per_second,noise_percent\n0,"a, b",7e+11,0.1\n',
            [("a, b", 7e11, "B/s", "H")],
        ),
        (
            "rocrand",
            "philox:\n  poisson:\n    lambda 10.0\n      Throughput =  5.5 GB/s, Samples = 1\n",
            [("philox_poisson_lambda=10.0", 5.5, "GB/s", "H")],
        ),
        (
            "rocrand",
            '{"benchmarks": [{"name": "a", "real_time": 1, "time_unit": "ms", '
            '"bytes_per_second": 8}]}',
            [("a", 8, "B/s", "H")],
        ),
        ("rocsolver", "Results:\n===\ncpu_time gpu_time\n9 4\n", [("rocsolver", 4, "us", "L")]),
        ("rccl", "# Avg bus bandwidth    : 0 \n", [("avg_bus_bandwidth", 0, "GB/s", "H")]),
        ("miopen", "Backward Convolution Data Verifies OK\n", [("backward_data", None, "ms", "L")]),
        (
            "google-benchmark",
            "Benchmark  Time  CPU  Iterations\nBM_a/8   12.5 ns   12.0 ns   100\n"
            "BM_a_BigO  1.5 N  1.5 N\nBM_a/8_cv   1.2 %   1.0 %   3\n",
            [("BM_a/8", 12.5, "ns", "L")],
        ),
        (
            "google-benchmark",
            'name,iterations,real_time,cpu_time,time_unit\n"a",1,2,3,us\n"a_mean",1,4,3,us\n',
            [("a", 2, "us", "L"), ("a_mean", 4, "us", "L", "mean")],
        ),
    ],
)
def test_synthetic_output(parse, tool, text, expected):
    assert [tuple(record.values()) for record in parse(tool, text)] == expected


@pytest.mark.parametrize(
    ("tool", "text", "cause"),
    [
        ("rocblas", "M,rocblas-Gflops,us\nMemory access fault", "Memory access fault"),
        ("rocblas", "M,rocblas-Gflops,us\n1,12", "whole row"),
        ("rocblas", "M,rocblas-Gflops,us\n1,fast,2", "not a number"),
        ("hipblaslt", LT.format("inf", 0), "not finite"),
        ("hipblaslt", LT.format(7, "-nan"), "norm_error is -nan"),
        ("hipblaslt", LT.format(7, 0.011), "wrong result"),
        ("rocfft", "Execution gpu time: 1 nan 1 ms\nExecution gflops: 1 1 1\n", "not finite"),
        ("rocfft", "Execution gpu time: 1 1", "Execution gflops"),
        ("rocfft", "SKIPPED: Problem size too large\n", "SKIPPED: Problem size"),
        ("rocrand", RAND_HEADER + RAND_ROW.format(1, 5)[:-14], "cut short"),
        ("rocrand", RAND_HEADER + 'a,b,c,"n",,,,,,,,,,true,"no memory"\n', "no memory"),
        ("rocrand", '{"specializations": [{"name": "a", "bytes_per_second": inf}]}', "not finite"),
        ("rccl", "# Out of bounds values : 3 FAILED\n# Avg bus bandwidth : 9\n", "3 FAILED"),
        ("google-benchmark", '{"benchmarks": [{"name": "a", "real', "cut short"),
        ("google-benchmark", '{"benchmarks": 4}', "not a list"),
        ("google-benchmark", "BM_a   ERROR OCCURRED: 'no file'\n", "no file"),
    ],
)
def test_bad_output_names_its_cause(parse, tool, text, cause):
    assert cause in parse(tool, text, expect=1)


@pytest.mark.parametrize("tool", sorted({tool for tool, _ in TOOLS.values()}))
def test_no_output_is_no_result(parse, tool):
    assert "printed nothing" in parse(tool, "", expect=1)
    assert "no result" in parse(tool, b"\xff\x00{[,,,\n", expect=1)


def test_the_norm_error_limit_can_be_changed(parse, here):
    assert parse("hipblaslt", LT.format(7, 0.5), "--max-norm-error=0.6")[0]["score"] == 7
    (here / "config.yml").write_text("Config: {Verdict: {MaxNormError: 1e-9}}")
    assert "above 1e-09" in parse("hipblaslt", LT.format(7, 1e-8), expect=1)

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


def solutions(m, *numbers_and_scores):
    table = "[{}]:m,hipblaslt-Gflops,us\n  {},{},1\n    --Solution name: a,b\n"
    return "".join(table.format(number, m, score) for number, score in numbers_and_scores)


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
            wanted = [
                # The file has a coefficient of variation as a fraction, and we give it in percent.
                result[key] * 100 if result.get("aggregate_name") == "cv" else result[key]
                for result in expected.get("results", [expected])
            ]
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
        (
            "rocblas",
            "N,alpha,incx,rocblas-Gflops,us,\n64,(2,-0.5),1, 33.5, 4,\n",
            [("64_(2,-0.5)_1", 33.5, "Gflops", "H")],
        ),
        ("rocblas", "N,incx,rocblas-GB/s,us\n64,1, 90.5, 4\n", [("64_1", 90.5, "GB/s", "H")]),
        ("hipblaslt", LT.format(7, 0.01), [("gemm_8", 7, "Gflops", "H")]),
        (
            "hipblaslt",
            solutions(4, (0, 1))
            + solutions(8, (0, 5), (1, 9), (2, 7))
            + "Winner: \n"
            + solutions(8, (1, 9))
            + solutions(16, (2, 3), (3, 2))
            + "Winner: \n"
            + solutions(16, (2, 3)),
            [(f"gemm_{m}", score, "Gflops", "H") for m, score in [(4, 1), (8, 9), (16, 3)]],
        ),
        (
            "google-benchmark",
            '{"benchmarks": [{"name": "a_cv", "run_type": "aggregate", "aggregate_name": "cv", '
            '"aggregate_unit": "percentage", "real_time": 0.25, "time_unit": "ns"}]}',
            [("a_cv", 25, "%", "L", "cv")],
        ),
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
    ("rows", "aggregates"),
    [
        ("col 900, col_mean 800, col_median 800, blur_cv 70", "- - - -"),
        ("col_mean 900, col_median 70, col_stddev 800", "- - -"),
        ("f 900, f 900, f_mean 2, f_median 2, f_stddev 2, f_max 2", "- - mean median stddev max"),
        ("f_mean 3, f_median 3, f_stddev 3, g_median 3", "mean median stddev -"),
    ],
)
def test_the_other_rows_tell_an_aggregate_from_a_name_that_ends_like_one(parse, rows, aggregates):
    text = "".join("{}  5 ns  5 ns  {}\n".format(*row.split()) for row in rows.split(","))
    found = [record.get("aggregate", "-") for record in parse("google-benchmark", text)]
    assert found == aggregates.split()


@pytest.mark.parametrize(
    ("tool", "text", "cause"),
    [
        ("rocblas", "M,rocblas-Gflops,us\n1,2,12,3", "4 cells under a header of 3"),
        ("hipblaslt", "m,hipblaslt-Gflops,atol,rtol\n8,7,1e-05,failed", "check of rtol failed"),
        ("hipblaslt", LT.format(7, 0.5) + "Winner: \n" + LT.format(9, 0), "wrong result"),
        ("hipblaslt", solutions(8, (0, 5), (1, 9)) + "Winner: \n", 'row after "Winner:"'),
        ("rocsolver", "Results:\ncpu_time gpu_time\n1 9 4\n", "3 cells under a header of 2"),
        ("rocsolver", "Results:\ncpu_time gpu_time error\n9 4\n", "2 cells under a header of 3"),
        ("rocrand", "name,bytes_per_second,noise_percent\na,1,7e11,0.1\n", "4 cells under"),
        ("google-benchmark", "name,real_time,time_unit\na,1,ns,us\n", "4 cells under"),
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

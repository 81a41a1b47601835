"""Whatever a tool prints, a benchmark gets finite scores or one of our own errors."""

import json
import math
from types import SimpleNamespace

import pytest

from benchmarks.mutation import mutations
from rocmtest.bench import custom
from rocmtest.bench.adapters import hip
from rocmtest.bench.adapters.parsers import parsers
from rocmtest.bench.case import AdapterInputs, Case
from rocmtest.bench.config import load_config
from rocmtest.bench.execute import Baselines, Trial
from rocmtest.bench.output import ExecutionError, ResultError
from rocmtest.config.fields import Field
from rocmtest.config.settings import Settings
from rocmtest.history.baseline import Baseline
from rocmtest.history.records import Record, Series
from rocmtest.history.verdict import Rule
from rocmtest.model import Outcome
from rocmtest.process import Log

_TIMED = {"name": "a", "real_time": 2.5, "time_unit": "ms", "bytes_per_second": 8}
_MEDIAN = {**_TIMED, "name": "a_median", "run_type": "aggregate", "aggregate_name": "median"}
_GOOGLE = [
    json.dumps({"benchmarks": [_TIMED, _TIMED, _MEDIAN]}, indent=1),
    'name,real_time,time_unit,bytes_per_second,error_occurred\n"a",1,us,3,\n"a",2,us,4,\n',
]
SAMPLES = {
    "rocblas": ["transA,transB,M,ldd,stride_a,rocblas-Gflops,us,norm_error\nN,T,8,8,64,15.5,3,0\n"],
    "hipblaslt": ["[0]:m,n,hipblaslt-Gflops,us,norm_error\n  8,8,7.5,1,0.001\n"],
    "rocfft": ["Execution gpu time: 2 9 1 3 ms\nExecution gflops:   50 1.1\n"],
    "rocrand": [
        *_GOOGLE,
        json.dumps({"specializations": [{"name": "x", "bytes_per_second": 9}]}),
        'index,name,bytes_per_second,noise_percent\n0,"a, b",7e+11,0.1\n',
        "philox:\n  poisson:\n    lambda 10.0\n      Throughput =  5.5 GB/s, Samples = 1\n",
    ],
    "rocsolver": ["Arguments:\n===\nm n\n8 8\nResults:\n===\ncpu_time_us gpu_time_us\n9 4\n"],
    "rccl": ["# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 12.5 \n"],
    "miopen": ["GPU Kernel Time Forward Conv. Elapsed: 0.5 ms\nForward Convolution Verifies OK\n"],
    "google-benchmark": [*_GOOGLE, "Benchmark  Time  CPU\nBM_a/8   12.5 ns   12.0 ns   100\n"],
    "hip": ["score: 12.5 GB/s\nPASSED!\n"],
    "pattern": ["a took 1.5 ms\na took 2 ms\nb took 3 ms\n"],
    "adapter": ["rate=1.5\n"],
}
_ADAPTER = """
from rocmtest.benchmarks import Measurement
def parse(text):
    return [Measurement("rate", float(text.split("=")[1]), "GB/s", "H")]
"""


@pytest.fixture
def parser_of(here, tree):
    (here / "adapter.py").write_text(_ADAPTER)
    pattern = {"pattern": r"^(?P<name>\w+)? took (\S+)? ms", "unit": "ms", "direction": "L"}
    entries = [{"name": "pattern", **pattern}, {"name": "adapter", "parser": "adapter.py:parse"}]
    settings = Settings.read({})
    inputs = AdapterInputs(load_config(settings), settings, tree, ())
    own = custom.benchmarks(inputs, Field([{"command": "x", **e} for e in entries], "here"))
    return {**parsers(0.01), "hip": hip.parse, **{case.name: case.parse for case in own}}


def records_of(parse, text, folder):
    """As a run makes them of a program that prints this, where every name has a baseline."""
    log = folder / "log"
    log.write_text(text, "utf-8", "replace")

    def start(command, **_):
        assert not any("\0" in word for word in command)
        return SimpleNamespace(ok=True, log=Log(log))

    class Known(Baselines):
        def baseline(self, *_):
            return Baseline(0.5, noise=0.01)

    case = Case("c", ("x",), parse, filter_flag=("{}",))
    blank = Record(Series("t", "c", "", "gpu"), "benchmark", Outcome.UNKNOWN)
    return Trial(case, blank, Known("", {}, "", {}), Rule(longest_watch=0), folder, start).run()


def is_read(parse, text, folder):
    try:
        found = parse(text)
    except (ExecutionError, ResultError):
        return False
    assert found and all(each.score is None or math.isfinite(each.score) for each in found), text
    for record in records_of(parse, text, folder):
        json.dumps([record.to_plain(), record.change], allow_nan=False)
        record.series.name.encode()
    return True


@pytest.mark.parametrize("tool", SAMPLES)
def test_damaged_output(tool, parser_of, here):
    parse = parser_of[tool]
    assert parser_of.keys() == SAMPLES.keys()
    assert all(is_read(parse, text, here) for text in SAMPLES[tool])
    outcomes = {is_read(parse, text, here) for text in mutations(SAMPLES[tool], 1, 600)}
    assert outcomes == {True, False}

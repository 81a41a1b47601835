"""Tracing for part of a run. The workload sleeps in outer_a to outer_e, half a second each."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.time_window,
    pytest.mark.parametrize("mode", ["binary_rewrite", "runtime_instrument"]),
]


@pytest.fixture
def run_window(mode, run_test, instrumenting):
    def run(**window):
        settings = {"USE_SAMPLING": "OFF", "USE_PROCESS_SAMPLING": "OFF", **window}
        return run_test(
            mode,
            "trace-time-window",
            env={f"ROCPROFSYS_{name}": value for name, value in settings.items()},
            **instrumenting("--caller-include", "inner", "-i", 4096),
        )

    return run


class TestTraceTimeWindow:
    def test_tracing_stops(self, mode, run_window, assert_regex, assert_perfetto, assert_timemory):
        result = run_window(TRACE_DURATION=1.25)
        program = "trace-time-window" + (".inst" if mode == "binary_rewrite" else "")
        calls = {
            "labels": [program, "outer_a", "outer_b", "outer_c", "outer_d", "outer_e"],
            "counts": [1, 1, 1, 1, 0, 0],
            "depths": [0, 1, 1, 1, 1, 1],
            "fail_regex": ["outer_[de]"],
        }
        assert_regex(result)
        assert_perfetto(result, categories=["host"], **calls)
        assert_timemory(result, "wall_clock.json", "wall_clock", **calls)

    def test_tracing_starts_late(self, run_window, assert_regex, assert_perfetto, assert_timemory):
        result = run_window(TRACE_DELAY=0.75, TRACE_DURATION=0.75)
        calls = {
            "labels": ["outer_c", "outer_d"],
            "counts": [1, 1],
            "depths": [0, 0],
            "fail_regex": ["outer_[abe]"],
        }
        assert_regex(result)
        assert_perfetto(result, categories=["host"], **calls)
        assert_timemory(result, "wall_clock.json", "wall_clock", **calls)

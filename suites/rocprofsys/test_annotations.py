"""The values that a trace holds beside each slice."""

import pytest

from rocmtest.traces import read_trace

pytestmark = [pytest.mark.rocprofsys, pytest.mark.annotate]

NO_SAMPLER = {"ROCPROFSYS_USE_SAMPLING": "OFF"}


def annotations_of(name, result):
    trace = read_trace(result.perfetto_file)
    return [trace.annotations(i) for i, each in enumerate(trace.slices) if each.name == name]


@pytest.mark.parametrize("mode", ["sampling", "sys_run", "binary_rewrite"])
class TestAnnotations:
    def test_a_programs_own_keep_their_values(self, mode, run_test, assert_perfetto):
        result = run_test(mode, "user-api-calls", ["annotate"])
        assert_perfetto(result, categories=["user"], labels=["iteration"], counts=[3])
        found = [(a["method"], a["step"], a["error"]) for a in annotations_of("iteration", result)]
        assert found == [("jacobi", 0, 0.5), ("jacobi", 1, 0.25), ("jacobi", 2, 0.125)]

    def test_a_component_annotates_each_region(self, mode, run_test, assert_perfetto):
        env = {
            "ROCPROFSYS_TIMEMORY_COMPONENTS": "thread_cpu_clock",
            "ROCPROFSYS_TRACE_LEGACY": "ON",
        }
        result = run_test(mode, "user-regions", env=env | NO_SAMPLER)
        assert_perfetto(result, labels=["row"], counts=[6], key_names=["thread_cpu_clock"])
        (whole,), rows = (
            [each["thread_cpu_clock"] for each in annotations_of(name, result)]
            for name in ("solve", "row")
        )
        assert 0 < 6 * min(rows) <= sum(rows) <= whole

    def test_they_can_be_switched_off(self, mode, run_test, assert_perfetto):
        result = run_test(mode, "user-regions", env={"ROCPROFSYS_PERFETTO_ANNOTATIONS": "OFF"})
        assert_perfetto(result, labels=["row"], counts=[6], key_names=["begin_ns"], key_counts=[0])

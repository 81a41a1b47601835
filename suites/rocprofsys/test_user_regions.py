"""Regions that a program marks itself, and the choice of what is written about them."""

import pytest

pytestmark = pytest.mark.rocprofsys

REGIONS = {"labels": ["solve", "sweep", "row"], "counts": [1, 3, 6], "depths": [1, 2, 3]}


class TestUserRegions:
    @pytest.mark.parametrize("mode", ["sampling", "sys_run", "binary_rewrite"])
    def test_nesting(
        self,
        mode,
        run_test,
        assert_regex,
        assert_perfetto,
        assert_timemory,
        assert_profile_matches_trace,
    ):
        result = run_test(mode, "user-regions")
        assert_regex(result)
        assert_perfetto(result, categories=["user"], **REGIONS)
        assert_timemory(result, "wall_clock.json", "wall_clock", **REGIONS)
        assert_profile_matches_trace(result, ["host", "user"])
        if mode != "binary_rewrite":
            assert_perfetto(result, "samples", ["timer_sampling"], ["main"])

    def test_trace_only(self, run_test, perfetto_env, assert_perfetto):
        env = perfetto_env | {"ROCPROFSYS_USE_SAMPLING": "OFF"}
        result = run_test("sys_run", "user-regions", env=env)
        # The ten regions, and the program's own.
        assert_perfetto(result, **REGIONS, key_names=["begin_ns"], key_counts=[11])
        assert result.timemory_files == []

    def test_profile_only(self, run_test, timemory_env, assert_timemory):
        result = run_test("sys_run", "user-regions", env=timemory_env)
        assert_timemory(result, "trip_count.json", "trip_count", **REGIONS)
        assert result.perfetto_file is None

    def test_process_sampler(self, run_test, assert_perfetto):
        env = {"ROCPROFSYS_CPU_FREQ_ENABLED": "ON", "ROCPROFSYS_SAMPLING_CPUS": "0"}
        # The profiler rounds CPU time down to whole seconds.
        result = run_test("sys_run", "call-tree", [10, 2000], env)
        assert_perfetto(result, counter_names=["CPU Memory Usage", "CPU User Time"])

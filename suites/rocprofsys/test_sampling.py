"""The sampler: what it finds, how long it runs, where it keeps samples, and what triggers it."""

import pytest

from rocmtest.traces import read_trace

pytestmark = pytest.mark.rocprofsys

SAMPLED = ("sampling_percent", "sampling_cpu_clock", "sampling_wall_clock")


def seconds_sampled(result):
    """From the first sample to the last."""
    samples = [s for s in read_trace(result.perfetto_file).slices if s.category == "timer_sampling"]
    assert samples, "no sample was taken"
    return (max(s.ts + s.dur for s in samples) - min(s.ts for s in samples)) / 1e9


@pytest.mark.parametrize("mode", ["sampling", "sys_run"])
class TestSampling:
    def test_finds_the_busy_function(self, mode, run_test, assert_perfetto, assert_timemory):
        result = run_test(mode, "call-tree", [10, 300])
        assert_perfetto(result, categories=["timer_sampling"], labels=["main", "stay_busy"])
        metric = "sampling_cpu_clock"
        assert_timemory(result, f"{metric}.json", metric, labels=["main", "stay_busy"])

    def test_only_chosen_threads(self, mode, run_test):
        env = {"ROCPROFSYS_SAMPLING_CPUTIME_TIDS": "1,3"}
        result = run_test(mode, "thread-team", [3, 4], env)
        slices = read_trace(result.perfetto_file).slices
        assert len({each.track for each in slices if each.name == "take_step"}) == 2

    @pytest.mark.rocpd
    def test_rocpd(self, mode, run_test, assert_regex, assert_rocpd, rules):
        result = run_test(mode, "call-tree", [10, 300])
        assert_regex(result)
        assert_rocpd(result, rules_files=rules("sampling"))


@pytest.mark.openmp
class TestSamplingLimits:
    @pytest.fixture
    def sample(self, run_test, assert_regex, assert_perfetto, assert_timemory):
        def run(program, milliseconds, env, messages=()):
            env = {"ROCPROFSYS_USE_OMPT": "OFF", **env}
            result = run_test("sampling", program, [milliseconds], env)
            assert_regex(result, pass_regex=messages)
            assert_perfetto(result, categories=["timer_sampling"], labels=["main"])
            for metric in SAMPLED:
                assert_timemory(result, f"{metric}.json", metric, metric)
            return result

        return run

    @pytest.mark.sampling_duration
    @pytest.mark.parametrize("program", ["openmp-cg", "openmp-lu"])
    def test_sampling_duration(self, program, sample):
        # The window is in real time, so only a real-time timer is sure to fire inside it.
        env = {
            "ROCPROFSYS_SAMPLING_DURATION": "0.25",
            "ROCPROFSYS_SAMPLING_DELAY": "0.001",
            "ROCPROFSYS_SAMPLING_CPUTIME": "ON",
            "ROCPROFSYS_SAMPLING_REALTIME": "ON",
        }
        result = sample(program, 2500, env, [r"Sampling will be disabled after 0\.250000 seconds"])
        # The program is busy for 2.5 s. On a loaded machine, the thread that stops it wakes late.
        assert seconds_sampled(result) < 1

    @pytest.mark.no_tmp_files
    def test_sampling_without_temporary_files(self, sample, test_output_dir):
        def was_written_to(setting):
            (folder := test_output_dir / f"temporary-{setting}").mkdir()
            before = folder.stat().st_mtime_ns
            env = {"ROCPROFSYS_USE_TEMPORARY_FILES": setting, "ROCPROFSYS_TMPDIR": folder}
            sample("openmp-cg", 300, env)
            return folder.stat().st_mtime_ns != before

        assert (was_written_to("ON"), was_written_to("OFF")) == (True, False)


@pytest.mark.overflow
class TestOverflow:
    """A perf event triggers the samples, in place of the timers."""

    @pytest.mark.parametrize("mode", ["sampling", "sys_run", "binary_rewrite"])
    def test_finds_the_busy_function(self, mode, run_test, assert_perfetto):
        settings = {"CPUTIME": "OFF", "REALTIME": "OFF", "OVERFLOW": "ON", "OVERFLOW_FREQ": 1000}
        settings["OVERFLOW_EVENT"] = "PERF_COUNT_SW_CPU_CLOCK"
        env = {f"ROCPROFSYS_SAMPLING_{name}": value for name, value in settings.items()}
        result = run_test(mode, "call-tree", [10, 500], env)
        assert_perfetto(result, categories=["overflow_sampling"], labels=["stay_busy"])
        assert "timer_sampling" not in read_trace(result.perfetto_file).slices.category

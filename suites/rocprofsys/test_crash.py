"""A target that ends badly must not look like a success."""

import pytest

pytestmark = pytest.mark.rocprofsys


class TestCrashingTarget:
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    @pytest.mark.parametrize(("ending", "signal"), [("abort", 6), ("segv", 11)])
    def test_signal_is_reported(self, mode, ending, signal, run_test, assert_regex):
        result = run_test(mode, "call-tree", [10, 100, ending], fail_on_pass=True)
        reports = [r"fibonacci\(10\) = 55", f"Signal {signal} caught", "end_badly"]
        assert_regex(result, pass_regex=reports, use_abort_fail_regex=False)

    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_exit_status_and_trace_survive(self, mode, run_test, assert_perfetto):
        result = run_test(mode, "call-tree", [10, 200, "exit"], fail_on_pass=True)
        assert result.returncode == 3
        assert_perfetto(result, categories=["timer_sampling"], labels=["stay_busy"])

    @pytest.mark.parametrize(
        ("mode", "options"),
        [
            pytest.param("sys_run", {"sysrun_args": ["--fork"]}, id="sys_run"),
            pytest.param("causal", {"causal_args": ["-b", "timer", "-n", 2]}, id="causal"),
        ],
    )
    def test_launcher_cannot_hide_the_failure(self, mode, options, run_test, assert_regex):
        result = run_test(mode, "call-tree", [10, 100, "exit"], fail_on_pass=True, **options)
        assert_regex(result, pass_regex=[r"fibonacci\(10\) = 55"], use_abort_fail_regex=False)

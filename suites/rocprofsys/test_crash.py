"""A target that ends badly must not look like a success."""

import signal

import pytest

pytestmark = pytest.mark.rocprofsys


class TestCrashingTarget:
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_segfault_is_reported(self, mode, run_test, assert_regex):
        result = run_test(mode, "call-tree", [10, 100, "segv"], fail_on_pass=True)
        reports = [r"fibonacci\(10\) = 55", "Signal 11 caught", "end_badly"]
        assert_regex(result, pass_regex=reports, use_abort_fail_regex=False)

    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_abort_keeps_the_trace(self, mode, run_test, assert_regex, assert_perfetto):
        result = run_test(mode, "call-tree", [10, 200, "abort"], fail_on_pass=True)
        assert result.returncode == -signal.SIGABRT
        reports = [r"finalizing call-tree before calling abort\(\)"]
        assert_regex(result, pass_regex=reports, use_abort_fail_regex=False)
        assert_perfetto(result, categories=["timer_sampling"], labels=["stay_busy"])

    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_exit_status_and_trace_survive(self, mode, run_test, assert_perfetto):
        result = run_test(mode, "call-tree", [10, 200, "exit"], fail_on_pass=True)
        assert result.returncode == 3
        assert_perfetto(result, categories=["timer_sampling"], labels=["stay_busy"])

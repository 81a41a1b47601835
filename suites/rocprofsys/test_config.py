"""Configuration files, good and bad."""

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.rocprof_config]


class TestConfig:
    @pytest.mark.parametrize("mode", ["sys_run", "runtime_instrument"])
    def test_unknown_setting(self, mode, run_test, test_output_dir, assert_regex):
        config = test_output_dir / "unknown.cfg"
        config.write_text("FOOBAR = ON\n")
        env = {"ROCPROFSYS_CONFIG_FILE": config}
        result = run_test(mode, "call-tree", env=env, fail_on_pass=True)
        message = r"Unknown setting 'FOOBAR' \(value = 'ON'\)"
        assert_regex(result, pass_regex=[message], use_abort_fail_regex=False)

    @pytest.mark.parametrize("mode", ["sys_run", "runtime_instrument"])
    def test_missing_file(self, mode, run_test, test_output_dir, assert_regex):
        env = {"ROCPROFSYS_CONFIG_FILE": test_output_dir / "missing.cfg"}
        result = run_test(mode, "call-tree", env=env, fail_on_pass=True)
        message = r"Error reading configuration file.*missing\.cfg"
        assert_regex(result, pass_regex=[message], use_abort_fail_regex=False)

    def test_settings_take_effect(self, run_test, test_output_dir, assert_regex, assert_timemory):
        config = test_output_dir / "good.cfg"
        config.write_text(
            "ROCPROFSYS_OUTPUT_PREFIX = configured-\nROCPROFSYS_TIMEMORY_COMPONENTS = cpu_clock\n"
        )
        result = run_test("sys_run", "call-tree", env={"ROCPROFSYS_CONFIG_FILE": config})
        assert_regex(result)
        assert_timemory(result, "configured-cpu_clock.json", "cpu_clock", labels=["call-tree"])

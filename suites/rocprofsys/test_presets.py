"""Named sets of settings, judged by what a run under each writes."""

import json

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.presets,
    pytest.mark.rocprofsys_min_version("1.6"),
    pytest.mark.parametrize("mode", ["sampling", "sys_run"]),
]


@pytest.fixture
def run_preset(mode, run_test):
    def run(preset):
        options = dict.fromkeys(["sampling_args", "sys_run_args"], (f"--preset={preset}",))
        env = {"ROCPROFSYS_TIME_OUTPUT": "OFF", "ROCPROFSYS_USE_PID": "OFF"}
        return run_test(mode, "user-regions", env=env, no_base_env=True, **options)

    return run


class TestPresets:
    def test_balanced(self, run_preset, assert_perfetto, assert_timemory):
        result = run_preset("balanced")
        assert_perfetto(result, categories=["user"], labels=["row"], counts=[6], depths=[3])
        assert_timemory(result, "wall_clock.json", "wall_clock", labels=["row"], counts=[6])

    def test_profile_only(self, run_preset, assert_timemory):
        result = run_preset("profile-only")
        flat = {"labels": ["row"], "counts": [6], "depths": [0]}
        assert_timemory(result, "wall_clock.json", "wall_clock", **flat)
        assert result.perfetto_file is None

    def test_a_file_of_ones_own(self, run_preset, test_output_dir, assert_perfetto):
        preset = {"tracing": {"enabled": True}, "profiling": {"enabled": False}}
        (file := test_output_dir / "own.preset.json").write_text(json.dumps(preset))
        result = run_preset(file)
        assert_perfetto(result, categories=["user"], labels=["row"], counts=[6])
        assert not result.get_output_file("wall_clock*")

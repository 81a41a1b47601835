"""Causal profiling. The speed-ups that it predicts depend on the machine, and are not asserted."""

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.causal]

# The perf backend needs privileges that containers lack.
TIMER = ["--backend", "timer"]


class TestCausal:
    def test_end_to_end_runs_each_experiment(
        self, run_test, assert_regex, assert_causal_json, assert_file_exists
    ):
        options = [*TIMER, "--end-to-end", "-s", 0, 50, "-F", "slow_half"]
        # The profiler drops an experiment that lasts less than about half a second.
        result = run_test("causal", "causal-pair", [200], causal_args=options)
        assert_regex(result)
        experiments = [f"experiment: slow_half at {percent}%" for percent in (0, 50)]
        assert_causal_json(
            result, "experiments.json", pass_regex=experiments, fail_regex=["quick_half"]
        )
        assert_file_exists(result.output_dir / "causal/experiments.coz")

    @pytest.mark.parametrize(
        ("unit", "scope", "name"),
        [
            pytest.param("function", ["-F", "_half"], "(slow|quick)_half", id="function"),
            pytest.param("line", ["-S", r"causal\.cpp"], r".*causal\.cpp:\d+", id="line"),
        ],
    )
    def test_experiments_count_progress(
        self, unit, scope, name, run_test, assert_regex, assert_causal_json
    ):
        options = [*TIMER, "-s", "0,50", *scope]
        result = run_test("causal", "causal-pair", [300], causal_mode=unit, causal_args=options)
        assert_regex(result)
        experiment = rf"experiment: {name} at (0|50)%, [1-9]\d* visits to round"
        assert_causal_json(result, "experiments.json", pass_regex=[experiment])

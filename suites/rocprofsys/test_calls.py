"""Exact call counts, code coverage, and agreement between the trace and the profile."""

import json

import pytest

pytestmark = pytest.mark.rocprofsys

NO_SAMPLER = {"ROCPROFSYS_USE_SAMPLING": "OFF"}
OUR_FUNCTIONS = ["-R", "^(fibonacci|compute|stay_busy|end_badly)$", "-i", 0]
# fibonacci(10) calls itself this often at each level of its recursion.
CALLS_BY_LEVEL = [1, 2, 4, 8, 16, 32, 52, 44, 16, 2]


class TestCallCounts:
    @pytest.mark.parametrize("mode", ["binary_rewrite", "runtime_instrument"])
    def test_every_call_at_its_depth(
        self,
        mode,
        run_test,
        instrumenting,
        assert_regex,
        assert_perfetto,
        assert_timemory,
        assert_profile_matches_trace,
    ):
        result = run_test(mode, "call-tree", [10], NO_SAMPLER, **instrumenting(*OUR_FUNCTIONS))
        calls = {
            "labels": ["end_badly", "compute", *["fibonacci"] * 10],
            "counts": [0, 1, *CALLS_BY_LEVEL],
            "depths": [1, *range(1, 12)],
        }
        assert_regex(result, pass_regex=[r"fibonacci\(10\) = 55"])
        assert_perfetto(result, categories=["host"], **calls)
        assert_timemory(result, "wall_clock.json", "wall_clock", **calls)
        assert_profile_matches_trace(result, ["host"])

    @pytest.mark.parametrize("mode", ["binary_rewrite"])
    def test_flat_profile(self, mode, run_test, flat_env, instrumenting, assert_timemory):
        env = flat_env | NO_SAMPLER
        result = run_test(mode, "call-tree", [10], env, **instrumenting(*OUR_FUNCTIONS))
        calls = {"labels": ["compute", "fibonacci"], "counts": [1, 177], "depths": [0, 0]}
        assert_timemory(result, "wall_clock.json", "wall_clock", **calls)

    @pytest.mark.parametrize("mode", ["binary_rewrite"])
    def test_excluded_function(self, mode, run_test, instrumenting, assert_perfetto):
        options = instrumenting(*OUR_FUNCTIONS, "-E", "^fibonacci$")
        result = run_test(mode, "call-tree", [10], NO_SAMPLER, **options)
        assert_perfetto(result, labels=["compute", "fibonacci"], counts=[1, 0])


class TestCodeCoverage:
    @pytest.mark.parametrize("mode", ["binary_rewrite"])
    @pytest.mark.parametrize("unit", ["function", "basic_block"])
    def test_finds_the_uncalled_function(self, mode, unit, run_test, instrumenting, assert_regex):
        options = instrumenting(*OUR_FUNCTIONS, "-M", "coverage", "--coverage", unit)
        result = run_test(mode, "call-tree", [10], NO_SAMPLER, **options)
        assert_regex(result)
        report = json.loads((result.output_dir / "coverage.json").read_text())
        summary, details = (report["rocprofsys"]["coverage"][k] for k in ("summary", "details"))
        covered = {"fibonacci", "compute", "stay_busy"}
        assert set(summary["covered"]["functions"]) == covered
        assert set(summary["possible"]["functions"]) == covered | {"end_badly"}
        assert max(each["count"] for each in details if each["function"] == "fibonacci") == 177


@pytest.mark.rewrite_caller
@pytest.mark.caller_include
class TestCallerInclude:
    """No function of the workload is as long as the minimum, so only the option brings one in."""

    @pytest.mark.parametrize(
        ("mode", "callee", "counts"),
        [
            ("binary_rewrite", "fibonacci", [1, 177, 0]),
            ("binary_rewrite", "burn", [0, 0, 1]),
            ("binary_rewrite", "no_such_function", [0, 0, 0]),
            ("runtime_instrument", "fibonacci", [1, 177, 0]),
        ],
    )
    def test_only_its_callers(
        self, mode, callee, counts, run_test, instrumenting, assert_perfetto, assert_timemory
    ):
        options = instrumenting("-i", 4096, "--caller-include", callee)
        result = run_test(mode, "call-tree", [10], NO_SAMPLER, **options)
        calls = {"labels": ["compute", "fibonacci", "stay_busy"], "counts": counts}
        assert_perfetto(result, categories=["host"], **calls)
        assert_timemory(result, "wall_clock.json", "wall_clock", **calls)

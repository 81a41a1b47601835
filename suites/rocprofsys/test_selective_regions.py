"""Tracing only some of a program: it pauses the profiler, or the user leaves categories out."""

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.selective_regions]


class TestPausing:
    @pytest.mark.parametrize(
        ("mode", "how", "elsewhere"),
        [
            ("binary_rewrite", "pause", 0),
            ("binary_rewrite", "pause-thread", 1),
            ("runtime_instrument", "pause", 0),
        ],
    )
    def test_what_ran_meanwhile(
        self, mode, how, elsewhere, run_test, instrumenting, assert_perfetto, assert_timemory
    ):
        result = run_test(mode, "user-api-calls", [how], **instrumenting("-R", "^step_", "-i", 0))
        steps = [f"step_{when}" for when in ("before", "paused", "elsewhere", "after")]
        calls = {"labels": steps, "counts": [1, 0, elsewhere, 1]}
        assert_perfetto(result, categories=["host"], **calls)
        assert_timemory(result, "wall_clock.json", "wall_clock", **calls)


class TestCategories:
    @pytest.mark.parametrize(
        ("setting", "category", "counts"),
        [("DISABLE", "user", [0, 1]), ("DISABLE", "pthread", [1, 0]), ("ENABLE", "user", [1, 0])],
    )
    def test_only_those_chosen(self, setting, category, counts, run_test, assert_perfetto):
        env = {f"ROCPROFSYS_{setting}_CATEGORIES": category}
        result = run_test("sys_run", "user-api-calls", ["pause-thread"], env)
        assert_perfetto(result, labels=["marked", "pthread_create"], counts=counts)

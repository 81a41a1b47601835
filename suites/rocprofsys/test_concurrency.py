"""Threads, forked children and MPI ranks."""

import pytest

pytestmark = pytest.mark.rocprofsys


@pytest.mark.parametrize("mode", ["sampling", "sys_run", "binary_rewrite"])
class TestThreads:
    def test_every_thread_is_traced(
        self,
        mode,
        run_test,
        instrumenting,
        assert_regex,
        assert_perfetto,
        assert_profile_matches_trace,
    ):
        options = instrumenting("-R", "^(team_member|take_step)$", "-i", 0)
        env = {"ROCPROFSYS_TRACE_THREAD_LOCKS": "ON"}
        result = run_test(mode, "thread-team", [3, 4], env, **options)
        assert_regex(result)
        calls = {"pthread_create": 3, "pthread_join": 3, "pthread_mutex_lock": 12}
        assert_perfetto(
            result, "pthread", ["pthread"], labels=list(calls), counts=list(calls.values())
        )
        if mode == "binary_rewrite":
            assert_perfetto(result, "calls", ["host"], ["team_member", "take_step"], [3, 12])
            assert_profile_matches_trace(result, ["host"])
        else:
            assert_perfetto(result, "samples", ["timer_sampling"], ["team_member", "take_step"])


@pytest.mark.parametrize("mode", ["sampling", "sys_run", "binary_rewrite"])
class TestFork:
    def test_parent_is_traced_across_forks(
        self, mode, run_test, instrumenting, assert_regex, assert_perfetto
    ):
        options = instrumenting("-R", "_work$", "-i", 0)
        result = run_test(mode, "fork-children", **options)
        assert_regex(result, pass_regex=["child 1 is done", "child 2 is done"])
        if mode == "binary_rewrite":
            assert_perfetto(result, "calls", ["host"], ["parent_work", "child_work"], [2, 0])
        else:
            assert_perfetto(result, "samples", ["timer_sampling"], ["parent_work"])


@pytest.mark.mpi
class TestMPI:
    @pytest.mark.parametrize(
        ("mode", "ranks"), [("baseline", 2), ("sampling", 2), ("sys_run", 2), ("binary_rewrite", 3)]
    )
    def test_every_rank_has_its_own_output(
        self, mode, ranks, run_test, instrumenting, assert_regex, assert_perfetto, assert_timemory
    ):
        options = instrumenting("-R", "^do_share$", "-i", 0)
        env = {"ROCPROFSYS_USE_MPIP": "ON", "ROCPROFSYS_USE_PID": "ON"}
        result = run_test(mode, "mpi-ranks", env=env, mpi_ranks=ranks, **options)
        assert_regex(result, pass_regex=[f"rank {rank} of {ranks}" for rank in range(ranks)])
        for rank in range(0 if mode == "baseline" else ranks):
            trace = {"file_name": f"perfetto-trace-{rank}.proto", "subtest_name": f"rank {rank}"}
            assert_perfetto(
                result, categories=["mpi"], labels=["MPI_Allreduce"], counts=[1], **trace
            )
            if mode == "binary_rewrite":
                shares = {"labels": ["do_share"], "counts": [rank + 1]}
                assert_timemory(result, f"wall_clock-{rank}.json", "wall_clock", **shares)

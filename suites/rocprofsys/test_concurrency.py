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


@pytest.mark.thread_limit
@pytest.mark.parametrize("mode", ["sampling", "sys_run", "binary_rewrite"])
class TestThreadLimit:
    """A build has room for a fixed number of threads, of at least 128."""

    @pytest.fixture
    def run_threads(self, mode, run_test, instrumenting):
        options = instrumenting("-R", "^visit$", "-i", 0)
        return lambda count: run_test(mode, "many-threads", [count], **options)

    def test_below_it_none_is_lost(self, mode, run_threads, assert_perfetto, assert_file_regex):
        result = run_threads(100)
        calls = ["pthread_create", "pthread_join", *(["visit"] if mode == "binary_rewrite" else [])]
        assert_perfetto(result, labels=calls, counts=[100] * len(calls))
        profile = result.output_dir / "wall_clock.txt"
        assert_file_regex(profile, pass_regex=[r"\|100>>>"], fail_regex=[r"\|101>>>"])

    @pytest.mark.rocprofsys_min_version("1.4")
    def test_above_it_the_program_goes_on(self, run_threads, assert_regex, assert_perfetto):
        result = run_threads(5000)
        assert_regex(result)
        assert_perfetto(result, labels=["pthread_create"])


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
            if mode != "binary_rewrite":
                trace["subtest_name"] = f"samples of rank {rank}"
                assert_perfetto(result, categories=["timer_sampling"], labels=["do_share"], **trace)
            else:
                shares = {"labels": ["do_share"], "counts": [rank + 1]}
                assert_timemory(result, f"wall_clock-{rank}.json", "wall_clock", **shares)


@pytest.mark.mpi
@pytest.mark.rank_filter
class TestRankFilter:
    @pytest.fixture
    def run_ranks(self, run_test):
        env = {"ROCPROFSYS_USE_MPIP": "ON", "ROCPROFSYS_USE_PID": "ON"}
        return lambda *options: run_test(
            "sys_run", "mpi-ranks", env=env, mpi_ranks=3, sys_run_args=options
        )

    @pytest.mark.rocprofsys_min_version("1.6")
    @pytest.mark.parametrize(("chosen", "ranks"), [("1", [1]), ("0,2", [0, 2]), ("1-2", [1, 2])])
    def test_only_chosen_ranks_write_files(self, chosen, ranks, run_ranks, assert_timemory):
        result = run_ranks("--rank-filter-output", chosen)
        written = sorted(file.name for file in result.output_dir.glob("wall_clock*.json"))
        assert written == [f"wall_clock-{rank}.json" for rank in ranks]
        for name in written:
            assert_timemory(result, name, "wall_clock", name, ["MPI_Allreduce"], [1])

    @pytest.mark.rocprofsys_min_version("1.7")
    @pytest.mark.parametrize(("chosen", "banners"), [("1", 1), ("0-2", 3)])
    def test_only_chosen_ranks_log(self, chosen, banners, run_ranks):
        assert run_ranks("--rank-filter-logs", chosen).test_output.count("rocprof-sys v") == banners

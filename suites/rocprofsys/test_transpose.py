"""A HIP program in every mode. Without an AMD GPU, only its host side is checked."""

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.gpu, pytest.mark.transpose]

DOMAINS = "hip_runtime_api,kernel_dispatch,memory_copy,memory_allocation,hsa_api"
# On the host platform a kernel's threads are fibers, which would nest falsely in a trace.
NOT_KERNELS = ["-E", "uniform_int_distribution|hip_host|transpose_tiles|operator|_FUN"]
HOST_FUNCTIONS = ["-I", "^(run_stream|launch_once|verify_result)$"]


@pytest.fixture
def transpose_env():
    return {"ROCPROFSYS_ROCM_DOMAINS": DOMAINS, "ROCPROFSYS_ROCM_GROUP_BY_QUEUE": "YES"}


@pytest.fixture
def check_trace(assert_regex, assert_perfetto, on_amd_gpu):
    def check(result, mode, threads, iterations):
        launches = threads * iterations
        assert_regex(result)
        if mode == "baseline":
            return
        assert_perfetto(result, "threads", categories=["pthread"], labels=["pthread_create"])
        if result.workload.is_ours and mode in ("sampling", "sys_run"):
            assert_perfetto(result, "samples", categories=["timer_sampling"], labels=["run_stream"])
        elif result.workload.is_ours:
            assert_perfetto(
                result,
                "host calls",
                categories=["host"],
                labels=["run_stream", "launch_once", "verify_result"],
                counts=[threads, launches, threads],
            )
        if on_amd_gpu():
            kernels = {"categories": ["rocm_kernel_dispatch"], "label_substrings": ["transpose"]}
            assert_perfetto(result, "kernels", **kernels, counts=[launches])
            calls = {"categories": ["rocm_hip_api"], "labels": ["hipLaunchKernel"]}
            assert_perfetto(result, "HIP calls", **calls, counts=[launches])

    return check


class TestTranspose:
    @pytest.mark.parametrize(
        "mode", ["baseline", "sampling", "binary_rewrite", "runtime_instrument", "sys_run"]
    )
    def test_defaults(self, mode, run_test, transpose_env, instrumenting, check_trace):
        options = instrumenting(*NOT_KERNELS, *HOST_FUNCTIONS)
        check_trace(run_test(mode, "transpose", env=transpose_env, **options), mode, 2, 500)

    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_two_kernels(self, mode, run_test, transpose_env, check_trace):
        check_trace(run_test(mode, "transpose", [1, 2, 2], transpose_env), mode, 1, 2)

    @pytest.mark.parametrize("mode", ["sampling"])
    @pytest.mark.parametrize(("threads", "iterations"), [(1, 16), (2, 32), (5, 64)])
    def test_sizes(self, mode, threads, iterations, run_test, transpose_env, check_trace):
        result = run_test(mode, "transpose", [threads, iterations, iterations], transpose_env)
        check_trace(result, mode, threads, iterations)

    @pytest.mark.loops
    @pytest.mark.parametrize("mode", ["sampling", "binary_rewrite"])
    def test_loops(
        self, mode, run_test, transpose_env, instrumenting, check_trace, assert_perfetto
    ):
        options = instrumenting("-l", "-i", 8, *NOT_KERNELS, *HOST_FUNCTIONS)
        result = run_test(mode, "transpose", [2, 100, 50], transpose_env, **options)
        check_trace(result, mode, 2, 100)
        if mode == "binary_rewrite":
            # A loop is named by its lines, or by a number if there is no debug information.
            assert_perfetto(result, "loops", ["host"], pass_regex=[r" \[(\{\d+,|loop#)"])

    @pytest.mark.rocpd("transpose_env")
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_rocpd(self, mode, run_test, transpose_env, assert_rocpd, rules, on_amd_gpu):
        result = run_test(mode, "transpose", env=transpose_env)
        assert_rocpd(result, "samples", rules_files=rules("sampling"))
        if on_amd_gpu():
            assert_rocpd(result, "sane times")
            assert_rocpd(result, "device", rules_files=rules("transpose", "hsa", "gpu_metrics"))


@pytest.mark.amd_gpu
@pytest.mark.rocprofiler
class TestTransposeROCProfiler:
    @pytest.mark.parametrize("mode", ["sampling", "binary_rewrite"])
    def test_counters(
        self,
        mode,
        run_test,
        transpose_env,
        instrumenting,
        gpu_info,
        assert_perfetto,
        assert_file_exists,
    ):
        env = transpose_env | {"ROCPROFSYS_ROCM_EVENTS": gpu_info.rocm_events_for_test}
        result = run_test(mode, "transpose", env=env, **instrumenting(*NOT_KERNELS))
        assert_perfetto(result, counter_names=gpu_info.counter_names)
        files = list(map(result.get_output_file, gpu_info.expected_counter_files))
        assert_file_exists(files, description="a counter's file")

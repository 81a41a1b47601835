"""ROCTx marks and ranges."""

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.gpu, pytest.mark.amd_gpu, pytest.mark.roctx]

CALLS = {
    "roctxMark_GPU_workload": 1,
    "roctxMark_RoctxProfilerPause_End": 1,
    "roctxMark_Thread_Start": 1,
    "roctxMark_End": 1,
    "roctxMark_Finished_GPU": 1,
    "roctxRangePush_run_profiling": 1,
    "roctxGetThreadId": 1,
    "roctxRangePush_HIP_Kernel": 2,
    "roctxRangeStart_GPU_Compute": 2,
}


@pytest.fixture
def roctx_env():
    return {
        "ROCPROFSYS_TRACE_LEGACY": "ON",
        "ROCPROFSYS_ROCM_DOMAINS": "hip_runtime_api,marker_api,kernel_dispatch",
    }


class TestROCTx:
    @pytest.mark.disable("assert_rocpd")
    @pytest.mark.rocpd("roctx_env")
    @pytest.mark.parametrize("mode", ["baseline", "sampling", "binary_rewrite", "sys_run"])
    def test_markers(
        self,
        mode,
        run_test,
        roctx_env,
        instrumenting,
        assert_regex,
        assert_perfetto,
        assert_rocpd,
        rules,
    ):
        result = run_test(mode, "roctx", env=roctx_env, **instrumenting())
        assert_regex(result)
        if mode != "baseline":
            calls = {"labels": list(CALLS), "counts": list(CALLS.values())}
            assert_perfetto(result, categories=["rocm_marker_api"], **calls)
            assert_rocpd(result, rules_files=rules("roctx"))

    @pytest.mark.selective_regions
    @pytest.mark.rocprofsys_min_version("1.6")
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_only_a_selected_range(self, mode, run_test, roctx_env, assert_perfetto):
        env = roctx_env | {"ROCPROFSYS_SELECTED_REGIONS": "roctxRangeStart_GPU_Compute"}
        labels = ["roctxRangePush_HIP_Kernel", "roctxMark_GPU_workload", "roctxMark_Finished_GPU"]
        assert_perfetto(run_test(mode, "roctx", env=env), labels=labels, counts=[2, 0, 0])

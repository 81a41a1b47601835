"""Kernels shown by hardware queue or by HIP stream."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.gpu,
    pytest.mark.amd_gpu,
    pytest.mark.rocm_min_version("7.0"),
]

GROUPINGS = [
    pytest.param("YES", "rocm_kernel_dispatch", id="by_queue", marks=pytest.mark.group_by_queue),
    pytest.param("NO", "rocm_hip_stream", id="by_stream", marks=pytest.mark.group_by_stream),
]


class TestHipStream:
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    @pytest.mark.parametrize(("by_queue", "category"), GROUPINGS)
    def test_grouping(self, mode, by_queue, category, run_test, assert_regex, assert_perfetto):
        env = {
            "ROCPROFSYS_ROCM_DOMAINS": "hip_runtime_api,kernel_dispatch,memory_copy",
            "ROCPROFSYS_ROCM_GROUP_BY_QUEUE": by_queue,
        }
        result = run_test(mode, "transpose", [2, 20, 10], env)
        assert_regex(result)
        assert_perfetto(result, categories=[category], label_substrings=["transpose"], counts=[40])

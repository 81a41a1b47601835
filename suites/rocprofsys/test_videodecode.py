"""rocDecode calls, and the activity of the engine that decodes videos."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.gpu,
    pytest.mark.amd_gpu,
    pytest.mark.decode,
    pytest.mark.videodecode,
]

ENV = {
    "ROCPROFSYS_ROCM_DOMAINS": "hip_runtime_api,kernel_dispatch,memory_copy,rocdecode_api",
    "ROCPROFSYS_AMD_SMI_METRICS": "busy,temp,power,mem_usage,vcn_activity",
}


class TestVideoDecode:
    @pytest.mark.rocpd
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_decode(
        self,
        mode,
        run_test,
        workloads,
        gpu_info,
        assert_regex,
        assert_perfetto,
        assert_rocpd,
        rules,
    ):
        result = run_test(mode, "videodecode", ["-i", workloads.media("videos"), "-t", 1], ENV)
        assert_regex(result)
        calls = {"labels": ["rocDecCreateVideoParser"], "counts": [2], "depths": [1]}
        assert_perfetto(result, "calls", categories=["rocm_rocdecode_api"], **calls)
        if "instinct" in gpu_info.categories:
            assert_perfetto(result, "engine", counter_names=["VCN Activity"])
        assert_rocpd(result, rules_files=rules("videodecode", "gpu_metrics"))

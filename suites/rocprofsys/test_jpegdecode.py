"""rocJPEG calls, and the activity of the engine that decodes images."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.gpu,
    pytest.mark.amd_gpu,
    pytest.mark.decode,
    pytest.mark.jpegdecode,
]

ENV = {
    "ROCPROFSYS_ROCM_DOMAINS": "hip_runtime_api,kernel_dispatch,memory_copy,rocjpeg_api",
    "ROCPROFSYS_AMD_SMI_METRICS": "busy,temp,power,mem_usage,jpeg_activity",
}


class TestJPEGDecode:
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
        result = run_test(mode, "jpegdecode", ["-i", workloads.media("images"), "-b", 32], ENV)
        assert_regex(result)
        calls = {"labels": ["rocJpegCreate"], "counts": [1], "depths": [1]}
        assert_perfetto(result, "calls", categories=["rocm_rocjpeg_api"], **calls)
        if "instinct" in gpu_info.categories:
            assert_perfetto(result, "engine", counter_names=["JPEG Activity"])
        assert_rocpd(result, rules_files=rules("jpegdecode", "gpu_metrics"))

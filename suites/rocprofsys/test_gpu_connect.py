"""Traffic between GPUs, as AMD SMI reports it."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.gpu,
    pytest.mark.amd_gpu,
    pytest.mark.multi_gpu(2),
    pytest.mark.xgmi,
    pytest.mark.run_if_gpu_category("not apu or instinct"),
]


class TestGPUConnect:
    @pytest.mark.rocpd
    @pytest.mark.parametrize("mode", ["sys_run"])
    def test_xgmi(self, mode, run_test, assert_regex, assert_perfetto, assert_rocpd, rules):
        env = {"ROCPROFSYS_AMD_SMI_METRICS": "busy,temp,power,xgmi,pcie"}
        cannot = "No valid transfers created|unsupported amd-smi metric"
        result = run_test(mode, "transferBench", env=env, skip_regex=cannot)
        assert_regex(result)
        assert_perfetto(result, counter_names=["XGMI Read Data", "XGMI Write Data"])
        assert_rocpd(result, rules_files=rules("gpu_metrics", "xgmi"))

"""rocDecode calls, and the activity of the engine that decodes videos."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.gpu,
    pytest.mark.amd_gpu,
    pytest.mark.decode,
    pytest.mark.videodecode,
]


class TestVideoDecode:
    @pytest.mark.rocpd
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_decode(self, mode, workloads, check_decoder):
        command = ["videodecode", "-i", workloads.media("videos"), "-t", 1]
        check_decoder(
            mode, command, "rocdecode_api", ("rocDecCreateVideoParser", 2), "VCN Activity"
        )

"""rocJPEG calls, and the activity of the engine that decodes images."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.gpu,
    pytest.mark.amd_gpu,
    pytest.mark.decode,
    pytest.mark.jpegdecode,
]


class TestJPEGDecode:
    @pytest.mark.rocpd
    @pytest.mark.parametrize("mode", ["sampling", "sys_run"])
    def test_decode(self, mode, workloads, check_decoder):
        command = ["jpegdecode", "-i", workloads.media("images"), "-b", 32]
        check_decoder(mode, command, "rocjpeg_api", ("rocJpegCreate", 1), "JPEG Activity")

"""The rocDecode trace: of a fresh run, or in the files that --json-input and its like name."""

from pathlib import Path

import pytest

from rocmtest.plugin.context import context_of
from rocmtest.plugin.requirements import skip_missing
from rocmtest.profilers import rocdecode

pytestmark = [pytest.mark.rocprofv3, pytest.mark.decode]


def given_file(config, format):
    name = config.getoption(f"--{format}-input", default=None)
    path = name and config.invocation_params.dir / Path(name).expanduser()
    if not (path and path.is_file()):
        skip_missing("traces", f"rocdecode tracing unavailable: no file {name} (--{format}-input)")
    return path


class TestRocDecodeFiles:
    """Needs neither a GPU nor rocprofv3."""

    def test_json(self, pytestconfig):
        rocdecode.check_json(given_file(pytestconfig, "json"))

    def test_csv(self, pytestconfig):
        rocdecode.check_csv(given_file(pytestconfig, "csv"))

    @pytest.mark.parametrize(
        ("option", "format"),
        [("pftrace", "perfetto"), ("otf2", "otf2"), ("csv", "csv")],
        ids=["pftrace", "otf2", "csv"],
    )
    def test_agrees_with_json(self, option, format, pytestconfig):
        files = given_file(pytestconfig, "json"), given_file(pytestconfig, option)
        rocdecode.check_same_records(*files, format)


@pytest.mark.gpu
@pytest.mark.amd_gpu
class TestRocDecodeRun:
    def test_trace(self, run_rocprofv3, pytestconfig, subtests):
        rocm = context_of(pytestconfig).settings.rocm_path
        video = rocm / "share/rocdecode/video" / rocdecode.VIDEO
        if not video.is_file():
            pytest.skip(f"rocDecode's sample {video} is not installed")
        output = run_rocprofv3("videodecoderaw", ["-i", video], options=["--rocdecode-trace"])
        with subtests.test("json"):
            rocdecode.check_json(output.file("json"))
        with subtests.test("csv"):
            rocdecode.check_csv(output.csv("rocdecode_api_trace"))
        with subtests.test("agreement"):
            output.check_agreement(["rocdecode_api"])

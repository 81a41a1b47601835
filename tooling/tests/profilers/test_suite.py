"""The bundled suites: what CI's filters select, and what happens without a profiler."""

import pytest

from rocmtest.profilers.gpus import GpuInfo
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.traces.checks.rules import read_rules
from support import REPOSITORY

SUITES = REPOSITORY / "suites"
COMMON = ["-c", SUITES / "pytest.ini", "-p", "no:cacheprovider"]


def test_without_the_profiler(tree, outcomes, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tree.root))
    causes = set(outcomes(None, *COMMON, SUITES / "rocprofsys").values())
    (cause,) = (each for each in causes if not each.startswith("skipped: needs 2 GPUs"))
    assert cause.startswith("skipped: rocprofiler-systems is not in")
    for name, module in {"rocprofsys": "test_config.py", "rocprofv3": "test_formats.py"}.items():
        found = outcomes(None, *COMMON, SUITES / name / module, "--require", name)
        assert {said.partition(": roc")[0] for said in found.values()} == {
            f"failure: --require {name}"
        }


def test_the_filters_that_ci_uses(run_suite):
    def selected(*filter):
        result = run_suite(*COMMON, SUITES / "rocprofsys", "--collect-only", "-q", *filter)
        return [line for line in result.outlines if "::" in line]

    assert len(selected("-k", "TestTranspose and sampling")) >= 8
    slow = selected("-m", "slow and gpu")
    assert len(slow) == 11
    assert all("runtime_instrument" in name for name in slow)
    assert not selected("-m", "not rocprofsys")


def test_the_rule_files_can_be_read():
    paths = list((SUITES / "rocprofsys/rules").iterdir())
    assert paths and all(map(read_rules, paths))


@pytest.mark.parametrize(
    ("arch", "device", "categories"),
    [
        ("gfx1100", None, {"radeon"}),
        ("gfx1151", None, {"apu"}),
        ("gfx1150", None, {"apu"}),
        ("gfx1034", None, {"radeon"}),
        ("gfx942", "0x74a1", {"instinct"}),
        ("gfx942", "0x74a0", {"instinct", "apu"}),
        ("gfx9999", None, {"instinct"}),
    ],
)
def test_gpu_categories(arch, device, categories):
    gpus = [Gpu(Platform.AMD, 0, arch, device_id=device), Gpu(Platform.NVIDIA, 0, "sm_90")]
    assert GpuInfo.of(gpus) == GpuInfo(1, (arch,), categories)

import json
import os

import pytest

from rocmtest.config.settings import Settings
from rocmtest.system.detect import detect
from windows.machines import RADEON, add_tool, rocm_in


def settings_with(**variables):
    return Settings.read({**os.environ, "PATH": "", **{k: str(v) for k, v in variables.items()}})


def test_hipinfo_lists_the_gpus_and_only_hips_variable_hides_them(here):
    apu = {"name": "AMD Radeon(TM) Graphics", "arch": "gfx1036:xnack-", "integrated": 1}
    rocm = rocm_in(here / "rocm", apu, RADEON).parent
    machine = detect(settings_with(HIP_PATH=rocm, ROCR_VISIBLE_DEVICES="0"))
    assert [(gpu.arch, gpu.bdf, gpu.spare) for gpu in machine.gpus] == [
        ("gfx1036", "0000:13:00.0", True),
        ("gfx1100", "0000:14:00.0", False),
    ]
    gpu = machine.gpus[1]
    assert (gpu.name, gpu.vram_bytes >> 20, gpu.sys_clock_mhz) == (RADEON["name"], 24555, 2526)
    assert detect(settings_with(HIP_PATH=rocm, HIP_VISIBLE_DEVICES="1")).gpus == (gpu,)


@pytest.mark.parametrize(
    ("said", "is_broken"),
    [('error = 0100 "no ROCm-capable device is detected"', False), ("out of order", True)],
)
def test_no_gpu_is_told_from_a_fault(here, said, is_broken):
    add_tool(here / "bin", "hipInfo", said)
    machine = detect(settings_with(ROCM_PATH=here, TOOL_STATUS=1))
    assert (machine.gpus, machine.broken) == ((), is_broken)


def test_amd_smi_and_nvidia_smi(here):
    listed = [{"asic": {"target_graphics_version": "gfx1201"}, "bus": {"bdf": "0000:03:00.0"}}]
    add_tool(here, "amd-smi", json.dumps(listed, indent=1))
    add_tool(here, "nvidia-smi", "index, name, uuid, compute_cap\n0, Card, GPU-aaaa, 8.9\n")
    assert [gpu.arch for gpu in detect(settings_with(PATH=here)).gpus] == ["gfx1201", "sm_89"]


def test_the_newest_hip_sdk_is_the_usual_place(here):
    for version in ("6.4", "6.10"):
        rocm_in(here / "AMD/ROCm" / version)
    assert settings_with(PROGRAMFILES=here).rocm_path == here / "AMD/ROCm/6.10"

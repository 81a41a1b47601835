import ctypes
import json
import os
import shutil

import pytest

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.engine.runtime import Runtime, other_hip_runtime, overrule_the_drivers_runtime
from rocmtest.system.detect import detect
from support import windows_program
from windows.machines import IS_WINE, RADEON, add_tool, rocm_in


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


def test_therocks_runtime_goes_before_the_drivers(here):
    ours, system32 = rocm_in(here / "rocm"), rocm_in(here / "windows").rename(here / "System32")
    unnamed = settings_with(HIP_PATH=ours.parent, SYSTEMROOT=here)
    assert other_hip_runtime(unnamed, Runtime()) == system32
    kernel32, folder = ctypes.windll.kernel32, ctypes.create_unicode_buffer(260)
    overrule_the_drivers_runtime(settings_with(THEROCK_BIN_DIR=ours, SYSTEMROOT=here))
    try:
        kernel32.GetDllDirectoryW(len(folder), folder)
        assert folder.value == str(ours)
        if IS_WINE:
            pytest.skip("Wine does not hand that folder on to programs")
        program = shutil.copy(windows_program("needs-runtime.exe"), here)
        assert "\\rocm\\bin\\" in process.capture([program], timeout=120)[1]
    finally:
        kernel32.SetDllDirectoryW(None)

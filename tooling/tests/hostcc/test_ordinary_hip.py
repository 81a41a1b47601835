"""HIP as people write it runs on host, and compiles for nvidia."""

import shutil

import pytest

from hostcc.hipcc import PROGRAMS, built, call, hipcc_in
from rocmtest.system.gpu import Platform

CASES = [
    *("launches", "shared_memory", "symbols", "maths"),
    *("warps", "branches", "whole_grid", "volumes"),
]
STRICT = ("-O2", "-Wall", "-Wextra", "-Werror")


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("flags", [STRICT, ("-DHIP_HOST_WARP_SIZE=32",)], ids=["64", "32"])
def test_on_host(tmp_path_factory, flags, case):
    result = call(built(tmp_path_factory, "ordinary.hip", *flags), case)
    assert (result.returncode, result.stdout, result.stderr) == (0, "PASSED\n", "")


@pytest.mark.parametrize("case", ["rounding", "kernels", "tuning"])
def test_small_floats_and_tuning(tmp_path_factory, case):
    result = call(built(tmp_path_factory, "small_floats.hip", "-O1", *STRICT[1:]), case)
    assert (result.returncode, result.stdout, result.stderr) == (0, "PASSED\n", "")


def test_hipcub_is_right_and_has_no_race(tmp_path_factory):
    result = call(built(tmp_path_factory, "collectives.hip", *STRICT[1:], sanitizers=["gpu"]))
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_for_nvidia(tmp_path):
    hipcc = hipcc_in(tmp_path, Platform.NVIDIA, archs=["sm_75"])
    result = call(hipcc, "-c", PROGRAMS / "ordinary.hip", "-o", tmp_path / "ordinary.o")
    assert (result.returncode, result.stderr) == (0, "")

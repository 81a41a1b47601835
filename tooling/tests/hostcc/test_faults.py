"""What a GPU may hide ends the program on host, naming the kernel and the thread."""

import re
import shutil
import signal

import pytest

from hostcc.hipcc import built, call, hipcc_in
from rocmtest.system.gpu import Platform
from rocmtest.workspace.tree import WorkspaceError

LAUNCHED = r"HIP on the CPU: kernel {}, launched at \S*faults\.cu:\d+: "


def by(kernel, thread, block=0):
    return LAUNCHED.format(kernel) + rf"thread \({thread}, 0, 0\) of block \({block}, 0, 0\) "


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(tmp_path_factory, "faults.cu", "-O2")


@pytest.mark.parametrize(
    ("mistake", "count", "message"),
    [
        ("write_past", 10, by("fill", 2, 1) + "wrote past the end of a device allocation of 40 "),
        ("write_past", 63, by("fill", 7, 7) + "wrote past the end of a device allocation of 252 "),
        ("write_past", 64, by("fill", 0, 8) + "went past the end of .* 256 bytes, at byte 256"),
        ("write_past", 100001, by("fill", 1, 12500) + "wrote past the end"),
        ("read_past", 1024, by("copy", 0) + "went past the end"),
        ("copy_past", 10, by("copy", 0) + "wrote past the end"),
        ("write_past_view", 10, by("poke", 3) + "wrote past the end"),
        ("last_field", 24, by("last_field", 3) + "wrote past the end"),
        ("write_before", 10, LAUNCHED.format("poke") + "a thread wrote before the start"),
        ("freed", 10, by("fill", 0) + "used a device allocation of 40 bytes after it was freed"),
        ("freed_on_host", 10, "HIP on the CPU: the host used .* after it was freed"),
        ("leave_early", 1, by("leave_early", 5) + "finished without reaching the barrier at"),
        ("two_barriers", 1, by("two_barriers", 5) + r"reached the barrier .* \(0, 0, 0\) waits"),
        ("two_callers", 5, by("two_callers", 5) + "reached the barrier .* through another branch"),
        ("miss_shuffle", 1, by("miss_shuffle", 5) + "does not reach the warp operation"),
        ("shared", 1, by("stage", 7) + "wrote past the end of the launch's 28 bytes"),
        ("static_shared", 10, ".*wrote past the end of the __shared__ variable few"),
        ("static_shared", 64, by("overrun_static", 0) + "went outside the __shared__ variable few"),
        ("too_much_static", 1, LAUNCHED.format("hoard<65538>") + "with second, it has 65538 "),
        ("unread", 9, LAUNCHED.format("bounded") + ".*hipErrorLaunchFailure.*__launch_bounds__"),
        ("unread_in_thread", 2048, LAUNCHED.format("fill") + ".*hipErrorInvalidConfiguration"),
        ("pageable", 1, LAUNCHED.format("copy") + "argument 2 points to pageable host memory"),
    ],
)
def test_mistake_is_named(program, mistake, count, message):
    result = call(program, mistake, count)
    assert result.returncode == -signal.SIGABRT
    assert re.match(message, result.stderr), result.stderr


@pytest.mark.parametrize(
    ("case", "allowed"),
    [
        *[("none", ""), ("registered", ""), ("two_callers", ""), ("pageable", "pageable")],
        *[("leave_early", "barriers"), ("two_barriers", "pageable,barriers")],
    ],
)
def test_sound_or_allowed_program_passes(program, case, allowed):
    result = call(program, case, 10, HIP_HOST_ALLOW=allowed)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("case", "count"),
    [*(("fresh_device", count) for count in (3, 300_001, 500_000_001)), ("fresh_shared", 1)],
)
def test_fresh_memory_is_poisoned(program, case, count):
    assert call(program, case, count).returncode == 0


@pytest.mark.parametrize(
    ("case", "size", "error"),
    [
        *[("try_bounded", 8, "hipSuccess"), ("try_bounded", 9, "hipErrorLaunchFailure")],
        *[("try_declared", 16, "hipSuccess"), ("try_declared", 17, "hipErrorLaunchFailure")],
        *[("try_shared", 536, "hipSuccess"), ("try_shared", 537, "hipErrorInvalidValue")],
        *[("try_deep", 1024, "hipSuccess"), ("try_deep", 1025, "hipErrorInvalidConfiguration")],
        ("try_suggested", 1, "hipSuccess"),
    ],
)
def test_kernel_runs_only_within_its_limits(program, case, size, error):
    result = call(program, case, size)
    assert (result.returncode, result.stdout) == (0, f"{error} {int(error == 'hipSuccess')}")


def test_unread_refusal_keeps_a_status_that_is_no_pass(program):
    assert call(program, "unread_and_skip", 9).returncode == 127


def test_misspelt_allowance_is_refused(program):
    result = call(program, "none", 10, HIP_HOST_ALLOW="barrier")
    assert result.returncode == -signal.SIGABRT
    assert "HIP_HOST_ALLOW has 'barrier'; choose from barriers, " in result.stderr


@pytest.mark.parametrize(
    ("sanitizers", "mistake", "message"),
    [
        ("address,undefined", "read_past", "(?s)AddressSanitizer.*" + by("copy", 0)),
        ("address,undefined", "overflow", r"faults\.cu:\d+:\d+: runtime error: signed integer"),
        ("thread", "race", "ThreadSanitizer: data race"),
    ],
)
def test_sanitizer_finds_more(tmp_path_factory, program, sanitizers, mistake, message):
    assert call(program, mistake, 10).returncode == 0
    sanitized = built(tmp_path_factory, "faults.cu", sanitizers=sanitizers.split(","))
    sound = call(sanitized, "none", 10)
    if "unexpected memory mapping" in sound.stderr:
        pytest.skip("this ThreadSanitizer cannot start with the kernel's vm.mmap_rnd_bits")
    assert (sound.returncode, sound.stderr) == (0, "")
    result = call(sanitized, mistake, 10)
    assert result.returncode != 0
    assert re.search(message, result.stderr), result.stderr


def test_missing_sanitizer_library_stops_configuring(tmp_path):
    with pytest.raises(WorkspaceError, match=r"(?s)with the sanitizers address;.*__asan"):
        hipcc_in(tmp_path, cxx=["c++", "-nodefaultlibs", "-lc"], sanitizers=["address"])


@pytest.mark.parametrize(
    ("platform", "compiler", "arch"),
    [(Platform.AMD, "hipcc", "gfx90a"), (Platform.NVIDIA, "nvcc", "sm_75")],
)
def test_gpu_platform_sanitizes_host_code(tmp_path, platform, compiler, arch):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    try:
        hipcc = hipcc_in(tmp_path, platform, archs=[arch], sanitizers=["address", "undefined"])
    except WorkspaceError as error:
        if "libclang_rt" not in str(error):
            raise
        pytest.skip("Clang's sanitizer libraries are not installed (Debian: libclang-rt-dev)")
    (tmp_path / "late.cpp").write_text("int main() { int* p = new int; delete p; return *p; }\n")
    assert call(hipcc, "-c", "late.cpp", "-o", "late.o", cwd=tmp_path).returncode == 0
    assert call(hipcc, "late.o", "-o", "late", cwd=tmp_path).returncode == 0
    result = call(tmp_path / "late")
    assert result.returncode != 0
    assert "heap-use-after-free" in result.stderr

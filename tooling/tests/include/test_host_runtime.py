"""The CPU implementation of HIP and the suite's verdicts, through one compiled program."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
INCLUDE = ROOT / "tooling" / "include"
SUITE = ROOT / "suites" / "hip"

# test_common.cpp is the second translation unit: it reads the errors that this one causes.
PROGRAM = r"""
#include <sys/resource.h>
#include <thread>
#include "test_common.h"
using Ints = std::vector<int>;
using Buffer = test::DeviceBuffer<int>;

int rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }

// Threads from `first` up to `end` pass their numbers round a ring. The others leave at once.
__global__ void rotate(int* out, int first, int end, int turns) {
  __shared__ int ring[1024];
  if (rank() < first || rank() >= end) return;
  int value = rank() + 1000 * blockIdx.x;
  while (turns--) {
    ring[rank()] = value;
    __syncthreads();
    value = ring[rank() + 1 < end ? rank() + 1 : first];
    __syncthreads();
  }
  out[blockIdx.x * 1024 + rank()] += value;
}
void check_rotate(dim3 block, int first, int end, int turns) {
  Buffer out(3 * 1024);
  LAUNCH(rotate, 3, block, 0, nullptr, out.data(), first, end, turns);
  Ints expected(3 * 1024);
  for (int b = 0; b < 3; ++b)
    for (int t = first; t < end; ++t)
      expected[b * 1024 + t] = 1000 * b + first + (t - first + turns) % (end - first);
  CHECK_EQUAL(out.read(), expected);
}
void barriers(const test::Options&) {
  check_rotate(1, 0, 1, 2);
  check_rotate(dim3(3, 5, 7), 0, 105, 4);
  check_rotate(1024, 0, 1024, 3);
}

// The leader passes `lead` barriers and each later thread `step` more. Counts who is left at each.
__global__ void dwindle(int* arrived, int* seen, int lead, int step) {
  for (int i = 0; i < lead + step * int(threadIdx.x); ++i) {
    atomicAdd(&arrived[i], 1);
    __syncthreads();
    atomicMin(&seen[i], arrived[i]);
  }
}
void divergent_exit(const test::Options&) {
  check_rotate(dim3(8, 8), 13, 50, 5);
  check_rotate(64, 63, 64, 2);
  for (int step : {1, -1}) {
    Buffer arrived(4), seen(4, 99);
    LAUNCH(dwindle, 1, 4, 0, nullptr, arrived.data(), seen.data(), step > 0 ? 1 : 4, step);
    CHECK_EQUAL(seen.read(), (Ints{4, 3, 2, 1}));
  }
}

__global__ void count(int* total) { atomicAdd(total, 1); }
void concurrent(const test::Options&) {
  Buffer total(1);
  std::thread threads[4];
  for (int i = 0; i < 4; ++i) threads[i] = std::thread([&, i] {
    for (int turns = 0; turns < 20; ++turns) {
      check_rotate(200, i, 200, turns);
      LAUNCH(count, 100, 100, 0, test::Stream(), total.data());
    }
  });
  for (auto& thread : threads) thread.join();
  CHECK_EQUAL(total.read()[0], 4 * 20 * 100 * 100);
}

// The first thread stays on the host's stack, so it is the last one that goes deep.
__global__ void use_stack(int* depth, size_t bytes) {
  __syncthreads();
  if (threadIdx.x + 1 < blockDim.x) return;
  for (; bytes >= 4096; bytes -= 4096, ++*depth)
    *static_cast<volatile char*>(__builtin_alloca(4096)) = 1;
}
void stack(const test::Options& options) {
  Buffer depth(1);
  LAUNCH(use_stack, 1, 2, 0, nullptr, depth.data(), options.n);
  CHECK_EQUAL(depth.read()[0], int(options.n / 4096));
}

__global__ void locate_stack(void** where) { where[threadIdx.x] = __builtin_frame_address(0); }
void plain_loop(const test::Options&) {
  test::DeviceBuffer<void*> where(64);
  LAUNCH(locate_stack, 1, 64, 0, nullptr, where.data());
  CHECK(where.read()[0] == where.read()[63]);
}

void misuse(const test::Options&) {
  Buffer small(4);
  Ints host(8);
  CHECK_ERROR(hipMemset(small.data(), 0, 17), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy(host.data(), small.data() + 1, 16, hipMemcpyDefault), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy(host.data(), small.data(), 4, hipMemcpyHostToDevice), hipErrorInvalidValue);
  CHECK_ERROR(hipHostFree(small.data()), hipErrorInvalidValue);
  hipStream_t stale = test::Stream();
  CHECK_ERROR(hipStreamSynchronize(stale), hipErrorInvalidHandle);
  hipLaunchKernelGGL(count, 1, dim3(32, 33), 0, nullptr, small.data());
  CHECK_ERROR(hipGetLastError(), hipErrorInvalidConfiguration);
  CHECK_EQUAL(small.read(), Ints(4));
}

void visibility_is_read_once(const test::Options&) {
  setenv("HIP_VISIBLE_DEVICES", "", 1);
  CHECK_EQUAL(test::device_count(), 1);
}
void wrong(const test::Options&) { CHECK_EQUAL(Buffer(3, 7).read(), (Ints{7, 7, 8})); }
void empty(const test::Options&) { HIP_CHECK(hipDeviceSynchronize()); }
void lacking(const test::Options&) { test::skip("a second GPU"); }

int main(int argc, char** argv) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  return test::run(argc, argv, 248 << 10, {CASES});
}
"""
PASSING = ["barriers", "divergent_exit", "concurrent", "stack", "plain_loop", "misuse"]
# Some of their threads leave before a barrier.
LENIENT = {case: {"HIP_HOST_ALLOW": "barriers"} for case in ("divergent_exit", "concurrent")}
CASES = [*PASSING, "visibility_is_read_once", "wrong", "empty", "lacking"]


def build(folder, *flags):
    source = folder / "probe.cpp"
    source.write_text(PROGRAM.replace("CASES", ", ".join(f'{{"{c}", {c}}}' for c in CASES)))
    command = [
        "c++",
        "-std=c++17",
        "-O2",
        "-pthread",
        f"-I{INCLUDE / 'host'}",
        f"-I{INCLUDE / 'helpers'}",
        f"-I{SUITE}",
        *flags,
    ]
    subprocess.run(
        [*command, source, SUITE / "test_common.cpp", "-o", folder / "probe"], check=True
    )

    def run(case, *arguments, **variables):
        environment = {k: v for k, v in os.environ.items() if k != "HIP_VISIBLE_DEVICES"}
        return subprocess.run(
            [folder / "probe", " ", "--tests", hex(1 << CASES.index(case)), *arguments],
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=60,
        )

    return run


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return build(tmp_path_factory.mktemp("probe"))


def assert_passed(result):
    assert (result.returncode, result.stderr) == (0, "")
    assert "PASSED on CPU" in result.stdout


def assert_failed(result, status, message):
    assert result.returncode == status
    assert message in result.stderr
    assert "PASSED" not in result.stdout + result.stderr


@pytest.mark.parametrize("case", PASSING)
def test_runtime(probe, case):
    assert_passed(probe(case, **LENIENT.get(case, {})))


def test_leaving_before_a_barrier_fails_unless_allowed(probe):
    assert_failed(probe("divergent_exit"), -signal.SIGABRT, "finished without reaching the barrier")


def test_portable_context_switch(tmp_path):
    portable = build(tmp_path, "-DHIP_HOST_UCONTEXT")
    for case in PASSING:
        assert_passed(portable(case, **LENIENT.get(case, {})))


def test_stack_overflow_hits_the_guard(probe):
    # Past the stack, but within the fiber's own mapping: only the guard can fault there.
    assert probe("stack", "-N", "280K").returncode == -signal.SIGSEGV


@pytest.mark.parametrize("devices", ["0", "0,1"])
def test_visible_device_stays_visible(probe, devices):
    assert_passed(probe("visibility_is_read_once", HIP_VISIBLE_DEVICES=devices))


@pytest.mark.parametrize("devices", ["", "1", "-1", "10", "1,0"])
def test_hidden_device_is_a_failure(probe, devices):
    assert_failed(probe("barriers", HIP_VISIBLE_DEVICES=devices), 1, "hipErrorNoDevice")


def test_wrong_number_is_named(probe):
    assert_failed(probe("wrong"), 1, "is 7, expected 8 (element 2 of 3)")


def test_case_without_checks_fails(probe):
    assert_failed(probe("empty"), 1, "checked nothing")


def test_skip_names_what_is_missing(probe):
    result = probe("lacking")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (
        127,
        "SKIPPED: needs a second GPU",
    )


@pytest.mark.parametrize(
    "line",
    [
        *["--tests 0", "--tests 0x10000", "--tests -1", "--memsetval 0x100", "--memsetval 1K"],
        *["-N", "-N 0", "-N 1.5M", "-N 0x", "-N 4G", "-N 99999999999999999999", "--size 3"],
    ],
)
def test_bad_arguments_are_rejected(probe, line):
    assert_failed(probe("barriers", *line.split()), 2, f"FAILED: {line.split()[0]} ")


def test_host_and_nvidia_offer_the_same_names():
    def names(platform):
        text = "".join(path.read_text() for path in (INCLUDE / platform).rglob("*.h"))
        return set(re.findall(r"\bhip[A-Z]\w+", re.sub(r'//.*|".*"', "", text)))

    assert "hipMalloc" in names("host")
    assert names("host") == names("nvidia")


def test_host_and_nvidia_offer_the_same_headers():
    def headers(platform):
        return {path.name for path in (INCLUDE / platform / "hip").glob("*.h")}

    assert "hip_runtime_api.h" in headers("host")
    assert headers("host") == headers("nvidia")

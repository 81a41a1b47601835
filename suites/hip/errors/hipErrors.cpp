// Misuse gets the documented error, and the device goes on working afterwards.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipErrors-allocation --tests 0x1
 * RUN_NAMED: %t hipErrors-copy --tests 0x2
 * RUN_NAMED: %t hipErrors-device --tests 0x4
 * RUN_NAMED: %t hipErrors-launch --tests 0x8
 * RUN_NAMED: %t hipErrors-event --tests 0x10
 * RUN_NAMED: %t hipErrors-last --tests 0x20
 * HIT_END
 */

#include <cstring>

#include "test_kernels.h"

namespace {

using Words = std::vector<uint32_t>;

void check_device_still_works(size_t count) {
  const Words input = test::pattern<uint32_t>(count);
  const test::DeviceBuffer<uint32_t> values(input);
  test::step_on_device(values.data(), count, 1);
  CHECK_EQUAL(values.read(), test::stepped(input, 1));
}

void bad_allocation(const test::Options& options) {
  void* pointer = nullptr;
  CHECK_ERROR(hipMalloc(&pointer, size_t{1} << 50), hipErrorOutOfMemory);
  CHECK_ERROR(hipMalloc(static_cast<void**>(nullptr), 64), hipErrorInvalidValue);
  Words on_host(16);
  CHECK_ERROR(hipFree(on_host.data()), hipErrorInvalidValue);
  HIP_CHECK(hipMalloc(&pointer, 64));
  HIP_CHECK(hipFree(pointer));
  CHECK_ERROR(hipFree(pointer), hipErrorInvalidValue);
  check_device_still_works(options.n);
}

void bad_copy(const test::Options& options) {
  const Words original = test::pattern<uint32_t>(256), zeros(256);
  const test::DeviceBuffer<uint32_t> device(original);
  CHECK_ERROR(hipMemcpy(nullptr, zeros.data(), 64, hipMemcpyHostToDevice), hipErrorInvalidValue);
  CHECK_ERROR(hipMemcpy(device.data(), nullptr, 64, hipMemcpyHostToDevice), hipErrorInvalidValue);
  CHECK_ERROR(hipMemset(nullptr, 0, 64), hipErrorInvalidValue);
  // Rows wider than the pitch.
  CHECK_ERROR(hipMemcpy2D(device.data(), 32, zeros.data(), 64, 64, 4, hipMemcpyHostToDevice),
              hipErrorInvalidPitchValue, hipErrorInvalidValue);
  CHECK_EQUAL(device.read(), original);
  check_device_still_works(options.n);
}

void bad_device(const test::Options& options) {
  const int count = test::device_count();
  CHECK_ERROR(hipSetDevice(count), hipErrorInvalidDevice);
  CHECK_ERROR(hipSetDevice(-1), hipErrorInvalidDevice);
  hipDeviceProp_t properties{};
  CHECK_ERROR(hipGetDeviceProperties(&properties, count), hipErrorInvalidDevice);
  int current = -1;
  HIP_CHECK(hipGetDevice(&current));
  CHECK_EQUAL(current, 0);
  check_device_still_works(options.n);
}

void bad_launch(const test::Options& options) {
  const hipDeviceProp_t limits = test::device_properties();
  const Words original = test::pattern<uint32_t>(64);
  const test::DeviceBuffer<uint32_t> values(original);
  const auto launch = [&](dim3 grid, dim3 block, size_t shared_bytes) {
    hipLaunchKernelGGL(test::step_kernel, grid, block, shared_bytes, nullptr, values.data(),
                       original.size(), 1u);
    return hipGetLastError();
  };
  // Which of the two codes comes back depends on the vendor and the release.
  constexpr hipError_t kConfiguration = hipErrorInvalidConfiguration, kValue = hipErrorInvalidValue;
  CHECK_ERROR(launch(1, limits.maxThreadsPerBlock + 1, 0), kConfiguration, kValue);
  CHECK_ERROR(launch(1, dim3(limits.maxThreadsPerBlock, 2), 0), kConfiguration, kValue);
  CHECK_ERROR(launch(0, 64, 0), kConfiguration, kValue);
  CHECK_ERROR(launch(1, 0, 0), kConfiguration, kValue);
  CHECK_ERROR(launch(1, 64, 16 << 20), kValue, kConfiguration);
  CHECK_EQUAL(values.read(), original);
  check_device_still_works(options.n);
}

void bad_event(const test::Options& options) {
  const test::Event recorded, never_recorded, untimed(hipEventDisableTiming);
  HIP_CHECK(hipEventRecord(recorded, nullptr));
  HIP_CHECK(hipEventRecord(untimed, nullptr));
  HIP_CHECK(hipEventSynchronize(recorded));
  HIP_CHECK(hipEventSynchronize(untimed));
  float milliseconds = 0;
  CHECK_ERROR(hipEventElapsedTime(&milliseconds, never_recorded, recorded), hipErrorInvalidHandle);
  CHECK_ERROR(hipEventElapsedTime(&milliseconds, recorded, untimed), hipErrorInvalidHandle);
  check_device_still_works(options.n);
}

// No other call comes between these: before ROCm 7, one that succeeds clears the last error.
void last_error(const test::Options&) {
  const hipError_t returned = hipSetDevice(-1);
  const hipError_t peeked = hipPeekAtLastError();
  const hipError_t taken = hipGetLastError();
  const hipError_t afterwards = hipGetLastError();
  CHECK_ERROR(returned, hipErrorInvalidDevice);
  CHECK_ERROR(peeked, hipErrorInvalidDevice);
  CHECK_ERROR(taken, hipErrorInvalidDevice);
  CHECK_ERROR(afterwards, hipSuccess);
  // The name starts with "cuda" on NVIDIA.
  CHECK(std::strstr(hipGetErrorName(returned), "ErrorInvalidDevice") != nullptr);
  CHECK(std::strcmp(hipGetErrorString(returned), hipGetErrorString(hipSuccess)) != 0);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 1000,
                   {{"bad allocation", bad_allocation},
                    {"bad copy", bad_copy},
                    {"bad device", bad_device},
                    {"bad launch", bad_launch},
                    {"bad event", bad_event},
                    {"last error", last_error}});
}

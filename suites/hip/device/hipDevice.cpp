// Every visible device describes itself truthfully and can run a kernel.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipDevice-properties --tests 0x1
 * RUN_NAMED: %t hipDevice-each --tests 0x2
 * HIT_END
 */

#include <cstdio>

#include "test_kernels.h"

namespace {

__global__ void __launch_bounds__(1024) count_threads(int* threads_and_warp_size) {
  atomicAdd(&threads_and_warp_size[0], 1);
  if (threadIdx.x == 0) threads_and_warp_size[1] = warpSize;
}

void properties(const test::Options&) {
  for (int device = 0; device < test::device_count(); ++device) {
    const hipDeviceProp_t claimed = test::device_properties(device);
    std::printf("device %d: %s, %zu MiB, warp size %d\n", device, claimed.name,
                claimed.totalGlobalMem >> 20, claimed.warpSize);
    CHECK(claimed.totalGlobalMem > 0 && claimed.multiProcessorCount > 0);
    CHECK(claimed.sharedMemPerBlock >= 32 * 1024);
    HIP_CHECK(hipSetDevice(device));
    const test::DeviceBuffer<int> found(2);
    LAUNCH(count_threads, 1, claimed.maxThreadsPerBlock, 0, nullptr, found.data());
    const std::vector<int> expected{claimed.maxThreadsPerBlock, claimed.warpSize};
    CHECK_EQUAL(found.read(), expected);
  }
}

void each_computes(const test::Options& options) {
  for (int device = 0; device < test::device_count(); ++device) {
    HIP_CHECK(hipSetDevice(device));
    int current = -1;
    HIP_CHECK(hipGetDevice(&current));
    CHECK_EQUAL(current, device);
    const auto input = test::pattern<uint32_t>(options.n, device);
    const test::DeviceBuffer<uint32_t> values(input);
    test::step_on_device(values.data(), options.n, 11);
    CHECK_EQUAL(values.read(), test::stepped(input, 11));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 250007,
                   {{"properties", properties}, {"each computes", each_computes}});
}

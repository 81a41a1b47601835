// Pinned and registered host memory, copied from and used in place by a kernel.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipHostMalloc-copies --tests 0x1
 * RUN_NAMED: %t hipHostMalloc-registered --tests 0x2
 * RUN_NAMED: %t hipHostMalloc-mapped --tests 0x4
 * HIT_END
 */

#include "test_kernels.h"

namespace {

void step_through_device(uint32_t* host, size_t count) {
  const test::DeviceBuffer<uint32_t> device(count);
  const test::Stream stream;
  HIP_CHECK(hipMemcpyAsync(device.data(), host, device.bytes(), hipMemcpyHostToDevice, stream));
  test::step_on_device(device.data(), count, 7, stream);
  HIP_CHECK(hipMemcpyAsync(host, device.data(), device.bytes(), hipMemcpyDeviceToHost, stream));
  HIP_CHECK(hipStreamSynchronize(stream));
}

void copies(const test::Options& options) {
  const auto input = test::pattern<uint32_t>(options.n);
  for (const unsigned flags : {hipHostMallocDefault, hipHostMallocPortable}) {
    const test::PinnedBuffer<uint32_t> pinned(input, flags);
    step_through_device(pinned.data(), options.n);
    CHECK_EQUAL(pinned.read(), test::stepped(input, 7));
  }
}

void registered(const test::Options& options) {
  auto values = test::pattern<uint32_t>(options.n);
  const auto expected = test::stepped(values, 7);
  HIP_CHECK(hipHostRegister(values.data(), options.n * sizeof(uint32_t), hipHostRegisterDefault));
  step_through_device(values.data(), options.n);
  HIP_CHECK(hipHostUnregister(values.data()));
  CHECK_EQUAL(values, expected);
}

void mapped(const test::Options& options) {
  if (!test::device_properties().canMapHostMemory) test::skip("mapped host memory");
  const auto input = test::pattern<uint32_t>(options.n);
  const test::PinnedBuffer<uint32_t> pinned(input, hipHostMallocMapped);
  void* on_device = nullptr;
  HIP_CHECK(hipHostGetDevicePointer(&on_device, pinned.data(), 0));
  test::step_on_device(static_cast<uint32_t*>(on_device), options.n, 7);
  HIP_CHECK(hipDeviceSynchronize());
  CHECK_EQUAL(pinned.read(), test::stepped(input, 7));
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 250007,
                   {{"pinned copies", copies}, {"registered", registered}, {"mapped", mapped}});
}

// Device allocations are aligned, distinct and usable to their last byte.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN: %t
 * HIT_END
 */

#include "test_common.h"

namespace {

void distinct(const test::Options& options) {
  std::vector<void*> pointers(64);
  const auto contents = [&](size_t i) { return test::pattern<uint8_t>(1 + options.n * i / 63, i); };
  const auto fill = [&](size_t i) {
    const std::vector<uint8_t> bytes = contents(i);
    HIP_CHECK(hipMalloc(&pointers[i], bytes.size()));
    CHECK_EQUAL(reinterpret_cast<uintptr_t>(pointers[i]) % 256, 0);
    HIP_CHECK(hipMemcpy(pointers[i], bytes.data(), bytes.size(), hipMemcpyHostToDevice));
  };
  for (size_t i = 0; i < pointers.size(); ++i) fill(i);
  // Holes, so that the allocator has to reuse memory between live neighbours.
  for (size_t i = 0; i < pointers.size(); i += 2) HIP_CHECK(hipFree(pointers[i]));
  for (size_t i = 0; i < pointers.size(); i += 2) fill(i);
  for (size_t i = 0; i < pointers.size(); ++i) {
    const std::vector<uint8_t> expected = contents(i);
    std::vector<uint8_t> bytes(expected.size());
    HIP_CHECK(hipMemcpy(bytes.data(), pointers[i], bytes.size(), hipMemcpyDeviceToHost));
    CHECK_EQUAL(bytes, expected);
    HIP_CHECK(hipFree(pointers[i]));
  }
}

void no_bytes(const test::Options&) {
  void* pointer = nullptr;
  CHECK_ERROR(hipMalloc(&pointer, 0), hipSuccess);
  CHECK(pointer == nullptr);
  CHECK_ERROR(hipFree(nullptr), hipSuccess);
}

// Other processes may share the device, so the change in free memory cannot be predicted.
void free_memory(const test::Options& options) {
  const test::DeviceBuffer<uint8_t> held(options.n);
  size_t free_bytes = 0, total_bytes = 0;
  HIP_CHECK(hipMemGetInfo(&free_bytes, &total_bytes));
  CHECK(free_bytes > 0 && free_bytes <= total_bytes);
  CHECK(total_bytes >= held.bytes());
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 100003,
                   {{"distinct", distinct}, {"no bytes", no_bytes}, {"free memory", free_memory}});
}

// Managed memory shows the host and the device each other's writes.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN: %t
 * RUN: %t -N 3
 * HIT_END
 */

#include "test_kernels.h"

namespace {

using Words = std::vector<uint32_t>;

uint32_t* allocate_managed(size_t count) {
  if (!test::device_properties().managedMemory) test::skip("managed memory");
  uint32_t* managed = nullptr;
  HIP_CHECK(hipMallocManaged(&managed, count * sizeof(uint32_t)));
  return managed;
}

void taking_turns(const test::Options& options) {
  uint32_t* managed = allocate_managed(options.n);
  Words expected = test::pattern<uint32_t>(options.n);
  for (size_t i = 0; i < options.n; ++i) managed[i] = expected[i];
  for (uint32_t turn = 1; turn <= 4; ++turn) {
    test::step_on_device(managed, options.n, turn);
    HIP_CHECK(hipDeviceSynchronize());
    expected = test::stepped(expected, turn);
    CHECK_EQUAL(Words(managed, managed + options.n), expected);
    for (size_t i = 0; i < options.n; i += 3) managed[i] = expected[i] ^= turn;
  }
  HIP_CHECK(hipFree(managed));
}

void copies_and_fills(const test::Options& options) {
  uint32_t* managed = allocate_managed(options.n);
  const Words input = test::pattern<uint32_t>(options.n);
  const test::DeviceBuffer<uint32_t> device(input);
  HIP_CHECK(hipMemcpy(managed, device.data(), device.bytes(), hipMemcpyDefault));
  HIP_CHECK(hipDeviceSynchronize());
  CHECK_EQUAL(Words(managed, managed + options.n), input);
  HIP_CHECK(hipMemset(managed, options.memsetval, device.bytes()));
  HIP_CHECK(hipMemcpy(device.data(), managed, device.bytes(), hipMemcpyDefault));
  CHECK_EQUAL(device.read(), Words(options.n, options.memsetval * 0x01010101u));
  HIP_CHECK(hipFree(managed));
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 250007,
                   {{"taking turns", taking_turns}, {"copies and fills", copies_and_fills}});
}

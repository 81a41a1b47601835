// hipMemset writes the bytes it is given and no others. -N is the number of bytes.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN: %t
 * // Small
 * RUN: %t -N 10 --memsetval 0x42
 * // Odd size
 * RUN: %t -N 10013 --memsetval 0x5a
 * // Large
 * RUN: %t -N 256M --memsetval 0xa6 --tests 0x1
 * RUN_NAMED: %t hipMemset-zero --memsetval 0
 * HIT_END
 */

#include <cstring>

#include "test_common.h"

namespace {

constexpr size_t kMargin = 256;

// Runs `fill` on `bytes` bytes that start `offset` past an aligned address, between two margins.
template <typename Fill>
void check_fill(size_t offset, size_t bytes, uint8_t value, Fill fill) {
  std::vector<uint8_t> expected(kMargin + offset + bytes + kMargin, static_cast<uint8_t>(~value));
  const test::DeviceBuffer<uint8_t> device(expected);
  fill(device.data() + kMargin + offset);
  std::memset(expected.data() + kMargin + offset, value, bytes);
  CHECK_EQUAL(device.read(), expected);
}

void check_memset(size_t offset, size_t bytes, uint8_t value) {
  check_fill(offset, bytes, value,
             [&](uint8_t* start) { HIP_CHECK(hipMemset(start, value, bytes)); });
}

void aligned(const test::Options& options) { check_memset(0, options.n, options.memsetval); }

void unaligned(const test::Options& options) {
  for (const size_t offset : {1, 2, 3, 7, 15}) check_memset(offset, options.n, options.memsetval);
}

void on_a_stream(const test::Options& options) {
  const test::Stream stream;
  check_fill(0, options.n, options.memsetval, [&](uint8_t* start) {
    HIP_CHECK(hipMemsetAsync(start, options.memsetval, options.n, stream));
    HIP_CHECK(hipStreamSynchronize(stream));
  });
}

void no_bytes(const test::Options& options) { check_memset(0, 0, options.memsetval); }

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 1 << 20,
                   {{"aligned", aligned},
                    {"unaligned", unaligned},
                    {"on a stream", on_a_stream},
                    {"no bytes", no_bytes}});
}

// Pitched allocations, copies and fills leave the padding alone. -N is the row width in bytes.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN: %t
 * RUN: %t -N 1
 * RUN: %t -N 4K --memsetval 0xa6
 * HIT_END
 */

#include <cstring>

#include "test_common.h"

namespace {

using Bytes = std::vector<uint8_t>;

constexpr size_t kRows = 67;

// `target` once the top left corner of `source` has been copied to `offset` in it.
Bytes pasted(Bytes target, size_t target_pitch, size_t offset, const Bytes& source,
             size_t source_pitch, size_t width, size_t rows) {
  for (size_t row = 0; row < rows; ++row) {
    std::memcpy(&target[offset + row * target_pitch], &source[row * source_pitch], width);
  }
  return target;
}

void pitched_round_trip(const test::Options& options) {
  const size_t width = options.n, host_pitch = width + 5;
  void* device = nullptr;
  size_t pitch = 0;
  HIP_CHECK(hipMallocPitch(&device, &pitch, width, kRows));
  CHECK(pitch >= width);
  const Bytes packed = test::pattern<uint8_t>(width * kRows, 1);
  Bytes padded = test::pattern<uint8_t>(host_pitch * kRows, 2);
  const Bytes expected = pasted(padded, host_pitch, 0, packed, width, width, kRows);
  HIP_CHECK(hipMemcpy2D(device, pitch, packed.data(), width, width, kRows, hipMemcpyHostToDevice));
  HIP_CHECK(
      hipMemcpy2D(padded.data(), host_pitch, device, pitch, width, kRows, hipMemcpyDeviceToHost));
  CHECK_EQUAL(padded, expected);
  HIP_CHECK(hipFree(device));
}

void rectangle_on_a_stream(const test::Options& options) {
  const size_t width = options.n, from_pitch = width + 3, to_pitch = width + 29;
  const size_t corner = 2 * to_pitch + 11;
  const Bytes image = test::pattern<uint8_t>(from_pitch * kRows, 1);
  const Bytes canvas = test::pattern<uint8_t>(to_pitch * (kRows + 4), 2);
  const test::DeviceBuffer<uint8_t> from(image), to(canvas);
  const test::Stream stream;
  HIP_CHECK(hipMemcpy2DAsync(to.data() + corner, to_pitch, from.data(), from_pitch, width, kRows,
                             hipMemcpyDeviceToDevice, stream));
  HIP_CHECK(hipStreamSynchronize(stream));
  CHECK_EQUAL(to.read(), pasted(canvas, to_pitch, corner, image, from_pitch, width, kRows));
}

void fill(const test::Options& options) {
  const size_t width = options.n, pitch = (width / 512 + 1) * 512;
  const Bytes canvas = test::pattern<uint8_t>(pitch * (kRows + 1));
  const test::DeviceBuffer<uint8_t> device(canvas);
  HIP_CHECK(hipMemset2D(device.data(), pitch, options.memsetval, width, kRows));
  const Bytes filled(width * kRows, options.memsetval);
  CHECK_EQUAL(device.read(), pasted(canvas, pitch, 0, filled, width, width, kRows));
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 1021,
                   {{"pitched round trip", pitched_round_trip},
                    {"rectangle on a stream", rectangle_on_a_stream},
                    {"fill", fill}});
}

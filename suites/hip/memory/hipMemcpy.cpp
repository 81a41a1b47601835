// hipMemcpy between every kind of memory, at odd sizes and offsets. -N is the number of bytes.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipMemcpy-modes --tests 0x1
 * RUN_NAMED: %t hipMemcpy-inferred --tests 0x2
 * RUN_NAMED: %t hipMemcpy-async --tests 0x4
 * RUN_NAMED: %t hipMemcpy-sizes --tests 0x8
 * RUN_NAMED: %t hipMemcpy-offsets --tests 0x10 -N 10013
 * RUN_NAMED: %t hipMemcpy-large --tests 0x20 -N 128M
 * RUN: %t -N 1
 * HIT_END
 */

#include <cstring>

#include "test_common.h"

namespace {

using Bytes = std::vector<uint8_t>;

enum class Place { kPageable, kPinned, kDevice };
enum class Call { kExplicit, kInferred, kAsync };

constexpr Place kPlaces[] = {Place::kPageable, Place::kPinned, Place::kDevice};
constexpr size_t kMargin = 64;

// The same bytes in all three places, of which a copy uses one.
class Endpoint {
 public:
  Endpoint(Place place, const Bytes& bytes)
      : place_(place), pageable_(bytes), pinned_(bytes), device_(bytes) {}

  uint8_t* data() {
    if (place_ == Place::kPageable) return pageable_.data();
    return place_ == Place::kPinned ? pinned_.data() : device_.data();
  }

  Bytes read() const {
    if (place_ == Place::kPageable) return pageable_;
    return place_ == Place::kPinned ? pinned_.read() : device_.read();
  }

 private:
  Place place_;
  Bytes pageable_;
  test::PinnedBuffer<uint8_t> pinned_;
  test::DeviceBuffer<uint8_t> device_;
};

hipMemcpyKind direction(Place from, Place to) {
  if (from == Place::kDevice) {
    return to == Place::kDevice ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost;
  }
  return to == Place::kDevice ? hipMemcpyHostToDevice : hipMemcpyHostToHost;
}

void copy(Call call, uint8_t* to, const uint8_t* from, size_t bytes, hipMemcpyKind kind) {
  if (call == Call::kAsync) {
    const test::Stream stream;
    HIP_CHECK(hipMemcpyAsync(to, from, bytes, kind, stream));
    HIP_CHECK(hipStreamSynchronize(stream));
  } else {
    HIP_CHECK(hipMemcpy(to, from, bytes, call == Call::kInferred ? hipMemcpyDefault : kind));
  }
}

void check_every_direction(Call call, size_t bytes, size_t from_offset = 0, size_t to_offset = 0) {
  const Bytes original = test::pattern<uint8_t>(bytes + kMargin, 1);
  const Bytes background = test::pattern<uint8_t>(bytes + kMargin, 2);
  Bytes expected = background;
  std::memcpy(&expected[to_offset], &original[from_offset], bytes);
  for (const Place from : kPlaces) {
    Endpoint source(from, original);
    for (const Place to : kPlaces) {
      Endpoint target(to, background);
      copy(call, target.data() + to_offset, source.data() + from_offset, bytes,
           direction(from, to));
      CHECK_EQUAL(target.read(), expected);
    }
    CHECK_EQUAL(source.read(), original);
  }
}

void modes(const test::Options& options) { check_every_direction(Call::kExplicit, options.n); }

void inferred(const test::Options& options) { check_every_direction(Call::kInferred, options.n); }

void async(const test::Options& options) { check_every_direction(Call::kAsync, options.n); }

// Runtimes change method with size, so these sit on either side of powers of two.
void sizes(const test::Options&) {
  for (const size_t bytes : {0, 1, 3, 63, 65, 4095, 4096, 4097, 65535, 65537, (1 << 20) + 1}) {
    check_every_direction(Call::kExplicit, bytes);
  }
}

void offsets(const test::Options& options) {
  for (const size_t from_offset : {0, 1, 6}) {
    for (const size_t to_offset : {0, 3, 17}) {
      check_every_direction(Call::kExplicit, options.n, from_offset, to_offset);
    }
  }
}

void round_trip(const test::Options& options) {
  const Bytes original = test::pattern<uint8_t>(options.n);
  const test::DeviceBuffer<uint8_t> second(options.n), first(original);
  HIP_CHECK(hipMemcpy(second.data(), first.data(), options.n, hipMemcpyDeviceToDevice));
  CHECK_EQUAL(second.read(), original);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 300007,
                   {{"every direction", modes},
                    {"inferred direction", inferred},
                    {"on a stream", async},
                    {"odd sizes", sizes},
                    {"unaligned offsets", offsets},
                    {"round trip", round_trip}});
}

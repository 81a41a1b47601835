// Copies and direct access between every ordered pair of devices.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipMemcpyPeer-copies --tests 0x3
 * RUN_NAMED: %t hipMemcpyPeer-access --tests 0x4
 * HIT_END
 */

#include <cstdio>

#include "test_kernels.h"

namespace {

using Buffer = test::DeviceBuffer<uint32_t>;

template <typename Body>
void for_each_pair(Body body) {
  const int count = test::device_count();
  if (count < 2) test::skip("a second GPU");
  for (int from = 0; from < count; ++from) {
    for (int to = 0; to < count; ++to) {
      if (from == to) continue;
      std::printf("devices %d and %d\n", from, to);
      std::fflush(stdout);
      body(from, to);
    }
  }
  HIP_CHECK(hipSetDevice(0));
}

// These need no peer access: without it the runtime copies through the host.
void check_copies(size_t count, bool on_a_stream) {
  for_each_pair([&](int from, int to) {
    const auto input = test::pattern<uint32_t>(count, from * 100 + to);
    HIP_CHECK(hipSetDevice(from));
    const Buffer source(input);
    HIP_CHECK(hipSetDevice(to));
    const Buffer target(count);
    if (on_a_stream) {
      const test::Stream stream;
      HIP_CHECK(hipMemcpyPeerAsync(target.data(), to, source.data(), from, source.bytes(), stream));
      HIP_CHECK(hipStreamSynchronize(stream));
    } else {
      HIP_CHECK(hipMemcpyPeer(target.data(), to, source.data(), from, source.bytes()));
      // It may return early, with the copy queued on either device.
      for (const int device : {from, to}) {
        HIP_CHECK(hipSetDevice(device));
        HIP_CHECK(hipDeviceSynchronize());
      }
    }
    CHECK_EQUAL(target.read(), input);
  });
}

void copies(const test::Options& options) { check_copies(options.n, false); }

void copies_on_a_stream(const test::Options& options) { check_copies(options.n, true); }

void direct_access(const test::Options& options) {
  bool any_peers = false;
  for_each_pair([&](int owner, int user) {
    int can_access = 0;
    HIP_CHECK(hipDeviceCanAccessPeer(&can_access, user, owner));
    if (!can_access) return;
    any_peers = true;
    const auto input = test::pattern<uint32_t>(options.n, owner * 100 + user);
    HIP_CHECK(hipSetDevice(owner));
    const Buffer remote(input);
    HIP_CHECK(hipSetDevice(user));
    HIP_CHECK(hipDeviceEnablePeerAccess(owner, 0));
    test::step_on_device(remote.data(), options.n, 5);
    HIP_CHECK(hipDeviceSynchronize());
    HIP_CHECK(hipDeviceDisablePeerAccess(owner));
    HIP_CHECK(hipSetDevice(owner));
    CHECK_EQUAL(remote.read(), test::stepped(input, 5));
  });
  if (!any_peers) test::skip("peer access between two GPUs");
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 250007,
                   {{"copies", copies},
                    {"copies on a stream", copies_on_a_stream},
                    {"direct access", direct_access}});
}

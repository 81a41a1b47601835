// Work keeps its order within a stream, and streams do not disturb each other.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipStream-order --tests 0x1
 * RUN_NAMED: %t hipStream-pipeline --tests 0x2
 * RUN_NAMED: %t hipStream-null --tests 0x4
 * RUN_NAMED: %t hipStream-callback --tests 0x8
 * RUN_NAMED: %t hipStream-threads --tests 0x10
 * HIT_END
 */

#include <thread>

#include "test_kernels.h"

namespace {

using Words = std::vector<uint32_t>;

constexpr uint32_t kSteps = 20;
constexpr size_t kStreams = 4;

void check_order(size_t count, uint64_t seed) {
  Words expected = test::pattern<uint32_t>(count, seed);
  const test::DeviceBuffer<uint32_t> values(expected);
  const test::Stream stream;
  for (uint32_t salt = 0; salt < kSteps; ++salt)
    test::step_on_device(values.data(), count, salt, stream);
  HIP_CHECK(hipStreamSynchronize(stream));
  CHECK_ERROR(hipStreamQuery(stream), hipSuccess);
  for (uint32_t salt = 0; salt < kSteps; ++salt) expected = test::stepped(expected, salt);
  CHECK_EQUAL(values.read(), expected);
}

void order(const test::Options& options) { check_order(options.n, 1); }

void pipeline(const test::Options& options) {
  const size_t chunk = options.n, bytes = chunk * sizeof(uint32_t);
  const Words input = test::pattern<uint32_t>(chunk * kStreams);
  const test::PinnedBuffer<uint32_t> in(input), out(input.size());
  const test::DeviceBuffer<uint32_t> device(input.size());
  const test::Stream streams[kStreams] = {test::Stream(), test::Stream(), test::Stream(),
                                          test::Stream()};
  for (size_t i = 0; i < kStreams; ++i) {
    uint32_t* part = device.data() + i * chunk;
    HIP_CHECK(
        hipMemcpyAsync(part, in.data() + i * chunk, bytes, hipMemcpyHostToDevice, streams[i]));
    test::step_on_device(part, chunk, 9, streams[i]);
    HIP_CHECK(
        hipMemcpyAsync(out.data() + i * chunk, part, bytes, hipMemcpyDeviceToHost, streams[i]));
  }
  HIP_CHECK(hipDeviceSynchronize());
  CHECK_EQUAL(out.read(), test::stepped(input, 9));
}

// The null stream and a blocking stream wait for each other without being told to.
void null_stream(const test::Options& options) {
  Words expected = test::pattern<uint32_t>(options.n);
  const test::DeviceBuffer<uint32_t> values(expected);
  const test::Stream blocking(hipStreamDefault);
  const hipStream_t turns[] = {nullptr, blocking};
  for (uint32_t salt = 0; salt < kSteps; ++salt)
    test::step_on_device(values.data(), options.n, salt, turns[salt % 2]);
  const Words result = values.read();
  for (uint32_t salt = 0; salt < kSteps; ++salt) expected = test::stepped(expected, salt);
  CHECK_EQUAL(result, expected);
}

struct Snapshot {
  const test::PinnedBuffer<uint32_t>& source;
  Words values;
  int successful_calls;
};

void take_snapshot(hipStream_t, hipError_t status, void* data) {
  Snapshot& snapshot = *static_cast<Snapshot*>(data);
  snapshot.values = snapshot.source.read();
  if (status == hipSuccess) ++snapshot.successful_calls;
}

// A callback sees the work before it and none of the work after it.
void callback(const test::Options& options) {
  const Words input = test::pattern<uint32_t>(options.n);
  const test::DeviceBuffer<uint32_t> values(input);
  const test::PinnedBuffer<uint32_t> out(options.n);
  const test::Stream stream;
  const auto step_and_fetch = [&](uint32_t salt) {
    test::step_on_device(values.data(), options.n, salt, stream);
    HIP_CHECK(
        hipMemcpyAsync(out.data(), values.data(), out.bytes(), hipMemcpyDeviceToHost, stream));
  };
  Snapshot snapshot{out, {}, 0};
  step_and_fetch(1);
  HIP_CHECK(hipStreamAddCallback(stream, take_snapshot, &snapshot, 0));
  step_and_fetch(2);
  HIP_CHECK(hipStreamSynchronize(stream));
  CHECK_EQUAL(snapshot.successful_calls, 1);
  CHECK_EQUAL(snapshot.values, test::stepped(input, 1));
  CHECK_EQUAL(out.read(), test::stepped(snapshot.values, 2));
}

void host_threads(const test::Options& options) {
  std::thread threads[kStreams];
  for (size_t i = 0; i < kStreams; ++i) threads[i] = std::thread(check_order, options.n, i);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 250007,
                   {{"order", order},
                    {"pipeline", pipeline},
                    {"null stream", null_stream},
                    {"callback", callback},
                    {"host threads", host_threads}});
}

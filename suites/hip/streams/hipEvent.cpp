// Events order streams, mark finished work and measure time.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipEvent-wait --tests 0x1
 * RUN_NAMED: %t hipEvent-synchronize --tests 0x2
 * RUN_NAMED: %t hipEvent-elapsed --tests 0x4
 * HIT_END
 */

#include <chrono>
#include <cstdio>
#include <thread>

#include "test_kernels.h"

namespace {

using Words = std::vector<uint32_t>;

// Two non-blocking streams pass one buffer back and forth, ordered by nothing but an event.
void wait_across_streams(const test::Options& options) {
  constexpr uint32_t kSteps = 20;
  Words expected = test::pattern<uint32_t>(options.n);
  const test::DeviceBuffer<uint32_t> values(expected);
  const test::Stream even, odd;
  const hipStream_t turns[] = {even, odd};
  const test::Event done(hipEventDisableTiming);
  for (uint32_t salt = 0; salt < kSteps; ++salt) {
    test::step_on_device(values.data(), options.n, salt, turns[salt % 2]);
    HIP_CHECK(hipEventRecord(done, turns[salt % 2]));
    HIP_CHECK(hipStreamWaitEvent(turns[(salt + 1) % 2], done, 0));
  }
  HIP_CHECK(hipDeviceSynchronize());
  for (uint32_t salt = 0; salt < kSteps; ++salt) expected = test::stepped(expected, salt);
  CHECK_EQUAL(values.read(), expected);
}

void synchronize(const test::Options& options) {
  for (const unsigned flags : {hipEventDefault, hipEventBlockingSync}) {
    const Words input = test::pattern<uint32_t>(options.n, flags);
    const test::DeviceBuffer<uint32_t> values(input);
    const test::PinnedBuffer<uint32_t> out(options.n);
    const test::Stream stream;
    const test::Event copied(flags);
    test::step_on_device(values.data(), options.n, 3, stream);
    HIP_CHECK(
        hipMemcpyAsync(out.data(), values.data(), out.bytes(), hipMemcpyDeviceToHost, stream));
    HIP_CHECK(hipEventRecord(copied, stream));
    HIP_CHECK(hipEventSynchronize(copied));
    const Words result = out.read();
    CHECK_ERROR(hipEventQuery(copied), hipSuccess);
    CHECK_EQUAL(result, test::stepped(input, 3));
  }
}

// The events enclose a sleep and the CPU's clock encloses them, so load cannot break the bounds.
void elapsed_time(const test::Options& options) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSleepMs = 50;
  const test::DeviceBuffer<uint32_t> values(options.n);
  const test::Stream stream;
  const test::Event start, stop;
  // A kernel comes first because AMD's runtime may stamp an event with its stream's last command.
  const auto mark = [&](hipEvent_t event) {
    test::step_on_device(values.data(), options.n, 1, stream);
    HIP_CHECK(hipEventRecord(event, stream));
    HIP_CHECK(hipEventSynchronize(event));
  };
  const Clock::time_point before = Clock::now();
  mark(start);
  std::this_thread::sleep_for(std::chrono::milliseconds(kSleepMs));
  mark(stop);
  const float cpu_ms = std::chrono::duration<float, std::milli>(Clock::now() - before).count();
  float event_ms = 0;
  HIP_CHECK(hipEventElapsedTime(&event_ms, start, stop));
  std::printf("events: %.3f ms, CPU: %.3f ms\n", event_ms, cpu_ms);
  CHECK(event_ms >= kSleepMs * 0.9f);
  CHECK(event_ms <= cpu_ms * 1.1f);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 250007,
                   {{"wait across streams", wait_across_streams},
                    {"synchronize", synchronize},
                    {"elapsed time", elapsed_time}});
}

// A benchmark, which tests/config.yml names. It prints a score only for a right result.
#include <rocmtest/test.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "../../src/saxpy.h"

void bandwidth(const test::Options& options) {
  using Clock = std::chrono::steady_clock;
  constexpr int kRounds = 50;
  const test::DeviceBuffer<float> x(options.n, 1), y(options.n, 0);
  // The best round, since other work on the machine can only make one slower.
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < kRounds; ++round) {
    const auto start = Clock::now();
    HIP_CHECK(saxpy(2, x.data(), y.data(), options.n));
    HIP_CHECK(hipDeviceSynchronize());
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  CHECK_EQUAL(y.read(), std::vector<float>(options.n, 2 * kRounds));
  // It reads x and y, and writes y.
  std::printf("bandwidth: %.6g GB/s\n", 3.0 * x.bytes() / best.count() / 1e9);
}

int main(int argc, char** argv) {
  return test::run(argc, argv, 1 << 20, {{"bandwidth", bandwidth}});
}

// Times a kernel whose work is in proportion to its argument. Other processes lengthen that time.
#include <rocmtest/test.h>

#include <chrono>
#include <cstdio>

constexpr size_t kThreads = 1 << 14;

__global__ void stir(uint32_t* values, size_t steps) {
  uint32_t value = values[test::global_index()];
  for (size_t step = 0; step < steps; ++step) value = (value ^ value >> 7) * 2654435761u;
  values[test::global_index()] = value;
}

void time_it(const test::Options& options) {
  const test::DeviceBuffer<uint32_t> values(kThreads, 1);
  const auto start = std::chrono::steady_clock::now();
  LAUNCH(stir, test::blocks_for(kThreads), test::kThreads, 0, nullptr, values.data(), options.n);
  HIP_CHECK(hipDeviceSynchronize());
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  CHECK(values.read().back() > 1);
  std::printf("took %g ms\n", took.count());
}

int main(int argc, char** argv) { return test::run(argc, argv, 1, {{"stir", time_it}}); }

// A launch runs every thread once, with the right indices and arguments.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipLaunch-indices --tests 0x1
 * RUN_NAMED: %t hipLaunch-arguments --tests 0x2
 * RUN_NAMED: %t hipLaunch-stride --tests 0x4
 * HIT_END
 */

#include "test_common.h"

namespace {

// Adds, so that a thread that runs twice shows as well as one that never runs.
__global__ void __launch_bounds__(1024) add_own_rank(uint32_t* ranks) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned rank = block * blockDim.x * blockDim.y * blockDim.z + thread;
  atomicAdd(&ranks[rank], rank + 1);
}

struct Mixed {
  int8_t tiny;
  double real;
  int16_t shorts[3];
};

__global__ void store_arguments(double* out, int8_t tiny, int64_t wide, float real, Mixed mixed,
                                bool flag) {
  out[0] = tiny;
  out[1] = static_cast<double>(wide);
  out[2] = real;
  out[3] = mixed.tiny;
  out[4] = mixed.real;
  out[5] = mixed.shorts[2];
  out[6] = flag;
}

template <typename T, int kFactor>
__global__ void scale_and_add(T* y, const T* x, size_t count) {
  const size_t stride = static_cast<size_t>(gridDim.x) * blockDim.x;
  for (size_t i = test::global_index(); i < count; i += stride) y[i] += kFactor * x[i];
}

void check_indices(dim3 grid, dim3 block) {
  std::vector<uint32_t> expected(grid.x * grid.y * grid.z * block.x * block.y * block.z);
  for (uint32_t rank = 0; rank < expected.size(); ++rank) expected[rank] = rank + 1;
  const test::DeviceBuffer<uint32_t> ranks(expected.size());
  LAUNCH(add_own_rank, grid, block, 0, nullptr, ranks.data());
  CHECK_EQUAL(ranks.read(), expected);
}

void indices(const test::Options&) {
  check_indices(1, 1);
  check_indices(3, 1024);
  check_indices(70001, 3);
  check_indices(dim3(5, 3), dim3(7, 9));
  check_indices(dim3(2, 3, 5), dim3(4, 3, 64));
}

void arguments(const test::Options&) {
  const std::vector<double> expected{-7, 0x123456789abc, 0.375, 99, -2.5e100, -300, 1};
  const test::DeviceBuffer<double> out(expected.size());
  const Mixed mixed{99, -2.5e100, {100, 200, -300}};
  LAUNCH(store_arguments, 1, 1, 0, nullptr, out.data(), int8_t{-7}, int64_t{0x123456789abc}, 0.375f,
         mixed, true);
  CHECK_EQUAL(out.read(), expected);
}

// Small whole numbers, so that floating-point results are exact too.
template <typename T>
void check_stride(size_t count) {
  const auto input = test::pattern<T>(count, 1, 1000);
  auto expected = test::pattern<T>(count, 2, 1000);
  const test::DeviceBuffer<T> x(input), y(expected);
  LAUNCH((scale_and_add<T, 3>), 13, 96, 0, nullptr, y.data(), x.data(), count);
  for (size_t i = 0; i < count; ++i) expected[i] += 3 * input[i];
  CHECK_EQUAL(y.read(), expected);
}

void stride(const test::Options& options) {
  check_stride<int64_t>(options.n);
  check_stride<float>(options.n);
  check_stride<double>(options.n);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 250007,
                   {{"indices", indices}, {"arguments", arguments}, {"grid-stride loop", stride}});
}

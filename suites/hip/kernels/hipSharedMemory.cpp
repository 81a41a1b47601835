// Reductions and scans in static and dynamic shared memory. None assumes a warp size.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipSharedMemory-reduction --tests 0x1
 * RUN_NAMED: %t hipSharedMemory-dynamic --tests 0x2
 * RUN_NAMED: %t hipSharedMemory-scan --tests 0x4
 * RUN: %t -N 1
 * HIT_END
 */

#include "test_common.h"

namespace {

using test::kThreads;
using Words = std::vector<uint32_t>;

__device__ void sum_block(uint32_t* scratch, uint32_t* sums, const uint32_t* in, size_t count) {
  const size_t i = test::global_index();
  scratch[threadIdx.x] = i < count ? in[i] : 0;
  __syncthreads();
  for (unsigned live = blockDim.x; live > 1; live = (live + 1) / 2) {
    if (threadIdx.x < live / 2) scratch[threadIdx.x] += scratch[threadIdx.x + (live + 1) / 2];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = scratch[0];
}

__global__ void sum_static(uint32_t* sums, const uint32_t* in, size_t count) {
  __shared__ uint32_t fixed_scratch[kThreads];
  sum_block(fixed_scratch, sums, in, count);
}

__global__ void __launch_bounds__(1024)
    sum_dynamic(uint32_t* sums, const uint32_t* in, size_t count) {
  HIP_DYNAMIC_SHARED(uint32_t, sized_scratch)
  sum_block(sized_scratch, sums, in, count);
}

__global__ void scan_blocks(uint32_t* values, size_t count) {
  __shared__ uint32_t totals[kThreads];
  const size_t i = test::global_index();
  totals[threadIdx.x] = i < count ? values[i] : 0;
  for (unsigned distance = 1; distance < kThreads; distance *= 2) {
    __syncthreads();
    const uint32_t earlier = threadIdx.x >= distance ? totals[threadIdx.x - distance] : 0;
    __syncthreads();
    totals[threadIdx.x] += earlier;
  }
  if (i < count) values[i] = totals[threadIdx.x];
}

Words block_sums(const Words& input, unsigned threads) {
  Words sums(test::blocks_for(input.size(), threads));
  for (size_t i = 0; i < input.size(); ++i) sums[i / threads] += input[i];
  return sums;
}

void reduction(const test::Options& options) {
  const Words input = test::pattern<uint32_t>(options.n);
  const unsigned blocks = test::blocks_for(options.n);
  const test::DeviceBuffer<uint32_t> in(input), sums(blocks);
  LAUNCH(sum_static, blocks, kThreads, 0, nullptr, sums.data(), in.data(), options.n);
  CHECK_EQUAL(sums.read(), block_sums(input, kThreads));
}

void dynamic_reduction(const test::Options& options) {
  const Words input = test::pattern<uint32_t>(options.n);
  const test::DeviceBuffer<uint32_t> in(input);
  for (const unsigned threads : {1, 33, 64, 191, 1024}) {
    const unsigned blocks = test::blocks_for(options.n, threads);
    const test::DeviceBuffer<uint32_t> sums(blocks);
    LAUNCH(sum_dynamic, blocks, threads, threads * sizeof(uint32_t), nullptr, sums.data(),
           in.data(), options.n);
    CHECK_EQUAL(sums.read(), block_sums(input, threads));
  }
}

void scan(const test::Options& options) {
  Words expected = test::pattern<uint32_t>(options.n);
  const test::DeviceBuffer<uint32_t> values(expected);
  LAUNCH(scan_blocks, test::blocks_for(options.n), kThreads, 0, nullptr, values.data(), options.n);
  for (size_t i = 0; i < options.n; ++i) {
    if (i % kThreads) expected[i] += expected[i - 1];
  }
  CHECK_EQUAL(values.read(), expected);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(
      argc, argv, 100003,
      {{"reduction", reduction}, {"dynamic reduction", dynamic_reduction}, {"scan", scan}});
}

// Atomics under contention. Every expected result holds in whatever order the threads run.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * RUN_NAMED: %t hipAtomics-add --tests 0x1
 * RUN_NAMED: %t hipAtomics-fold --tests 0x2
 * RUN_NAMED: %t hipAtomics-exchange --tests 0x4
 * RUN_NAMED: %t hipAtomics-histogram --tests 0x8
 * HIT_END
 */

#include "test_common.h"

namespace {

using test::kThreads;
using Words = std::vector<uint32_t>;

constexpr unsigned kBins = 61;

enum Slot { kSub, kMin, kMax, kAnd, kOr, kXor, kSlots };

template <typename T>
__global__ void add_to_bins(T* bins, const T* in, size_t count) {
  const size_t i = test::global_index();
  if (i < count) atomicAdd(&bins[i % kBins], in[i]);
}

// Thread i folds its value into group i % groups.
__global__ void fold_groups(uint32_t* results, size_t groups, const uint32_t* in, size_t count) {
  const size_t i = test::global_index();
  if (i >= count) return;
  uint32_t* group = results + i % groups * kSlots;
  atomicSub(&group[kSub], in[i]);
  atomicMin(&group[kMin], in[i]);
  atomicMax(&group[kMax], in[i]);
  atomicAnd(&group[kAnd], in[i]);
  atomicOr(&group[kOr], in[i]);
  atomicXor(&group[kXor], in[i]);
}

// Token i + 1 goes into the mailbox, and the token that comes out is counted.
__global__ void swap_tokens(uint32_t* mailbox, uint32_t* seen, size_t count) {
  const size_t i = test::global_index();
  if (i < count) atomicAdd(&seen[atomicExch(mailbox, static_cast<uint32_t>(i + 1))], 1u);
}

// Lock-free, so threads of one warp cannot deadlock on it.
__global__ void add_by_swapping(uint32_t* sums, const uint32_t* in, size_t count) {
  const size_t i = test::global_index();
  if (i >= count) return;
  uint32_t assumed, found = 0;
  do {
    assumed = found;
    found = atomicCAS(&sums[blockIdx.x], assumed, assumed + in[i]);
  } while (found != assumed);
}

__global__ void count_values(uint32_t* bins, const uint32_t* in, size_t count) {
  __shared__ uint32_t block_bins[kBins];
  if (threadIdx.x < kBins) block_bins[threadIdx.x] = 0;
  __syncthreads();
  const size_t i = test::global_index();
  if (i < count) atomicAdd(&block_bins[in[i]], 1u);
  __syncthreads();
  if (threadIdx.x < kBins) atomicAdd(&bins[threadIdx.x], block_bins[threadIdx.x]);
}

template <typename T>
void check_add(size_t count, uint32_t limit) {
  const auto input = test::pattern<T>(count, 1, limit);
  std::vector<T> expected(kBins);
  for (size_t i = 0; i < count; ++i) expected[i % kBins] += input[i];
  const test::DeviceBuffer<T> in(input), bins(kBins);
  LAUNCH(add_to_bins<T>, test::blocks_for(count), kThreads, 0, nullptr, bins.data(), in.data(),
         count);
  CHECK_EQUAL(bins.read(), expected);
}

void add(const test::Options& options) {
  check_add<int>(options.n, 16);
  check_add<unsigned long long>(options.n, UINT32_MAX);
  // Zeros and ones: the sums stay exact until they stop growing at 2^24, in any order.
  check_add<float>(options.n, 2);
  check_add<double>(options.n, 1 << 20);
}

void fold(const test::Options& options) {
  const Words input = test::pattern<uint32_t>(options.n);
  // About four values each: with many more, AND and OR would saturate and hide a lost update.
  const size_t groups = options.n / 4 + 1;
  Words expected = test::pattern<uint32_t>(groups * kSlots, 2);
  const test::DeviceBuffer<uint32_t> in(input), results(expected);
  LAUNCH(fold_groups, test::blocks_for(options.n), kThreads, 0, nullptr, results.data(), groups,
         in.data(), options.n);
  for (size_t i = 0; i < options.n; ++i) {
    uint32_t* group = &expected[i % groups * kSlots];
    group[kSub] -= input[i];
    if (input[i] < group[kMin]) group[kMin] = input[i];
    if (input[i] > group[kMax]) group[kMax] = input[i];
    group[kAnd] &= input[i];
    group[kOr] |= input[i];
    group[kXor] ^= input[i];
  }
  CHECK_EQUAL(results.read(), expected);
}

void exchange(const test::Options& options) {
  const unsigned blocks = test::blocks_for(options.n);
  const test::DeviceBuffer<uint32_t> mailbox(1), seen(options.n + 1);
  LAUNCH(swap_tokens, blocks, kThreads, 0, nullptr, mailbox.data(), seen.data(), options.n);
  Words once_each(options.n + 1, 1);
  const uint32_t left_over = mailbox.read()[0];
  CHECK(left_over >= 1 && left_over <= options.n);
  once_each[left_over] = 0;
  CHECK_EQUAL(seen.read(), once_each);

  const Words input = test::pattern<uint32_t>(options.n);
  const test::DeviceBuffer<uint32_t> in(input), sums(blocks);
  LAUNCH(add_by_swapping, blocks, kThreads, 0, nullptr, sums.data(), in.data(), options.n);
  Words expected(blocks);
  for (size_t i = 0; i < options.n; ++i) expected[i / kThreads] += input[i];
  CHECK_EQUAL(sums.read(), expected);
}

void histogram(const test::Options& options) {
  const Words input = test::pattern<uint32_t>(options.n, 1, kBins);
  Words expected(kBins);
  for (const uint32_t value : input) ++expected[value];
  const test::DeviceBuffer<uint32_t> in(input), bins(kBins);
  LAUNCH(count_values, test::blocks_for(options.n), kThreads, 0, nullptr, bins.data(), in.data(),
         options.n);
  CHECK_EQUAL(bins.read(), expected);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(
      argc, argv, 50021,
      {{"add", add}, {"fold", fold}, {"exchange", exchange}, {"histogram", histogram}});
}

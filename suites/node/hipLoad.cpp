// Keeps a device's arithmetic and memory busy for LOAD_SECONDS, and checks every word it computes.
// -N is the most words to use; by default they fill half of the free memory.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "test_common.h"

namespace {

constexpr int kAdditions = 64;
constexpr size_t kMostBlocks = 4096, kSample = 4096;

// x -> scale * x + offset. Two make another, so any number of steps can be checked in one.
struct Step {
  uint32_t scale, offset;
  __host__ __device__ uint32_t operator()(uint32_t x) const { return scale * x + offset; }
};

__host__ __device__ uint32_t first_value(size_t index) {
  return static_cast<uint32_t>(index * 2654435761u + (index >> 32));
}

__device__ size_t grid_size() { return static_cast<size_t>(gridDim.x) * blockDim.x; }

__global__ void start(uint32_t* words, size_t count) {
  for (size_t i = test::global_index(); i < count; i += grid_size()) words[i] = first_value(i);
}

// `one` is an argument so that the compiler keeps the additions. They are exact, and cancel out.
__global__ void advance(uint32_t* words, size_t count, Step step, float one) {
  for (size_t i = test::global_index(); i < count; i += grid_size()) {
    const uint32_t word = words[i], low = word & 0xffff;
    float sum = static_cast<float>(low);
    for (int n = 0; n < kAdditions; ++n) sum = sum * one + one;
    words[i] = step(word + static_cast<uint32_t>(sum) - low - kAdditions);
  }
}

__global__ void count_wrong(const uint32_t* words, size_t count, Step all, unsigned* wrong) {
  for (size_t i = test::global_index(); i < count; i += grid_size()) {
    if (words[i] != all(first_value(i))) atomicAdd(wrong, 1u);
  }
}

// The device counts its own mistakes, so the host checks some of the words too.
void check_sample(const uint32_t* words, size_t count, size_t round, Step all) {
  std::vector<uint32_t> sample(std::min(count, kSample)), expected(sample.size());
  const size_t first = round * 7919 * kSample % (count - sample.size() + 1);
  HIP_CHECK(hipMemcpy(sample.data(), words + first, 4 * sample.size(), hipMemcpyDeviceToHost));
  for (size_t i = 0; i < sample.size(); ++i) expected[i] = all(first_value(first + i));
  CHECK_EQUAL(sample, expected);
}

void load(const test::Options& options) {
  using Clock = std::chrono::steady_clock;
  const char* seconds = std::getenv("LOAD_SECONDS");
  const auto end = Clock::now() + std::chrono::duration<double>(seconds ? std::atof(seconds) : 0);
  size_t free_bytes = 0, total_bytes = 0;
  HIP_CHECK(hipMemGetInfo(&free_bytes, &total_bytes));
  const size_t count = std::min(options.n, free_bytes / 2 / sizeof(uint32_t));
  const dim3 blocks(std::min(kMostBlocks, count / test::kThreads + 1)), threads(test::kThreads);
  const test::DeviceBuffer<unsigned> wrong_words(size_t{1});
  uint32_t* words = nullptr;
  HIP_CHECK(hipMalloc(&words, count * sizeof(uint32_t)));
  LAUNCH(start, blocks, threads, 0, nullptr, words, count);
  const Step step{1664525, 1013904223};
  Step all{1, 0};
  size_t rounds = 0;
  do {
    for (int n = 0; n < 8; ++n) {
      LAUNCH(advance, blocks, threads, 0, nullptr, words, count, step, 1.0f);
      all = {step.scale * all.scale, step(all.offset)};
    }
    LAUNCH(count_wrong, blocks, threads, 0, nullptr, words, count, all, wrong_words.data());
    CHECK_EQUAL(wrong_words.read()[0], 0u);
    check_sample(words, count, rounds++, all);
  } while (Clock::now() < end);
  HIP_CHECK(hipFree(words));
  std::printf("%zu rounds over %zu words\n", rounds, count);
}

}  // namespace

int main(int argc, char** argv) { return test::run(argc, argv, SIZE_MAX, {{"load", load}}); }

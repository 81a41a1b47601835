// How many blocks the one multiprocessor holds, which is how many a cooperative launch may have.
#pragma once

#include "refusals.h"

#define hipOccupancyDefault 0x0

namespace hip_host {

// A kernel's registers and static shared memory are not known, so they set no limit.
inline size_t resident_blocks(size_t threads, size_t shared_bytes) {
  if (threads > kMaxThreadsPerBlock) return 0;
  size_t blocks = kMaxResidentThreads / warpSize / ((threads + warpSize - 1) / warpSize);
  if (shared_bytes && kMaxSharedBytes / shared_bytes < blocks)
    blocks = kMaxSharedBytes / shared_bytes;
  return blocks < kMaxResidentBlocks ? blocks : kMaxResidentBlocks;
}

template <typename Function>
bool is_kernel(Function function) {
  if constexpr (std::is_pointer_v<Function>) return function != nullptr;
  return false;
}

}  // namespace hip_host

template <typename Function>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Function function,
                                                                 int threads, size_t shared_bytes,
                                                                 unsigned flags) {
  HIP_HOST_REQUIRE(blocks && threads > 0 && flags == hipOccupancyDefault, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(hip_host::is_kernel(function), hipErrorInvalidDeviceFunction);
  *blocks = static_cast<int>(hip_host::resident_blocks(static_cast<size_t>(threads), shared_bytes));
  return hipSuccess;
}

template <typename Function>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function function, int threads,
                                                        size_t shared_bytes) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                               shared_bytes, hipOccupancyDefault);
}

// The largest block that is allowed: no smaller one fills the multiprocessor better by much.
template <typename Function>
hipError_t hipOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Function function,
                                             size_t shared_bytes = 0, int most_threads = 0) {
  // Nothing leads from a kernel's address to its __launch_bounds__, so the smallest of all counts.
  const int bound = static_cast<int>(hip_host::smallest_bound);
  HIP_HOST_REQUIRE(blocks && threads && most_threads >= 0, hipErrorInvalidValue);
  *threads = most_threads && most_threads < bound ? most_threads : bound;
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, *threads, shared_bytes);
}

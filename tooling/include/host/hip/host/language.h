// The kernel language: qualifiers and built-in variables.
#pragma once

#include "../../../portable/indices.h"
#include "qualifiers.h"
#include "vectors.h"

#ifdef HIP_HOST_REWRITING
// Our hipcc looks for these words in the preprocessed source, and replaces them with checks.
#define __shared__ __shared__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)
#else
// A host thread runs one block at a time, so one copy per host thread is one copy per block.
#define __shared__ thread_local
#define __launch_bounds__(...)
#endif

#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

inline thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

// As on AMD's data-centre GPUs. Every source of a program must agree on it.
#ifndef HIP_HOST_WARP_SIZE
#define HIP_HOST_WARP_SIZE 64
#endif
inline constexpr int warpSize = HIP_HOST_WARP_SIZE;
static_assert(warpSize == 32 || warpSize == 64, "HIP_HOST_WARP_SIZE must be 32 or 64");

namespace hip_host {

inline unsigned rank_of(dim3 index, dim3 extent) {
  return (index.z * extent.y + index.y) * extent.x + index.x;
}

inline dim3 index_of(unsigned rank, dim3 extent) {
  return {rank % extent.x, rank / extent.x % extent.y, rank / extent.x / extent.y};
}

inline size_t volume(dim3 extent) { return size_t{extent.x} * extent.y * extent.z; }

// Steps `index` through `extent`, x first. False after the last position.
inline bool advance(dim3& index, dim3 extent) {
  if (++index.x < extent.x) return true;
  index.x = 0;
  if (++index.y < extent.y) return true;
  index.y = 0;
  return ++index.z < extent.z;
}

}  // namespace hip_host

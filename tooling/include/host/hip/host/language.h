// The kernel language: qualifiers and built-in variables.
#pragma once

#include <math.h>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)

// A host thread runs one block at a time, so one copy per host thread is one copy per block.
#define __shared__ thread_local

// Stands for `extern __shared__ type name[]`, which plain C++ cannot express.
#define HIP_DYNAMIC_SHARED(type, name) \
  type* const name = static_cast<type*>(::hip_host::dynamic_shared);

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
};

inline thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

// No two threads run in lockstep.
inline constexpr int warpSize = 1;

namespace hip_host {

inline thread_local void* dynamic_shared = nullptr;

}  // namespace hip_host

// What HIP's kernel language has beyond CUDA's.
#pragma once

#include "../../../portable/bit_fields.h"
#include "../../../portable/indices.h"

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, threads, shared_bytes, stream, ...) \
  kernel<<<(grid), (threads), (shared_bytes), (stream)>>>(__VA_ARGS__)

// With no mask, every lane of the warp that has not finished must take part.
#define HIP_NVIDIA_SHUFFLE(name, Operand)                                      \
  template <typename T>                                                        \
  __device__ auto hip_nvidia##name(T value, Operand operand, int width = 32) { \
    return name##_sync(~0u, value, operand, width);                            \
  }

HIP_NVIDIA_SHUFFLE(__shfl, int)
HIP_NVIDIA_SHUFFLE(__shfl_up, unsigned)
HIP_NVIDIA_SHUFFLE(__shfl_down, unsigned)
HIP_NVIDIA_SHUFFLE(__shfl_xor, int)

#undef HIP_NVIDIA_SHUFFLE

__device__ inline int hip_nvidia__any(int predicate) { return __any_sync(~0u, predicate); }

// These five only rename, because cuda_fp16.h and libcu++ declare the same names.
#define __shfl hip_nvidia__shfl
#define __shfl_up hip_nvidia__shfl_up
#define __shfl_down hip_nvidia__shfl_down
#define __shfl_xor hip_nvidia__shfl_xor
#define __any hip_nvidia__any
#define __ballot(...) __ballot_sync(~0u, __VA_ARGS__)
#define __ballot64(...) static_cast<unsigned long long>(__ballot(__VA_ARGS__))
#define __all(...) __all_sync(~0u, __VA_ARGS__)
#define __match_any(...) __match_any_sync(~0u, __VA_ARGS__)
#define __match_all(...) __match_all_sync(~0u, __VA_ARGS__)

#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd
#define atomicAddNoRet atomicAdd

__device__ inline unsigned __lane_id() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;
}
__device__ inline unsigned long long __lanemask_eq() { return 1u << __lane_id(); }
__device__ inline unsigned long long __lanemask_lt() { return (1u << __lane_id()) - 1; }
__device__ inline unsigned long long __lanemask_gt() { return ~1u << __lane_id(); }

__device__ inline long long __clock() { return clock(); }
__device__ inline long long __clock64() { return clock64(); }
// Nanoseconds.
__device__ inline long long wall_clock64() {
  long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

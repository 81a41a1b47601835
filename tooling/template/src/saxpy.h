// The code under test. Put your own in its place.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>

static __global__ void saxpy_kernel(float a, const float* x, float* y, size_t count) {
  const size_t i = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) y[i] = a * x[i] + y[i];
}

// y = a * x + y, in device memory.
static inline hipError_t saxpy(float a, const float* x, float* y, size_t count) {
  constexpr unsigned kThreads = 256;
  const unsigned blocks = static_cast<unsigned>((count + kThreads - 1) / kThreads);
  hipLaunchKernelGGL(saxpy_kernel, dim3(blocks), dim3(kThreads), 0, nullptr, a, x, y, count);
  return hipGetLastError();
}

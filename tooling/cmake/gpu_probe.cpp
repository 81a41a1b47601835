// Exits with 0 if the first visible GPU can still allocate, run a kernel and copy back.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

__global__ void square(unsigned* values) { values[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
  constexpr unsigned kCount = 64;
  std::vector<unsigned> values(kCount);
  const size_t bytes = kCount * sizeof(unsigned);
  void* device = nullptr;
  hipError_t error = hipMalloc(&device, bytes);
  if (error == hipSuccess) {
    hipLaunchKernelGGL(square, dim3(1), dim3(kCount), 0, nullptr, static_cast<unsigned*>(device));
    error = hipMemcpy(values.data(), device, bytes, hipMemcpyDeviceToHost);
  }
  if (error != hipSuccess) {
    std::puts(hipGetErrorString(error));
    return 1;
  }
  for (unsigned i = 0; i < kCount; ++i) {
    if (values[i] != i * i) {
      std::puts("the kernel gave wrong numbers");
      return 1;
    }
  }
  return 0;
}

// hipLaunchKernelGGL: checks the configuration, then runs the blocks one after another.
#pragma once

#include <cstring>
#include <new>

#include "fibers.h"
#include "streams.h"

namespace hip_host {

inline bool fits(dim3 size, dim3 limit) {
  return size.x && size.y && size.z && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

inline hipError_t check_launch(dim3 grid, dim3 threads, size_t shared_bytes, hipStream_t stream) {
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(fits(grid, kMaxGrid) && fits(threads, kMaxBlock) &&
                       threads.x * threads.y * threads.z <= kMaxThreadsPerBlock,
                   hipErrorInvalidConfiguration);
  HIP_HOST_REQUIRE(shared_bytes <= kMaxSharedBytes, hipErrorInvalidValue);
  return hipSuccess;
}

// One launch's dynamic shared memory, sized exactly so that AddressSanitizer sees an overrun.
class DynamicShared {
 public:
  explicit DynamicShared(size_t bytes) {
    // Not zeros, which would hide a kernel that reads before it writes.
    if (bytes) dynamic_shared = std::memset(operator new(bytes, kAlign), 0xcd, bytes);
  }
  DynamicShared(const DynamicShared&) = delete;
  DynamicShared& operator=(const DynamicShared&) = delete;

  ~DynamicShared() {
    operator delete(dynamic_shared, kAlign);
    dynamic_shared = nullptr;
  }

 private:
  static constexpr std::align_val_t kAlign{64};
};

template <typename Thread>
void run_block(const Thread& thread, dim3 threads) {
  for (unsigned z = 0; z < threads.z; ++z) {
    for (unsigned y = 0; y < threads.y; ++y) {
      threadIdx = {0, y, z};
      for (unsigned x = 0; x < threads.x; ++x) {
        threadIdx.x = x;
        thread();
        if (block.current) return drain_ring();
      }
    }
  }
}

// Arguments are evaluated once, and each thread gets a copy, as on a GPU.
template <typename Kernel, typename... Arguments>
void launch(Kernel kernel, dim3 grid, dim3 threads, size_t shared_bytes, hipStream_t stream,
            Arguments... arguments) {
  if (check_launch(grid, threads, shared_bytes, stream) != hipSuccess) return;
  const DynamicShared shared(shared_bytes);
  const auto thread = [=] { kernel(arguments...); };
  block.kernel = &thread;
  block.run_thread = [](const void* erased) { (*static_cast<decltype(&thread)>(erased))(); };
  gridDim = grid;
  blockDim = threads;
  blockIdx = {0, 0, 0};
  do {
    run_block(thread, threads);
  } while (advance(blockIdx, grid));
  block.kernel = nullptr;
}

}  // namespace hip_host

#define HIP_KERNEL_NAME(...) __VA_ARGS__

// The lambda lets a kernel be overloaded or a template, and be inlined into the loop over threads.
#define hipLaunchKernelGGL(kernel, ...)                                                         \
  ::hip_host::launch([&](const auto&... hip_host_arguments) { kernel(hip_host_arguments...); }, \
                     __VA_ARGS__)

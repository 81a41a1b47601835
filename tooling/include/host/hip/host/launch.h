// Launching: checks the configuration and the arguments, then runs the blocks one after another.
#pragma once

#include "arguments.h"
#include "fibers.h"
#include "shared.h"
#include "signals.h"
#include "streams.h"

namespace hip_host {

inline bool fits(dim3 size, dim3 limit) {
  return size.x && size.y && size.z && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

HIP_HOST_OUT_OF_LINE hipError_t check_launch(const Kernel& kernel, hipStream_t stream) {
  if (running) fault(Blame::kThread, "launches %s, but kernels cannot launch kernels", kernel.name);
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  const dim3 grid = kernel.grid, threads = kernel.threads;
  const auto require = [&](bool condition, const char* otherwise) {
    if (!condition) kernel.why_refused = otherwise;
    return condition;
  };
  HIP_HOST_REQUIRE(require(fits(threads, kMaxBlock) && volume(threads) <= kMaxThreadsPerBlock,
                           "a block must have from 1 to 1024 threads") &&
                       require(fits(grid, kMaxGrid) &&
                                   fits(grid, {~0u / threads.x, ~0u / threads.y, ~0u / threads.z}),
                               "the grid is empty or too large"),
                   hipErrorInvalidConfiguration);
  HIP_HOST_REQUIRE(require(kernel.shared_bytes <= kMaxSharedBytes, "shared memory exceeds 64 KB"),
                   hipErrorInvalidValue);
  catch_memory_faults();
  return hipSuccess;
}

class Running {
 public:
  explicit Running(const Kernel& kernel) { running = &kernel; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { running = nullptr; }
};

// Runs `count` blocks of the running kernel on this host thread.
HIP_HOST_OUT_OF_LINE void run_blocks(const Watched& watched, dim3 first, size_t count) {
  const Kernel& kernel = *running;
  HIP_HOST_UNCHECKED;
  HIP_HOST_TELL(blocks_begin(__builtin_frame_address(0)));
  watched.begin();
  begin_launch_in_shared();
  gridDim = kernel.grid;
  blockDim = kernel.threads;
  for (blockIdx = first; count-- && !kernel.refusal; advance(blockIdx, kernel.grid)) {
    HIP_HOST_TELL(block_begins());
    begin_block_in_shared();
    kernel.run_block(kernel.closure);
    if (block) block->finish(*block);
    block = nullptr;
  }
  end_launch_in_shared();
  HIP_HOST_TELL(blocks_end());
}

inline void run_grid(const Watched& watched) {
  run_blocks(watched, {0, 0, 0}, volume(running->grid));
}

using RunGrid = void (*)(const Watched&);

HIP_HOST_OUT_OF_LINE void run_watched(const Pointers& pointers, RunGrid run,
                                      [[maybe_unused]] hipStream_t stream) {
  HIP_HOST_UNCHECKED;
  HIP_HOST_TELL(launch_begins(stream));
  run(Watched(pointers.data(), pointers.size(), pointers.widest(),
              volume(running->grid) * volume(running->threads)));
  HIP_HOST_TELL(launch_ends());
}

template <typename Thread>
void run_thread(const void* closure) {
  (*static_cast<const Thread*>(closure))();
}

// Returns early if a thread has waited, since the rest then have fibers.
template <typename Thread>
HIP_HOST_NOT_INSTRUMENTED void run_block(const void* closure) {
  const Thread thread = *static_cast<const Thread*>(closure);
  const dim3 threads = blockDim;
  for (unsigned z = 0; z < threads.z; ++z) {
    for (unsigned y = 0; y < threads.y; ++y) {
      threadIdx.y = y;
      threadIdx.z = z;
      for (unsigned x = 0; x < threads.x; ++x) {
        threadIdx.x = x;
        thread();
        if (block) return;
        if constexpr (!kMarginsAreWatched) check_watch();
      }
    }
  }
}

// Arguments are evaluated once, and each thread gets a copy, as on a GPU.
template <typename Call, typename... Arguments>
hipError_t launch(Kernel& kernel, hipStream_t stream, RunGrid run, Call call,
                  const Arguments&... arguments) {
  if (const hipError_t refusal = check_launch(kernel, stream)) return refusal;
  const auto thread = [call, arguments...] { call(arguments...); };
  kernel.closure = &thread;
  kernel.closure_bytes = sizeof thread;
  kernel.run_thread = run_thread<decltype(thread)>;
  kernel.run_block = run_block<decltype(thread)>;
  const Running scope(kernel);
  Pointers pointers;
  (pointers.add(arguments), ...);
  run_watched(pointers, run, stream);
  return kernel.refusal ? fail(kernel.refusal) : hipSuccess;
}

}  // namespace hip_host

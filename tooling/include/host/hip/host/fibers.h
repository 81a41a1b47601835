// __syncthreads: the threads of a block take turns, each running as far as its next barrier.
//
// A block starts as a plain loop. The first thread to reach a barrier becomes the leader and stays
// on the host thread's stack; the threads before it have finished, and those after it get fibers.
// They form a ring, so when a thread's turn comes again all others have arrived or finished.
#pragma once

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>

#include "context.h"
#include "device.h"

namespace hip_host {

// A sampling profiler's signal handler runs on these stacks, and overflows smaller ones.
inline constexpr size_t kStackBytes = 256 * 1024;
// Wide enough for any page size, and for a large frame not to step over it.
inline constexpr size_t kGuardBytes = 64 * 1024;
// Stacks start at different offsets within this much, or they would all share a few cache sets.
inline constexpr size_t kStaggerBytes = 64 * 1024;
inline constexpr size_t kMappingBytes = kGuardBytes + kStackBytes + kStaggerBytes;

struct Fiber {
  Context context;
  Fiber* next = nullptr;
  dim3 thread;
  char* mapping = nullptr;
};

// The block that this host thread is running.
struct Block {
  void (*run_thread)(const void* kernel) = nullptr;
  const void* kernel = nullptr;
  Fiber leader;
  Fiber* current = nullptr;  // Null until a thread reaches a barrier.
  Fiber* previous = nullptr;
};

inline thread_local Block block;

inline void resume_next() {
  Fiber* suspended = block.current;
  block.current = suspended->next;
  threadIdx = block.current->thread;
  suspended->context.switch_to(block.current->context);
}

// A fiber runs one GPU thread, leaves the ring, and sleeps until another block links it in.
inline void fiber_main() {
  for (;;) {
    block.run_thread(block.kernel);
    block.previous->next = block.current->next;
    resume_next();
  }
}

// A host thread's fibers, made on first use and kept until it ends.
class FiberPool {
 public:
  FiberPool() = default;
  FiberPool(const FiberPool&) = delete;
  FiberPool& operator=(const FiberPool&) = delete;

  ~FiberPool() {
    if (block.current) return;  // A kernel called exit(), perhaps on one of these stacks.
    for (size_t i = 0; i < mapped_; ++i) munmap(fibers_[i].mapping, kMappingBytes);
    delete[] fibers_;
  }

  Fiber& at(size_t index) {
    while (mapped_ <= index) map_stack();
    return fibers_[index];
  }

 private:
  void map_stack() {
    void* mapping = mmap(nullptr, kMappingBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, kGuardBytes, PROT_NONE) != 0) {
      std::perror("HIP on the CPU: cannot map a stack (see ulimit -v and vm.max_map_count)");
      std::abort();
    }
    Fiber& fiber = fibers_[mapped_];
    fiber.mapping = static_cast<char*>(mapping);
    const size_t stagger = mapped_ * 320 % kStaggerBytes;
    fiber.context.prepare(fiber.mapping + kGuardBytes, kStackBytes + stagger, fiber_main);
    ++mapped_;
  }

  Fiber* fibers_ = new Fiber[kMaxThreadsPerBlock];
  size_t mapped_ = 0;
};

// Steps `index` through `extent`, x first. False after the last position.
inline bool advance(dim3& index, dim3 extent) {
  if (++index.x < extent.x) return true;
  index.x = 0;
  if (++index.y < extent.y) return true;
  index.y = 0;
  return ++index.z < extent.z;
}

inline void form_ring() {
  thread_local FiberPool pool;
  Fiber* last = block.current = &block.leader;
  dim3 thread = last->thread = threadIdx;
  for (size_t used = 0; advance(thread, blockDim); ++used) {
    last = last->next = &pool.at(used);
    last->thread = thread;
  }
  last->next = &block.leader;
}

inline void barrier() {
  if (!block.current) form_ring();
  if (block.current->next == block.current) return;
  block.previous = block.current;
  resume_next();
}

// Called once the leader has finished: gives the other threads turns until they have too.
inline void drain_ring() {
  while (block.leader.next != &block.leader) barrier();
  block.current = nullptr;
}

}  // namespace hip_host

inline void __syncthreads() { hip_host::barrier(); }

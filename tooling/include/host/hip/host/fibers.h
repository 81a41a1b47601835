// The threads of a block take turns, each running until it must wait for others.
//
// A block starts as a plain loop. The first thread that waits becomes the leader and stays on the
// host thread's stack; the threads before it have finished, and those after it get fibers. A warp
// keeps the turn until each of its lanes is at a barrier or has finished.
#pragma once

#include "context.h"
#include "device.h"
#include "watch.h"

namespace hip_host {

// A sampling profiler's signal handler runs on these stacks, and overflows smaller ones.
inline constexpr size_t kStackBytes = 256 * 1024;
// Stacks start at different offsets within this much, or they would all share a few cache sets.
inline constexpr size_t kStaggerBytes = 64 * 1024;
inline constexpr size_t kMappingBytes = kGuardBytes + kStackBytes + kStaggerBytes;

// A bit for each lane of a warp.
using Lanes = unsigned long long;
inline constexpr unsigned kLanes = warpSize;

inline Lanes lanes_below(unsigned lane) { return lane < 64 ? (Lanes{1} << lane) - 1 : ~Lanes{0}; }
inline unsigned first_lane(Lanes lanes) { return static_cast<unsigned>(__builtin_ctzll(lanes)); }

struct Block;

// The block that this host thread is running, once one of its threads has waited.
inline thread_local Block* block = nullptr;

struct Block {
  struct Fiber {
    Context context;
    dim3 thread;
    char* mapping = nullptr;
  };

  Fiber fibers[kMaxThreadsPerBlock];
  Context host_stack;
  unsigned size = 0, leader = 0, current = 0;
  // The lanes of each warp that have not finished.
  Lanes live[kMaxThreadsPerBlock / kLanes];

  // The warp that has the turn: its lanes that can run, and those that wait for other lanes.
  unsigned warp = 0;
  Lanes ready = 0, in_warp = 0;
  // Chooses which of `in_warp` go on.
  Lanes (*release_lanes)(Block&) = nullptr;
  // finish_thread(). Through these two pointers, only sources that need the code compile it.
  void (*finish)(Block&) = nullptr;

  // The barrier that is filling up, and the votes cast at the one before.
  const Site* barrier = nullptr;
  unsigned barrier_path = 0, first_arrival = 0, arrivals = 0, votes = 0;
  unsigned last_votes = 0;
  bool lenient = allowed("barriers");

  ~Block() {
    for (Fiber& fiber : fibers) {
      if (!fiber.mapping) continue;
      unpoison(fiber.mapping, kMappingBytes);
      munmap(fiber.mapping, kMappingBytes);
    }
  }

  // Returns when it is the calling thread's turn again.
  [[gnu::noinline]] void pass_turn() {
    check_watch();
    while (!ready) {
      if (in_warp) {
        ready = release_lanes(*this);
        in_warp &= ~ready;
      } else if (++warp * kLanes < size) {
        ready = live[warp];
      } else if (arrivals) {
        open_barrier();
      } else {
        return switch_to(leader);
      }
    }
    const unsigned next = warp * kLanes + first_lane(ready);
    ready &= ready - 1;
    switch_to(next);
  }

  // The leader returns from this when all have finished, and a fiber when another block needs it.
  void finish_thread() {
    live[warp] &= ~(Lanes{1} << current % kLanes);
    pass_turn();
  }

 private:
  Context& context_of(unsigned rank) { return rank == leader ? host_stack : fibers[rank].context; }

  void switch_to(unsigned next) {
    if (next == current) return;
    if (next != leader && !fibers[next].mapping) map_stack(next);
    Context& suspended = context_of(current);
    threadIdx = fibers[current = next].thread;
    suspended.switch_to(context_of(next));
  }

  [[gnu::noinline]] void open_barrier() {
    for (unsigned rank = 0; arrivals < size && !lenient; ++rank) {
      if (live[rank / kLanes] >> rank % kLanes & 1) continue;
      threadIdx = index_of(rank, blockDim);
      fault(Blame::kThread,
            "finished without reaching the barrier at %s:%d, where %u of %u threads wait",
            barrier->file, barrier->line, arrivals, size);
    }
    HIP_HOST_TELL(barrier_opened());
    last_votes = votes;
    arrivals = votes = warp = 0;
    ready = live[0];
  }

  static void fiber_main() {
    Context::entered();
    for (;;) {
      running->run_thread(running->closure);
      block->finish_thread();
    }
  }

  [[gnu::noinline]] void map_stack(unsigned rank) {
    void* mapping = mmap(nullptr, kMappingBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, kGuardBytes, PROT_NONE) != 0) {
      fault(Blame::kKernel, "cannot map a stack (see ulimit -v and vm.max_map_count)");
    }
    Fiber& fiber = fibers[rank];
    fiber.mapping = static_cast<char*>(mapping);
    HIP_HOST_TELL(stack_mapped(rank, mapping, kMappingBytes));
    const size_t stagger = (rank - 1) * 320 % kStaggerBytes;
    fiber.context.prepare(fiber.mapping + kGuardBytes, kStackBytes + stagger, fiber_main);
  }
};

// Makes the calling thread the leader.
HIP_HOST_OUT_OF_LINE Block& start_turns(const Site& site) {
  if (!running) fault(Blame::kKernel, "%s:%d must run in a kernel", site.file, site.line);
  Block& made = per_thread<Block>();
  made.size = static_cast<unsigned>(volume(blockDim));
  made.leader = made.current = rank_of(threadIdx, blockDim);
  dim3 thread = threadIdx;
  for (unsigned rank = made.leader; rank < made.size; ++rank, advance(thread, blockDim)) {
    made.fibers[rank].thread = thread;
  }
  for (unsigned first = 0; first < made.size; first += kLanes) {
    const unsigned finished = made.leader > first ? made.leader - first : 0;
    made.live[first / kLanes] =
        lanes_below(made.size - first) & lanes_below(kLanes) & ~lanes_below(finished);
  }
  made.warp = made.leader / kLanes;
  made.ready = made.live[made.warp] & (made.live[made.warp] - 1);
  made.finish = [](Block& self) { self.finish_thread(); };
  return *(block = &made);
}

inline Block& turns(const Site& site) { return block ? *block : start_turns(site); }

}  // namespace hip_host

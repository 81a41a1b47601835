// The sanitizer's state: that of the device, that of each host thread, and the lock between them.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include <climits>
#include <optional>

#include "regions.h"
#include "timeline.h"

namespace hip_host::gpu {
namespace {

struct Device {
  Regions regions;
  Timeline timeline;
  Sites sites;
  // The latest of them, so that a report can tell them from pageable memory.
  std::array<Span, 64> freed_by_kernels{};
  size_t kernel_frees = 0;
  bool trusts_statics = false;
  const bool allows_races = allowed("races"), allows_lockstep = allowed("lockstep");
  const bool allows_pageable = allowed("pageable");
};

// The first holder of the lock makes it. It is never destroyed, as static destructors may call HIP.
Device* device = nullptr;

// Why an earlier access is not ordered before a later one, from the least serious cause.
enum class Gap { kNone, kLockstep, kBarrier, kBlocks, kFence, kStreams, kHost };

struct Race {
  Gap gap;
  const Region* region;
  size_t offset;
  Plane earlier_plane, later_plane;
  Record earlier, later;
};

// A write that is a race unless it turns out to change nothing.
struct DoubtfulWrite {
  Race race;
  unsigned char before[16];
  unsigned bytes;
  // The thread has just read it with the instruction of the earlier read.
  bool was_tested;
};

struct Fence {
  unsigned rank;
  // It also covers the block up to its last barrier, and the warp up to when it last met.
  Serial serial, phase_first, warp_met;
  bool whole_device;
};

// What an instruction touched last, which is what it most likely touches next.
struct alignas(64) Shortcut {
  uintptr_t code;
  uint64_t generation;
  Span span;
  unsigned site;
};

constexpr unsigned kMostRanks = 1024, kShortcuts = 512;

struct HostThread {
  Mode mode = Mode::kOff;
  // These describe the GPU thread that is running.
  unsigned rank = 0;
  Record record{};
  // Its stack, and its built-in variables, need no check.
  Span stack{}, indices{};
  const dim3* thread_index = nullptr;
  dim3 block_size;
  std::vector<DoubtfulWrite> doubtful_writes;
  // In this order: everything before `floor` is ordered before the launch, the launch has had the
  // device to itself since `alone_since`, the block since `run_first`, and its last barrier opened
  // at `phase_first`.
  Serial floor = 0, alone_since = 0, run_first = 0, phase_first = 0;

  // The launch whose blocks this thread runs, and the one that it has made.
  std::shared_ptr<Work> work, launched;
  uint64_t block = 0;
  Serial block_first = 0;
  // When each thread last read what another had signalled, and the latest of those in the block.
  Serial acquired[kMostRanks] = {}, any_acquired = 0, block_acquired = 0;
  // When lanes last met, or a thread last read a signal.
  Serial last_ordering = 0;
  unsigned acquiring_ranks = 0;
  // The fences that no signal has followed yet, and what they have published within the block.
  std::vector<Fence> fences;
  Serial first_fence = 0, fenced[kMostRanks] = {}, released[kMostRanks + 1] = {};
  // For the warp that has the turn, the time up to which one lane has waited for another.
  Serial lanes_met[64][64] = {}, whole_warp_met = 0;
  unsigned last_warp = 0;

  // Races of plain reads with atomics, by the site of the read, which may yet prove to be a peek.
  std::map<unsigned, Race> doubtful_reads;
  // A more serious race is reported in its place, if the block has one.
  std::optional<Race> lockstep_race;

  Span first_stack{}, stacks[kMostRanks] = {};
  uintptr_t own_stack_low = 0, own_stack_end = 0;
  // For kernels and for the host's code, in that order.
  Shortcut shortcuts[2][kShortcuts] = {};
  std::vector<Span> readable_statics;
  QueuePointer own_stream;
  unsigned lock_depth = 0, polls = 0;

  void step() { record = Record::at(advance_time(), rank); }
};

// It stands in while a thread's own state is made or destroyed. Its mode is all that it has.
HostThread* ignored_thread() {
  alignas(HostThread) static char storage[sizeof(HostThread)];
  *reinterpret_cast<Mode*>(storage) = Mode::kOff;
  return reinterpret_cast<HostThread*>(storage);
}

[[gnu::tls_model("initial-exec")]] thread_local HostThread* current = nullptr;

[[gnu::noinline]] HostThread& make_host_thread() {
  current = ignored_thread();
  static const pthread_key_t key = [] {
    pthread_key_t made;
    pthread_key_create(&made, [](void* state) {
      current = ignored_thread();
      delete static_cast<HostThread*>(state);
      current = nullptr;
    });
    return made;
  }();
  HostThread& made = *new HostThread;
  pthread_setspecific(key, &made);
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    made.own_stack_low = reinterpret_cast<uintptr_t>(low);
    made.own_stack_end = made.own_stack_low + bytes;
  }
  made.mode = Mode::kHost;
  return *(current = &made);
}

inline HostThread& host_thread() { return current ? *current : make_host_thread(); }

// Host threads get the device in the order in which they asked, so a kernel that spins can yield.
class Turns {
 public:
  void take() {
    const unsigned ticket = __atomic_fetch_add(&issued_, 1, __ATOMIC_SEQ_CST);
    for (unsigned seen; (seen = __atomic_load_n(&served_, __ATOMIC_SEQ_CST)) != ticket;) {
      syscall(SYS_futex, &served_, FUTEX_WAIT_PRIVATE, seen, nullptr);
    }
  }

  void pass() {
    const unsigned next = __atomic_add_fetch(&served_, 1, __ATOMIC_SEQ_CST);
    if (next != __atomic_load_n(&issued_, __ATOMIC_SEQ_CST)) {
      syscall(SYS_futex, &served_, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
  }

  bool is_awaited() const { return __atomic_load_n(&issued_, __ATOMIC_RELAXED) != served_ + 1; }

 private:
  unsigned issued_ = 0, served_ = 0;
};

Turns turns;

// Holds the device. The standard library's code may be instrumented, so checking is off meanwhile.
class Exclusive {
 public:
  HostThread& self = host_thread();

  Exclusive() : outer_(std::exchange(self.mode, Mode::kOff)) {
    if (!self.lock_depth++) turns.take();
    if (device) return;
    device = new Device;
    pthread_atfork([] { turns.take(); }, [] { turns.pass(); }, [] { turns = {}; });
  }
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;

  ~Exclusive() {
    if (!--self.lock_depth) turns.pass();
    self.mode = outer_;
  }

 private:
  Mode outer_;
};

}  // namespace
}  // namespace hip_host::gpu

// Decides whether an earlier access is ordered before what the running GPU thread does now.
//
// Barriers, warp operations and streams are followed exactly. Fences are followed generously: an
// access counts as published once a fence and then a signal have come after it, and a thread that
// has read any later signal sees all that was published. A signal is an atomic or a volatile write.
#pragma once

#include "state.h"

namespace hip_host::gpu {
namespace {

// The rank kMostRanks stands for all the threads of the block.
uint64_t release_key(uint64_t block, unsigned rank) { return block << 11 | rank; }

inline bool is_own(const HostThread& self, Record record) {
  return record.rank() == self.rank && record.serial() >= self.run_first;
}

inline Serial acquired_until(const HostThread& self) {
  return std::max(self.acquired[self.rank], self.block_acquired);
}

inline Gap gap_within_block(const HostThread& self, Record earlier) {
  const Serial serial = earlier.serial();
  const unsigned rank = earlier.rank(), lanes = self.work->kernel.lanes;
  if (serial < self.phase_first || rank == self.rank) return Gap::kNone;
  if (serial < self.released[rank] && serial < acquired_until(self)) return Gap::kNone;
  if ((rank ^ self.rank) >= lanes) return Gap::kBarrier;
  const Serial met = self.lanes_met[self.rank & (lanes - 1)][rank & (lanes - 1)];
  return serial < std::max(met, self.whole_warp_met) ? Gap::kNone : Gap::kLockstep;
}

[[gnu::noinline]] Gap gap_by_timeline(const HostThread& self, Record earlier) {
  const Serial serial = earlier.serial();
  const Run* const run = device->timeline.run_at(serial);
  if (!run) return Gap::kNone;
  const Work& work = *run->work;
  const uint64_t block = run->block_at(serial);
  const bool is_same_launch = &work == self.work.get();
  if (is_same_launch && block == self.block) return gap_within_block(self, earlier);
  if (is_same_launch ? serial < work.grid_synced
                     : Timeline::precedes(work, serial, self.work.get())) {
    return Gap::kNone;
  }
  if (serial < acquired_until(self)) {
    for (const unsigned rank : {earlier.rank(), kMostRanks}) {
      const auto found = work.released.find(release_key(block, rank));
      if (found != work.released.end() && serial < found->second) return Gap::kNone;
    }
    // A volatile write is itself a signal, which takes one step.
    const bool has_signalled = block < work.last_signal.size();
    if (is_same_launch && has_signalled && serial + earlier.is_volatile() < work.last_signal[block])
      return Gap::kFence;
  }
  return is_same_launch ? Gap::kBlocks : Gap::kStreams;
}

inline Gap gap_to(const HostThread& self, Record earlier) {
  if (!earlier.bits) return Gap::kNone;
  const Serial serial = earlier.serial();
  if (serial >= self.run_first) return gap_within_block(self, earlier);
  if (serial >= self.alone_since && serial >= acquired_until(self)) return Gap::kBlocks;
  return gap_by_timeline(self, earlier);
}

void acquire(HostThread& self) {
  self.last_ordering = self.any_acquired = self.acquired[self.rank] = now + 1;
}

// Whether a fence is ordered before what the running thread does now.
bool follows(const HostThread& self, const Fence& fence) {
  return gap_within_block(self, Record::at(fence.serial, fence.rank)) == Gap::kNone;
}

bool follows_a_fence(const HostThread& self) {
  return self.fenced[self.rank] > self.block_first ||
         (self.first_fence > self.block_first && self.first_fence < self.phase_first);
}

// Publishes what the fences before this signal have covered.
void signal(HostThread& self) {
  Work& work = *self.work;
  const auto publish = [&](const Fence& fence) {
    if (!follows(self, fence)) return false;
    const auto raise = [](Serial& serial, Serial to) { serial = std::max(serial, to); };
    const unsigned lanes = work.kernel.lanes, first = fence.rank & ~(lanes - 1);
    const auto release = [&](unsigned rank, Serial serial) {
      raise(self.released[rank], serial);
      if (fence.whole_device) raise(work.released[release_key(self.block, rank)], serial);
    };
    release(fence.rank, fence.serial);
    release(kMostRanks, fence.phase_first);
    for (unsigned rank = first; fence.warp_met && rank < first + lanes; ++rank) {
      release(rank, fence.warp_met);
    }
    return true;
  };
  self.fences.erase(std::remove_if(self.fences.begin(), self.fences.end(), publish),
                    self.fences.end());
  if (work.last_signal.size() <= self.block) work.last_signal.resize(self.block + 1);
  work.last_signal[self.block] = now + 1;
}

void note_fence(HostThread& self, bool whole_device) {
  self.step();
  self.fenced[self.rank] = now;
  if (self.first_fence < self.block_first) self.first_fence = now;
  std::vector<Fence>& fences = self.fences;
  if (!fences.empty() && fences.back().rank == self.rank &&
      fences.back().whole_device <= whole_device) {
    fences.pop_back();
  }
  const bool has_met = self.whole_warp_met > self.phase_first &&
                       self.last_warp == self.rank / self.work->kernel.lanes;
  fences.push_back(
      {self.rank, now, self.phase_first, has_met ? self.whole_warp_met : 0, whole_device});
}

void note_meeting(HostThread& self, unsigned first_rank, uint64_t met) {
  const unsigned lanes = self.work->kernel.lanes;
  const auto size = static_cast<unsigned>(volume(blockDim));
  const auto each_lane = [met](auto action) {
    for (uint64_t left = met; left; left &= left - 1) action(__builtin_ctzll(left));
  };
  self.step();
  self.last_ordering = now;
  if (self.any_acquired > self.block_acquired) {
    Serial latest = 0;
    each_lane([&](int lane) { latest = std::max(latest, self.acquired[first_rank + lane]); });
    each_lane([&](int lane) { self.acquired[first_rank + lane] = latest; });
  }
  if (static_cast<unsigned>(__builtin_popcountll(met)) == std::min(lanes, size - first_rank)) {
    self.whole_warp_met = now;
    self.last_warp = first_rank / lanes;
    return;
  }
  Serial known[64] = {};
  each_lane([&](int lane) {
    for (unsigned other = 0; other < lanes; ++other) {
      known[other] = std::max(known[other], self.lanes_met[lane][other]);
    }
  });
  each_lane([&](int lane) { known[lane] = now; });
  each_lane([&](int lane) { std::copy_n(known, lanes, self.lanes_met[lane]); });
}

// The block has the device again, after others may have had it.
void resume_block(HostThread& self) {
  self.step();
  self.alone_since = self.run_first = now;
  device->timeline.note_run(self.work, self.block);
}

// A kernel that spins may be waiting for another block or host thread, which needs the device.
void yield_now_and_then(HostThread& self) {
  if (++self.polls % 4096 || !turns.is_awaited()) return;
  const Exclusive held;
  turns.pass();
  turns.take();
  resume_block(self);
}

}  // namespace
}  // namespace hip_host::gpu

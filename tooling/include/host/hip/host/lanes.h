// How the lanes of a warp meet to exchange values.
//
// An operation with a mask waits for the lanes that it names. One without is for the lanes that a
// GPU would have there in lockstep. To know those, our hipcc puts a Branch in each branch and loop
// that leads to one: a lane waits at its end for the lanes that are still inside.
#pragma once

#include "fibers.h"

namespace hip_host {

enum class Operation { kLeave, kSync, kVote, kShuffle, kMatch };

struct Waiter {
  const Site* site;
  Operation operation;
  Lanes mask;  // 0 for an operation without one
  uint64_t value;
};

// The Branches that a thread is in: how many, and a hash of which.
struct Path {
  unsigned depth, hash;
};

struct Warps {
  Waiter waiters[kLanes];
  Path paths[kMaxThreadsPerBlock] = {};
  // The last meeting. Its lanes all read this before the next.
  Lanes met = 0;
  uint64_t values[kLanes];

  template <typename Test>
  Lanes select(Lanes among, Test test) const {
    Lanes chosen = 0;
    for (; among; among &= among - 1) {
      if (test(first_lane(among))) chosen |= among & -among;
    }
    return chosen;
  }
};

inline thread_local Warps* warps_of_thread = nullptr;
inline Warps& warps() {
  return *(warps_of_thread ? warps_of_thread : warps_of_thread = &per_thread<Warps>());
}

inline unsigned lane_id() { return rank_of(threadIdx, blockDim) % kLanes; }

// The lanes that wait at an operation with the same mask as this one's.
inline Lanes partners_of(const Waiter& one, const Warps& all, const Block& self) {
  return all.select(self.in_warp, [&](unsigned lane) {
    return all.waiters[lane].mask == one.mask && all.waiters[lane].operation == one.operation;
  });
}

inline Lanes complete_mask(const Warps& all, const Block& self, Lanes masked) {
  while (masked) {
    const Waiter& one = all.waiters[first_lane(masked)];
    const Lanes partners = partners_of(one, all, self);
    if (partners == (one.mask & self.live[self.warp])) return partners;
    masked &= ~partners;
  }
  return 0;
}

// The deepest lanes go first, an operation before the end of its branch, and then the earlier line.
inline Lanes furthest_behind(const Warps& all, const Block& self, Lanes unmasked) {
  const Path* const paths = all.paths + self.warp * kLanes;
  const auto lag = [&](unsigned lane) {
    const Waiter& one = all.waiters[lane];
    return (static_cast<long long>(2 * paths[lane].depth + (one.operation != Operation::kLeave))
            << 32) -
           one.site->line;
  };
  unsigned chosen = first_lane(unmasked);
  for (Lanes left = unmasked; left; left &= left - 1) {
    if (lag(first_lane(left)) > lag(chosen)) chosen = first_lane(left);
  }
  return all.select(unmasked, [&](unsigned lane) {
    const Waiter &one = all.waiters[lane], &other = all.waiters[chosen];
    return lag(lane) == lag(chosen) && paths[lane].hash == paths[chosen].hash &&
           one.operation == other.operation && same_place(*one.site, *other.site);
  });
}

inline Lanes release_lanes(Block& self) {
  Warps& all = warps();
  const Lanes masked =
      all.select(self.in_warp, [&](unsigned lane) { return all.waiters[lane].mask; });
  Lanes met = complete_mask(all, self, masked);
  if (!met && masked != self.in_warp) met = furthest_behind(all, self, self.in_warp & ~masked);
  if (!met) {
    const Waiter& one = all.waiters[first_lane(masked)];
    const Lanes absent = one.mask & self.live[self.warp] & ~partners_of(one, all, self);
    threadIdx = self.fibers[self.warp * kLanes + first_lane(absent)].thread;
    fault(Blame::kThread, "does not reach the warp operation at %s:%d, whose mask %#llx names it",
          one.site->file, one.site->line, one.mask);
  }
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    all.values[lane] = met >> lane & 1 ? all.waiters[lane].value : 0;
  }
  if (all.waiters[first_lane(met)].operation != Operation::kLeave) {
    HIP_HOST_TELL(lanes_met(self.warp * kLanes, met));
  }
  return all.met = met;
}

// Returns once the lanes have met. The value of a lane that was not there is 0, as on AMD's GPUs.
HIP_HOST_OUT_OF_LINE const Warps& meet(const Site& site, Operation operation, Lanes mask,
                                       uint64_t value) {
  HIP_HOST_UNCHECKED;
  Block& self = turns(site);
  Warps& all = warps();
  const unsigned lane = self.current % kLanes;
  all.waiters[lane] = {&site, operation, mask, value};
  self.in_warp |= Lanes{1} << lane;
  self.release_lanes = release_lanes;
  self.pass_turn();
  return all;
}

// A mask from the user, which must name the lane that gives it.
inline Lanes own_mask(Lanes mask, const Site& site) {
  if (running && !(mask >> lane_id() & 1)) {
    fault(Blame::kThread, "is lane %u, which the mask %#llx at %s:%d leaves out%s", lane_id(), mask,
          site.file, site.line,
          mask == 0xffffffff ? "; for warps of 32, compile with -DHIP_HOST_WARP_SIZE=32" : "");
  }
  return mask;
}

class Branch {
 public:
  explicit Branch(unsigned id) {
    if (!running) return;
    HIP_HOST_UNCHECKED;
    outer_ = path();
    path() = {outer_.depth + 1, outer_.hash * 0x9e3779b1 + id};
  }
  Branch(const Branch&) = delete;
  Branch& operator=(const Branch&) = delete;

  ~Branch() {
    if (!running) return;
    meet({"", 0}, Operation::kLeave, 0, 0);
    path() = outer_;
  }

 private:
  static Path& path() { return warps().paths[rank_of(threadIdx, blockDim)]; }

  Path outer_{};
};

}  // namespace hip_host

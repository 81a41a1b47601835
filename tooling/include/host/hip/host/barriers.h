// __syncthreads and its voting forms. Every thread of the block must reach the same one.
#pragma once

#include "lanes.h"

namespace hip_host {

HIP_HOST_OUT_OF_LINE const Block& barrier(const Site& site, bool vote = false) {
  HIP_HOST_UNCHECKED;
  Block& self = turns(site);
  const unsigned path = warps_of_thread ? warps_of_thread->paths[self.current].hash : 0;
  if (!self.arrivals++) {
    self.barrier_path = path;
    self.barrier = &site;
    self.first_arrival = self.current;
  } else if (!same_place(site, *self.barrier) && !self.lenient) {
    const dim3 other = self.fibers[self.first_arrival].thread;
    fault(Blame::kThread,
          "reached the barrier at %s:%d, while thread (%u, %u, %u) waits at another, at %s:%d",
          site.file, site.line, other.x, other.y, other.z, self.barrier->file, self.barrier->line);
  } else if (path != self.barrier_path && !self.lenient) {
    const dim3 other = self.fibers[self.first_arrival].thread;
    fault(Blame::kThread,
          "reached the barrier at %s:%d through another branch than thread (%u, %u, %u)", site.file,
          site.line, other.x, other.y, other.z);
  }
  self.votes += vote;
  self.pass_turn();
  return self;
}

}  // namespace hip_host

inline void __syncthreads(const hip_host::Site& site) { hip_host::barrier(site); }

inline int __syncthreads_count(const hip_host::Site& site, int predicate) {
  return static_cast<int>(hip_host::barrier(site, predicate).last_votes);
}

inline int __syncthreads_or(const hip_host::Site& site, int predicate) {
  return __syncthreads_count(site, predicate) != 0;
}

inline int __syncthreads_and(const hip_host::Site& site, int predicate) {
  return __syncthreads_count(site, !predicate) == 0;
}

#define HIP_HOST_SITE (::hip_host::Site{__FILE__, __LINE__, __COUNTER__, __BASE_FILE__})
#define __syncthreads() __syncthreads(HIP_HOST_SITE)
#define __syncthreads_count(...) __syncthreads_count(HIP_HOST_SITE, __VA_ARGS__)
#define __syncthreads_or(...) __syncthreads_or(HIP_HOST_SITE, __VA_ARGS__)
#define __syncthreads_and(...) __syncthreads_and(HIP_HOST_SITE, __VA_ARGS__)

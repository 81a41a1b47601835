// Shuffles and votes, with and without a mask.
#pragma once

#include "lanes.h"

namespace hip_host {

enum class Shuffle { kIndex, kUp, kDown, kXor };

// A warp is cut into segments of `width` lanes. A lane with no source in reach keeps its value.
inline unsigned source_lane(Shuffle kind, unsigned operand, int width, const Site& site) {
  const unsigned lane = lane_id(), lanes = static_cast<unsigned>(width);
  if (width < 1 || width > warpSize || (lanes & (lanes - 1))) {
    fault(Blame::kThread, "shuffles with a width of %d at %s:%d, not a power of two up to %d",
          width, site.file, site.line, warpSize);
  }
  const unsigned first = lane & ~(lanes - 1), within = lane - first;
  if (kind == Shuffle::kIndex) return first + (operand & (lanes - 1));
  if (kind == Shuffle::kUp) return operand <= within ? lane - operand : lane;
  if (kind == Shuffle::kDown) return operand < lanes - within ? lane + operand : lane;
  return (lane ^ operand) < first + lanes ? lane ^ operand : lane;
}

template <typename T>
T shuffle(Lanes mask, T value, Shuffle kind, unsigned operand, int width, const Site& site) {
  static_assert(std::is_trivially_copyable_v<T>, "only plain data can be shuffled");
  const unsigned source = source_lane(kind, operand, width, site);
  char* const bytes = reinterpret_cast<char*>(&value);
  for (size_t done = 0; done < sizeof(T); done += sizeof(uint64_t)) {
    uint64_t word = 0;
    const size_t part = sizeof(T) - done < sizeof word ? sizeof(T) - done : sizeof word;
    __builtin_memcpy(&word, bytes + done, part);
    __builtin_memcpy(bytes + done, &meet(site, Operation::kShuffle, mask, word).values[source],
                     part);
  }
  return value;
}

inline Lanes ballot(Lanes mask, bool predicate, const Site& site) {
  const Warps& all = meet(site, Operation::kVote, mask, predicate);
  return all.select(all.met, [&](unsigned lane) { return all.values[lane]; });
}

// The lanes that have the same value.
template <typename T>
Lanes match(Lanes mask, T value, const Site& site) {
  static_assert(sizeof(T) <= sizeof(uint64_t), "only values of up to 64 bits can be matched");
  uint64_t word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  const Warps& all = meet(site, Operation::kMatch, mask, word);
  return all.select(all.met, [&](unsigned lane) { return all.values[lane] == word; });
}

template <typename T>
Lanes match_all(Lanes mask, T value, int* alike, const Site& site) {
  const Lanes same = match(mask, value, site);
  *alike = same == warps().met;
  return *alike ? same : 0;
}

}  // namespace hip_host

#define HIP_HOST_CALLER const hip_host::Site& site = hip_host::Site::here()
#define HIP_HOST_MASK hip_host::own_mask(mask, site)

#define HIP_HOST_SHUFFLE(name, kind, Operand)                                                   \
  template <typename T>                                                                         \
  T name(T value, Operand operand, int width = warpSize, HIP_HOST_CALLER) {                     \
    return hip_host::shuffle(0, value, hip_host::Shuffle::kind, static_cast<unsigned>(operand), \
                             width, site);                                                      \
  }                                                                                             \
  template <typename T>                                                                         \
  T name##_sync(hip_host::Lanes mask, T value, Operand operand, int width = warpSize,           \
                HIP_HOST_CALLER) {                                                              \
    return hip_host::shuffle(HIP_HOST_MASK, value, hip_host::Shuffle::kind,                     \
                             static_cast<unsigned>(operand), width, site);                      \
  }

HIP_HOST_SHUFFLE(__shfl, kIndex, int)
HIP_HOST_SHUFFLE(__shfl_up, kUp, unsigned)
HIP_HOST_SHUFFLE(__shfl_down, kDown, unsigned)
HIP_HOST_SHUFFLE(__shfl_xor, kXor, int)

inline hip_host::Lanes __ballot(int predicate, HIP_HOST_CALLER) {
  return hip_host::ballot(0, predicate, site);
}
inline hip_host::Lanes __ballot64(int predicate, HIP_HOST_CALLER) {
  return __ballot(predicate, site);
}
inline hip_host::Lanes __activemask(HIP_HOST_CALLER) { return __ballot(1, site); }
inline int __any(int predicate, HIP_HOST_CALLER) { return __ballot(predicate, site) != 0; }
inline int __all(int predicate, HIP_HOST_CALLER) { return __ballot(!predicate, site) == 0; }

inline hip_host::Lanes __ballot_sync(hip_host::Lanes mask, int predicate, HIP_HOST_CALLER) {
  return hip_host::ballot(HIP_HOST_MASK, predicate, site);
}
inline int __any_sync(hip_host::Lanes mask, int predicate, HIP_HOST_CALLER) {
  return __ballot_sync(mask, predicate, site) != 0;
}
inline int __all_sync(hip_host::Lanes mask, int predicate, HIP_HOST_CALLER) {
  return __ballot_sync(mask, !predicate, site) == 0;
}

template <typename T>
hip_host::Lanes __match_any(T value, HIP_HOST_CALLER) {
  return hip_host::match(0, value, site);
}
template <typename T>
hip_host::Lanes __match_any_sync(hip_host::Lanes mask, T value, HIP_HOST_CALLER) {
  return hip_host::match(HIP_HOST_MASK, value, site);
}
template <typename T>
hip_host::Lanes __match_all(T value, int* alike, HIP_HOST_CALLER) {
  return hip_host::match_all(0, value, alike, site);
}
template <typename T>
hip_host::Lanes __match_all_sync(hip_host::Lanes mask, T value, int* alike, HIP_HOST_CALLER) {
  return hip_host::match_all(HIP_HOST_MASK, value, alike, site);
}

inline void __syncwarp(HIP_HOST_CALLER) { hip_host::meet(site, hip_host::Operation::kSync, 0, 0); }
inline void __syncwarp(hip_host::Lanes mask, HIP_HOST_CALLER) {
  hip_host::meet(site, hip_host::Operation::kSync, HIP_HOST_MASK, 0);
}

inline unsigned __lane_id() { return hip_host::lane_id(); }
inline hip_host::Lanes __lanemask_eq() { return hip_host::Lanes{1} << __lane_id(); }
inline hip_host::Lanes __lanemask_lt() { return __lanemask_eq() - 1; }
inline hip_host::Lanes __lanemask_gt() {
  return hip_host::lanes_below(warpSize) & ~hip_host::lanes_below(__lane_id() + 1);
}

#undef HIP_HOST_SHUFFLE
#undef HIP_HOST_MASK
#undef HIP_HOST_CALLER

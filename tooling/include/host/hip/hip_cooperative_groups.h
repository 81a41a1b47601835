// Cooperative groups: the grid, the block, and tiles of a warp.
#pragma once

#include "hip_runtime.h"

#define HIP_HOST_CALLER const hip_host::Site& site = hip_host::Site::here()

namespace cooperative_groups {

class thread_group {
 public:
  unsigned size() const { return size_; }
  unsigned num_threads() const { return size_; }
  unsigned thread_rank() const { return rank_; }
  bool is_valid() const { return scope_ != Scope::kGrid || hip_host::running->rendezvous; }

  void sync(HIP_HOST_CALLER) const {
    if (scope_ == Scope::kTile) return __syncwarp(lanes(), site);
    if (!is_valid()) {
      hip_host::fault(hip_host::Blame::kThread,
                      "waits for the grid at %s:%d, which needs hipLaunchCooperativeKernel",
                      site.file, site.line);
    }
    hip_host::barrier(site);
    if (scope_ == Scope::kBlock) return;
    if (hip_host::rank_of(threadIdx, blockDim) == 0) hip_host::running->rendezvous->wait(site);
    hip_host::barrier(site);
  }

 protected:
  enum class Scope { kGrid, kBlock, kTile };

  thread_group(Scope scope, size_t size, size_t rank)
      : scope_(scope), size_(static_cast<unsigned>(size)), rank_(static_cast<unsigned>(rank)) {}

  unsigned first_lane() const { return __lane_id() - rank_; }
  hip_host::Lanes lanes() const { return hip_host::lanes_below(size_) << first_lane(); }

 private:
  friend thread_group tiled_partition(const thread_group& parent, unsigned size);

  Scope scope_;
  unsigned size_, rank_;
};

class thread_block : public thread_group {
 public:
  thread_block()
      : thread_group(Scope::kBlock, hip_host::volume(blockDim),
                     hip_host::rank_of(threadIdx, blockDim)) {}
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
};

class grid_group : public thread_group {
 public:
  grid_group()
      : thread_group(Scope::kGrid, hip_host::volume(gridDim) * hip_host::volume(blockDim),
                     hip_host::rank_of(blockIdx, gridDim) * hip_host::volume(blockDim) +
                         hip_host::rank_of(threadIdx, blockDim)) {}
};

template <unsigned kSize>
class thread_block_tile : public thread_group {
  static_assert(kSize && kSize <= warpSize && !(kSize & (kSize - 1)),
                "a tile's size is a power of two, up to warpSize");

 public:
  explicit thread_block_tile(const thread_group& parent)
      : thread_group(Scope::kTile, kSize, parent.thread_rank() % kSize),
        index_(parent.thread_rank() / kSize),
        count_((parent.size() + kSize - 1) / kSize) {}

  static constexpr unsigned size() { return kSize; }
  unsigned meta_group_rank() const { return index_; }
  unsigned meta_group_size() const { return count_; }

  template <typename T>
  T shfl(T value, int rank, HIP_HOST_CALLER) const {
    return __shfl_sync(lanes(), value, rank, kSize, site);
  }
  template <typename T>
  T shfl_up(T value, unsigned delta, HIP_HOST_CALLER) const {
    return __shfl_up_sync(lanes(), value, delta, kSize, site);
  }
  template <typename T>
  T shfl_down(T value, unsigned delta, HIP_HOST_CALLER) const {
    return __shfl_down_sync(lanes(), value, delta, kSize, site);
  }
  template <typename T>
  T shfl_xor(T value, int bits, HIP_HOST_CALLER) const {
    return __shfl_xor_sync(lanes(), value, bits, kSize, site);
  }

  hip_host::Lanes ballot(int predicate, HIP_HOST_CALLER) const {
    return __ballot_sync(lanes(), predicate, site) >> first_lane();
  }
  int any(int predicate, HIP_HOST_CALLER) const { return __any_sync(lanes(), predicate, site); }
  int all(int predicate, HIP_HOST_CALLER) const { return __all_sync(lanes(), predicate, site); }

 private:
  unsigned index_, count_;
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }

template <unsigned kSize>
thread_block_tile<kSize> tiled_partition(const thread_group& parent) {
  return thread_block_tile<kSize>(parent);
}

inline thread_group tiled_partition(const thread_group& parent, unsigned size) {
  if (!size || size > warpSize || (size & (size - 1))) {
    hip_host::fault(hip_host::Blame::kThread, "asks for a tile of %u, not a power of two up to %d",
                    size, warpSize);
  }
  return {thread_group::Scope::kTile, size, parent.thread_rank() % size};
}

inline unsigned group_size(const thread_group& group) { return group.size(); }
inline unsigned thread_rank(const thread_group& group) { return group.thread_rank(); }
inline bool is_valid(const thread_group& group) { return group.is_valid(); }
inline void sync(const thread_group& group, HIP_HOST_CALLER) { group.sync(site); }

}  // namespace cooperative_groups

#undef HIP_HOST_CALLER

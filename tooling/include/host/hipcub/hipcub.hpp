// hipCUB's reductions and scans over a warp or a block. The library itself needs AMD's builtins.
//
// They are made of shuffles and barriers, so reusing their storage too early is a race here too.
#pragma once

#include "../hip/hip_runtime.h"

#define HIPCUB_DEVICE_WARP_THREADS warpSize
#define HIPCUB_WARP_THREADS warpSize

namespace hipcub {

#define HIPCUB_OPERATOR(Name, result)                      \
  struct Name {                                            \
    template <typename T>                                  \
    constexpr T operator()(const T& a, const T& b) const { \
      return result;                                       \
    }                                                      \
  };

HIPCUB_OPERATOR(Sum, a + b)
HIPCUB_OPERATOR(Min, b < a ? b : a)
HIPCUB_OPERATOR(Max, a < b ? b : a)

#undef HIPCUB_OPERATOR

// The choice of algorithm is accepted, and changes nothing.
enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS,
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

namespace detail {

inline int rank() { return static_cast<int>(hip_host::rank_of(threadIdx, blockDim)); }

// It has no constructor, whatever T is.
template <typename T, int kCount>
struct Storage {
  alignas(T) char bytes[kCount * sizeof(T)];
  T& operator[](int index) { return reinterpret_cast<T*>(bytes)[index]; }
};

}  // namespace detail

template <typename T, int kLanes = warpSize, int = 0>
class WarpReduce {
 public:
  struct TempStorage {};
  explicit WarpReduce(TempStorage&) {}

  // Only the first lane gets the result.
  template <typename Operator>
  __device__ T Reduce(T value, Operator combine, int valid = kLanes) {
    const int lane = detail::rank() % kLanes;
    for (int step = 1; step < kLanes; step *= 2) {
      const T other = __shfl_down(value, step, kLanes);
      if (lane + step < valid && lane + step < kLanes) value = combine(value, other);
    }
    return value;
  }
  __device__ T Sum(T value, int valid = kLanes) { return Reduce(value, hipcub::Sum(), valid); }
};

template <typename T, int kLanes = warpSize, int = 0>
class WarpScan {
 public:
  struct TempStorage {};
  explicit WarpScan(TempStorage&) {}

  template <typename Operator>
  __device__ void InclusiveScan(T value, T& result, Operator combine) {
    for (int step = 1; step < kLanes; step *= 2) {
      const T other = __shfl_up(value, step, kLanes);
      if (detail::rank() % kLanes >= step) value = combine(other, value);
    }
    result = value;
  }
  template <typename Operator>
  __device__ void ExclusiveScan(T value, T& result, T initial, Operator combine) {
    InclusiveScan(value, value, combine);
    value = __shfl_up(value, 1, kLanes);
    result = detail::rank() % kLanes ? combine(initial, value) : initial;
  }
  __device__ void InclusiveSum(T value, T& result) { InclusiveScan(value, result, Sum()); }
  __device__ void ExclusiveSum(T value, T& result) { ExclusiveScan(value, result, T(0), Sum()); }
};

template <typename T, int kX, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1,
          int kZ = 1, int = 0>
class BlockReduce {
  static constexpr int kThreads = kX * kY * kZ;

 public:
  using TempStorage = detail::Storage<T, (kThreads + warpSize - 1) / warpSize>;
  explicit BlockReduce(TempStorage& storage) : of_warps_(storage) {}

  // Only the first thread gets the result.
  template <typename Operator>
  __device__ T Reduce(T value, Operator combine, int valid = kThreads) {
    const int rank = detail::rank(), count = valid < kThreads ? valid : kThreads;
    typename WarpReduce<T>::TempStorage none;
    value = WarpReduce<T>(none).Reduce(value, combine, count - rank / warpSize * warpSize);
    if (rank % warpSize == 0) of_warps_[rank / warpSize] = value;
    __syncthreads();
    for (int warp = 1; !rank && warp * warpSize < count; ++warp) {
      value = combine(value, of_warps_[warp]);
    }
    return value;
  }
  template <int kItems, typename Operator>
  __device__ T Reduce(T (&values)[kItems], Operator combine) {
    T own = values[0];
    for (int i = 1; i < kItems; ++i) own = combine(own, values[i]);
    return Reduce(own, combine);
  }
  __device__ T Sum(T value, int valid = kThreads) { return Reduce(value, hipcub::Sum(), valid); }
  template <int kItems>
  __device__ T Sum(T (&values)[kItems]) {
    return Reduce(values, hipcub::Sum());
  }

 private:
  TempStorage& of_warps_;
};

template <typename T, int kX, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int kY = 1, int kZ = 1,
          int = 0>
class BlockScan {
  static constexpr int kThreads = kX * kY * kZ, kWarps = (kThreads + warpSize - 1) / warpSize;

 public:
  using TempStorage = detail::Storage<T, kWarps>;
  explicit BlockScan(TempStorage& storage) : of_warps_(storage) {}

  template <typename Operator>
  __device__ void InclusiveScan(T value, T& result, Operator combine, T& total) {
    const T before = scan(value, combine, total);
    result = detail::rank() ? combine(before, value) : value;
  }
  template <typename Operator>
  __device__ void ExclusiveScan(T value, T& result, T initial, Operator combine, T& total) {
    const T before = scan(value, combine, total);
    result = detail::rank() ? combine(initial, before) : initial;
  }
  template <typename Operator>
  __device__ void InclusiveScan(T value, T& result, Operator combine) {
    T total = value;
    InclusiveScan(value, result, combine, total);
  }
  template <typename Operator>
  __device__ void ExclusiveScan(T value, T& result, T initial, Operator combine) {
    T total = value;
    ExclusiveScan(value, result, initial, combine, total);
  }
  __device__ void InclusiveSum(T value, T& result) { InclusiveScan(value, result, Sum()); }
  __device__ void ExclusiveSum(T value, T& result) { ExclusiveScan(value, result, T(0), Sum()); }
  __device__ void InclusiveSum(T value, T& result, T& total) {
    InclusiveScan(value, result, Sum(), total);
  }
  __device__ void ExclusiveSum(T value, T& result, T& total) {
    ExclusiveScan(value, result, T(0), Sum(), total);
  }

 private:
  // Combines the values of all earlier threads. The first thread's result means nothing.
  template <typename Operator>
  __device__ T scan(T value, Operator combine, T& total) {
    const int rank = detail::rank(), own_warp = rank / warpSize;
    typename WarpScan<T>::TempStorage none;
    WarpScan<T>(none).InclusiveScan(value, value, combine);
    if (rank % warpSize == warpSize - 1 || rank == kThreads - 1) of_warps_[own_warp] = value;
    T before = __shfl_up(value, 1);
    __syncthreads();
    total = of_warps_[0];
    for (int warp = 1; warp < kWarps; ++warp) {
      if (warp == own_warp) before = rank % warpSize ? combine(total, before) : total;
      total = combine(total, of_warps_[warp]);
    }
    return before;
  }

  TempStorage& of_warps_;
};

}  // namespace hipcub

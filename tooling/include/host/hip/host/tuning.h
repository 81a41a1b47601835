// Settings that make a GPU faster and change no result. They are checked, and kept if they can be
// read back.
#pragma once

#include "fibers.h"
#include "memory.h"
#include "occupancy.h"

enum hipFuncCache_t : int {
  hipFuncCachePreferNone,
  hipFuncCachePreferShared,
  hipFuncCachePreferL1,
  hipFuncCachePreferEqual,
};

enum hipSharedMemConfig : int {
  hipSharedMemBankSizeDefault,
  hipSharedMemBankSizeFourByte,
  hipSharedMemBankSizeEightByte,
};

enum hipLimit_t : int { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize };

enum hipFuncAttribute : int {
  hipFuncAttributeMaxDynamicSharedMemorySize = 8,
  hipFuncAttributePreferredSharedMemoryCarveout,
};

enum hipMemoryAdvise : int {
  hipMemAdviseSetReadMostly = 1,
  hipMemAdviseUnsetReadMostly,
  hipMemAdviseSetPreferredLocation,
  hipMemAdviseUnsetPreferredLocation,
  hipMemAdviseSetAccessedBy,
  hipMemAdviseUnsetAccessedBy,
};

namespace hip_host {

// By hipLimit_t. Zero stands for all that there is.
inline size_t limits[3];

inline bool is_limit(hipLimit_t limit) { return limit >= 0 && limit <= hipLimitMallocHeapSize; }

}  // namespace hip_host

inline hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit) {
  HIP_HOST_REQUIRE(value, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(hip_host::is_limit(limit), hipErrorUnsupportedLimit);
  *value = __atomic_load_n(&hip_host::limits[limit], __ATOMIC_RELAXED);
  if (!*value)
    *value = limit == hipLimitStackSize ? hip_host::kStackBytes : hip_host::total_memory();
  return hipSuccess;
}

inline hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
  HIP_HOST_REQUIRE(hip_host::is_limit(limit), hipErrorUnsupportedLimit);
  HIP_HOST_REQUIRE(limit != hipLimitStackSize || value <= hip_host::kStackBytes,
                   hipErrorInvalidValue);
  __atomic_store_n(&hip_host::limits[limit], value, __ATOMIC_RELAXED);
  return hipSuccess;
}

// As on AMD's GPUs, the cache and the banks cannot be changed, and asking for that is no error.
inline hipError_t hipDeviceSetCacheConfig(hipFuncCache_t cache) {
  HIP_HOST_REQUIRE(cache >= 0 && cache <= hipFuncCachePreferEqual, hipErrorInvalidValue);
  return hipSuccess;
}

inline hipError_t hipDeviceGetCacheConfig(hipFuncCache_t* cache) {
  HIP_HOST_REQUIRE(cache, hipErrorInvalidValue);
  *cache = hipFuncCachePreferNone;
  return hipSuccess;
}

inline hipError_t hipDeviceSetSharedMemConfig(hipSharedMemConfig banks) {
  HIP_HOST_REQUIRE(banks >= 0 && banks <= hipSharedMemBankSizeEightByte, hipErrorInvalidValue);
  return hipSuccess;
}

inline hipError_t hipDeviceGetSharedMemConfig(hipSharedMemConfig* banks) {
  HIP_HOST_REQUIRE(banks, hipErrorInvalidValue);
  *banks = hipSharedMemBankSizeFourByte;
  return hipSuccess;
}

template <typename Function>
hipError_t hipFuncSetCacheConfig(Function function, hipFuncCache_t cache) {
  HIP_HOST_REQUIRE(hip_host::is_kernel(function), hipErrorInvalidDeviceFunction);
  return hipDeviceSetCacheConfig(cache);
}

template <typename Function>
hipError_t hipFuncSetSharedMemConfig(Function function, hipSharedMemConfig banks) {
  HIP_HOST_REQUIRE(hip_host::is_kernel(function), hipErrorInvalidDeviceFunction);
  return hipDeviceSetSharedMemConfig(banks);
}

template <typename Function>
hipError_t hipFuncSetAttribute(Function function, hipFuncAttribute attribute, int value) {
  HIP_HOST_REQUIRE(hip_host::is_kernel(function), hipErrorInvalidDeviceFunction);
  const bool is_size = attribute == hipFuncAttributeMaxDynamicSharedMemorySize &&
                       static_cast<size_t>(value) <= hip_host::kMaxSharedBytes;
  const bool is_share =
      attribute == hipFuncAttributePreferredSharedMemoryCarveout && value >= -1 && value <= 100;
  HIP_HOST_REQUIRE(is_size || is_share, hipErrorInvalidValue);
  return hipSuccess;
}

inline hipError_t hipMemAdvise(const void* start, size_t bytes, hipMemoryAdvise advice,
                               int device) {
  using namespace hip_host;
  const bool is_known =
      advice >= hipMemAdviseSetReadMostly && advice <= hipMemAdviseUnsetAccessedBy;
  HIP_HOST_REQUIRE(is_known && bytes && allocations().around(start).holds(start, bytes),
                   hipErrorInvalidValue);
  HIP_HOST_REQUIRE(advice <= hipMemAdviseUnsetReadMostly || device == 0 || device == hipCpuDeviceId,
                   hipErrorInvalidDevice);
  return hipSuccess;
}

// Resetting the device, and its settings. One that could have no effect here is refused.
#pragma once

#include "events.h"
#include "fibers.h"
#include "memory.h"

inline constexpr unsigned hipDeviceScheduleAuto = 0;
inline constexpr unsigned hipDeviceScheduleSpin = 1;
inline constexpr unsigned hipDeviceScheduleYield = 2;
inline constexpr unsigned hipDeviceScheduleBlockingSync = 4;
inline constexpr unsigned hipDeviceScheduleMask = 7;
inline constexpr unsigned hipDeviceMapHost = 8;
inline constexpr unsigned hipDeviceLmemResizeToMax = 16;

enum hipFuncCache_t : int {
  hipFuncCachePreferNone,
  hipFuncCachePreferShared,
  hipFuncCachePreferL1,
  hipFuncCachePreferEqual,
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

inline unsigned device_flags = hipDeviceScheduleAuto;

inline hipError_t refuse(hipError_t error) {
  return fail(device_visible() ? error : hipErrorNoDevice);
}

}  // namespace hip_host

// Whatever the flags ask for holds: memory is mapped, and no call ever has to wait.
inline hipError_t hipSetDeviceFlags(unsigned flags) {
  const unsigned schedule = flags & hipDeviceScheduleMask;
  HIP_HOST_REQUIRE(flags < 2 * hipDeviceLmemResizeToMax && !(schedule & (schedule - 1)),
                   hipErrorInvalidValue);
  __atomic_store_n(&hip_host::device_flags, flags, __ATOMIC_RELAXED);
  return hipSuccess;
}

inline hipError_t hipGetDeviceFlags(unsigned* flags) {
  HIP_HOST_REQUIRE(flags, hipErrorInvalidValue);
  *flags = __atomic_load_n(&hip_host::device_flags, __ATOMIC_RELAXED);
  return hipSuccess;
}

// Frees all memory, streams and events. Variables keep their values.
inline hipError_t hipDeviceReset() {
  if (const hipError_t refusal = hipSetDeviceFlags(hipDeviceScheduleAuto)) return refusal;
  hip_host::allocations().release_all();
  hip_host::streams().destroy_all();
  hip_host::events().destroy_all();
  return hipSuccess;
}

inline hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit) {
  HIP_HOST_REQUIRE(value, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(limit == hipLimitStackSize || limit == hipLimitMallocHeapSize,
                   hipErrorUnsupportedLimit);
  *value = limit == hipLimitStackSize ? hip_host::kStackBytes : hip_host::total_memory();
  return hipSuccess;
}

inline hipError_t hipDeviceSetLimit(hipLimit_t, size_t) {
  return hip_host::refuse(hipErrorUnsupportedLimit);
}

inline hipError_t hipDeviceSetCacheConfig(hipFuncCache_t) {
  return hip_host::refuse(hipErrorNotSupported);
}

template <typename Function>
hipError_t hipFuncSetCacheConfig(Function, hipFuncCache_t) {
  return hip_host::refuse(hipErrorNotSupported);
}

template <typename Function>
hipError_t hipFuncSetAttribute(Function, hipFuncAttribute, int) {
  return hip_host::refuse(hipErrorNotSupported);
}

inline hipError_t hipMemAdvise(const void*, size_t, hipMemoryAdvise, int) {
  return hip_host::refuse(hipErrorNotSupported);
}

inline hipError_t hipDeviceGetPCIBusId(char*, int, int) {
  return hip_host::refuse(hipErrorNotSupported);
}

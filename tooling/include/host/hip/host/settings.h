// Resetting the device, and its flags.
#pragma once

#include "events.h"
#include "memory.h"

inline constexpr unsigned hipDeviceScheduleAuto = 0;
inline constexpr unsigned hipDeviceScheduleSpin = 1;
inline constexpr unsigned hipDeviceScheduleYield = 2;
inline constexpr unsigned hipDeviceScheduleBlockingSync = 4;
inline constexpr unsigned hipDeviceScheduleMask = 7;
inline constexpr unsigned hipDeviceMapHost = 8;
inline constexpr unsigned hipDeviceLmemResizeToMax = 16;

namespace hip_host {

inline unsigned device_flags = hipDeviceScheduleAuto;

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
  HIP_HOST_TELL(host_waits_for_device());
  hip_host::allocations().release_all();
  hip_host::streams().destroy_all();
  hip_host::events().destroy_all();
  return hipSuccess;
}

inline hipError_t hipDeviceGetPCIBusId(char*, int, int) {
  return hip_host::fail(hip_host::device_visible() ? hipErrorNotSupported : hipErrorNoDevice);
}

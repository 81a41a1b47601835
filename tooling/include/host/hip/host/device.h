// The one device: whether it is visible, its limits, and choosing it.
#pragma once

#include <unistd.h>

#include <cstdlib>

#include "../../../portable/version.h"
#include "errors.h"
#include "globals.h"
#include "language.h"

using hipDevice_t = int;

namespace hip_host {

// These are the limits of AMD's gfx90a. With warps of 32 they are those of its gfx1100.
inline constexpr int kMaxThreadsPerBlock = 1024;
inline constexpr dim3 kMaxBlock{1024, 1024, 1024};
inline constexpr dim3 kMaxGrid{0x7fffffff, 65535, 65535};
inline constexpr size_t kMaxSharedBytes = 64 * 1024;
inline constexpr size_t kMaxResidentThreads = 2048, kMaxResidentBlocks = 32;

// Like the real runtime, reads the variable once and ends the list at its first invalid entry.
HIP_HOST_OUT_OF_LINE bool device_visible() {
  static const bool visible = [] {
    const char* list = std::getenv("HIP_VISIBLE_DEVICES");
    return !list || (list[0] == '0' && (list[1] == '\0' || list[1] == ','));
  }();
  return visible;
}

inline size_t total_memory() {
  static const size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return bytes;
}

}  // namespace hip_host

// Opens an API call: leaves it with `error` unless there is a device and `condition` holds.
#define HIP_HOST_REQUIRE(condition, error)                                        \
  do {                                                                            \
    if (!::hip_host::device_visible()) return ::hip_host::fail(hipErrorNoDevice); \
    if (!(condition)) return ::hip_host::fail(error);                             \
  } while (false)

inline hipError_t hipGetDeviceCount(int* count) {
  if (count) *count = hip_host::device_visible() ? 1 : 0;
  HIP_HOST_REQUIRE(count, hipErrorInvalidValue);
  return hipSuccess;
}

inline hipError_t hipGetDevice(int* device) {
  HIP_HOST_REQUIRE(device, hipErrorInvalidValue);
  *device = 0;
  return hipSuccess;
}

inline hipError_t hipSetDevice(int device) {
  HIP_HOST_REQUIRE(device == 0, hipErrorInvalidDevice);
  return hipSuccess;
}

inline hipError_t hipDeviceSynchronize() {
  HIP_HOST_TELL(host_waits_for_device());
  return hipSetDevice(0);
}

inline hipError_t hipInit(unsigned flags) {
  HIP_HOST_REQUIRE(flags == 0, hipErrorInvalidValue);
  return hipSuccess;
}

inline hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  HIP_HOST_REQUIRE(ordinal == 0, hipErrorInvalidDevice);
  return hipGetDevice(device);
}

inline hipError_t hipRuntimeGetVersion(int* version) {
  if (!version) return hip_host::fail(hipErrorInvalidValue);
  *version = HIP_VERSION;
  return hipSuccess;
}

inline hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }

inline hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer) {
  HIP_HOST_REQUIRE(can_access, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(device == 0 && peer == 0, hipErrorInvalidDevice);
  *can_access = 0;
  return hipSuccess;
}

// A device is not its own peer, and there is no other.
inline hipError_t hipDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) {
  return hip_host::fail(hip_host::device_visible() ? hipErrorInvalidDevice : hipErrorNoDevice);
}

inline hipError_t hipDeviceDisablePeerAccess(int peer) {
  return hipDeviceEnablePeerAccess(peer, 0);
}

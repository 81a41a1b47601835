// The one device: whether it is visible, its limits and its properties.
#pragma once

#include <unistd.h>

#include <cstdlib>

#include "errors.h"
#include "language.h"

struct hipDeviceProp_t {
  char name[256];
  size_t totalGlobalMem;
  size_t sharedMemPerBlock;
  int warpSize;
  int maxThreadsPerBlock;
  int maxThreadsDim[3];
  int maxGridSize[3];
  int multiProcessorCount;
  int canMapHostMemory;
  int managedMemory;
};

namespace hip_host {

// The smaller of AMD's and NVIDIA's limits, so that a launch that fits here fits there.
inline constexpr int kMaxThreadsPerBlock = 1024;
inline constexpr dim3 kMaxBlock{1024, 1024, 64};
inline constexpr dim3 kMaxGrid{0x7fffffff, 65535, 65535};
inline constexpr size_t kMaxSharedBytes = 48 * 1024;

// Like the real runtime, reads the variable once and ends the list at its first invalid entry.
inline bool device_visible() {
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

inline hipError_t hipDeviceSynchronize() { return hipSetDevice(0); }

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(properties, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(device == 0, hipErrorInvalidDevice);
  *properties = {"CPU (host platform, no GPU)",
                 total_memory(),
                 kMaxSharedBytes,
                 warpSize,
                 kMaxThreadsPerBlock,
                 {kMaxBlock.x, kMaxBlock.y, kMaxBlock.z},
                 {kMaxGrid.x, kMaxGrid.y, kMaxGrid.z},
                 /*multiProcessorCount=*/1,
                 /*canMapHostMemory=*/1,
                 /*managedMemory=*/1};
  return hipSuccess;
}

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

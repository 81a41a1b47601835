// Questions about an address.
#pragma once

#include "memory.h"

enum hipMemoryType : int { hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged = 4 };

struct hipPointerAttribute_t {
  union {
    hipMemoryType type;
    hipMemoryType memoryType;  // before HIP 5.5
  };
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

namespace hip_host {

inline bool is_pinned(const Allocation& found) {
  return found.owner == Owner::kPinned || found.owner == Owner::kRegistered;
}

}  // namespace hip_host

inline hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  using namespace hip_host;
  const Allocation found = allocations().around(pointer);
  HIP_HOST_REQUIRE(attributes && found.holds(pointer, 1), hipErrorInvalidValue);
  const bool managed = found.owner == Owner::kManaged;
  *attributes = {};
  attributes->type = managed            ? hipMemoryTypeManaged
                     : is_pinned(found) ? hipMemoryTypeHost
                                        : hipMemoryTypeDevice;
  attributes->devicePointer = const_cast<void*>(pointer);
  if (managed || is_pinned(found)) attributes->hostPointer = attributes->devicePointer;
  attributes->isManaged = managed;
  attributes->allocationFlags = found.flags;
  return hipSuccess;
}

inline hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned flags) {
  HIP_HOST_REQUIRE(device && flags == 0 && hip_host::allocations().around(host).holds(host, 1),
                   hipErrorInvalidValue);
  *device = host;
  return hipSuccess;
}

template <typename T>
hipError_t hipHostGetDevicePointer(T** device, void* host, unsigned flags) {
  void* found = nullptr;
  const hipError_t result = hipHostGetDevicePointer(device ? &found : nullptr, host, flags);
  if (device) *device = static_cast<T*>(found);
  return result;
}

inline hipError_t hipHostGetFlags(unsigned* flags, void* host) {
  const hip_host::Allocation found = hip_host::allocations().around(host);
  HIP_HOST_REQUIRE(flags && found.holds(host, 1) && hip_host::is_pinned(found),
                   hipErrorInvalidValue);
  *flags = found.flags;
  return hipSuccess;
}

// Host and device share their memory, so what is left to do is to ask Linux for the pages.
inline hipError_t hipMemPrefetchAsync(const void* start, size_t bytes, int device,
                                      hipStream_t stream = nullptr) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(device == 0 || device == hipCpuDeviceId, hipErrorInvalidDevice);
  const Allocation found = allocations().around(start);
  HIP_HOST_REQUIRE(bytes && found.holds(start, bytes) && found.owner == Owner::kManaged,
                   hipErrorInvalidValue);
  const size_t offset = address_of(start) % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  madvise(reinterpret_cast<void*>(address_of(start) - offset), offset + bytes, MADV_WILLNEED);
  return hipSuccess;
}

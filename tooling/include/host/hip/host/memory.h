// Allocating and freeing device, managed, pinned and registered memory.
#pragma once

#include <cstdlib>

#include "allocations.h"
#include "device.h"

inline constexpr unsigned hipHostMallocDefault = 0;
inline constexpr unsigned hipHostMallocPortable = 1;
inline constexpr unsigned hipHostMallocMapped = 2;
inline constexpr unsigned hipHostRegisterDefault = 0;
inline constexpr unsigned hipMemAttachGlobal = 1;

namespace hip_host {

inline constexpr size_t kAlignment = 256;

inline size_t free_memory() {
  const size_t used = allocations().device_bytes();
  return used < total_memory() ? total_memory() - used : 0;
}

template <typename T>
hipError_t allocate(T** pointer, size_t bytes, Owner owner) {
  HIP_HOST_REQUIRE(pointer, hipErrorInvalidValue);
  *pointer = nullptr;
  if (bytes == 0) return hipSuccess;
  void* start = nullptr;
  // Linux may promise more memory than it has, so malloc alone would not refuse.
  HIP_HOST_REQUIRE(bytes <= free_memory() && posix_memalign(&start, kAlignment, bytes) == 0,
                   hipErrorOutOfMemory);
  allocations().add(start, bytes, owner);
  *pointer = static_cast<T*>(start);
  return hipSuccess;
}

// Not inlined: GCC would warn about the bad pointers that the check keeps from free().
[[gnu::noinline]] inline hipError_t release(void* pointer, Owner owner) {
  HIP_HOST_REQUIRE(!pointer || allocations().remove(pointer, owner), hipErrorInvalidValue);
  std::free(pointer);
  return hipSuccess;
}

}  // namespace hip_host

template <typename T>
hipError_t hipMalloc(T** pointer, size_t bytes) {
  return hip_host::allocate(pointer, bytes, hip_host::Owner::kDevice);
}

template <typename T>
hipError_t hipMallocManaged(T** pointer, size_t bytes, unsigned flags = hipMemAttachGlobal) {
  HIP_HOST_REQUIRE(flags == hipMemAttachGlobal, hipErrorInvalidValue);
  return hipMalloc(pointer, bytes);
}

inline hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  using hip_host::kAlignment;
  HIP_HOST_REQUIRE(pitch, hipErrorInvalidValue);
  *pitch = (width + kAlignment - 1) / kAlignment * kAlignment;
  size_t bytes = 0;
  HIP_HOST_REQUIRE(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &bytes),
                   hipErrorOutOfMemory);
  return hipMalloc(pointer, bytes);
}

inline hipError_t hipFree(void* pointer) {
  return hip_host::release(pointer, hip_host::Owner::kDevice);
}

template <typename T>
hipError_t hipHostMalloc(T** pointer, size_t bytes, unsigned flags = hipHostMallocDefault) {
  HIP_HOST_REQUIRE(!(flags & ~(hipHostMallocPortable | hipHostMallocMapped)), hipErrorInvalidValue);
  return hip_host::allocate(pointer, bytes, hip_host::Owner::kPinned);
}

inline hipError_t hipHostFree(void* pointer) {
  return hip_host::release(pointer, hip_host::Owner::kPinned);
}

inline hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned flags) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(pointer && bytes && flags == hipHostRegisterDefault, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(allocations().locate(pointer, bytes) == Range::kUnknown,
                   hipErrorHostMemoryAlreadyRegistered);
  allocations().add(pointer, bytes, Owner::kRegistered);
  return hipSuccess;
}

inline hipError_t hipHostUnregister(void* pointer) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(allocations().remove(pointer, Owner::kRegistered),
                   hipErrorHostMemoryNotRegistered);
  return hipSuccess;
}

inline hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned flags) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(device && flags == 0 && allocations().locate(host, 1) == Range::kInside,
                   hipErrorInvalidValue);
  *device = host;
  return hipSuccess;
}

inline hipError_t hipMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  HIP_HOST_REQUIRE(free_bytes && total_bytes, hipErrorInvalidValue);
  *free_bytes = hip_host::free_memory();
  *total_bytes = hip_host::total_memory();
  return hipSuccess;
}

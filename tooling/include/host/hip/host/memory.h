// Allocating and freeing device, managed, pinned and registered memory.
#pragma once

#include "allocations.h"
#include "signals.h"
#include "streams.h"

inline constexpr unsigned hipHostMallocDefault = 0;
inline constexpr unsigned hipHostMallocPortable = 1;
inline constexpr unsigned hipHostMallocMapped = 2;
inline constexpr unsigned hipHostMallocWriteCombined = 4;
inline constexpr unsigned hipHostMallocCoherent = 0x40000000;
inline constexpr unsigned hipHostMallocNonCoherent = 0x80000000;
inline constexpr unsigned hipHostRegisterDefault = 0;
inline constexpr unsigned hipHostRegisterPortable = 1;
inline constexpr unsigned hipHostRegisterMapped = 2;
inline constexpr unsigned hipMemAttachGlobal = 1;
inline constexpr unsigned hipMemAttachHost = 2;
inline constexpr int hipCpuDeviceId = -1;

using hipDeviceptr_t = void*;

namespace hip_host {

inline size_t free_memory() {
  const size_t used = allocations().device_bytes();
  return used < total_memory() ? total_memory() - used : 0;
}

HIP_HOST_OUT_OF_LINE hipError_t allocate_bytes(void*& start, size_t bytes, Owner owner,
                                               unsigned flags) {
  catch_memory_faults();
  // Linux may promise more memory than it has, so it alone would not refuse.
  HIP_HOST_REQUIRE(
      !bytes || (bytes <= free_memory() && (start = allocations().allocate(bytes, owner, flags))),
      hipErrorOutOfMemory);
  return hipSuccess;
}

template <typename T>
hipError_t allocate(T** pointer, size_t bytes, Owner owner, unsigned flags = 0) {
  if (pointer) *pointer = nullptr;
  HIP_HOST_REQUIRE(pointer, hipErrorInvalidValue);
  void* start = nullptr;
  const hipError_t result = allocate_bytes(start, bytes, owner, flags);
  *pointer = static_cast<T*>(start);
  return result;
}

HIP_HOST_OUT_OF_LINE hipError_t release(void* pointer, Owner owner, Owner other) {
  HIP_HOST_REQUIRE(!pointer || allocations().release(pointer, owner, other), hipErrorInvalidValue);
  return hipSuccess;
}

}  // namespace hip_host

template <typename T>
hipError_t hipMalloc(T** pointer, size_t bytes) {
  return hip_host::allocate(pointer, bytes, hip_host::Owner::kDevice);
}

// For a null pointer to write to, from which no type can be deduced.
inline hipError_t hipMalloc(void** pointer, size_t bytes) {
  return hipMalloc<void>(pointer, bytes);
}

template <typename T>
hipError_t hipMallocManaged(T** pointer, size_t bytes, unsigned flags = hipMemAttachGlobal) {
  if (pointer) *pointer = nullptr;
  HIP_HOST_REQUIRE(flags == hipMemAttachGlobal || flags == hipMemAttachHost, hipErrorInvalidValue);
  return hip_host::allocate(pointer, bytes, hip_host::Owner::kManaged, flags);
}

inline hipError_t hipMallocManaged(void** pointer, size_t bytes,
                                   unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged<void>(pointer, bytes, flags);
}

template <typename T>
hipError_t hipMallocAsync(T** pointer, size_t bytes, hipStream_t stream) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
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

template <typename T>
hipError_t hipMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
  void* start = nullptr;
  const hipError_t result = hipMallocPitch(pointer ? &start : nullptr, pitch, width, height);
  if (pointer) *pointer = static_cast<T*>(start);
  return result;
}

// Freeing waits for the whole device, unless it is done in a stream.
inline hipError_t hipFree(void* pointer) {
  if (pointer) HIP_HOST_TELL(host_waits_for_device());
  return hip_host::release(pointer, hip_host::Owner::kDevice, hip_host::Owner::kManaged);
}

inline hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_TELL(freeing_in(stream, pointer));
  return hip_host::release(pointer, hip_host::Owner::kDevice, hip_host::Owner::kManaged);
}

template <typename T>
hipError_t hipHostMalloc(T** pointer, size_t bytes, unsigned flags = hipHostMallocDefault) {
  constexpr unsigned kEither = hipHostMallocCoherent | hipHostMallocNonCoherent;
  constexpr unsigned kOthers =
      hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined;
  if (pointer) *pointer = nullptr;
  HIP_HOST_REQUIRE(!(flags & ~(kEither | kOthers)) && (flags & kEither) != kEither,
                   hipErrorInvalidValue);
  return hip_host::allocate(pointer, bytes, hip_host::Owner::kPinned, flags);
}

inline hipError_t hipHostMalloc(void** pointer, size_t bytes,
                                unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc<void>(pointer, bytes, flags);
}

inline hipError_t hipHostFree(void* pointer) {
  if (pointer) HIP_HOST_TELL(host_waits_for_device());
  return hip_host::release(pointer, hip_host::Owner::kPinned, hip_host::Owner::kPinned);
}

// Older names.
#define hipHostAlloc hipHostMalloc
#define hipMallocHost hipHostMalloc
#define hipFreeHost hipHostFree

inline hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned flags) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(
      pointer && bytes && !(flags & ~(hipHostRegisterPortable | hipHostRegisterMapped)),
      hipErrorInvalidValue);
  HIP_HOST_REQUIRE(allocations().adopt(pointer, bytes, Owner::kRegistered, flags),
                   hipErrorHostMemoryAlreadyRegistered);
  return hipSuccess;
}

inline hipError_t hipHostUnregister(void* pointer) {
  using namespace hip_host;
  HIP_HOST_TELL(host_waits_for_device());
  HIP_HOST_REQUIRE(allocations().release(pointer, Owner::kRegistered, Owner::kRegistered),
                   hipErrorHostMemoryNotRegistered);
  return hipSuccess;
}

inline hipError_t hipMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  HIP_HOST_REQUIRE(free_bytes && total_bytes, hipErrorInvalidValue);
  *free_bytes = hip_host::free_memory();
  *total_bytes = hip_host::total_memory();
  return hipSuccess;
}

// The device's properties and attributes.
#pragma once

#include <climits>

#include "device.h"
#include "running.h"

// A field of hipDeviceProp_t, its value and its attribute. What a CPU does not have is 0.
#define HIP_HOST_PROPERTIES(X)                                                                \
  X(int, warpSize, ::warpSize, hipDeviceAttributeWarpSize)                                    \
  X(int, maxThreadsPerBlock, kMaxThreadsPerBlock, hipDeviceAttributeMaxThreadsPerBlock)       \
  X(int, maxThreadsPerMultiProcessor, kMaxResidentThreads,                                    \
    hipDeviceAttributeMaxThreadsPerMultiProcessor)                                            \
  X(int, multiProcessorCount, 1, hipDeviceAttributeMultiprocessorCount)                       \
  X(size_t, sharedMemPerBlock, kMaxSharedBytes, hipDeviceAttributeMaxSharedMemoryPerBlock)    \
  X(size_t, maxSharedMemoryPerMultiProcessor, kMaxSharedBytes,                                \
    hipDeviceAttributeMaxSharedMemoryPerMultiprocessor)                                       \
  X(size_t, totalConstMem, INT_MAX, hipDeviceAttributeTotalConstantMemory)                    \
  X(size_t, memPitch, INT_MAX, hipDeviceAttributeMaxPitch)                                    \
  X(int, regsPerBlock, 64 * 1024, hipDeviceAttributeMaxRegistersPerBlock)                     \
  X(int, clockRate, kClockKilohertz, hipDeviceAttributeClockRate)                             \
  X(int, major, 1, hipDeviceAttributeComputeCapabilityMajor)                                  \
  X(int, minor, 0, hipDeviceAttributeComputeCapabilityMinor)                                  \
  X(int, canMapHostMemory, 1, hipDeviceAttributeCanMapHostMemory)                             \
  X(int, managedMemory, 1, hipDeviceAttributeManagedMemory)                                   \
  X(int, concurrentManagedAccess, 1, hipDeviceAttributeConcurrentManagedAccess)               \
  X(int, directManagedMemAccessFromHost, 1, hipDeviceAttributeDirectManagedMemAccessFromHost) \
  X(int, integrated, 1, hipDeviceAttributeIntegrated)                                         \
  X(int, cooperativeLaunch, 1, hipDeviceAttributeCooperativeLaunch)                           \
  X(int, pageableMemoryAccess, allowed("pageable"), hipDeviceAttributePageableMemoryAccess)   \
  X(int, pageableMemoryAccessUsesHostPageTables, 0,                                           \
    hipDeviceAttributePageableMemoryAccessUsesHostPageTables)                                 \
  X(int, cooperativeMultiDeviceLaunch, 0, hipDeviceAttributeCooperativeMultiDeviceLaunch)     \
  X(int, concurrentKernels, 0, hipDeviceAttributeConcurrentKernels)                           \
  X(int, computeMode, 0, hipDeviceAttributeComputeMode)                                       \
  X(int, memoryClockRate, 0, hipDeviceAttributeMemoryClockRate)                               \
  X(int, memoryBusWidth, 0, hipDeviceAttributeMemoryBusWidth)                                 \
  X(int, l2CacheSize, 0, hipDeviceAttributeL2CacheSize)                                       \
  X(int, pciDomainID, 0, hipDeviceAttributePciDomainID)                                       \
  X(int, pciBusID, 0, hipDeviceAttributePciBusId)                                             \
  X(int, pciDeviceID, 0, hipDeviceAttributePciDeviceId)                                       \
  X(int, isMultiGpuBoard, 0, hipDeviceAttributeIsMultiGpuBoard)                               \
  X(int, imageSupport, 0, hipDeviceAttributeImageSupport)                                     \
  X(int, ECCEnabled, 0, hipDeviceAttributeEccEnabled)                                         \
  X(int, kernelExecTimeoutEnabled, 0, hipDeviceAttributeKernelExecTimeout)

struct hipDeviceArch_t {
  unsigned hasGlobalInt32Atomics : 1, hasGlobalFloatAtomicExch : 1, hasSharedInt32Atomics : 1,
      hasSharedFloatAtomicExch : 1, hasFloatAtomicAdd : 1, hasGlobalInt64Atomics : 1,
      hasSharedInt64Atomics : 1, hasDoubles : 1, hasWarpVote : 1, hasWarpBallot : 1,
      hasWarpShuffle : 1, hasFunnelShift : 1, hasThreadFenceSystem : 1, hasSyncThreadsExt : 1,
      has3dGrid : 1, hasSurfaceFuncs : 1, hasDynamicParallelism : 1;
};

struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];
  size_t totalGlobalMem;
  int maxThreadsDim[3];
  int maxGridSize[3];
  hipDeviceArch_t arch;
#define HIP_HOST_FIELD(type, field, value, attribute) type field;
  HIP_HOST_PROPERTIES(HIP_HOST_FIELD)
#undef HIP_HOST_FIELD
};

enum hipDeviceAttribute_t : int {
  hipDeviceAttributeMaxBlockDimX,
  hipDeviceAttributeMaxBlockDimY,
  hipDeviceAttributeMaxBlockDimZ,
  hipDeviceAttributeMaxGridDimX,
  hipDeviceAttributeMaxGridDimY,
  hipDeviceAttributeMaxGridDimZ,
  hipDeviceAttributeWallClockRate,
#define HIP_HOST_ATTRIBUTE(type, field, value, attribute) attribute,
  HIP_HOST_PROPERTIES(HIP_HOST_ATTRIBUTE)
#undef HIP_HOST_ATTRIBUTE
};

namespace hip_host {

// clock64() counts nanoseconds.
inline constexpr int kClockKilohertz = 1000 * 1000;

}  // namespace hip_host

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(properties, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(device == 0, hipErrorInvalidDevice);
#define HIP_HOST_VALUE(type, field, value, attribute) value,
  *properties = {"CPU (host platform, no GPU)",
                 "host",
                 total_memory(),
                 {kMaxBlock.x, kMaxBlock.y, kMaxBlock.z},
                 {kMaxGrid.x, kMaxGrid.y, kMaxGrid.z},
                 {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, /*hasSurfaceFuncs=*/0, 0},
                 HIP_HOST_PROPERTIES(HIP_HOST_VALUE)};
#undef HIP_HOST_VALUE
  return hipSuccess;
}

inline hipError_t hipDeviceGetAttribute(int* result, hipDeviceAttribute_t which, int device) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(device == 0, hipErrorInvalidDevice);
#define HIP_HOST_VALUE(type, field, value, attribute) value,
  const int values[] = {
      kMaxBlock.x, kMaxBlock.y, kMaxBlock.z,     kMaxGrid.x,
      kMaxGrid.y,  kMaxGrid.z,  kClockKilohertz, HIP_HOST_PROPERTIES(HIP_HOST_VALUE)};
#undef HIP_HOST_VALUE
  HIP_HOST_REQUIRE(result && static_cast<size_t>(which) < sizeof values / sizeof *values,
                   hipErrorInvalidValue);
  *result = values[which];
  return hipSuccess;
}

#undef HIP_HOST_PROPERTIES

inline hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  HIP_HOST_REQUIRE(name && length > 0, hipErrorInvalidValue);
  hipDeviceProp_t properties;
  if (const hipError_t refusal = hipGetDeviceProperties(&properties, device)) return refusal;
  const size_t kept = strnlen(properties.name, static_cast<size_t>(length) - 1);
  std::memcpy(name, properties.name, kept);
  name[kept] = '\0';
  return hipSuccess;
}

inline hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  HIP_HOST_REQUIRE(bytes, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(device == 0, hipErrorInvalidDevice);
  *bytes = hip_host::total_memory();
  return hipSuccess;
}

inline hipError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t device) {
  const hipError_t result =
      hipDeviceGetAttribute(major, hipDeviceAttributeComputeCapabilityMajor, device);
  return result ? result
                : hipDeviceGetAttribute(minor, hipDeviceAttributeComputeCapabilityMinor, device);
}

inline hipError_t hipChooseDevice(int* device, const hipDeviceProp_t* wanted) {
  HIP_HOST_REQUIRE(wanted, hipErrorInvalidValue);
  return hipGetDevice(device);
}

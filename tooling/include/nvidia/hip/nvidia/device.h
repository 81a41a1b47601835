// The questions about a device that CUDA's runtime puts in another form.
#pragma once

#include <cstdio>
#include <cstring>

#include "names.h"

using hipDevice_t = int;

// CUDA has no wall clock of a known rate, and has dropped launches on several devices. It refuses
// to answer for an attribute of 0.
#define hipDeviceAttributeWallClockRate cudaDeviceAttr(0)
#define hipDeviceAttributeCooperativeMultiDeviceLaunch cudaDeviceAttr(0)
// It is zero only for a GPU that has no textures.
#define hipDeviceAttributeImageSupport cudaDevAttrMaxTexture1DWidth
#define hipDeviceGetAttribute cudaDeviceGetAttribute

// CUDA's events always release to the whole system.
#define hipEventReleaseToDevice 0u
#define hipEventReleaseToSystem 0u

struct hipDeviceArch_t {
  bool hasGlobalInt32Atomics, hasGlobalFloatAtomicExch, hasSharedInt32Atomics,
      hasSharedFloatAtomicExch, hasFloatAtomicAdd, hasGlobalInt64Atomics, hasSharedInt64Atomics,
      hasDoubles, hasWarpVote, hasWarpBallot, hasWarpShuffle, hasFunnelShift, hasThreadFenceSystem,
      hasSyncThreadsExt, has3dGrid, hasSurfaceFuncs, hasDynamicParallelism;
};

// Adds HIP's own fields, and those that CUDA 13 gives only as attributes.
struct hipDeviceProp_t : cudaDeviceProp {
  char gcnArchName[256];
  hipDeviceArch_t arch;
  size_t maxSharedMemoryPerMultiProcessor;
  int clockRate, memoryClockRate, computeMode, kernelExecTimeoutEnabled;
  int cooperativeMultiDeviceLaunch;
};

inline cudaError_t hipGetDeviceProperties(hipDeviceProp_t* all, int device) {
  if (const cudaError_t error = cudaGetDeviceProperties(all, device)) return error;
  std::snprintf(all->gcnArchName, sizeof all->gcnArchName, "sm_%d%d", all->major, all->minor);
  // Every GPU that CUDA 12 supports has all of these.
  std::memset(&all->arch, true, sizeof all->arch);
  all->maxSharedMemoryPerMultiProcessor = all->sharedMemPerMultiprocessor;
  all->cooperativeMultiDeviceLaunch = 0;
  const struct {
    int* field;
    cudaDeviceAttr attribute;
  } rest[] = {{&all->clockRate, cudaDevAttrClockRate},
              {&all->memoryClockRate, cudaDevAttrMemoryClockRate},
              {&all->computeMode, cudaDevAttrComputeMode},
              {&all->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout}};
  for (const auto& each : rest) {
    const cudaError_t error = cudaDeviceGetAttribute(each.field, each.attribute, device);
    if (error) return error;
  }
  return cudaSuccess;
}

// Freeing nothing is the runtime's way to start.
inline cudaError_t hipInit(unsigned flags) {
  return flags ? cudaErrorInvalidValue : cudaFree(nullptr);
}

inline cudaError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  int count = 0;
  if (!device) return cudaErrorInvalidValue;
  if (const cudaError_t error = cudaGetDeviceCount(&count)) return error;
  if (ordinal < 0 || ordinal >= count) return cudaErrorInvalidDevice;
  *device = ordinal;
  return cudaSuccess;
}

inline cudaError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  cudaDeviceProp all;
  if (!name || length <= 0) return cudaErrorInvalidValue;
  if (const cudaError_t error = cudaGetDeviceProperties(&all, device)) return error;
  std::snprintf(name, static_cast<size_t>(length), "%.*s", length - 1, all.name);
  return cudaSuccess;
}

inline cudaError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  cudaDeviceProp all;
  if (!bytes) return cudaErrorInvalidValue;
  if (const cudaError_t error = cudaGetDeviceProperties(&all, device)) return error;
  *bytes = all.totalGlobalMem;
  return cudaSuccess;
}

inline cudaError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t device) {
  const cudaError_t error =
      cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, device);
  return error ? error : cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, device);
}

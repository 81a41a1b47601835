// The memory calls that CUDA's runtime lacks, or has with other arguments.
#pragma once

#include "names.h"

using hipDeviceptr_t = void*;

// CUDA's pinned memory is always coherent.
#define hipHostMallocCoherent 0u
#define hipHostMallocNonCoherent 0u
#define hipHostAlloc hipHostMalloc

// cudaHostAlloc has no default for its flags.
template <typename T>
cudaError_t hipHostMalloc(T** pointer, size_t bytes, unsigned flags = hipHostMallocDefault) {
  return cudaHostAlloc(reinterpret_cast<void**>(pointer), bytes, flags);
}

inline cudaError_t hipHostMalloc(void** pointer, size_t bytes,
                                 unsigned flags = hipHostMallocDefault) {
  return cudaHostAlloc(pointer, bytes, flags);
}

struct hipPointerAttribute_t {
  union {
    cudaMemoryType type;
    cudaMemoryType memoryType;  // before HIP 5.5
  };
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

// HIP refuses an address that it does not know, where CUDA calls it unregistered.
inline cudaError_t hipPointerGetAttributes(hipPointerAttribute_t* out, const void* pointer) {
  cudaPointerAttributes found;
  if (const cudaError_t error = cudaPointerGetAttributes(&found, pointer)) return error;
  if (!out || found.type == cudaMemoryTypeUnregistered) return cudaErrorInvalidValue;
  *out = {{found.type},
          found.device,
          found.devicePointer,
          found.hostPointer,
          found.type == cudaMemoryTypeManaged,
          0};
  if (found.type != cudaMemoryTypeHost) return cudaSuccess;
  return cudaHostGetFlags(&out->allocationFlags, found.hostPointer);
}

#if CUDART_VERSION < 13000
#define hipMemAdvise cudaMemAdvise
#define hipMemPrefetchAsync cudaMemPrefetchAsync
#else
namespace hip_nvidia {

inline cudaMemLocation location_of(int device) {
  cudaMemLocation location{};
  location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  location.id = device == cudaCpuDeviceId ? 0 : device;
  return location;
}

}  // namespace hip_nvidia

inline cudaError_t hipMemAdvise(const void* start, size_t bytes, cudaMemoryAdvise advice,
                                int device) {
  return cudaMemAdvise(start, bytes, advice, hip_nvidia::location_of(device));
}

inline cudaError_t hipMemPrefetchAsync(const void* start, size_t bytes, int device,
                                       cudaStream_t stream = nullptr) {
  return cudaMemPrefetchAsync(start, bytes, hip_nvidia::location_of(device), 0, stream);
}
#endif

inline cudaError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes,
                                       cudaMemcpyKind kind, cudaStream_t stream) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, stream);
  return error ? error : cudaStreamSynchronize(stream);
}

#define HIP_NVIDIA_COPY(name, name_async, kind)                                                  \
  inline cudaError_t name_async(void* to, const void* from, size_t bytes, cudaStream_t stream) { \
    return cudaMemcpyAsync(to, from, bytes, kind, stream);                                       \
  }                                                                                              \
  inline cudaError_t name(void* to, const void* from, size_t bytes) {                            \
    return cudaMemcpy(to, from, bytes, kind);                                                    \
  }

HIP_NVIDIA_COPY(hipMemcpyHtoD, hipMemcpyHtoDAsync, cudaMemcpyHostToDevice)
HIP_NVIDIA_COPY(hipMemcpyDtoH, hipMemcpyDtoHAsync, cudaMemcpyDeviceToHost)
HIP_NVIDIA_COPY(hipMemcpyDtoD, hipMemcpyDtoDAsync, cudaMemcpyDeviceToDevice)

#undef HIP_NVIDIA_COPY

namespace hip_nvidia {

// The runtime fills only with bytes, so each byte of the value is a column of a rectangle.
template <typename T>
cudaError_t fill(void* to, T value, size_t count, cudaStream_t stream) {
  for (size_t i = 0; i < sizeof(T); ++i) {
    const int byte = static_cast<int>(value >> 8 * i & 0xff);
    const cudaError_t error =
        cudaMemset2DAsync(static_cast<char*>(to) + i, sizeof(T), byte, 1, count, stream);
    if (error) return error;
  }
  return cudaSuccess;
}

inline cudaError_t fill(void* to, unsigned char value, size_t count, cudaStream_t stream) {
  return cudaMemsetAsync(to, value, count, stream);
}

}  // namespace hip_nvidia

#define HIP_NVIDIA_FILL(name, name_async, T)                              \
  inline cudaError_t name_async(hipDeviceptr_t to, T value, size_t count, \
                                cudaStream_t stream = nullptr) {          \
    return hip_nvidia::fill(to, value, count, stream);                    \
  }                                                                       \
  inline cudaError_t name(hipDeviceptr_t to, T value, size_t count) {     \
    const cudaError_t error = name_async(to, value, count);               \
    return error ? error : cudaStreamSynchronize(nullptr);                \
  }

HIP_NVIDIA_FILL(hipMemsetD8, hipMemsetD8Async, unsigned char)
HIP_NVIDIA_FILL(hipMemsetD16, hipMemsetD16Async, unsigned short)
HIP_NVIDIA_FILL(hipMemsetD32, hipMemsetD32Async, int)

#undef HIP_NVIDIA_FILL

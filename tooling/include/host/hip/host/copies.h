// Copies and fills. A linear one is a two-dimensional one with a single row.
#pragma once

#include <cstring>

#include "memory.h"

enum hipMemcpyKind : int {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
};

namespace hip_host {

// Device rows must lie within one allocation. Host rows may be in memory that HIP never saw.
HIP_HOST_OUT_OF_LINE bool valid_rows(const void* start, size_t pitch, size_t width, size_t height,
                                     bool on_device) {
  size_t span = 0;
  if (!start || __builtin_mul_overflow(pitch, height - 1, &span) ||
      __builtin_add_overflow(span, width, &span)) {
    return false;
  }
  const Range range = allocations().locate(start, span);
  return range == Range::kInside || (range == Range::kUnknown && !on_device);
}

// These two end a copy and a fill that are not asynchronous.
inline hipError_t awaited(hipError_t result, [[maybe_unused]] hipStream_t stream = nullptr) {
  if (result == hipSuccess) HIP_HOST_TELL(host_waits_for_stream(stream));
  return result;
}

inline hipError_t filled(hipError_t result, [[maybe_unused]] const void* start) {
  if (result == hipSuccess) HIP_HOST_TELL(filled(start));
  return result;
}

}  // namespace hip_host

HIP_HOST_OUT_OF_LINE hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from,
                                                 size_t from_pitch, size_t width, size_t height,
                                                 hipMemcpyKind kind, hipStream_t stream = nullptr) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(kind >= hipMemcpyHostToHost && kind <= hipMemcpyDefault,
                   hipErrorInvalidMemcpyDirection);
  HIP_HOST_REQUIRE(width <= to_pitch && width <= from_pitch, hipErrorInvalidPitchValue);
  if (width == 0 || height == 0) return hipSuccess;
  const bool to_device = kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice;
  const bool from_device = kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice;
  HIP_HOST_REQUIRE(valid_rows(to, to_pitch, width, height, to_device) &&
                       valid_rows(from, from_pitch, width, height, from_device),
                   hipErrorInvalidValue);
  HIP_HOST_UNCHECKED;
  HIP_HOST_TELL(copying(stream, to, to_pitch, from, from_pitch, width, height));
  for (size_t row = 0; row < height; ++row) {
    std::memmove(static_cast<char*>(to) + row * to_pitch,
                 static_cast<const char*>(from) + row * from_pitch, width);
  }
  return hipSuccess;
}

inline hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, hipMemcpyKind kind) {
  return hip_host::awaited(hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind));
}

inline hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                                 hipStream_t stream = nullptr) {
  return hipMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

inline hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return hip_host::awaited(hipMemcpyAsync(to, from, bytes, kind));
}

inline hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                                      hipStream_t stream) {
  return hip_host::awaited(hipMemcpyAsync(to, from, bytes, kind, stream), stream);
}

#define HIP_HOST_COPY(name, name_async, kind)                                                  \
  inline hipError_t name_async(void* to, const void* from, size_t bytes, hipStream_t stream) { \
    return hipMemcpyAsync(to, from, bytes, kind, stream);                                      \
  }                                                                                            \
  inline hipError_t name(void* to, const void* from, size_t bytes) {                           \
    return hipMemcpy(to, from, bytes, kind);                                                   \
  }

HIP_HOST_COPY(hipMemcpyHtoD, hipMemcpyHtoDAsync, hipMemcpyHostToDevice)
HIP_HOST_COPY(hipMemcpyDtoH, hipMemcpyDtoHAsync, hipMemcpyDeviceToHost)
HIP_HOST_COPY(hipMemcpyDtoD, hipMemcpyDtoDAsync, hipMemcpyDeviceToDevice)

#undef HIP_HOST_COPY

inline hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                     size_t bytes, hipStream_t stream = nullptr) {
  HIP_HOST_REQUIRE(to_device == 0 && from_device == 0, hipErrorInvalidDevice);
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}

inline hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                                size_t bytes) {
  return hip_host::awaited(hipMemcpyPeerAsync(to, to_device, from, from_device, bytes));
}

HIP_HOST_OUT_OF_LINE hipError_t hipMemset2DAsync(void* to, size_t pitch, int value, size_t width,
                                                 size_t height, hipStream_t stream = nullptr) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  if (width == 0 || height == 0) return hipSuccess;
  HIP_HOST_REQUIRE(width <= pitch && valid_rows(to, pitch, width, height, true),
                   hipErrorInvalidValue);
  HIP_HOST_UNCHECKED;
  HIP_HOST_TELL(copying(stream, to, pitch, nullptr, pitch, width, height));
  for (size_t row = 0; row < height; ++row) {
    std::memset(static_cast<char*>(to) + row * pitch, value, width);
  }
  return hipSuccess;
}

inline hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return hip_host::filled(hipMemset2DAsync(to, pitch, value, width, height), to);
}

inline hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream = nullptr) {
  return hipMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

inline hipError_t hipMemset(void* to, int value, size_t bytes) {
  return hip_host::filled(hipMemsetAsync(to, value, bytes), to);
}

namespace hip_host {

template <typename T>
hipError_t fill(void* to, T value, size_t count, hipStream_t stream) {
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(!count || valid_rows(to, sizeof(T), sizeof(T), count, true),
                   hipErrorInvalidValue);
  HIP_HOST_UNCHECKED;
  if (count)
    HIP_HOST_TELL(copying(stream, to, count * sizeof(T), nullptr, 0, count * sizeof(T), 1));
  for (size_t i = 0; i < count; ++i)
    __builtin_memcpy(static_cast<char*>(to) + i * sizeof(T), &value, sizeof(T));
  return hipSuccess;
}

}  // namespace hip_host

#define HIP_HOST_FILL(name, name_async, T)                               \
  inline hipError_t name_async(hipDeviceptr_t to, T value, size_t count, \
                               hipStream_t stream = nullptr) {           \
    return hip_host::fill(to, value, count, stream);                     \
  }                                                                      \
  inline hipError_t name(hipDeviceptr_t to, T value, size_t count) {     \
    return hip_host::filled(name_async(to, value, count), to);           \
  }

HIP_HOST_FILL(hipMemsetD8, hipMemsetD8Async, unsigned char)
HIP_HOST_FILL(hipMemsetD16, hipMemsetD16Async, unsigned short)
HIP_HOST_FILL(hipMemsetD32, hipMemsetD32Async, int)

#undef HIP_HOST_FILL

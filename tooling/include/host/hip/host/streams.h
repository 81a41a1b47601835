// Streams. Work is done as it is submitted, so a stream is only a handle to be checked.
#pragma once

#include "device.h"
#include "handles.h"

namespace hip_host {

struct Stream {};

inline Handles<Stream>& streams() { return instance<Handles<Stream>>(); }

inline bool valid_stream(Stream* stream) { return !stream || streams().contains(stream); }

}  // namespace hip_host

using hipStream_t = hip_host::Stream*;
using hipStreamCallback_t = void (*)(hipStream_t stream, hipError_t status, void* data);

inline constexpr unsigned hipStreamDefault = 0;
inline constexpr unsigned hipStreamNonBlocking = 1;

inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  HIP_HOST_REQUIRE(stream && flags <= hipStreamNonBlocking, hipErrorInvalidValue);
  *stream = hip_host::streams().create({});
  return hipSuccess;
}

inline hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

inline hipError_t hipStreamDestroy(hipStream_t stream) {
  HIP_HOST_REQUIRE(hip_host::streams().destroy(stream), hipErrorInvalidHandle);
  return hipSuccess;
}

inline hipError_t hipStreamSynchronize(hipStream_t stream) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  return hipSuccess;
}

inline hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }

inline hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                       unsigned flags) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(callback && flags == 0, hipErrorInvalidValue);
  callback(stream, hipSuccess, data);
  return hipSuccess;
}

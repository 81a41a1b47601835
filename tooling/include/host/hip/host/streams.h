// Streams. Work is done as it is submitted, so a stream is only a handle to be checked.
#pragma once

#include "device.h"
#include "handles.h"

namespace hip_host {

struct Stream {
  unsigned flags;
};

inline Handles<Stream>& streams() { return instance<Handles<Stream>>(); }

// It needs no record, since no stream differs from another.
inline Stream per_thread_stream{0};

HIP_HOST_OUT_OF_LINE bool valid_stream(Stream* stream) {
  return !stream || stream == &per_thread_stream || streams().contains(stream);
}

}  // namespace hip_host

using hipStream_t = hip_host::Stream*;
using hipStreamCallback_t = void (*)(hipStream_t stream, hipError_t status, void* data);
using hipHostFn_t = void (*)(void* data);
// The calling convention of callbacks.
#define HIPRT_CB

// A literal, because programs also pass it as a stream.
#define hipStreamDefault 0x0
inline constexpr unsigned hipStreamNonBlocking = 1;
inline constexpr hipStream_t hipStreamPerThread = &hip_host::per_thread_stream;

inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  HIP_HOST_REQUIRE(stream && flags <= hipStreamNonBlocking, hipErrorInvalidValue);
  *stream = hip_host::streams().create({flags});
  HIP_HOST_TELL(stream_created(*stream, flags != hipStreamNonBlocking));
  return hipSuccess;
}

inline hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

// There is one priority, 0. As on a GPU, any other becomes the nearest that there is.
inline hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  HIP_HOST_REQUIRE(least || greatest, hipErrorInvalidValue);
  if (least) *least = 0;
  if (greatest) *greatest = 0;
  return hipSuccess;
}

inline hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags,
                                              int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}

inline hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  return hipDeviceGetStreamPriorityRange(priority, nullptr);
}

inline hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(flags, hipErrorInvalidValue);
  *flags = hipStreamDefault;
  hip_host::streams().visit(stream, [&](hip_host::Stream& live) { *flags = live.flags; });
  return hipSuccess;
}

inline hipError_t hipStreamDestroy(hipStream_t stream) {
  HIP_HOST_REQUIRE(hip_host::streams().destroy(stream), hipErrorInvalidHandle);
  HIP_HOST_TELL(stream_destroyed(stream));
  return hipSuccess;
}

inline hipError_t hipStreamSynchronize(hipStream_t stream) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_TELL(host_waits_for_stream(stream));
  return hipSuccess;
}

inline hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }

inline hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                       unsigned flags) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(callback && flags == 0, hipErrorInvalidValue);
  // It may tell the rest of the host that the stream has come this far.
  HIP_HOST_TELL(host_waits_for_stream(stream));
  callback(stream, hipSuccess, data);
  return hipSuccess;
}

inline hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(function, hipErrorInvalidValue);
  HIP_HOST_TELL(host_waits_for_stream(stream));
  function(data);
  return hipSuccess;
}

// HIP's error codes, with its numbers, and each thread's last error.
#pragma once

#define HIP_HOST_ERRORS(X)                                                              \
  X(hipSuccess, 0, "no error")                                                          \
  X(hipErrorInvalidValue, 1, "invalid argument")                                        \
  X(hipErrorOutOfMemory, 2, "out of memory")                                            \
  X(hipErrorNotInitialized, 3, "not initialised")                                       \
  X(hipErrorDeinitialized, 4, "shutting down")                                          \
  X(hipErrorInvalidConfiguration, 9, "invalid launch configuration")                    \
  X(hipErrorInvalidPitchValue, 12, "invalid pitch")                                     \
  X(hipErrorInvalidSymbol, 13, "invalid device symbol")                                 \
  X(hipErrorInvalidDevicePointer, 17, "invalid device pointer")                         \
  X(hipErrorInvalidMemcpyDirection, 21, "invalid copy direction")                       \
  X(hipErrorInsufficientDriver, 35, "the driver is too old")                            \
  X(hipErrorInvalidDeviceFunction, 98, "invalid kernel")                                \
  X(hipErrorNoDevice, 100, "no device is visible")                                      \
  X(hipErrorInvalidDevice, 101, "invalid device number")                                \
  X(hipErrorInvalidContext, 201, "invalid context")                                     \
  X(hipErrorNoBinaryForGpu, 209, "no code for this device")                             \
  X(hipErrorUnsupportedLimit, 215, "the device has no such limit")                      \
  X(hipErrorPeerAccessUnsupported, 217, "peer access is not supported")                 \
  X(hipErrorInvalidHandle, 400, "invalid stream or event")                              \
  X(hipErrorNotFound, 500, "not found")                                                 \
  X(hipErrorNotReady, 600, "work is still running")                                     \
  X(hipErrorIllegalAddress, 700, "illegal memory access")                               \
  X(hipErrorLaunchOutOfResources, 701, "the launch needs too many resources")           \
  X(hipErrorLaunchTimeOut, 702, "the kernel timed out")                                 \
  X(hipErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled")            \
  X(hipErrorPeerAccessNotEnabled, 705, "peer access is not enabled")                    \
  X(hipErrorContextIsDestroyed, 709, "the context has been destroyed")                  \
  X(hipErrorAssert, 710, "an assertion failed in a kernel")                             \
  X(hipErrorHostMemoryAlreadyRegistered, 712, "host memory is already registered")      \
  X(hipErrorHostMemoryNotRegistered, 713, "host memory is not registered")              \
  X(hipErrorLaunchFailure, 719, "the launch failed")                                    \
  X(hipErrorCooperativeLaunchTooLarge, 720, "too many blocks for a cooperative launch") \
  X(hipErrorNotSupported, 801, "not supported on the host platform")                    \
  X(hipErrorUnknown, 999, "unknown error")

// AMD's header warns about ignored results too, so code that is clean here is clean there.
enum [[nodiscard]] hipError_t : int {
#define HIP_HOST_ENUMERATOR(name, number, text) name = number,
  HIP_HOST_ERRORS(HIP_HOST_ENUMERATOR)
#undef HIP_HOST_ENUMERATOR
};

inline constexpr hipError_t hipErrorMemoryAllocation = hipErrorOutOfMemory;
inline constexpr hipError_t hipErrorInitializationError = hipErrorNotInitialized;
inline constexpr hipError_t hipErrorInvalidResourceHandle = hipErrorInvalidHandle;

namespace hip_host {

inline thread_local hipError_t last_error = hipSuccess;

// The error of a launch that was refused, until the program asks for the last error.
inline thread_local hipError_t* unread_launch_error = nullptr;

inline hipError_t fail(hipError_t error) { return last_error = error; }

struct ErrorText {
  const char* name;
  const char* description;
};

inline ErrorText describe(hipError_t error) {
  switch (error) {
#define HIP_HOST_CASE(name, number, text) \
  case name:                              \
    return {#name, text};
    HIP_HOST_ERRORS(HIP_HOST_CASE)
#undef HIP_HOST_CASE
  }
  return {"hipErrorUnknown", "unknown error"};
}

}  // namespace hip_host

#undef HIP_HOST_ERRORS

inline const char* hipGetErrorName(hipError_t error) { return hip_host::describe(error).name; }

inline const char* hipGetErrorString(hipError_t error) {
  return hip_host::describe(error).description;
}

inline hipError_t hipPeekAtLastError() {
  if (hip_host::unread_launch_error) *hip_host::unread_launch_error = hipSuccess;
  return hip_host::last_error;
}

inline hipError_t hipGetLastError() {
  const hipError_t error = hipPeekAtLastError();
  hip_host::last_error = hipSuccess;
  return error;
}

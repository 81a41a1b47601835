// Events: readings of the monotonic clock.
#pragma once

#include <chrono>
#include <optional>

#include "streams.h"

namespace hip_host {

struct Event {
  bool timed;
  std::optional<std::chrono::steady_clock::time_point> time;
};

inline Handles<Event>& events() { return instance<Handles<Event>>(); }

}  // namespace hip_host

using hipEvent_t = hip_host::Event*;

inline constexpr unsigned hipEventDefault = 0;
inline constexpr unsigned hipEventBlockingSync = 1;
inline constexpr unsigned hipEventDisableTiming = 2;
inline constexpr unsigned hipEventReleaseToDevice = 0x40000000;
inline constexpr unsigned hipEventReleaseToSystem = 0x80000000;

inline hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  constexpr unsigned kScopes = hipEventReleaseToDevice | hipEventReleaseToSystem;
  HIP_HOST_REQUIRE(event && !(flags & ~(hipEventBlockingSync | hipEventDisableTiming | kScopes)) &&
                       (flags & kScopes) != kScopes,
                   hipErrorInvalidValue);
  *event = hip_host::events().create({!(flags & hipEventDisableTiming), std::nullopt});
  HIP_HOST_TELL(event_created(*event));
  return hipSuccess;
}

inline hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

inline hipError_t hipEventDestroy(hipEvent_t event) {
  HIP_HOST_REQUIRE(hip_host::events().destroy(event), hipErrorInvalidHandle);
  return hipSuccess;
}

inline hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr) {
  const auto stamp = [](hip_host::Event& live) {
    if (live.timed) live.time = std::chrono::steady_clock::now();
  };
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream) && hip_host::events().visit(event, stamp),
                   hipErrorInvalidHandle);
  HIP_HOST_TELL(event_recorded(event, stream));
  return hipSuccess;
}

inline hipError_t hipEventSynchronize(hipEvent_t event) {
  HIP_HOST_REQUIRE(hip_host::events().contains(event), hipErrorInvalidHandle);
  HIP_HOST_TELL(host_waits_for_event(event));
  return hipSuccess;
}

inline hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

inline hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0) {
  HIP_HOST_REQUIRE(hip_host::valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(flags == 0, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(hip_host::events().contains(event), hipErrorInvalidHandle);
  HIP_HOST_TELL(stream_waits(stream, event));
  return hipSuccess;
}

inline hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  HIP_HOST_REQUIRE(milliseconds, hipErrorInvalidValue);
  hip_host::Event first{}, last{};
  hip_host::events().visit(start, [&](hip_host::Event& live) { first = live; });
  hip_host::events().visit(stop, [&](hip_host::Event& live) { last = live; });
  HIP_HOST_REQUIRE(first.time && last.time, hipErrorInvalidHandle);
  HIP_HOST_TELL(event_timed(start));
  HIP_HOST_TELL(event_timed(stop));
  *milliseconds = std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
  return hipSuccess;
}

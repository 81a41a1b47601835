// Launches that are refused. <<<>>> returns no error, so one that is never read fails the program.
#pragma once

#include "device.h"
#include "running.h"

namespace hip_host {

// Each host thread has one of these once a launch of its own has been refused.
struct UnreadRefusal {
  Kernel kernel;
  pid_t process;
  hipError_t error;
};

inline void report_if_unread(int status, void* erased) {
  const UnreadRefusal& unread = *static_cast<UnreadRefusal*>(erased);
  // A program that fails or skips keeps its own status.
  if (status != 0 || unread.error == hipSuccess || unread.process != getpid()) return;
  running = &unread.kernel;
  fault(Blame::kKernel, "the launch was refused with %s%s%s, and hipGetLastError was never called",
        hipGetErrorName(unread.error), *running->why_refused ? ", because " : "",
        running->why_refused);
}

HIP_HOST_OUT_OF_LINE void note_refusal(const Kernel& kernel, hipError_t error) {
  static thread_local UnreadRefusal* own = nullptr;
  if (!own) on_exit(report_if_unread, own = new UnreadRefusal{kernel, 0, hipSuccess});
  if (own->error == hipSuccess || own->process != getpid()) *own = {kernel, getpid(), error};
  unread_launch_error = &own->error;
}

// Only a kernel's own code knows its limits, so its first threads refuse the launch and return.
HIP_HOST_OUT_OF_LINE void refuse_running(hipError_t error, const char* why) {
  HIP_HOST_UNCHECKED;
  running->refusal = error;
  running->why_refused = why;
}

// The largest block that every kernel of the program accepts.
inline unsigned smallest_bound = kMaxThreadsPerBlock;

template <unsigned kBound>
inline const bool kBoundIsNoted = kBound < smallest_bound && (smallest_bound = kBound);

template <typename Threads, typename... Hints>
constexpr unsigned bound_of(Threads threads, Hints...) {
  return threads > 0 ? static_cast<unsigned>(threads) : kMaxThreadsPerBlock;
}

// Our hipcc starts a kernel that has __launch_bounds__ with this.
template <unsigned kBound>
bool exceeds_bound() {
  (void)kBoundIsNoted<kBound>;
  if (volume(blockDim) <= kBound || !running) return false;
  refuse_running(hipErrorLaunchFailure, "the block is larger than the kernel's __launch_bounds__");
  return true;
}

}  // namespace hip_host

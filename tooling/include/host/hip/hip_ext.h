// AMD's launch between two events.
#pragma once

#include "hip_runtime.h"

namespace hip_host {

// The flags only let a launch overtake others, and none is ever waiting.
template <typename Launcher>
struct Timed {
  Launcher launcher;

  template <typename... Arguments>
  void operator()(dim3 grid, dim3 threads, size_t shared_bytes, hipStream_t stream,
                  hipEvent_t start, hipEvent_t stop, unsigned /*flags*/, Arguments... arguments) {
    if (start && hipEventRecord(start, stream) != hipSuccess) return;
    launcher.all(grid, threads, shared_bytes, stream, arguments...);
    if (stop) (void)hipEventRecord(stop, stream);
  }
};

template <typename Launcher>
Timed<Launcher> timed(Launcher launcher) {
  return {launcher};
}

}  // namespace hip_host

#define hipExtLaunchKernelGGL(kernel, ...) ::hip_host::timed(HIP_HOST_LAUNCHER(kernel))(__VA_ARGS__)

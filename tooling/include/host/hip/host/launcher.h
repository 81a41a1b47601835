// hipLaunchKernelGGL, and what our hipcc makes of <<<>>>.
#pragma once

#include "launch.h"

namespace hip_host {

// `Call` calls the kernel by name. That lets it be overloaded, be a template or have default
// arguments, and be inlined into the loop over threads.
template <typename Call>
struct Configured {
  Kernel kernel;
  Call call;
  hipStream_t stream = nullptr;

  void configure(dim3 grid, dim3 threads, size_t shared_bytes, hipStream_t on) {
    kernel.grid = grid;
    kernel.threads = threads;
    kernel.shared_bytes = shared_bytes;
    stream = on;
  }

  template <typename... Arguments>
  void start(const Arguments&... arguments) const {
    Kernel started = kernel;
    if (const hipError_t refusal = launch(started, stream, run_grid, call, arguments...)) {
      note_refusal(started, refusal);
    }
  }
};

// Stands for the parameters of a kernel that has no single list of them.
struct Unknown {
  explicit Unknown(Unknown*);
};

// Known parameters convert the arguments as a call would, so that 0 and {1, 2} work.
template <typename Call, typename... Parameters>
struct Launcher : Configured<Call> {
  template <typename... Arguments>
  using IfOthers = std::enable_if_t<sizeof...(Arguments) != sizeof...(Parameters) ||
                                    (std::is_same_v<Parameters, Unknown> || ...)>;

  Launcher& with(dim3 grid, dim3 threads, size_t shared_bytes = 0, hipStream_t on = nullptr) {
    this->configure(grid, threads, shared_bytes, on);
    return *this;
  }

  void operator()(Parameters... arguments) const { this->start(arguments...); }

  template <typename... Arguments, typename = IfOthers<Arguments...>>
  void operator()(Arguments... arguments) const {
    this->start(arguments...);
  }

  void all(dim3 grid, dim3 threads, size_t shared_bytes, hipStream_t on, Parameters... arguments) {
    with(grid, threads, shared_bytes, on).start(arguments...);
  }

  template <typename... Arguments, typename = IfOthers<Arguments...>>
  void all(dim3 grid, dim3 threads, size_t shared_bytes, hipStream_t on, Arguments... arguments) {
    with(grid, threads, shared_bytes, on).start(arguments...);
  }
};

struct TypeOf {
  template <typename Function>
  Function* operator()(Function*) const;
};

template <typename Call, typename... Parameters>
Launcher<Call, Parameters...> launcher_for(void (*)(Parameters...));
template <typename Call>
Launcher<Call, Unknown> launcher_for(...);

template <typename Call, typename Probe>
auto choose_launcher(Probe* probe) -> decltype(launcher_for<Call>((*probe)(TypeOf{})));
template <typename Call>
Launcher<Call, Unknown> choose_launcher(...);

// `Probe` can be called, and gives the kernel's type, only if its name means one function.
template <typename Probe, typename Call>
auto launcher(const char* name, Probe, Call call, Site site = Site::here()) {
  return decltype(choose_launcher<Call>(static_cast<Probe*>(nullptr))){{{name, site}, call}};
}

}  // namespace hip_host

#define HIP_KERNEL_NAME(...) __VA_ARGS__

// hostcc/launches.py writes the same.
#define HIP_HOST_LAUNCHER(...)                                                              \
  ::hip_host::launcher(                                                                     \
      #__VA_ARGS__,                                                                         \
      [&](auto hip_host_type_of) -> decltype(hip_host_type_of(__VA_ARGS__)) { return {}; }, \
      [&](const auto&... hip_host_arguments) { __VA_ARGS__(hip_host_arguments...); })

#define hipLaunchKernelGGL(kernel, ...) HIP_HOST_LAUNCHER(kernel).all(__VA_ARGS__)

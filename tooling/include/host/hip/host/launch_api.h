// Launches that take their arguments as an array of addresses, the cooperative one among them.
#pragma once

#include <utility>

#include "launch.h"
#include "occupancy.h"

namespace hip_host {

// The barrier of a whole grid. Each block has a host thread, and comes here once for all its own.
struct Rendezvous {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
  size_t waiting = 0, round = 0;
  bool one_has_finished = false;

  void wait(const Site& site) {
    HIP_HOST_UNCHECKED;
    HIP_HOST_TELL(grid_wait_begins());
    wait_for_others(site);
    HIP_HOST_TELL(grid_wait_ends());
  }

  void wait_for_others(const Site& site) {
    const Lock lock(mutex);
    const size_t mine = round;
    if (++waiting == volume(gridDim)) {
      waiting = 0;
      ++round;
      pthread_cond_broadcast(&changed);
    }
    while (round == mine) {
      if (one_has_finished) {
        fault(Blame::kThread, "waits for the grid at %s:%d, but another block has finished",
              site.file, site.line);
      }
      pthread_cond_wait(&changed, &mutex);
    }
  }

  void finish() {
    const Lock lock(mutex);
    one_has_finished = true;
    pthread_cond_broadcast(&changed);
  }
};

inline void run_grid_at_once(const Watched& watched) {
  struct Worker {
    const Kernel* kernel;
    const Watched* watched;
    dim3 block;
    pthread_t thread;
  };
  const auto work = [](void* erased) -> void* {
    const Worker& worker = *static_cast<Worker*>(erased);
    const Running scope(*worker.kernel);
    run_blocks(*worker.watched, worker.block, 1);
    worker.kernel->rendezvous->finish();
    return nullptr;
  };
  Worker workers[kMaxResidentBlocks];
  const unsigned count = static_cast<unsigned>(volume(running->grid));
  for (unsigned i = 0; i < count; ++i) {
    workers[i] = {running, &watched, index_of(i, running->grid), {}};
    if (pthread_create(&workers[i].thread, nullptr, work, &workers[i]) != 0) {
      fault(Blame::kKernel, "cannot start a host thread for each block (see ulimit -u)");
    }
  }
  for (unsigned i = 0; i < count; ++i) pthread_join(workers[i].thread, nullptr);
}

template <typename... Parameters, size_t... kIndex>
hipError_t launch_from_array(Kernel kernel, hipStream_t stream, void (*function)(Parameters...),
                             void** arguments, std::index_sequence<kIndex...>) {
  HIP_HOST_REQUIRE(function, hipErrorInvalidDeviceFunction);
  HIP_HOST_REQUIRE(!sizeof...(kIndex) || (arguments && ... && arguments[kIndex]),
                   hipErrorInvalidValue);
  return launch(kernel, stream, kernel.rendezvous ? run_grid_at_once : run_grid, function,
                *static_cast<std::remove_reference_t<Parameters>*>(arguments[kIndex])...);
}

// Nothing tells how many arguments a bare address takes, or of which types.
inline hipError_t refuse_untyped(const void* function, const Site& site) {
  HIP_HOST_REQUIRE(function, hipErrorInvalidDeviceFunction);
  std::fprintf(stderr,
               "HIP on the CPU: %s:%d: a kernel cannot be launched through a void* variable; "
               "name the kernel in the call\n",
               site.file, site.line);
  return fail(hipErrorNotSupported);
}

// Our hipcc puts this in place of a cast to void* in the first argument.
template <typename Pointer>
struct Named {
  const char* name;
  Pointer function;
};

template <typename Pointer>
Named<Pointer> named(const char* name, Pointer function) {
  return {name, function};
}

template <typename... Parameters>
hipError_t launch_named(Named<void (*)(Parameters...)> what, Kernel kernel, hipStream_t stream,
                        void** arguments) {
  kernel.name = what.name;
  return launch_from_array(kernel, stream, what.function, arguments,
                           std::index_sequence_for<Parameters...>{});
}

template <typename Pointer>
hipError_t launch_named(Named<Pointer> what, Kernel kernel, hipStream_t, void**) {
  return refuse_untyped(what.function, kernel.launched);
}

template <typename Pointer>
hipError_t launch_named(Pointer function, Kernel kernel, hipStream_t stream, void** arguments) {
  return launch_named(named(kernel.name, function), kernel, stream, arguments);
}

}  // namespace hip_host

template <typename Function>
hipError_t hipLaunchKernel(Function function, dim3 grid, dim3 threads, void** arguments,
                           size_t shared_bytes = 0, hipStream_t stream = nullptr,
                           hip_host::Site site = hip_host::Site::here()) {
  return hip_host::launch_named(function, {"given by address", site, grid, threads, shared_bytes},
                                stream, arguments);
}

template <typename Function>
hipError_t hipLaunchCooperativeKernel(Function function, dim3 grid, dim3 threads, void** arguments,
                                      size_t shared_bytes = 0, hipStream_t stream = nullptr,
                                      hip_host::Site site = hip_host::Site::here()) {
  using namespace hip_host;
  Kernel kernel{"given by address", site, grid, threads, shared_bytes};
  if (const hipError_t refusal = check_launch(kernel, stream)) return refusal;
  HIP_HOST_REQUIRE(volume(grid) <= resident_blocks(volume(threads), shared_bytes),
                   hipErrorCooperativeLaunchTooLarge);
  Rendezvous rendezvous;
  kernel.rendezvous = &rendezvous;
  return launch_named(function, kernel, stream, arguments);
}

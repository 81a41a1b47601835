// What the runtime tells the GPU sanitizer, whose code is in ../../sanitizer/.
#pragma once

#include <stddef.h>

#ifdef HIP_HOST_SANITIZE_GPU
#define HIP_HOST_TELL(...) ::hip_host::gpu::__VA_ARGS__
// The rest of the scope is the runtime's own work, and is not checked.
#define HIP_HOST_UNCHECKED const ::hip_host::gpu::Unchecked hip_host_unchecked
// A report names the line of the caller of such a function, even with no optimisation.
#define HIP_HOST_IN_CALLER __attribute__((always_inline)) inline
#define HIP_HOST_NOT_INSTRUMENTED __attribute__((no_sanitize("thread", "alignment", "bounds")))
#else
#define HIP_HOST_TELL(...) (void)0
#define HIP_HOST_UNCHECKED (void)0
#define HIP_HOST_IN_CALLER inline
#define HIP_HOST_NOT_INSTRUMENTED
#endif

#pragma GCC visibility push(default)

namespace hip_host {
namespace gpu {

// The first four are in the order of Owner. Private memory is the runtime's, or is constant.
enum class Memory { kDevice, kManaged, kPinned, kRegistered, kVariable, kHeap, kShared, kPrivate };
enum class Mode { kHost, kKernel, kOff };

// `before` and `after` are the bytes around it that belong to nothing else.
void add_memory(Memory kind, const volatile void* start, size_t bytes, const char* name = nullptr,
                size_t before = 0, size_t after = 0) noexcept;
void remove_memory(const void* start) noexcept;
// Our hipcc calls this for a __device__ variable that it cannot name, such as a template.
void trust_all_statics() noexcept;

// Streams and events are known by their handles.
void stream_created(const void* stream, bool blocking) noexcept;
void stream_destroyed(const void* stream) noexcept;
void event_created(const void* event) noexcept;
void event_recorded(const void* event, const void* stream) noexcept;
void event_timed(const void* event) noexcept;
void stream_waits(const void* stream, const void* event) noexcept;
void host_waits_for_stream(const void* stream) noexcept;
void host_waits_for_event(const void* event) noexcept;
void host_waits_for_device() noexcept;

// These come before the bytes change. A fill has no `from`.
void copying(const void* stream, void* to, size_t to_pitch, const void* from, size_t from_pitch,
             size_t width, size_t height) noexcept;
void freeing_in(const void* stream, void* start) noexcept;
// A fill without a stream has returned.
void filled(const void* start) noexcept;

void launch_begins(const void* stream) noexcept;
void launch_ends() noexcept;
// A host thread runs blocks between these two. The first thread's stack lies below `stack_top`.
void blocks_begin(const void* stack_top) noexcept;
void blocks_end() noexcept;
void block_begins() noexcept;
void stack_mapped(unsigned rank, const void* low, size_t bytes) noexcept;
void barrier_opened() noexcept;
void lanes_met(unsigned first_rank, unsigned long long lanes) noexcept;
// A block waits for the others of a cooperative launch between these two.
void grid_wait_begins() noexcept;
void grid_wait_ends() noexcept;
void fence(bool whole_device) noexcept;

// Returns the mode that this host thread was in.
Mode set_mode(Mode mode) noexcept;

template <Mode kMode>
class InMode {
 public:
  __attribute__((always_inline)) InMode() : outer_(set_mode(kMode)) {}
  InMode(const InMode&) = delete;
  InMode& operator=(const InMode&) = delete;
  __attribute__((always_inline)) ~InMode() { set_mode(outer_); }

 private:
  Mode outer_;
};

using Unchecked = InMode<Mode::kOff>;
// Our hipcc starts every kernel with one of these.
using InKernel = InMode<Mode::kKernel>;

}  // namespace gpu
}  // namespace hip_host

#pragma GCC visibility pop

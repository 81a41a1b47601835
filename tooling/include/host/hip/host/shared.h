// Dynamic shared memory: one buffer for each host thread, of which a launch may use the start.
#pragma once

#include "device.h"
#include "watch.h"

namespace hip_host {

struct SharedBuffer {
  alignas(kAlignment) char bytes[kMaxSharedBytes + kAlignment];
};

// Null until a kernel on this host thread has asked for it.
inline thread_local char* shared_buffer = nullptr;

HIP_HOST_OUT_OF_LINE void open_shared() {
  if (!shared_buffer || !running) return;
  const size_t bytes = running->shared_bytes;
  unpoison(shared_buffer, bytes);
  // Not zeros, which would hide a kernel that reads before it writes.
  std::memset(shared_buffer, 0xcd, bytes);
  lay_margin(shared_buffer + bytes, kAsan ? sizeof(SharedBuffer) - bytes : kAlignment);
  watch.add(shared_buffer + bytes, nullptr);
}

inline void check_shared() {
  if (shared_buffer && !margin_intact(shared_buffer + running->shared_bytes, kAlignment)) {
    fault(Blame::kKernel, "a thread wrote past the end of its %zu bytes of dynamic shared memory",
          running->shared_bytes);
  }
}

// The address never changes, so a declaration outside any kernel can be bound to it once.
HIP_HOST_OUT_OF_LINE void* dynamic_shared() {
  if (!shared_buffer) {
    shared_buffer = per_thread<SharedBuffer>().bytes;
    open_shared();
  }
  return shared_buffer;
}

// Our hipcc makes `extern __shared__ T name[]` a reference, and initialises it with this.
template <typename Reference>
Reference dynamic_shared_as() {
  return *static_cast<std::remove_reference_t<Reference>*>(dynamic_shared());
}

}  // namespace hip_host

#define HIP_DYNAMIC_SHARED(type, name) \
  static thread_local type* const name = static_cast<type*>(::hip_host::dynamic_shared());

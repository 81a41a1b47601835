// The library's functions that touch or allocate memory. The linker sends their callers here.
#pragma once

#include "instrumentation.h"

namespace hip_host::gpu {
namespace {

bool is_in_kernel() { return current && current->mode == Mode::kKernel; }

void* note_allocation(void* start, size_t bytes) {
  if (start && is_in_kernel()) add_memory(Memory::kHeap, start, bytes);
  return start;
}

}  // namespace
}  // namespace hip_host::gpu

// workspace/gpu_sanitizer.py reads the names that follow __wrap_ or the two macros below.
#define HIP_HOST_ALLOCATOR(name)                                        \
  void* __real_##name(size_t bytes);                                    \
  [[gnu::weak]] void* __wrap_##name(size_t bytes) {                     \
    return hip_host::gpu::note_allocation(__real_##name(bytes), bytes); \
  }

// A second argument is passed on, for the forms of delete that have one.
#define HIP_HOST_DEALLOCATOR(name)                                          \
  void __real_##name(void* start, size_t bytes);                            \
  [[gnu::weak]] void __wrap_##name(void* start, size_t bytes) {             \
    if (hip_host::gpu::is_in_kernel()) hip_host::gpu::remove_memory(start); \
    __real_##name(start, bytes);                                            \
  }

extern "C" {

HIP_HOST_ALLOCATOR(malloc)
HIP_HOST_ALLOCATOR(_Znwm)
HIP_HOST_ALLOCATOR(_Znam)
HIP_HOST_DEALLOCATOR(free)
HIP_HOST_DEALLOCATOR(_ZdlPv)
HIP_HOST_DEALLOCATOR(_ZdaPv)
HIP_HOST_DEALLOCATOR(_ZdlPvm)
HIP_HOST_DEALLOCATOR(_ZdaPvm)

void* __real_memmove(void* to, const void* from, size_t bytes);
void* __real_memset(void* to, int value, size_t bytes);
int __real_memcmp(const void* one, const void* other, size_t bytes);

[[gnu::weak]] void* __wrap_memmove(void* to, const void* from, size_t bytes) {
  HIP_HOST_CHECK(kRead, from, bytes);
  // With the same caller, the two sides would take each other's shortcut.
  hip_host::gpu::check<hip_host::gpu::Access::kWrite>(
      to, bytes, static_cast<const char*>(__builtin_return_address(0)) - 4);
  return __real_memmove(to, from, bytes);
}

[[gnu::weak]] void* __wrap_memset(void* to, int value, size_t bytes) {
  HIP_HOST_CHECK(kWrite, to, bytes);
  return __real_memset(to, value, bytes);
}

[[gnu::weak]] int __wrap_memcmp(const void* one, const void* other, size_t bytes) {
  HIP_HOST_CHECK(kRead, one, bytes);
  HIP_HOST_CHECK(kRead, other, bytes);
  return __real_memcmp(one, other, bytes);
}

[[gnu::weak, gnu::alias("__wrap_memmove")]] void* __wrap_memcpy(void*, const void*, size_t);
// Clang calls these since release 16.
[[gnu::alias("__wrap_memmove")]] void* __tsan_memcpy(void*, const void*, size_t);
[[gnu::alias("__wrap_memmove")]] void* __tsan_memmove(void*, const void*, size_t);
[[gnu::alias("__wrap_memset")]] void* __tsan_memset(void*, int, size_t);

}  // extern "C"

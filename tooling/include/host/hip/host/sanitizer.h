// What the sanitizers must be told, since they know neither our allocations nor our stacks.
#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define HIP_HOST_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HIP_HOST_ASAN 1
#endif
#endif

#if defined(HIP_HOST_SANITIZE_GPU)
// It uses the instrumentation of ThreadSanitizer, but not the library.
#elif defined(__SANITIZE_THREAD__)
#define HIP_HOST_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HIP_HOST_TSAN 1
#endif
#endif

#ifdef HIP_HOST_ASAN
#include <sanitizer/asan_interface.h>
#endif
#ifdef HIP_HOST_TSAN
// GCC's libtsan has these, but older releases lack their header.
extern "C" {
void* __tsan_get_current_fiber();
void* __tsan_create_fiber(unsigned flags);
void __tsan_destroy_fiber(void* fiber);
void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}
#endif

namespace hip_host {

#ifdef HIP_HOST_ASAN
inline constexpr bool kAsan = true;
inline void poison(const void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void unpoison(const void* start, size_t bytes) {
  __asan_unpoison_memory_region(start, bytes);
}
#else
inline constexpr bool kAsan = false;
inline void poison(const void*, size_t) {}
inline void unpoison(const void*, size_t) {}
#endif

// Whether a sanitizer stops a kernel's thread at the moment when it touches a margin.
#ifdef HIP_HOST_SANITIZE_GPU
inline constexpr bool kMarginsAreWatched = true;
#else
inline constexpr bool kMarginsAreWatched = kAsan;
#endif

}  // namespace hip_host

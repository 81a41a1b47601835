// The functions that instrumented code calls. They take the place of ThreadSanitizer's library.
#pragma once

#include "accesses.h"

#define HIP_HOST_CHECK(access, address, bytes) \
  hip_host::gpu::check<hip_host::gpu::Access::access>(address, bytes, __builtin_return_address(0))

#define HIP_HOST_ACCESS(name, access, bytes) \
  void __tsan_##name##bytes(void* address) { HIP_HOST_CHECK(access, address, bytes); }

#define HIP_HOST_ACCESSES(bytes)                                 \
  HIP_HOST_ACCESS(read, kRead, bytes)                            \
  HIP_HOST_ACCESS(write, kWrite, bytes)                          \
  HIP_HOST_ACCESS(unaligned_read, kRead, bytes)                  \
  HIP_HOST_ACCESS(unaligned_write, kWrite, bytes)                \
  HIP_HOST_ACCESS(volatile_read, kVolatileRead, bytes)           \
  HIP_HOST_ACCESS(volatile_write, kVolatileWrite, bytes)         \
  HIP_HOST_ACCESS(unaligned_volatile_read, kVolatileRead, bytes) \
  HIP_HOST_ACCESS(unaligned_volatile_write, kVolatileWrite, bytes)

// An atomic that releases is a fence too.
#define HIP_HOST_WRITES_ATOMICALLY(order)                          \
  if ((order & 7) >= __ATOMIC_RELEASE) hip_host::gpu::fence(true); \
  HIP_HOST_CHECK(kAtomicWrite, at, sizeof *at)

#define HIP_HOST_UPDATE(bits, T, name, builtin)                        \
  T __tsan_atomic##bits##_##name(volatile T* at, T value, int order) { \
    HIP_HOST_WRITES_ATOMICALLY(order);                                 \
    return builtin(at, value, __ATOMIC_SEQ_CST);                       \
  }

#define HIP_HOST_COMPARE(expected)             \
  HIP_HOST_CHECK(kAtomicRead, at, sizeof *at); \
  if (*at == *expected) {                      \
    HIP_HOST_WRITES_ATOMICALLY(order);         \
  }                                            \
  [[maybe_unused]] const bool swapped =        \
      __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

#define HIP_HOST_SWAP(bits, T, strength)                                                 \
  int __tsan_atomic##bits##_compare_exchange_##strength(volatile T* at, T* old, T value, \
                                                        int order, int) {                \
    HIP_HOST_COMPARE(old);                                                               \
    return swapped;                                                                      \
  }

#define HIP_HOST_ATOMICS(bits, T)                                                                \
  T __tsan_atomic##bits##_load(const volatile T* at, int) {                                      \
    HIP_HOST_CHECK(kAtomicRead, at, sizeof *at);                                                 \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                                \
  }                                                                                              \
  void __tsan_atomic##bits##_store(volatile T* at, T value, int order) {                         \
    HIP_HOST_WRITES_ATOMICALLY(order);                                                           \
    __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                               \
  }                                                                                              \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* at, T old, T value, int order, int) { \
    HIP_HOST_COMPARE(&old);                                                                      \
    return old;                                                                                  \
  }                                                                                              \
  HIP_HOST_SWAP(bits, T, strong)                                                                 \
  HIP_HOST_SWAP(bits, T, weak)                                                                   \
  HIP_HOST_UPDATE(bits, T, exchange, __atomic_exchange_n)                                        \
  HIP_HOST_UPDATE(bits, T, fetch_add, __atomic_fetch_add)                                        \
  HIP_HOST_UPDATE(bits, T, fetch_sub, __atomic_fetch_sub)                                        \
  HIP_HOST_UPDATE(bits, T, fetch_and, __atomic_fetch_and)                                        \
  HIP_HOST_UPDATE(bits, T, fetch_or, __atomic_fetch_or)                                          \
  HIP_HOST_UPDATE(bits, T, fetch_xor, __atomic_fetch_xor)                                        \
  HIP_HOST_UPDATE(bits, T, fetch_nand, __atomic_fetch_nand)

extern "C" {

HIP_HOST_ACCESSES(1)
HIP_HOST_ACCESSES(2)
HIP_HOST_ACCESSES(4)
HIP_HOST_ACCESSES(8)
HIP_HOST_ACCESSES(16)
HIP_HOST_ATOMICS(8, unsigned char)
HIP_HOST_ATOMICS(16, unsigned short)
HIP_HOST_ATOMICS(32, unsigned)
HIP_HOST_ATOMICS(64, unsigned long)

void __tsan_read_range(void* start, size_t bytes) { HIP_HOST_CHECK(kRead, start, bytes); }
void __tsan_write_range(void* start, size_t bytes) { HIP_HOST_CHECK(kWrite, start, bytes); }

void __tsan_atomic_thread_fence(int order) {
  if (order >= __ATOMIC_RELEASE) hip_host::gpu::fence(true);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __tsan_atomic_signal_fence(int) {}
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit(void*) {}
void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void**, void*) {}

}  // extern "C"

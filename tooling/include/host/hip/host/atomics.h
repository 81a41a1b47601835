// Atomics and fences. They are real ones: kernels from several host threads may share memory.
#pragma once

#include <type_traits>

#include "checks.h"

namespace hip_host {

// Only the address decides the type, as in `atomicAdd(&unsigned_count, 1)`.
template <typename T>
using Operand = std::common_type_t<T>;

template <typename T, typename Change>
HIP_HOST_IN_CALLER T update_atomically(T* address, Change change) {
  T old, next;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  do {
    next = change(old);
  } while (
      !__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return old;
}

}  // namespace hip_host

#define HIP_HOST_ATOMIC(name, result)                                                    \
  template <typename T>                                                                  \
  HIP_HOST_IN_CALLER T name(T* address, hip_host::Operand<T> value) {                    \
    return hip_host::update_atomically(address, [value](T old) -> T { return result; }); \
  }

HIP_HOST_ATOMIC(atomicMin, value < old ? value : old)
HIP_HOST_ATOMIC(atomicMax, value > old ? value : old)
HIP_HOST_ATOMIC(atomicAnd, (old & value))
HIP_HOST_ATOMIC(atomicOr, old | value)
HIP_HOST_ATOMIC(atomicXor, old ^ value)
HIP_HOST_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
HIP_HOST_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

#undef HIP_HOST_ATOMIC

template <typename T>
HIP_HOST_IN_CALLER T atomicAdd(T* address, hip_host::Operand<T> value) {
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
  } else {
    return hip_host::update_atomically(address, [value](T old) { return old + value; });
  }
}

template <typename T>
HIP_HOST_IN_CALLER T atomicSub(T* address, hip_host::Operand<T> value) {
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_sub(address, value, __ATOMIC_RELAXED);
  } else {
    return atomicAdd(address, -value);
  }
}

template <typename T>
HIP_HOST_IN_CALLER T atomicExch(T* address, hip_host::Operand<T> value) {
  return hip_host::update_atomically(address, [value](T) { return value; });
}

template <typename T>
HIP_HOST_IN_CALLER T atomicCAS(T* address, hip_host::Operand<T> expected,
                               hip_host::Operand<T> value) {
  __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

// Every scope is the whole system here.
#define atomicAdd_system atomicAdd
#define atomicSub_system atomicSub
#define atomicExch_system atomicExch
#define atomicMin_system atomicMin
#define atomicMax_system atomicMax
#define atomicAnd_system atomicAnd
#define atomicOr_system atomicOr
#define atomicXor_system atomicXor
#define atomicCAS_system atomicCAS
#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd
#define atomicAddNoRet atomicAdd

#ifdef HIP_HOST_SANITIZE_GPU
inline void __threadfence() { hip_host::gpu::fence(true); }
inline void __threadfence_block() { hip_host::gpu::fence(false); }
#else
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
#endif
inline void __threadfence_system() { __threadfence(); }

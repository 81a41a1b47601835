// Integer and bit intrinsics, reinterpreting casts, loads and clocks.
#pragma once

#include <time.h>

#include <cstdint>
#include <cstring>

#include "checks.h"
#include "language.h"

#include "../../../portable/bit_fields.h"

namespace hip_host {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

template <typename To, typename From>
To same_bits(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

inline uint64_t joined(unsigned low, unsigned high) { return uint64_t{high} << 32 | low; }

}  // namespace hip_host

inline unsigned __popc(unsigned x) { return static_cast<unsigned>(__builtin_popcount(x)); }
inline unsigned __popcll(unsigned long long x) {
  return static_cast<unsigned>(__builtin_popcountll(x));
}
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __ffs(unsigned x) { return x ? static_cast<unsigned>(__builtin_ctz(x)) + 1 : 0; }
inline unsigned __ffsll(unsigned long long x) {
  return x ? static_cast<unsigned>(__builtin_ctzll(x)) + 1 : 0;
}

inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
inline unsigned __brev(unsigned x) { return static_cast<unsigned>(__brevll(x) >> 32); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    result |=
        static_cast<unsigned>(hip_host::joined(low, high) >> 8 * (selectors >> 4 * i & 7) & 0xff)
        << 8 * i;
  }
  return result;
}

// The forms with a c clamp the shift to 32, and the others wrap it.
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(hip_host::joined(low, high) << (shift < 32 ? shift : 32) >> 32);
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>(hip_host::joined(low, high) >> (shift < 32 ? shift : 32));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline int __hadd(int x, int y) { return static_cast<int>((int64_t{x} + y) >> 1); }
inline int __rhadd(int x, int y) { return static_cast<int>((int64_t{x} + y + 1) >> 1); }
inline unsigned __uhadd(unsigned x, unsigned y) {
  return static_cast<unsigned>((uint64_t{x} + y) >> 1);
}
inline unsigned __urhadd(unsigned x, unsigned y) {
  return static_cast<unsigned>((uint64_t{x} + y + 1) >> 1);
}

inline int __mul24(int x, int y) {
  const auto low = [](int all) { return int64_t{(all & 0xffffff) ^ 0x800000} - 0x800000; };
  return static_cast<int>(low(x) * low(y));
}
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mulhi(int x, int y) { return static_cast<int>(int64_t{x} * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) {
  return static_cast<unsigned>(uint64_t{x} * y >> 32);
}
inline long long __mul64hi(long long x, long long y) {
  return static_cast<long long>(hip_host::Wide{x} * y >> 64);
}
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned long long>(hip_host::UnsignedWide{x} * y >> 64);
}

inline unsigned __usad(unsigned x, unsigned y, unsigned sum) {
  return sum + (x > y ? x - y : y - x);
}
inline unsigned __sad(int x, int y, unsigned sum) {
  return sum + static_cast<unsigned>(x > y ? int64_t{x} - y : int64_t{y} - x);
}

inline int __float_as_int(float x) { return hip_host::same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return hip_host::same_bits<unsigned>(x); }
inline float __int_as_float(int x) { return hip_host::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return hip_host::same_bits<float>(x); }
inline long long __double_as_longlong(double x) { return hip_host::same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return hip_host::same_bits<double>(x); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return hip_host::same_bits<double>(
      hip_host::joined(static_cast<unsigned>(low), static_cast<unsigned>(high)));
}

template <typename T>
HIP_HOST_IN_CALLER T __ldg(const T* address) {
  return *address;
}

// Nanoseconds. clock() stays the C library's, which counts microseconds of CPU time.
inline long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}
inline long long wall_clock64() { return clock64(); }
inline long long __clock64() { return clock64(); }
inline long long __clock() { return clock64(); }

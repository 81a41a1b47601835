// Arithmetic and conversions that name their rounding: to nearest, to zero, up or down.
#pragma once

#include <fenv.h>
#include <math.h>

#include <limits>

namespace hip_host {

// The volatile values keep the compiler from moving, folding or fusing the operation.
template <typename Result, typename T, typename Operation>
Result rounded(int mode, Operation operation, T a, T b = 0, T c = 0) {
  const volatile T x = a, y = b, z = c;
  if (mode != FE_TONEAREST) fesetround(mode);
  const volatile Result result = operation(x, y, z);
  if (mode != FE_TONEAREST) fesetround(FE_TONEAREST);
  return result;
}

// As on a GPU, what is out of range saturates, and NaN is 0.
template <typename Integer>
Integer to_integer(int mode, double x) {
  using Limits = std::numeric_limits<Integer>;
  x = mode == FE_TONEAREST  ? rint(x)
      : mode == FE_UPWARD   ? ceil(x)
      : mode == FE_DOWNWARD ? floor(x)
                            : trunc(x);
  if (x >= static_cast<double>(Limits::max())) return Limits::max();
  if (x <= static_cast<double>(Limits::min())) return Limits::min();
  return x == x ? static_cast<Integer>(x) : 0;
}

#define HIP_HOST_OPERATION(Name, result)                                                   \
  struct Name {                                                                            \
    template <typename T>                                                                  \
    T operator()([[maybe_unused]] T x, [[maybe_unused]] T y, [[maybe_unused]] T z) const { \
      return result;                                                                       \
    }                                                                                      \
  };

HIP_HOST_OPERATION(Same, x)
HIP_HOST_OPERATION(Sum, x + y)
HIP_HOST_OPERATION(Difference, x - y)
HIP_HOST_OPERATION(Product, (x * y))
HIP_HOST_OPERATION(Quotient, x / y)
HIP_HOST_OPERATION(Reciprocal, 1 / x)
HIP_HOST_OPERATION(Root, std::sqrt(x))
HIP_HOST_OPERATION(Fused, std::fma(x, y, z))

#undef HIP_HOST_OPERATION

}  // namespace hip_host

// They are templates only so that they cost little to compile until they are used.
#define HIP_HOST_MODES(define, name, ...)                                                    \
  define(name##_rn, FE_TONEAREST, __VA_ARGS__) define(name##_rz, FE_TOWARDZERO, __VA_ARGS__) \
      define(name##_ru, FE_UPWARD, __VA_ARGS__) define(name##_rd, FE_DOWNWARD, __VA_ARGS__)

#define HIP_HOST_OF_1(name, mode, Result, T, Operation)          \
  template <typename R = Result>                                 \
  R name(T x) {                                                  \
    return hip_host::rounded<R>(mode, hip_host::Operation{}, x); \
  }
#define HIP_HOST_OF_2(name, mode, T, Operation)                     \
  template <typename R = T>                                         \
  R name(T x, T y) {                                                \
    return hip_host::rounded<R>(mode, hip_host::Operation{}, x, y); \
  }
#define HIP_HOST_OF_3(name, mode, T, Operation)                        \
  template <typename R = T>                                            \
  R name(T x, T y, T z) {                                              \
    return hip_host::rounded<R>(mode, hip_host::Operation{}, x, y, z); \
  }
#define HIP_HOST_TO_INTEGER(name, mode, Integer, T) \
  template <typename R = Integer>                   \
  R name(T x) {                                     \
    return hip_host::to_integer<R>(mode, x);        \
  }

#define HIP_HOST_ARITHMETIC(prefix, T)                         \
  HIP_HOST_MODES(HIP_HOST_OF_2, prefix##add, T, Sum)           \
  HIP_HOST_MODES(HIP_HOST_OF_2, prefix##sub, T, Difference)    \
  HIP_HOST_MODES(HIP_HOST_OF_2, prefix##mul, T, Product)       \
  HIP_HOST_MODES(HIP_HOST_OF_2, prefix##div, T, Quotient)      \
  HIP_HOST_MODES(HIP_HOST_OF_1, prefix##rcp, T, T, Reciprocal) \
  HIP_HOST_MODES(HIP_HOST_OF_1, prefix##sqrt, T, T, Root)

#define HIP_HOST_CONVERSIONS(name, Integer)                             \
  HIP_HOST_MODES(HIP_HOST_TO_INTEGER, __float2##name, Integer, float)   \
  HIP_HOST_MODES(HIP_HOST_TO_INTEGER, __double2##name, Integer, double) \
  HIP_HOST_MODES(HIP_HOST_OF_1, __##name##2float, float, Integer, Same) \
  HIP_HOST_MODES(HIP_HOST_OF_1, __##name##2double, double, Integer, Same)

HIP_HOST_ARITHMETIC(__f, float)
HIP_HOST_ARITHMETIC(__d, double)
HIP_HOST_MODES(HIP_HOST_OF_3, __fmaf, float, Fused)
HIP_HOST_MODES(HIP_HOST_OF_3, __fma, double, Fused)
HIP_HOST_MODES(HIP_HOST_OF_1, __double2float, float, double, Same)
HIP_HOST_CONVERSIONS(int, int)
HIP_HOST_CONVERSIONS(uint, unsigned)
HIP_HOST_CONVERSIONS(ll, long long)
HIP_HOST_CONVERSIONS(ull, unsigned long long)

inline float __frsqrt_rn(float x) { return static_cast<float>(1 / sqrtl(x)); }

#undef HIP_HOST_CONVERSIONS
#undef HIP_HOST_ARITHMETIC
#undef HIP_HOST_TO_INTEGER
#undef HIP_HOST_OF_3
#undef HIP_HOST_OF_2
#undef HIP_HOST_OF_1
#undef HIP_HOST_MODES

// The device's maths functions that the C library lacks.
//
// Each is a template, so that a function of the same name in the program or in a newer C library
// wins over it, and so that it costs little to compile until it is used.
#pragma once

#include <math.h>

#include <type_traits>

namespace hip_host {

inline constexpr long double kPi = 3.14159265358979323846264338327950288L;

template <typename A, typename B>
using Number = std::enable_if_t<(std::is_arithmetic_v<A> || std::is_enum_v<A>) &&
                                    (std::is_arithmetic_v<B> || std::is_enum_v<B>),
                                decltype(std::declval<A>() + std::declval<B>())>;

// sin(pi * (x + quarters / 2)), exact at the multiples of one half.
inline double sin_of_turns(double x, int quarters) {
  if (!std::isfinite(x)) return NAN;
  int quadrant = 0;
  const long double angle = kPi * remquo(x, 0.5, &quadrant);
  quadrant = (quadrant + quarters) & 3;
  const long double size = quadrant & 1 ? cosl(angle) : sinl(angle);
  return static_cast<double>(quadrant & 2 ? 0 - size : size);
}

// The x at which erfc is `y`, for y up to 1. On the logarithm, Newton's method cannot overshoot.
inline long double inverse_tail(long double y) {
  if (!(y > 0)) return y == 0 ? INFINITY : NAN;
  long double x = sqrtl(-logl(y));
  for (int step = 0; step < 12; ++step) {
    const long double tail = erfcl(x);
    x += logl(tail / y) * tail * expl(x * x) * sqrtl(kPi) / 2;
  }
  return x;
}

inline long double inverse_erfc(long double y) {
  return y > 1 ? -inverse_tail(2 - y) : inverse_tail(y);
}

inline long double inverse_erf(long double y) {
  if (!(fabsl(y) < 0.5L)) return copysignl(inverse_tail(1 - fabsl(y)), y);
  long double x = y;
  for (int step = 0; step < 8; ++step) x -= (erfl(x) - y) * expl(x * x) * sqrtl(kPi) / 2;
  return x;
}

inline long double scaled_erfc(long double x) {
  if (!(x > 50)) return expl(x * x) * erfcl(x);
  long double sum = 1, term = 1;
  for (int k = 1; k < 10; ++k) sum += term *= (1 - 2 * k) / (2 * x * x);
  return sum / (x * sqrtl(kPi));
}

// The modified Bessel function of the first kind, of order 0 or 1.
inline long double bessel_i(int order, long double x) {
  long double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; fabsl(term) > fabsl(sum) * 1e-20L; ++k)
    sum += term *= x * x / 4 / k / (k + order);
  return sum;
}

template <typename T>
long double length(int count, const T* values) {
  long double sum = 0;
  for (int i = 0; i < count; ++i) sum = hypotl(sum, values[i]);
  return sum;
}

}  // namespace hip_host

template <typename A, typename B>
constexpr hip_host::Number<A, B> min(A a, B b) {
  const hip_host::Number<A, B> x = a, y = b;
  return y < x || x != x ? y : x;
}

template <typename A, typename B>
constexpr hip_host::Number<A, B> max(A a, B b) {
  const hip_host::Number<A, B> x = a, y = b;
  return y > x || x != x ? y : x;
}

// Defines name for double and name##f for float. `T` is the one or the other.
#define HIP_HOST_MATHS(name, parameters, ...)              \
  template <typename Result = double, typename T = Result> \
  Result name parameters {                                 \
    return static_cast<Result>(__VA_ARGS__);               \
  }                                                        \
  template <typename Result = float, typename T = Result>  \
  Result name##f parameters {                              \
    return static_cast<Result>(__VA_ARGS__);               \
  }
// Arguments convert to T, and do not decide it.
#define HIP_HOST_T std::common_type_t<T>

HIP_HOST_MATHS(rsqrt, (HIP_HOST_T x), 1 / sqrt(double{x}))
HIP_HOST_MATHS(rcbrt, (HIP_HOST_T x), 1 / cbrtl(x))
HIP_HOST_MATHS(sinpi, (HIP_HOST_T x), hip_host::sin_of_turns(x, 0))
HIP_HOST_MATHS(cospi, (HIP_HOST_T x), hip_host::sin_of_turns(x, 1))
HIP_HOST_MATHS(erfinv, (HIP_HOST_T x), hip_host::inverse_erf(x))
HIP_HOST_MATHS(erfcinv, (HIP_HOST_T x), hip_host::inverse_erfc(x))
HIP_HOST_MATHS(erfcx, (HIP_HOST_T x), hip_host::scaled_erfc(x))
HIP_HOST_MATHS(normcdf, (HIP_HOST_T x), erfcl(-x / sqrtl(2)) / 2)
HIP_HOST_MATHS(normcdfinv, (HIP_HOST_T x), -sqrtl(2) * hip_host::inverse_erfc(2.0L * x))
HIP_HOST_MATHS(cyl_bessel_i0, (HIP_HOST_T x), hip_host::bessel_i(0, x))
HIP_HOST_MATHS(cyl_bessel_i1, (HIP_HOST_T x), hip_host::bessel_i(1, x))
HIP_HOST_MATHS(fdivide, (HIP_HOST_T x, HIP_HOST_T y), x / y)
HIP_HOST_MATHS(rhypot, (HIP_HOST_T x, HIP_HOST_T y), 1 / hypotl(x, y))
HIP_HOST_MATHS(norm3d, (HIP_HOST_T x, HIP_HOST_T y, HIP_HOST_T z), hypotl(hypotl(x, y), z))
HIP_HOST_MATHS(rnorm3d, (HIP_HOST_T x, HIP_HOST_T y, HIP_HOST_T z), 1 / hypotl(hypotl(x, y), z))
HIP_HOST_MATHS(norm4d, (HIP_HOST_T x, HIP_HOST_T y, HIP_HOST_T z, HIP_HOST_T w),
               hypotl(hypotl(x, y), hypotl(z, w)))
HIP_HOST_MATHS(rnorm4d, (HIP_HOST_T x, HIP_HOST_T y, HIP_HOST_T z, HIP_HOST_T w),
               1 / hypotl(hypotl(x, y), hypotl(z, w)))
HIP_HOST_MATHS(norm, (int count, const HIP_HOST_T* values), hip_host::length(count, values))
HIP_HOST_MATHS(rnorm, (int count, const HIP_HOST_T* values), 1 / hip_host::length(count, values))

#undef HIP_HOST_T
#undef HIP_HOST_MATHS

template <typename T>
void sincospi(std::common_type_t<T> x, T* sine, T* cosine) {
  *sine = sinpi<T>(x);
  *cosine = cospi<T>(x);
}

template <typename = void>
void sincospif(float x, float* sine, float* cosine) {
  sincospi(x, sine, cosine);
}

template <typename = void>
float __saturatef(float x) {
  return x > 1 ? 1 : x > 0 ? x : 0;
}

// The fast forms are as exact as the others here. glibc declares these names, but lacks the code.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __fdividef fdividef
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sincosf sincosf
#define __sinf sinf
#define __tanf tanf

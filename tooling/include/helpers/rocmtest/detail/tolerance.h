// How far a number may be from its reference, and which elements of a range are further.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <type_traits>

namespace test {

// Made by the four functions below, and added up: absolute(1e-6) + relative(1e-4).
struct Tolerance {
  double absolute;
  double relative;
  double ulps;
  bool equal_nans;
};

constexpr Tolerance absolute(double distance) { return {distance, 0, 0, false}; }
// A fraction of the expected value.
constexpr Tolerance relative(double fraction) { return {0, fraction, 0, false}; }
// Steps of the actual values' type, as wide as they are at the expected value.
constexpr Tolerance ulps(double count) { return {0, 0, count, false}; }
// Without this a NaN never passes, since two of them often mean that the input was bad.
constexpr Tolerance equal_nans() { return {0, 0, 0, true}; }

constexpr Tolerance operator+(Tolerance a, Tolerance b) {
  return {a.absolute + b.absolute, a.relative + b.relative, a.ulps + b.ulps,
          a.equal_nans || b.equal_nans};
}

namespace detail {

enum class Number { kFinite, kInfinite, kNan };

// By its bits, through a volatile: under -ffast-math the compiler takes every number for finite.
inline Number classify(long double value) {
  const double narrow = static_cast<double>(value);
  uint64_t copy;
  __builtin_memcpy(&copy, &narrow, sizeof copy);
  const volatile uint64_t bits = copy;
  const uint64_t magnitude = bits << 1, infinity = uint64_t{0x7ff} << 53;
  if (magnitude < infinity) return Number::kFinite;
  return magnitude == infinity ? Number::kInfinite : Number::kNan;
}

inline bool is_valid(Tolerance tolerance) {
  for (const double part : {tolerance.absolute, tolerance.relative, tolerance.ulps}) {
    if (classify(part) != Number::kFinite || part < 0) return false;
  }
  return true;
}

// The distance from `magnitude` to the next T.
template <typename T>
long double step_at(long double magnitude) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    return 1;
  } else {
    int exponent = Limits::min_exponent;
    if (magnitude >= Limits::min()) __builtin_frexpl(magnitude, &exponent);
    return __builtin_ldexpl(1, exponent - Limits::digits);
  }
}

struct Difference {
  size_t index;
  long double actual;
  long double expected;
  long double allowed;
  // How far past its tolerance it is. One that is not finite is past all others.
  long double excess;
};

template <typename T>
Difference difference(size_t index, T value, long double expected, Tolerance tolerance) {
  static_assert(std::is_arithmetic_v<T>, "CHECK_NEAR compares numbers; convert these to float");
  const long double actual = value;
  const Number got = classify(actual), wanted = classify(expected);
  long double allowed = tolerance.absolute;
  if (wanted == Number::kFinite) {
    const long double magnitude = __builtin_fabsl(expected);
    allowed += tolerance.relative * magnitude;
    if (tolerance.ulps > 0) allowed += tolerance.ulps * step_at<T>(magnitude);
    if (got == Number::kFinite) {
      return {index, actual, expected, allowed, __builtin_fabsl(actual - expected) - allowed};
    }
  }
  const bool same =
      got == wanted && (got == Number::kNan ? tolerance.equal_nans : actual == expected);
  return {index, actual, expected, allowed, same ? 0 : std::numeric_limits<long double>::max()};
}

struct Differences {
  size_t count = 0;
  // The first, among equals.
  Difference worst{};

  void add(const Difference& next) {
    if (next.excess <= 0) return;
    if (next.excess > worst.excess) worst = next;
    ++count;
  }
};

}  // namespace detail
}  // namespace test

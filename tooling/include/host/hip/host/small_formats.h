// Conversions to and from the two formats of 16 bits. Every one is correctly rounded.
#pragma once

#include "intrinsics.h"
#include "rounding.h"

namespace hip_host {

// `near` is a value rounded to a double, and `error` is what that lost. If it lost anything, the
// result is the neighbour with an odd last bit, which rounds to 16 bits as the exact value would.
inline double rounded_to_odd(double near, long double error) {
  uint64_t bits = same_bits<uint64_t>(near);
  if ((error > 0 || error < 0) && !(bits & 1)) bits += (error > 0) == (near > 0) ? 1 : -1;
  return same_bits<double>(bits);
}

template <typename Number>
double nearly_exact(Number value) {
  const auto near = static_cast<double>(value);
  if constexpr (std::numeric_limits<Number>::digits <= 53) return near;
  return rounded_to_odd(near, static_cast<long double>(value) - near);
}

// The product of two small numbers is exact, and Knuth's two-sum gives the error of the sum.
inline double nearly_exact_fma(double a, double b, double c) {
  const volatile double product = a * b, sum = product + c, part = sum - product, rest = sum - part;
  const volatile double of_product = product - rest, of_c = c - part;
  return rounded_to_odd(sum, of_product + of_c);
}

template <int kFractionBits>
struct SmallFormat {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr unsigned kInfinity = 0x7fff >> kFractionBits << kFractionBits;

  // The mode is one of <fenv.h>'s.
  static unsigned short encode(double value, int mode = FE_TONEAREST) {
    const uint64_t bits = same_bits<uint64_t>(value), size = bits << 1 >> 1;
    const unsigned sign = bits >> 63 << 15;
    constexpr uint64_t kOne = uint64_t{1} << 52, kAllOnes = 0x7ff * kOne;
    if (size > kAllOnes) return static_cast<unsigned short>(sign | 0x7fff);
    if (size == kAllOnes || !size)
      return static_cast<unsigned short>(sign | (size ? kInfinity : 0));
    const int exponent = static_cast<int>(size >> 52) - 1023 + kBias;
    const int lost_below = exponent < 1 ? 1 - exponent : 0,
              wanted = 52 - kFractionBits + lost_below;
    const int shift = wanted < 63 ? wanted : 63;
    const uint64_t digits = size % kOne + kOne, half = uint64_t{1} << (shift - 1);
    const uint64_t kept = digits >> shift, rest = digits % (2 * half);
    const bool is_outward = mode == (sign ? FE_DOWNWARD : FE_UPWARD);
    const bool goes_up = mode == FE_TONEAREST ? rest + (kept & 1) > half : is_outward && rest;
    // The leading digit, and any carry, add to the exponent.
    const uint64_t result =
        (static_cast<uint64_t>(exponent + lost_below - 1) << kFractionBits) + kept + goes_up;
    const unsigned largest = kInfinity - !(mode == FE_TONEAREST || is_outward);
    return static_cast<unsigned short>(sign | (result < largest ? result : largest));
  }

  static float decode(unsigned bits) {
    if constexpr (kBias == 127) return same_bits<float>(bits << 16);
    const unsigned size = bits & 0x7fff, moved = size << (23 - kFractionBits);
    const float value = size >= kInfinity       ? same_bits<float>(moved | 0x7f800000)
                        : size >> kFractionBits ? same_bits<float>(moved + ((127 - kBias) << 23))
                                                : static_cast<float>(size) * 0x1p-24f;
    return bits >> 15 ? -value : value;
  }
};

template <typename T>
using IfNumber = std::enable_if_t<std::is_arithmetic_v<T>>;

}  // namespace hip_host

// hip_bfloat16, the older of AMD's two types for the upper half of a float.
#pragma once

#include <cstdint>
#include <cstring>
#include <ostream>

#define HIP_EITHER __host__ __device__ inline

struct hip_bfloat16 {
  enum truncate_t { truncate };

  uint16_t data;

  hip_bfloat16() = default;
  explicit HIP_EITHER hip_bfloat16(float value) : data(upper_half(value, true)) {}
  HIP_EITHER hip_bfloat16(float value, truncate_t) : data(upper_half(value, false)) {}
  HIP_EITHER hip_bfloat16& operator=(float value) { return *this = hip_bfloat16(value); }

  HIP_EITHER operator float() const {
    const uint32_t bits = uint32_t{data} << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
  }

  static HIP_EITHER hip_bfloat16 round_to_bfloat16(float value) { return hip_bfloat16(value); }
  static HIP_EITHER hip_bfloat16 round_to_bfloat16(float value, truncate_t) {
    return {value, truncate};
  }

 private:
  // A NaN stays one, even if all its digits are in the lower half. Ties go to the even neighbour.
  static HIP_EITHER uint16_t upper_half(float value, bool to_nearest) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (bits << 1 > 0xff000000) return static_cast<uint16_t>(bits >> 16 | (bits << 16 != 0));
    return static_cast<uint16_t>((to_nearest ? bits + 0x7fff + (bits >> 16 & 1) : bits) >> 16);
  }
};

#define HIP_ARITHMETIC(op, assign)                                      \
  HIP_EITHER hip_bfloat16 operator op(hip_bfloat16 a, hip_bfloat16 b) { \
    return hip_bfloat16(float(a) op float(b));                          \
  }                                                                     \
  HIP_EITHER hip_bfloat16& operator assign(hip_bfloat16& a, hip_bfloat16 b) { return a = a op b; }
#define HIP_STEP(step, op)                                                                     \
  HIP_EITHER hip_bfloat16& operator step(hip_bfloat16& a) { return a = a op hip_bfloat16(1); } \
  HIP_EITHER hip_bfloat16 operator step(hip_bfloat16& a, int) {                                \
    const hip_bfloat16 before = a;                                                             \
    step a;                                                                                    \
    return before;                                                                             \
  }

// Comparisons go through the conversion to float.
HIP_ARITHMETIC(+, +=)
HIP_ARITHMETIC(-, -=)
HIP_ARITHMETIC(*, *=)
HIP_ARITHMETIC(/, /=)
HIP_STEP(++, +)
HIP_STEP(--, -)

HIP_EITHER hip_bfloat16 operator+(hip_bfloat16 a) { return a; }
HIP_EITHER hip_bfloat16 operator-(hip_bfloat16 a) { return hip_bfloat16(-float(a)); }
inline std::ostream& operator<<(std::ostream& stream, hip_bfloat16 a) { return stream << float(a); }

namespace std {

HIP_EITHER bool isnan(hip_bfloat16 a) { return (a.data & 0x7fff) > 0x7f80; }
HIP_EITHER bool isinf(hip_bfloat16 a) { return (a.data & 0x7fff) == 0x7f80; }

}  // namespace std

#undef HIP_STEP
#undef HIP_ARITHMETIC
#undef HIP_EITHER

// The intrinsics and the maths of a type from small_types.h, whose macros this file ends.

#define HIP_BINARY(name, pair_name, result)                          \
  inline HIP_SMALL name(HIP_SMALL a, HIP_SMALL b) { return result; } \
  inline HIP_PAIR pair_name(HIP_PAIR a, HIP_PAIR b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define HIP_TERNARY(name, pair_name, result)                                      \
  inline HIP_SMALL name(HIP_SMALL a, HIP_SMALL b, HIP_SMALL c) { return result; } \
  inline HIP_PAIR pair_name(HIP_PAIR a, HIP_PAIR b, HIP_PAIR c) {                 \
    return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)};                            \
  }
#define HIP_UNARY(name, pair_name, result)              \
  inline HIP_SMALL name(HIP_SMALL a) { return result; } \
  inline HIP_PAIR pair_name(HIP_PAIR a) { return {name(a.x), name(a.y)}; }
#define HIP_ARITHMETIC(name, op)                      \
  HIP_BINARY(__h##name, __h##name##2, a op b)         \
  HIP_BINARY(__h##name##_rn, __h##name##2_rn, a op b) \
  HIP_BINARY(__h##name##_sat, __h##name##2_sat, __saturatef(a op b))

HIP_ARITHMETIC(add, +)
HIP_ARITHMETIC(sub, -)
HIP_ARITHMETIC(mul, *)
HIP_BINARY(__hdiv, __h2div, a / b)
HIP_BINARY(__hmax, __hmax2, fmaxf(a, b))
HIP_BINARY(__hmin, __hmin2, fminf(a, b))
HIP_BINARY(__hmax_nan, __hmax2_nan, a != a ? a : b != b ? b : __hmax(a, b))
HIP_BINARY(__hmin_nan, __hmin2_nan, a != a ? a : b != b ? b : __hmin(a, b))
HIP_TERNARY(__hfma, __hfma2, hip_host::nearly_exact_fma(a, b, c))
HIP_TERNARY(__hfma_sat, __hfma2_sat, __saturatef(__hfma(a, b, c)))
HIP_UNARY(__hneg, __hneg2, -a)
HIP_UNARY(__habs, __habs2, a.__x >> 15 ? -a : a)

// The forms that end with u also hold if an operand is NaN.
#define HIP_TEST(name, result)                                       \
  inline bool __h##name(HIP_SMALL a, HIP_SMALL b) { return result; } \
  inline HIP_PAIR __h##name##2(HIP_PAIR a, HIP_PAIR b) {             \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};               \
  }                                                                  \
  inline bool __hb##name##2(HIP_PAIR a, HIP_PAIR b) {                \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);               \
  }
#define HIP_TESTS(name, result) \
  HIP_TEST(name, result) HIP_TEST(name##u, a != a || b != b || (result))

HIP_TESTS(eq, a == b)
HIP_TESTS(ne, a<b || a> b)
HIP_TESTS(lt, a < b)
HIP_TESTS(le, a <= b)
HIP_TESTS(gt, a > b)
HIP_TESTS(ge, a >= b)

inline bool __hisnan(HIP_SMALL a) { return a != a; }
inline HIP_PAIR __hisnan2(HIP_PAIR a) { return {__hisnan(a.x), __hisnan(a.y)}; }
// It is -1 for negative infinity.
inline int __hisinf(HIP_SMALL a) {
  return __habs(a).__x != HIP_FORMAT::kInfinity ? 0 : a.__x >> 15 ? -1 : 1;
}
inline HIP_PAIR __hisinf2(HIP_PAIR a) { return {__hisinf(a.x) != 0, __hisinf(a.y) != 0}; }

#define HIP_MATHS(name) HIP_UNARY(h##name, h2##name, name(static_cast<double>(a)))

HIP_MATHS(ceil)
HIP_MATHS(cos)
HIP_MATHS(exp)
HIP_MATHS(exp10)
HIP_MATHS(exp2)
HIP_MATHS(floor)
HIP_MATHS(log)
HIP_MATHS(log10)
HIP_MATHS(log2)
HIP_MATHS(rint)
HIP_MATHS(rsqrt)
HIP_MATHS(sin)
HIP_MATHS(sqrt)
HIP_MATHS(tanh)
HIP_MATHS(trunc)
HIP_UNARY(hrcp, h2rcp, 1 / static_cast<double>(a))

#undef HIP_MATHS
#undef HIP_TESTS
#undef HIP_TEST
#undef HIP_ARITHMETIC
#undef HIP_UNARY
#undef HIP_TERNARY
#undef HIP_BINARY
#undef HIP_NAME
#undef HIP_FORMAT
#undef HIP_PAIR_RAW
#undef HIP_SMALL_RAW
#undef HIP_PAIR
#undef HIP_SMALL

// A floating-point type of 16 bits and a pair of them, with their operators and conversions.
//
// It is included once for each format. HIP_SMALL, HIP_PAIR and their _RAW forms name the types,
// HIP_FORMAT is the SmallFormat, and HIP_NAME(before, after) puts the format's name between the two.

struct HIP_SMALL_RAW {
  unsigned short x;
};

struct alignas(4) HIP_PAIR_RAW {
  unsigned short x, y;
};

struct HIP_SMALL {
  unsigned short __x;

  HIP_SMALL() = default;
  constexpr HIP_SMALL(HIP_SMALL_RAW raw) : __x(raw.x) {}
  template <typename T, typename = hip_host::IfNumber<T>>
  HIP_SMALL(T value) : __x(HIP_FORMAT::encode(hip_host::nearly_exact(value))) {}
  // This is for the other types of 16 bits.
  template <typename T,
            typename = std::enable_if_t<std::is_class_v<T> && sizeof(T) == 2 &&
                                        !std::is_same_v<T, HIP_SMALL>>,
            typename = decltype(std::declval<const T&>().operator float())>
  explicit HIP_SMALL(T value) : HIP_SMALL(static_cast<float>(value)) {}
  // As templates, these two leave the type trivially copyable.
  template <typename = void>
  HIP_HOST_IN_CALLER HIP_SMALL(const volatile HIP_SMALL& other) : __x(other.__x) {}
  template <typename = void>
  HIP_HOST_IN_CALLER void operator=(HIP_SMALL other) volatile {
    __x = other.__x;
  }

  HIP_HOST_IN_CALLER operator float() const { return HIP_FORMAT::decode(__x); }
  HIP_HOST_IN_CALLER operator float() const volatile { return HIP_FORMAT::decode(__x); }
  constexpr operator HIP_SMALL_RAW() const { return {__x}; }
};

struct alignas(4) HIP_PAIR {
  HIP_SMALL x, y;

  HIP_PAIR() = default;
  constexpr HIP_PAIR(HIP_SMALL low, HIP_SMALL high) : x(low), y(high) {}
  constexpr HIP_PAIR(const HIP_PAIR_RAW& raw) : x(HIP_SMALL_RAW{raw.x}), y(HIP_SMALL_RAW{raw.y}) {}
  constexpr operator HIP_PAIR_RAW() const { return {x.__x, y.__x}; }
};

// An ordinary number is first rounded to 16 bits.
#define HIP_WITH_NUMBERS(Result, op)                      \
  template <typename T, typename = hip_host::IfNumber<T>> \
  Result operator op(HIP_SMALL a, T b) {                  \
    return a op HIP_SMALL(b);                             \
  }                                                       \
  template <typename T, typename = hip_host::IfNumber<T>> \
  Result operator op(T a, HIP_SMALL b) {                  \
    return HIP_SMALL(a) op b;                             \
  }

// A double has so many digits that rounding twice gives the same result as rounding once.
#define HIP_ARITHMETIC(op, assign)                                                                \
  inline HIP_SMALL operator op(HIP_SMALL a, HIP_SMALL b) {                                        \
    return static_cast<double>(a) op static_cast<double>(b);                                      \
  }                                                                                               \
  inline HIP_PAIR operator op(HIP_PAIR a, HIP_PAIR b) { return {a.x op b.x, a.y op b.y}; }        \
  HIP_HOST_IN_CALLER HIP_SMALL& operator assign(HIP_SMALL& a, HIP_SMALL b) { return a = a op b; } \
  HIP_HOST_IN_CALLER HIP_PAIR& operator assign(HIP_PAIR& a, HIP_PAIR b) { return a = a op b; }    \
  HIP_WITH_NUMBERS(HIP_SMALL, op)

HIP_ARITHMETIC(+, +=)
HIP_ARITHMETIC(-, -=)
HIP_ARITHMETIC(*, *=)
HIP_ARITHMETIC(/, /=)

// A comparison of pairs holds if it holds for both halves.
#define HIP_COMPARISON(op)                                                                 \
  inline bool operator op(HIP_SMALL a, HIP_SMALL b) { return float(a) op float(b); }       \
  inline bool operator op(HIP_PAIR a, HIP_PAIR b) { return (a.x op b.x) && (a.y op b.y); } \
  HIP_WITH_NUMBERS(bool, op)

HIP_COMPARISON(==)
HIP_COMPARISON(<)
HIP_COMPARISON(<=)
HIP_COMPARISON(>)
HIP_COMPARISON(>=)
inline bool operator!=(HIP_SMALL a, HIP_SMALL b) { return !(a == b); }
inline bool operator!=(HIP_PAIR a, HIP_PAIR b) { return !(a == b); }
HIP_WITH_NUMBERS(bool, !=)

inline HIP_SMALL operator+(HIP_SMALL a) { return a; }
inline HIP_PAIR operator+(HIP_PAIR a) { return a; }
inline HIP_SMALL operator-(HIP_SMALL a) {
  return HIP_SMALL_RAW{static_cast<unsigned short>(a.__x ^ 0x8000)};
}
inline HIP_PAIR operator-(HIP_PAIR a) { return {-a.x, -a.y}; }

#define HIP_STEP(T, step, op, ...)                               \
  inline T& operator step(T& a) { return a = a op __VA_ARGS__; } \
  inline T operator step(T& a, int) { return std::exchange(a, a op __VA_ARGS__); }

HIP_STEP(HIP_SMALL, ++, +, 1)
HIP_STEP(HIP_SMALL, --, -, 1)
HIP_STEP(HIP_PAIR, ++, +, HIP_PAIR(1, 1))
HIP_STEP(HIP_PAIR, --, -, HIP_PAIR(1, 1))

#define HIP_FROM(name, T, ending, mode)                                            \
  inline HIP_SMALL HIP_NAME(__##name##2, ending)(T value) {                        \
    return HIP_SMALL_RAW{HIP_FORMAT::encode(hip_host::nearly_exact(value), mode)}; \
  }
#define HIP_TO(name, T, ending, mode)                       \
  inline T HIP_NAME(__, 2##name##ending)(HIP_SMALL value) { \
    return hip_host::to_integer<T>(mode, value);            \
  }
#define HIP_MODES(define, name, T)                                       \
  define(name, T, _rn, FE_TONEAREST) define(name, T, _rz, FE_TOWARDZERO) \
      define(name, T, _ru, FE_UPWARD) define(name, T, _rd, FE_DOWNWARD)
#define HIP_INTEGER(name, T) HIP_MODES(HIP_FROM, name, T) HIP_MODES(HIP_TO, name, T)

HIP_FROM(float, float, , FE_TONEAREST)
HIP_FROM(double, double, , FE_TONEAREST)
HIP_MODES(HIP_FROM, float, float)
HIP_INTEGER(short, short)
HIP_INTEGER(ushort, unsigned short)
HIP_INTEGER(int, int)
HIP_INTEGER(uint, unsigned)
HIP_INTEGER(ll, long long)
HIP_INTEGER(ull, unsigned long long)

inline float HIP_NAME(__, 2float)(HIP_SMALL a) { return a; }
inline short HIP_NAME(__, _as_short)(HIP_SMALL a) { return static_cast<short>(a.__x); }
inline unsigned short HIP_NAME(__, _as_ushort)(HIP_SMALL a) { return a.__x; }
inline HIP_SMALL HIP_NAME(__ushort_as_, )(unsigned short bits) { return HIP_SMALL_RAW{bits}; }
inline HIP_SMALL HIP_NAME(__short_as_, )(short bits) {
  return HIP_SMALL_RAW{static_cast<unsigned short>(bits)};
}

inline HIP_PAIR HIP_NAME(make_, 2)(HIP_SMALL low, HIP_SMALL high) { return {low, high}; }
inline HIP_PAIR HIP_NAME(__halves2, 2)(HIP_SMALL low, HIP_SMALL high) { return {low, high}; }
inline HIP_PAIR HIP_NAME(__floats2, 2_rn)(float low, float high) { return {low, high}; }
inline HIP_PAIR HIP_NAME(__float2, 2_rn)(float both) { return {both, both}; }
inline HIP_PAIR HIP_NAME(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
inline float2 HIP_NAME(__, 22float2)(HIP_PAIR a) { return {float(a.x), float(a.y)}; }
inline float __low2float(HIP_PAIR a) { return a.x; }
inline float __high2float(HIP_PAIR a) { return a.y; }
inline HIP_SMALL HIP_NAME(__low2, )(HIP_PAIR a) { return a.x; }
inline HIP_SMALL HIP_NAME(__high2, )(HIP_PAIR a) { return a.y; }
inline HIP_PAIR HIP_NAME(__low2, 2)(HIP_PAIR a) { return {a.x, a.x}; }
inline HIP_PAIR HIP_NAME(__high2, 2)(HIP_PAIR a) { return {a.y, a.y}; }
inline HIP_PAIR HIP_NAME(__lows2, 2)(HIP_PAIR a, HIP_PAIR b) { return {a.x, b.x}; }
inline HIP_PAIR HIP_NAME(__highs2, 2)(HIP_PAIR a, HIP_PAIR b) { return {a.y, b.y}; }
inline HIP_PAIR __lowhigh2highlow(HIP_PAIR a) { return {a.y, a.x}; }

#undef HIP_INTEGER
#undef HIP_MODES
#undef HIP_TO
#undef HIP_FROM
#undef HIP_STEP
#undef HIP_COMPARISON
#undef HIP_ARITHMETIC
#undef HIP_WITH_NUMBERS

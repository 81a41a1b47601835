// char1 to double4, with the sizes and alignments that they have on a GPU, and AMD's operators.
#pragma once

#include <cstddef>
#include <type_traits>

namespace hip_host {

// As with AMD's, the numbers in braces may narrow.
template <typename T, typename... Given>
using IfNumbers = std::enable_if_t<(std::is_convertible_v<Given, T> && ...)>;

}  // namespace hip_host

template <typename T, unsigned N>
struct HIP_vector_type;

// A number converts to a vector only on request, and then fills it.
template <typename T>
struct HIP_vector_type<T, 1> {
  using value_type = T;
  T x;
  HIP_vector_type() = default;
  template <typename X, typename = hip_host::IfNumbers<T, X>>
  constexpr HIP_vector_type(X first) : x(static_cast<T>(first)) {}
  constexpr T& operator[](size_t) { return x; }
  constexpr T operator[](size_t) const { return x; }
};

template <typename T>
struct alignas(2 * sizeof(T)) HIP_vector_type<T, 2> {
  using value_type = T;
  T x, y;
  HIP_vector_type() = default;
  constexpr explicit HIP_vector_type(T all) : x(all), y(all) {}
  template <typename X, typename Y, typename = hip_host::IfNumbers<T, X, Y>>
  constexpr HIP_vector_type(X first, Y second)
      : x(static_cast<T>(first)), y(static_cast<T>(second)) {}
  constexpr T& operator[](size_t i) { return i == 0 ? x : y; }
  constexpr T operator[](size_t i) const { return i == 0 ? x : y; }
};

template <typename T>
struct HIP_vector_type<T, 3> {
  using value_type = T;
  T x, y, z;
  HIP_vector_type() = default;
  constexpr explicit HIP_vector_type(T all) : x(all), y(all), z(all) {}
  template <typename X, typename Y, typename Z = T, typename = hip_host::IfNumbers<T, X, Y, Z>>
  constexpr HIP_vector_type(X first, Y second, Z third = Z())
      : x(static_cast<T>(first)), y(static_cast<T>(second)), z(static_cast<T>(third)) {}
  constexpr T& operator[](size_t i) { return i == 0 ? x : i == 1 ? y : z; }
  constexpr T operator[](size_t i) const { return i == 0 ? x : i == 1 ? y : z; }
};

template <typename T>
struct alignas(sizeof(T) < 8 ? 4 * sizeof(T) : 16) HIP_vector_type<T, 4> {
  using value_type = T;
  T x, y, z, w;
  HIP_vector_type() = default;
  constexpr explicit HIP_vector_type(T all) : x(all), y(all), z(all), w(all) {}
  template <typename X, typename Y, typename Z = T, typename W = T,
            typename = hip_host::IfNumbers<T, X, Y, Z, W>>
  constexpr HIP_vector_type(X first, Y second, Z third = Z(), W fourth = W())
      : x(static_cast<T>(first)),
        y(static_cast<T>(second)),
        z(static_cast<T>(third)),
        w(static_cast<T>(fourth)) {}
  constexpr T& operator[](size_t i) { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
  constexpr T operator[](size_t i) const { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
};

// These are templates so that a program's own operators, which CUDA makes it write, win over them.
#define HIP_HOST_VECTOR HIP_vector_type<T, N>
#define HIP_HOST_WITH_NUMBER                    \
  template <typename T, unsigned N, typename U, \
            typename = std::enable_if_t<std::is_arithmetic_v<U>>>

#define HIP_HOST_OPERATOR(op)                                                                  \
  template <typename T, unsigned N>                                                            \
  constexpr HIP_HOST_VECTOR& operator op## = (HIP_HOST_VECTOR & a, const HIP_HOST_VECTOR& b) { \
    for (unsigned i = 0; i < N; ++i) a[i] = static_cast<T>(a[i] op b[i]);                      \
    return a;                                                                                  \
  }                                                                                            \
  HIP_HOST_WITH_NUMBER constexpr HIP_HOST_VECTOR& operator op## = (HIP_HOST_VECTOR & a, U b) { \
    return ::operator op## = <T, N>(a, HIP_HOST_VECTOR(static_cast<T>(b)));                    \
  }                                                                                            \
  template <typename T, unsigned N>                                                            \
  constexpr HIP_HOST_VECTOR operator op(HIP_HOST_VECTOR a, const HIP_HOST_VECTOR& b) {         \
    return ::operator op## = <T, N>(a, b);                                                     \
  }                                                                                            \
  HIP_HOST_WITH_NUMBER constexpr HIP_HOST_VECTOR operator op(HIP_HOST_VECTOR a, U b) {         \
    return ::operator op## = <T, N>(a, HIP_HOST_VECTOR(static_cast<T>(b)));                    \
  }                                                                                            \
  HIP_HOST_WITH_NUMBER constexpr HIP_HOST_VECTOR operator op(U a, const HIP_HOST_VECTOR& b) {  \
    HIP_HOST_VECTOR all(static_cast<T>(a));                                                    \
    return ::operator op## = <T, N>(all, b);                                                   \
  }

HIP_HOST_OPERATOR(+)
HIP_HOST_OPERATOR(-)
HIP_HOST_OPERATOR(*)
HIP_HOST_OPERATOR(/)
HIP_HOST_OPERATOR(%)
HIP_HOST_OPERATOR(&)
HIP_HOST_OPERATOR(|)
HIP_HOST_OPERATOR(^)
HIP_HOST_OPERATOR(<<)
HIP_HOST_OPERATOR(>>)

#define HIP_HOST_UNARY(op)                                           \
  template <typename T, unsigned N>                                  \
  constexpr HIP_HOST_VECTOR operator op(HIP_HOST_VECTOR a) {         \
    for (unsigned i = 0; i < N; ++i) a[i] = static_cast<T>(op a[i]); \
    return a;                                                        \
  }

HIP_HOST_UNARY(+)
HIP_HOST_UNARY(-)
HIP_HOST_UNARY(~)

#define HIP_HOST_STEP(op)                                          \
  template <typename T, unsigned N>                                \
  constexpr HIP_HOST_VECTOR& operator op(HIP_HOST_VECTOR& a) {     \
    for (unsigned i = 0; i < N; ++i) op a[i];                      \
    return a;                                                      \
  }                                                                \
  template <typename T, unsigned N>                                \
  constexpr HIP_HOST_VECTOR operator op(HIP_HOST_VECTOR& a, int) { \
    const HIP_HOST_VECTOR before = a;                              \
    op a;                                                          \
    return before;                                                 \
  }

HIP_HOST_STEP(++)
HIP_HOST_STEP(--)

template <typename T, unsigned N>
constexpr bool operator==(const HIP_HOST_VECTOR& a, const HIP_HOST_VECTOR& b) {
  for (unsigned i = 0; i < N; ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

template <typename T, unsigned N>
constexpr bool operator!=(const HIP_HOST_VECTOR& a, const HIP_HOST_VECTOR& b) {
  return !(a == b);
}

HIP_HOST_WITH_NUMBER constexpr bool operator==(const HIP_HOST_VECTOR& a, U b) {
  return a == HIP_HOST_VECTOR(static_cast<T>(b));
}

HIP_HOST_WITH_NUMBER constexpr bool operator!=(const HIP_HOST_VECTOR& a, U b) { return !(a == b); }

// As templates, the functions cost nothing to compile until they are used.
#define HIP_HOST_VECTORS(name, T)                  \
  using name##1 = HIP_vector_type<T, 1>;           \
  using name##2 = HIP_vector_type<T, 2>;           \
  using name##3 = HIP_vector_type<T, 3>;           \
  using name##4 = HIP_vector_type<T, 4>;           \
  template <typename V = name##1>                  \
  constexpr V make_##name##1(T x) {                \
    return V(x);                                   \
  }                                                \
  template <typename V = name##2>                  \
  constexpr V make_##name##2(T x, T y) {           \
    return V(x, y);                                \
  }                                                \
  template <typename V = name##3>                  \
  constexpr V make_##name##3(T x, T y, T z) {      \
    return V(x, y, z);                             \
  }                                                \
  template <typename V = name##4>                  \
  constexpr V make_##name##4(T x, T y, T z, T w) { \
    return V(x, y, z, w);                          \
  }

HIP_HOST_VECTORS(char, signed char)
HIP_HOST_VECTORS(uchar, unsigned char)
HIP_HOST_VECTORS(short, short)
HIP_HOST_VECTORS(ushort, unsigned short)
HIP_HOST_VECTORS(int, int)
HIP_HOST_VECTORS(uint, unsigned)
HIP_HOST_VECTORS(long, long)
HIP_HOST_VECTORS(ulong, unsigned long)
HIP_HOST_VECTORS(longlong, long long)
HIP_HOST_VECTORS(ulonglong, unsigned long long)
HIP_HOST_VECTORS(float, float)
HIP_HOST_VECTORS(double, double)

#undef HIP_HOST_VECTORS
#undef HIP_HOST_STEP
#undef HIP_HOST_UNARY
#undef HIP_HOST_OPERATOR
#undef HIP_HOST_WITH_NUMBER
#undef HIP_HOST_VECTOR

// AMD's operators for CUDA's vector types. As templates, they give way to a program's own.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

namespace hip_nvidia {

template <typename V>
inline constexpr bool kIsVector = false;

#define HIP_NVIDIA_VECTOR(V) \
  template <>                \
  inline constexpr bool kIsVector<V> = true;
#define HIP_NVIDIA_VECTORS(name) \
  HIP_NVIDIA_VECTOR(name##1)     \
  HIP_NVIDIA_VECTOR(name##2) HIP_NVIDIA_VECTOR(name##3) HIP_NVIDIA_VECTOR(name##4)

// CUDA 13 deprecates those of 32 bytes.
#ifdef __CUDACC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444, 20012
#endif
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
HIP_NVIDIA_VECTORS(char)
HIP_NVIDIA_VECTORS(uchar)
HIP_NVIDIA_VECTORS(short)
HIP_NVIDIA_VECTORS(ushort)
HIP_NVIDIA_VECTORS(int)
HIP_NVIDIA_VECTORS(uint)
HIP_NVIDIA_VECTORS(long)
HIP_NVIDIA_VECTORS(ulong)
HIP_NVIDIA_VECTORS(longlong)
HIP_NVIDIA_VECTORS(ulonglong)
HIP_NVIDIA_VECTORS(float)
HIP_NVIDIA_VECTORS(double)
#pragma GCC diagnostic pop
#ifdef __CUDACC__
#pragma nv_diagnostic pop
#endif

#undef HIP_NVIDIA_VECTORS
#undef HIP_NVIDIA_VECTOR

template <typename A, typename B>
inline constexpr bool kTakes = kIsVector<A> && (std::is_same_v<A, B> || std::is_arithmetic_v<B>);

// The vector among two operands. There is none unless the other is the same, or a number.
template <typename A, typename B>
using Vector =
    std::enable_if_t<kTakes<A, B> || kTakes<B, A>, std::conditional_t<kIsVector<A>, A, B>>;

template <typename V>
inline constexpr unsigned kSize = sizeof(V) / sizeof(V::x);

template <typename V>
__host__ __device__ auto& at(V& vector, unsigned i) {
  if constexpr (kSize<V> > 3)
    if (i == 3) return vector.w;
  if constexpr (kSize<V> > 2)
    if (i == 2) return vector.z;
  if constexpr (kSize<V> > 1)
    if (i == 1) return vector.y;
  return vector.x;
}

// A number stands for a vector that is filled with it.
template <typename V, typename Operand>
__host__ __device__ decltype(V::x) part(Operand operand, [[maybe_unused]] unsigned i) {
  if constexpr (kIsVector<Operand>) {
    return at(operand, i);
  } else {
    return static_cast<decltype(V::x)>(operand);
  }
}

}  // namespace hip_nvidia

#define HIP_NVIDIA_BINARY                                                  \
  template <typename A, typename B, typename V = hip_nvidia::Vector<A, B>> \
  __host__ __device__
#define HIP_NVIDIA_UNARY                                     \
  template <typename V, typename = hip_nvidia::Vector<V, V>> \
  __host__ __device__

// clang-format off
#define HIP_NVIDIA_OPERATOR(op, assigning)                                            \
  HIP_NVIDIA_BINARY V operator op(A a, B b) {                                         \
    V result;                                                                         \
    for (unsigned i = 0; i < hip_nvidia::kSize<V>; ++i) {                             \
      hip_nvidia::at(result, i) = hip_nvidia::part<V>(a, i) op hip_nvidia::part<V>(b, i); \
    }                                                                                 \
    return result;                                                                    \
  }                                                                                   \
  HIP_NVIDIA_BINARY A& operator assigning(A& a, B b) { return a = a op b; }

HIP_NVIDIA_OPERATOR(+, +=)
HIP_NVIDIA_OPERATOR(-, -=)
HIP_NVIDIA_OPERATOR(*, *=)
HIP_NVIDIA_OPERATOR(/, /=)
HIP_NVIDIA_OPERATOR(%, %=)
HIP_NVIDIA_OPERATOR(&, &=)
HIP_NVIDIA_OPERATOR(|, |=)
HIP_NVIDIA_OPERATOR(^, ^=)
HIP_NVIDIA_OPERATOR(<<, <<=)
HIP_NVIDIA_OPERATOR(>>, >>=)
// clang-format on

HIP_NVIDIA_BINARY bool operator==(A a, B b) {
  for (unsigned i = 0; i < hip_nvidia::kSize<V>; ++i) {
    if (hip_nvidia::part<V>(a, i) != hip_nvidia::part<V>(b, i)) return false;
  }
  return true;
}
HIP_NVIDIA_BINARY bool operator!=(A a, B b) { return !(a == b); }

HIP_NVIDIA_UNARY V operator+(V a) { return a; }
HIP_NVIDIA_UNARY V operator-(V a) { return a * -1; }
HIP_NVIDIA_UNARY V operator~(V a) { return a ^ -1; }
HIP_NVIDIA_UNARY V& operator++(V& a) { return a += 1; }
HIP_NVIDIA_UNARY V& operator--(V& a) { return a -= 1; }
HIP_NVIDIA_UNARY V operator++(V& a, int) {
  const V before = a;
  ++a;
  return before;
}
HIP_NVIDIA_UNARY V operator--(V& a, int) {
  const V before = a;
  --a;
  return before;
}

#undef HIP_NVIDIA_OPERATOR
#undef HIP_NVIDIA_UNARY
#undef HIP_NVIDIA_BINARY

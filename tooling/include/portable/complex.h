// Complex numbers, as pairs of a real part in x and an imaginary part in y.
#pragma once

#include <math.h>

#define HIP_EITHER __host__ __device__ inline

using hipFloatComplex = float2;
using hipDoubleComplex = double2;
using hipComplex = hipFloatComplex;

#define HIP_COMPLEX(Complex, T, f)                                                       \
  HIP_EITHER Complex make_##Complex(T real, T imaginary) { return {real, imaginary}; }   \
  HIP_EITHER T hipCreal##f(Complex z) { return z.x; }                                    \
  HIP_EITHER T hipCimag##f(Complex z) { return z.y; }                                    \
  HIP_EITHER T hipCsqabs##f(Complex z) { return z.x * z.x + z.y * z.y; }                 \
  HIP_EITHER T hipCabs##f(Complex z) { return hypot##f(z.x, z.y); }                      \
  HIP_EITHER Complex hipConj##f(Complex z) { return {z.x, -z.y}; }                       \
  HIP_EITHER Complex hipCadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; } \
  HIP_EITHER Complex hipCsub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; } \
  HIP_EITHER Complex hipCmul##f(Complex a, Complex b) {                                  \
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                               \
  }                                                                                      \
  HIP_EITHER Complex hipCdiv##f(Complex a, Complex b) {                                  \
    const Complex top = hipCmul##f(a, hipConj##f(b));                                    \
    return {top.x / hipCsqabs##f(b), top.y / hipCsqabs##f(b)};                           \
  }                                                                                      \
  HIP_EITHER Complex hipCfma##f(Complex a, Complex b, Complex c) {                       \
    return hipCadd##f(hipCmul##f(a, b), c);                                              \
  }

HIP_COMPLEX(hipFloatComplex, float, f)
HIP_COMPLEX(hipDoubleComplex, double, )

#undef HIP_COMPLEX

HIP_EITHER hipComplex make_hipComplex(float real, float imaginary) { return {real, imaginary}; }
HIP_EITHER hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) { return {z.x, z.y}; }
HIP_EITHER hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z) {
  return {static_cast<float>(z.x), static_cast<float>(z.y)};
}

#undef HIP_EITHER

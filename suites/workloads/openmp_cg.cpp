// openmp-cg [MILLISECONDS=0]
// Solves a tridiagonal system by conjugate gradients, in OpenMP loops, and stays busy for a while.

#include <math.h>

#include "workload.h"

constexpr int kSize = 4096, kIterations = 20;
static double x[kSize], residual[kSize], direction[kSize], product[kSize];

TRACED void multiply(const double* in, double* out) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < kSize; ++i) {
      out[i] = 4 * in[i] - (i ? in[i - 1] : 0) - (i + 1 < kSize ? in[i + 1] : 0);
    }
    workload::burn(25);
  }
}

TRACED double dot(const double* a, const double* b) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < kSize; ++i) sum += a[i] * b[i];
  return sum;
}

int main(int argc, char** argv) {
  for (int i = 0; i < kSize; ++i) residual[i] = direction[i] = 1;
  double error = dot(residual, residual);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    multiply(direction, product);
    const double step = error / dot(direction, product), before = error;
    for (int i = 0; i < kSize; ++i) {
      x[i] += step * direction[i];
      residual[i] -= step * product[i];
    }
    error = dot(residual, residual);
    for (int i = 0; i < kSize; ++i) direction[i] = residual[i] + error / before * direction[i];
  }
  multiply(x, product);
  for (double value : product) workload::require(fabs(value - 1) < 1e-6, "it did not converge");
  stay_busy(workload::argument(argc, argv, 1, 0));
  return workload::finish();
}

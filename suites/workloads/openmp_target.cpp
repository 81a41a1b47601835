// openmp-target
// Offloads one multiplication of vectors four times for each of int, float and double.

#include <omp.h>

#include "workload.h"

constexpr int kSize = 4096;

template <typename T>
void vmul(T* a, T* b, T* product, int size) {
#pragma omp target teams distribute parallel for map(to : a[ : size], b[ : size]) \
    map(from : product[ : size])
  for (int i = 0; i < size; ++i) product[i] = a[i] * b[i];
}

template <typename T>
void multiply_four_times() {
  static T a[kSize], b[kSize], product[kSize];
  for (int round = 1; round <= 4; ++round) {
    for (int i = 0; i < kSize; ++i) a[i] = i, b[i] = round;
    vmul(a, b, product, kSize);
    for (int i = 0; i < kSize; ++i) workload::require(product[i] == T(i * round), "wrong product");
  }
}

int main() {
  workload::require(omp_get_num_devices() > 0, "OpenMP has no device to offload to");
  multiply_four_times<int>();
  multiply_four_times<float>();
  multiply_four_times<double>();
  return workload::finish();
}

// openmp-lu [MILLISECONDS=0]
// Factors a matrix into L and U, with the rows of each step shared among OpenMP threads,
// and stays busy for a while.

#include <math.h>

#include "workload.h"

constexpr int kSize = 24;
static double factors[kSize][kSize];

static double element(int row, int column) {
  return row == column ? kSize : 1.0 / (1 + row + 2 * column);
}

TRACED void eliminate(int pivot) {
#pragma omp parallel
  {
#pragma omp for
    for (int row = pivot + 1; row < kSize; ++row) {
      factors[row][pivot] /= factors[pivot][pivot];
      for (int column = pivot + 1; column < kSize; ++column) {
        factors[row][column] -= factors[row][pivot] * factors[pivot][column];
      }
    }
    workload::burn(20);
  }
}

static double product_at(int row, int column) {
  double sum = 0;
  for (int k = 0; k <= row && k <= column; ++k) {
    sum += (k == row ? 1 : factors[row][k]) * factors[k][column];
  }
  return sum;
}

int main(int argc, char** argv) {
  for (int i = 0; i < kSize * kSize; ++i) {
    factors[i / kSize][i % kSize] = element(i / kSize, i % kSize);
  }
  for (int pivot = 0; pivot < kSize; ++pivot) eliminate(pivot);
  for (int i = 0; i < kSize * kSize; ++i) {
    const int row = i / kSize, column = i % kSize;
    workload::require(fabs(product_at(row, column) - element(row, column)) < 1e-9, "LU is not A");
  }
  stay_busy(workload::argument(argc, argv, 1, 0));
  return workload::finish();
}

// Matrix transposition, directly and through a shared-memory tile. -N is the number of rows.

/* HIT_START
 * BUILD: %t %s ../test_common.cpp
 * // Blocks of 1,024 threads, the most that a GPU allows
 * BUILD: hipTranspose32 %s ../test_common.cpp HIPCC_OPTIONS -DTILE=32
 * RUN: %t
 * RUN: %t -N 1
 * RUN: %t -N 333
 * RUN: hipTranspose32 -N 333
 * HIT_END
 */

#include "test_common.h"

#ifndef TILE
#define TILE 16
#endif

namespace {

__global__ void __launch_bounds__(TILE* TILE)
    transpose_direct(float* out, const float* in, size_t rows, size_t columns) {
  const size_t column = blockIdx.x * TILE + threadIdx.x;
  const size_t row = blockIdx.y * TILE + threadIdx.y;
  if (row < rows && column < columns) out[column * rows + row] = in[row * columns + column];
}

__global__ void __launch_bounds__(TILE* TILE)
    transpose_tiled(float* out, const float* in, size_t rows, size_t columns) {
  // The extra column spreads a tile's column over the memory banks.
  __shared__ float tile[TILE][TILE + 1];
  size_t column = blockIdx.x * TILE + threadIdx.x;
  size_t row = blockIdx.y * TILE + threadIdx.y;
  if (row < rows && column < columns) tile[threadIdx.y][threadIdx.x] = in[row * columns + column];
  __syncthreads();
  column = blockIdx.x * TILE + threadIdx.y;
  row = blockIdx.y * TILE + threadIdx.x;
  if (row < rows && column < columns) out[column * rows + row] = tile[threadIdx.x][threadIdx.y];
}

void check_transpose(size_t rows, size_t columns, bool tiled) {
  const auto matrix = test::pattern<float>(rows * columns, 1, 1 << 24);
  std::vector<float> expected(matrix.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      expected[column * rows + row] = matrix[row * columns + column];
    }
  }
  const test::DeviceBuffer<float> in(matrix), out(matrix.size(), -1);
  const dim3 grid(test::blocks_for(columns, TILE), test::blocks_for(rows, TILE)), block(TILE, TILE);
  if (tiled) {
    LAUNCH(transpose_tiled, grid, block, 0, nullptr, out.data(), in.data(), rows, columns);
  } else {
    LAUNCH(transpose_direct, grid, block, 0, nullptr, out.data(), in.data(), rows, columns);
  }
  CHECK_EQUAL(out.read(), expected);
}

void check_shapes(size_t rows, bool tiled) {
  if (rows > 65535) test::fail("-N is a number of rows here, and at most 65535");
  for (const size_t columns : {rows, rows / 3 + 5, size_t{1}})
    check_transpose(rows, columns, tiled);
}

void direct(const test::Options& options) { check_shapes(options.n, false); }

void tiled(const test::Options& options) { check_shapes(options.n, true); }

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 1024, {{"direct", direct}, {"tiled", tiled}});
}

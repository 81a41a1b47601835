// transpose [THREADS=2] [ITERATIONS=500] [SYNC=10]
// Each thread transposes a matrix on a stream of its own, and waits for it every SYNC launches.

#include <pthread.h>

#include "hip_workload.h"

using workload::check;

constexpr int kTile = 16;
#ifndef __HIP_PLATFORM_HOST__
constexpr int kSide = 2048;  // ROCm makes a small copy without a record of its own
#else
constexpr int kSide = 32;
#endif
constexpr size_t kBytes = sizeof(int) * kSide * kSide;

static int iterations, sync_every;

__global__ void transpose_tiles(const int* in, int* out) {
  __shared__ int tile[kTile][kTile + 1];
  const int left = blockIdx.x * kTile, top = blockIdx.y * kTile;
  tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * kSide + left + threadIdx.x];
  __syncthreads();
  out[(left + threadIdx.y) * kSide + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

TRACED void launch_once(const int* in, int* out, hipStream_t stream) {
  const dim3 grid(kSide / kTile, kSide / kTile), block(kTile, kTile);
  hipLaunchKernelGGL(transpose_tiles, grid, block, 0, stream, in, out);
  check(hipGetLastError());
}

TRACED void verify_result(const int* matrix) {
  for (int i = 0; i < kSide * kSide; ++i) {
    workload::require(matrix[i] == i % kSide * kSide + i / kSide, "the result is not transposed");
  }
  workload::burn(150);  // so that even the shortest run is sampled
}

TRACED void* run_stream(void*) {
  int *matrix, *in, *out;
  hipStream_t stream;
  check(hipStreamCreate(&stream));
  check(hipHostMalloc(&matrix, kBytes));
  check(hipMalloc(&in, kBytes));
  check(hipMalloc(&out, kBytes));
  for (int i = 0; i < kSide * kSide; ++i) matrix[i] = i;
  check(hipMemcpyAsync(in, matrix, kBytes, hipMemcpyHostToDevice, stream));
  for (int done = 1; done <= iterations; ++done) {
    launch_once(in, out, stream);
    if (done % sync_every == 0) check(hipStreamSynchronize(stream));
  }
  check(hipMemcpyAsync(matrix, out, kBytes, hipMemcpyDeviceToHost, stream));
  check(hipStreamSynchronize(stream));
  verify_result(matrix);
  check(hipFree(in));
  check(hipFree(out));
  check(hipHostFree(matrix));
  check(hipStreamDestroy(stream));
  return nullptr;
}

int main(int argc, char** argv) {
  pthread_t threads[64];
  const int count = workload::argument(argc, argv, 1, 2);
  iterations = workload::argument(argc, argv, 2, 500);
  sync_every = workload::argument(argc, argv, 3, 10);
  workload::require(count && count <= 64 && iterations && sync_every,
                    "give 1 to 64 threads, and other numbers above 0");
  check(hipSetDevice(0));
  for (int i = 0; i < count; ++i) {
    workload::require(!pthread_create(&threads[i], nullptr, run_stream, nullptr), "pthread_create");
  }
  for (int i = 0; i < count; ++i) pthread_join(threads[i], nullptr);
  return workload::finish();
}

// Kernels of different kinds for perf_sanitizer.py. The argument names one.
#include <hip/hip_runtime.h>

#define OK(call) (void)((call) == hipSuccess || (exit(2), false))
#define GLOBAL (blockIdx.x * blockDim.x + threadIdx.x)

constexpr int kSide = 256, kCount = 1 << 20, kTile = 16;

__global__ void saxpy(const float* x, float* y) { y[GLOBAL] += 2 * x[GLOBAL]; }

__global__ void stencil(const float* from, float* to) {
  const int i = GLOBAL;
  if (i < 1024 || i >= kCount - 1024) return;
  to[i] = (from[i - 1024] + from[i - 1] + from[i] + from[i + 1] + from[i + 1024]) / 5;
}

__global__ void product(const float* a, float* c) {
  float sum = 0;
  for (int k = 0; k < kSide; ++k) sum += a[blockIdx.x * kSide + k] * a[k * kSide + threadIdx.x];
  c[GLOBAL] = sum;
}

__global__ void tiled_product(const float* a, float* c) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int first = 0; first < kSide; first += kTile) {
    left[y][x] = a[row * kSide + first + x];
    right[y][x] = a[(first + y) * kSide + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * kSide + column] = sum;
}

__global__ void reduction(const float* values, float* sums) {
  __shared__ float partial[256];
  partial[threadIdx.x] = values[GLOBAL];
  for (unsigned step = 128; step; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (!threadIdx.x) sums[blockIdx.x] = *partial;
}

__global__ void shuffles(const float* values, float* sums) {
  float sum = values[GLOBAL];
  for (int step = warpSize / 2; step; step /= 2) sum += __shfl_down(sum, step);
  if (threadIdx.x % warpSize == 0) sums[GLOBAL] = sum;
}

__global__ void histogram(const float* values, float* bins) {
  atomicAdd(reinterpret_cast<int*>(bins) + (GLOBAL + static_cast<int>(values[GLOBAL])) % 100, 1);
}

int main(int, char** words) {
  const auto is = [&](const char* name) { return !strcmp(words[1], name); };
  float *in, *out;
  for (float** each : {&in, &out}) {
    OK(hipMalloc(each, kCount * sizeof(float)));
    OK(hipMemset(*each, 0, kCount * sizeof(float)));
  }
  const dim3 tiles(kSide / kTile, kSide / kTile), tile(kTile, kTile);
  for (int round = 0; round < atoi(words[2]); ++round) {
    if (is("saxpy")) saxpy<<<kCount / 256, 256>>>(in, out);
    if (is("stencil")) stencil<<<kCount / 256, 256>>>(in, out);
    if (is("product")) product<<<kSide, kSide>>>(in, out);
    if (is("tiled_product")) tiled_product<<<tiles, tile>>>(in, out);
    if (is("reduction")) reduction<<<kCount / 1024, 256>>>(in, out);
    if (is("shuffles")) shuffles<<<kCount / 1024, 256>>>(in, out);
    if (is("histogram")) histogram<<<kCount / 256, 256>>>(in, out);
  }
  OK(hipFree(in));
  OK(hipFree(out));
}

// HIP as people write it. The first argument names a case, which prints PASSED if its checks hold.
#include <hip/hip_runtime.h>

#include <hip/hip_complex.h>
#include <hip/hip_cooperative_groups.h>

#include <cstring>

int checks = 0;

void check(bool holds, const char* text, int line) {
  ++checks;
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, text);
  exit(1);
}
#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __LINE__)
#define OK(...) CHECK((__VA_ARGS__) == hipSuccess)

template <typename T = int>
T* zeros(size_t count) {
  T* values;
  OK(hipMallocManaged(&values, count * sizeof(T)));
  OK(hipMemset(values, 0, count * sizeof(T)));
  return values;
}

void finish() {
  OK(hipGetLastError());
  OK(hipDeviceSynchronize());
}

int warp_size() {
  int lanes = 0;
  OK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
  return lanes;
}

namespace kernels {
template <typename T, int kScale = 1>
__global__ void add(T* sum, T amount = 1) {
  atomicAdd(sum, amount * kScale);
}
}  // namespace kernels
__global__ void add_or_count(int* sum, const int* amount) { atomicAdd(sum, amount ? *amount : 1); }
#define ONCE(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

void launches() {
  int *sum = zeros(1), evaluations = 0;
  kernels::add<<<2, dim3(2, 3)>>>(sum);
  kernels::add<int, 100><<<1, 2, 0, hipStreamDefault>>>(sum, ++evaluations);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(kernels::add<int, 1000>), 1, 3, 0, hipStreamDefault, sum, 1);
  finish();
  CHECK(*sum == 3212 && evaluations == 1);
  void (*table[])(int*, const int*) = {add_or_count};
  table[--evaluations]<<<1, 4>>>(sum, NULL);
  ONCE(add_or_count, sum, 0);
  const int* none = nullptr;
  void* arguments[] = {&sum, &none};
  OK(hipLaunchKernel((const void*)add_or_count, dim3(1), dim3(2), arguments, 0, nullptr));
  finish();
  CHECK(*sum == 3219 && evaluations == 0);
  add_or_count<<<0, 1>>>(sum, none);
  CHECK(hipGetLastError() != hipSuccess);
}

extern __shared__ int outer[];
__device__ __forceinline__ int mirrored() { return outer[blockDim.x - 1 - threadIdx.x]; }

template <typename T>
__global__ void reverse(T* out) {
  extern __shared__ __align__(16) unsigned char bytes[];
  reinterpret_cast<T*>(bytes)[threadIdx.x] = blockIdx.x * 1000 + threadIdx.x;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = mirrored() + __syncthreads_count(threadIdx.x < 7);
}

void shared_memory() {
  int* out = zeros(200);
  reverse<<<2, 100, 100 * sizeof(int)>>>(out);
  finish();
  for (int i = 0; i < 200; ++i) CHECK(out[i] == i / 100 * 1000 + 99 - i % 100 + 7);
}

__constant__ int weights[4];
__device__ int total;
__global__ void weigh(int* also) { atomicAdd(&total, weights[threadIdx.x] + (also == &total)); }

void symbols() {
  const int given[] = {10, 20, 30};
  OK(hipMemcpyToSymbol(HIP_SYMBOL(weights), given, sizeof given, sizeof(int)));
  void* address;
  OK(hipGetSymbolAddress(&address, HIP_SYMBOL(total)));
  weigh<<<1, 3>>>(static_cast<int*>(address));
  int found = 0;
  OK(hipMemcpyFromSymbol(&found, HIP_SYMBOL(total), sizeof found));
  CHECK(found == 33);
  size_t bytes = 0;
  OK(hipGetSymbolSize(&bytes, HIP_SYMBOL(weights)));
  CHECK(bytes == 16);
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(weights), given, sizeof given, 8) == hipErrorInvalidValue);
}

__global__ void compute(double* out) {
  float4 vector = make_float4(1, 2, 3, 4);
  vector += 2.0f * vector - make_float4(0, 0, 0, 1);
  const double results[] = {vector.w,
                            double((make_int2(7, 9) % 4).y),
                            double(sizeof(float3) + alignof(int4)),
                            rsqrtf(16),
                            sinpi(1.5),
                            erfinv(erf(0.75)),
                            normcdfinv(normcdf(-2.0)),
                            __saturatef(7),
                            double(min(3u, 5u) + __popcll(~0ull) + __clz(1) + __ffs(8)),
                            double(__brev(0x80000000) + __byte_perm(0x0200, 0, 0x4441)),
                            double(__umulhi(1u << 31, 6) + __bitextract_u32(0xab0, 4, 4)),
                            double(__float2int_rn(2.5f) + __float2int_rd(-0.5f)),
                            double(__float_as_int(__fadd_ru(1, 1e-30f)) - __float_as_int(1)),
                            hipCimagf(hipCdivf(make_hipComplex(4, 2), make_hipComplex(0, 2)))};
  memcpy(out, results, sizeof results);
}

void maths() {
  const double expected[] = {11, 1, 28, 0.25, -1, 0.75, -2, 1, 102, 3, 14, 1, 1, -2};
  double* out = zeros<double>(14);
  compute<<<1, 1>>>(out);
  finish();
  for (int i = 0; i < 14; ++i) CHECK(fabs(out[i] - expected[i]) < 1e-12);
}

__device__ int warp_sum(int value) {
#pragma unroll
  for (int step = warpSize / 2; step; step /= 2) value += __shfl_down(value, step);
  return __shfl(value, 0);
}

__global__ void exchange(int* out) {
  const int thread = threadIdx.x;
  out += 5 * thread;
  out[0] = warp_sum(thread);
  out[1] = __shfl_up(thread, 1, 8);
  out[2] = __shfl_xor(thread * 0.5, 1) * 2;
  out[3] = __popcll(__ballot(thread % 4 == 0));
  out[4] = 2 * __any(thread == 0) + __all(thread != 0);
}

void warps() {
  const int lanes = warp_size();
  int* out = zeros(5 * 2 * lanes);
  exchange<<<1, 2 * lanes>>>(out);
  finish();
  for (int t = 0; t < 2 * lanes; ++t, out += 5) {
    CHECK(out[0] == lanes * (lanes - 1) / 2 + (t < lanes ? 0 : lanes * lanes));
    CHECK(out[1] == (t % 8 ? t - 1 : t) && out[2] == (t ^ 1));
    CHECK(out[3] == lanes / 4 && out[4] == (t < lanes ? 2 : 1));
  }
}

// As on AMD, a vote in a branch is among the lanes that took it, and after it among all again.
__device__ int voters() { return __popcll(__ballot(1)); }
__global__ void part_ways(int* out) {
  out += 3 * threadIdx.x;
  if (threadIdx.x < 5) {
    out[0] = voters();
  } else {
    out[0] = voters();
  }
  for (unsigned i = 0; i < threadIdx.x % 2 + 1; ++i) out[1] = voters();
  out[2] = voters();
}

void branches() {
  int* out = zeros(3 * 20);
  part_ways<<<1, 20>>>(out);
  finish();
  for (int t = 0; t < 20; ++t, out += 3) {
    CHECK(out[0] == (t < 5 ? 5 : 15) && out[1] == (t % 2 ? 10 : 20) && out[2] == 20);
  }
}

__global__ void count_then_read(int* count, int* seen) {
  atomicAdd(count, 1);
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) seen[blockIdx.x] = *count;
}

void whole_grid() {
  int *count = zeros(1), *seen = zeros(2), blocks = 0;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count_then_read, 16, 0));
  CHECK(blocks >= 2);
  void* arguments[] = {&count, &seen};
  OK(hipLaunchCooperativeKernel((void*)count_then_read, 2, 16, arguments, 0, nullptr));
  finish();
  CHECK(seen[0] == 32 && seen[1] == 32);
  CHECK(hipLaunchCooperativeKernel((void*)count_then_read, 1 << 20, 16, arguments, 0, nullptr) ==
        hipErrorCooperativeLaunchTooLarge);
}

void volumes() {
  char box[2][2][3] = {{{1, 2, 3}, {4, 5, 6}}, {{7, 8, 9}, {10, 11, 12}}}, all[3][3][4];
  hipMemcpy3DParms in = {}, out = {};
  OK(hipMalloc3D(&in.dstPtr, make_hipExtent(4, 3, 3)));
  OK(hipMemset3D(in.dstPtr, 99, make_hipExtent(4, 3, 3)));
  in.srcPtr = make_hipPitchedPtr(box, 3, 3, 2);
  in.dstPos = make_hipPos(1, 1, 1);
  in.extent = make_hipExtent(3, 2, 2);
  in.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&in));
  out.srcPtr = in.dstPtr;
  out.dstPtr = make_hipPitchedPtr(all, 4, 4, 3);
  out.extent = make_hipExtent(4, 3, 3);
  out.kind = hipMemcpyDeviceToHost;
  OK(hipMemcpy3D(&out));
  for (int i = 0; i < 36; ++i) {
    const int z = i / 12, y = i / 4 % 3, x = i % 4;
    CHECK(all[z][y][x] == (z && y && x ? box[z - 1][y - 1][x - 1] : 99));
  }
  in.dstPos.z = 2;
  CHECK(hipMemcpy3D(&in) == hipErrorInvalidValue);
}

int main(int count, char** words) {
#define CASE(name) \
  if (count > 1 && !strcmp(words[1], #name)) name();
  CASE(launches)
  CASE(shared_memory)
  CASE(symbols)
  CASE(maths)
  CASE(warps)
  CASE(branches)
  CASE(whole_grid)
  CASE(volumes)
  return checks ? puts("PASSED") < 0 : 2;
}

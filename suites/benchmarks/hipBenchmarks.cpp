// Memory bandwidth, copies, launch latency, transposition and peer copies. Each case checks its result, and
// prints one score. -N is a number of elements, of launches, or of rows.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "test_common.h"

namespace {

using Clock = std::chrono::steady_clock;
constexpr unsigned kTile = 16;

// The best of many rounds, because other work on the machine can only make a round slower.
template <typename Work>
double best_seconds(const Work& work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  const auto deadline = Clock::now() + std::chrono::milliseconds(250);
  for (int round = 0; round < 5 || Clock::now() < deadline; ++round) {
    const auto start = Clock::now();
    work();
    HIP_CHECK(hipDeviceSynchronize());
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return best.count();
}

void print_bandwidth(size_t bytes, double seconds) {
  std::printf("score: %.6g GB/s\n", static_cast<double>(bytes) / seconds / 1e9);
}

// Small enough that sums of them are exact.
std::vector<float> numbers(size_t count, uint64_t seed) {
  return test::pattern<float>(count, seed, 1 << 20);
}

__global__ void triad(float* out, const float* a, const float* b, size_t count) {
  const size_t i = test::global_index();
  if (i < count) out[i] = a[i] + 3 * b[i];
}

void memory_bandwidth(const test::Options& options) {
  const size_t count = options.n;
  auto expected = numbers(count, 1);
  const auto addend = numbers(count, 2);
  const test::DeviceBuffer<float> a(expected), b(addend), out(count);
  const double seconds = best_seconds([&] {
    LAUNCH(triad, dim3(test::blocks_for(count)), dim3(test::kThreads), 0, nullptr, out.data(),
           a.data(), b.data(), count);
  });
  for (size_t i = 0; i < count; ++i) expected[i] += 3 * addend[i];
  CHECK_EQUAL(out.read(), expected);
  print_bandwidth(3 * out.bytes(), seconds);
}

template <typename From, typename To, hipMemcpyKind kKind>
void copy(const test::Options& options) {
  const auto expected = numbers(options.n, 1);
  const From from(expected);
  const To to(options.n);
  const double seconds =
      best_seconds([&] { HIP_CHECK(hipMemcpy(to.data(), from.data(), to.bytes(), kKind)); });
  CHECK_EQUAL(to.read(), expected);
  print_bandwidth(to.bytes(), seconds);
}

// Volatile, or on the host platform the compiler would fold a round's launches into one addition.
__global__ void count_launch(volatile size_t* launches) { *launches = *launches + 1; }

void launch_latency(const test::Options& options) {
  const test::DeviceBuffer<size_t> launches(size_t{1});
  size_t expected = 0;
  const double seconds = best_seconds([&] {
    for (size_t i = 0; i < options.n; ++i) {
      LAUNCH(count_launch, dim3(1), dim3(1), 0, nullptr, launches.data());
      HIP_CHECK(hipStreamSynchronize(nullptr));
    }
    expected += options.n;
  });
  CHECK_EQUAL(launches.read()[0], expected);
  std::printf("score: %.6g us\n", seconds / static_cast<double>(options.n) * 1e6);
}

// The side is a multiple of the tile's, so no thread is out of bounds.
__global__ void transpose_square(float* out, const float* in, size_t side) {
  __shared__ float tile[kTile][kTile + 1];
  const size_t left = size_t{blockIdx.x} * kTile, top = size_t{blockIdx.y} * kTile;
  tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * side + left + threadIdx.x];
  __syncthreads();
  out[(left + threadIdx.y) * side + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

void transpose(const test::Options& options) {
  const size_t side = options.n;
  if (side % kTile || side > 65536) test::fail("-N must be a multiple of 16, up to 64K");
  const auto matrix = numbers(side * side, 1);
  const test::DeviceBuffer<float> in(matrix), out(matrix.size());
  const unsigned tiles = test::blocks_for(side, kTile);
  const double seconds = best_seconds([&] {
    LAUNCH(transpose_square, dim3(tiles, tiles), dim3(kTile, kTile), 0, nullptr, out.data(),
           in.data(), side);
  });
  std::vector<float> expected(matrix.size());
  for (size_t i = 0; i < matrix.size(); ++i) expected[i % side * side + i / side] = matrix[i];
  CHECK_EQUAL(out.read(), expected);
  print_bandwidth(2 * out.bytes(), seconds);
}

double seconds_between(int from, int to, const std::vector<float>& values) {
  int can_access = 0;
  HIP_CHECK(hipSetDevice(from));
  const test::DeviceBuffer<float> source(values);
  HIP_CHECK(hipSetDevice(to));
  const test::DeviceBuffer<float> target(values.size());
  HIP_CHECK(hipDeviceCanAccessPeer(&can_access, to, from));
  if (can_access) HIP_CHECK(hipDeviceEnablePeerAccess(from, 0));
  const double seconds = best_seconds([&] {
    HIP_CHECK(hipMemcpyPeerAsync(target.data(), to, source.data(), from, source.bytes(), nullptr));
  });
  CHECK_EQUAL(target.read(), values);
  return seconds;
}

// Of the slower direction.
void peer_bandwidth(const test::Options& options) {
  if (test::device_count() < 2) test::skip("a second GPU");
  const auto values = numbers(options.n, 1);
  const double there = seconds_between(0, 1, values), back = seconds_between(1, 0, values);
  print_bandwidth(values.size() * sizeof(float), std::max(there, back));
}

}  // namespace

int main(int argc, char** argv) {
  using Device = test::DeviceBuffer<float>;
  using Host = test::PinnedBuffer<float>;
  return test::run(argc, argv, 1024,
                   {{"memory_bandwidth", memory_bandwidth},
                    {"copy_host_to_device", copy<Host, Device, hipMemcpyHostToDevice>},
                    {"copy_device_to_host", copy<Device, Host, hipMemcpyDeviceToHost>},
                    {"copy_device_to_device", copy<Device, Device, hipMemcpyDeviceToDevice>},
                    {"launch_latency", launch_latency},
                    {"transpose", transpose},
                    {"peer_bandwidth", peer_bandwidth}});
}

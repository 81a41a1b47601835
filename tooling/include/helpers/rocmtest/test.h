// What every HIP test shares: its command line, checks, verdict, and buffers that free themselves.
//
// A test's main() hands its cases to test::run. The options are:
//   -N COUNT          problem size, with an optional K, M or G (powers of 1024)
//   --memsetval BYTE  the value that fills write
//   --tests MASK      bit i selects case i; all of them by default
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <vector>

#include "detail/tolerance.h"

#ifdef ROCMTEST_SEPARATE_RUNNER
#define ROCMTEST_INLINE
#else
#define ROCMTEST_INLINE inline
#endif

// Fails unless a HIP call succeeds. This alone does not count as checking anything.
#define HIP_CHECK(...) ::test::require_success((__VA_ARGS__), {__FILE__, __LINE__, #__VA_ARGS__})

// The checks. The first that fails ends the program with status 1.
#define CHECK(...) ::test::check((__VA_ARGS__), {__FILE__, __LINE__, #__VA_ARGS__})
// Two numbers, or two non-empty vectors of numbers.
#define CHECK_EQUAL(actual, expected) \
  ::test::check_equal((actual), (expected), {__FILE__, __LINE__, #actual})
// Two numbers, or two non-empty ranges of one length, within a test::Tolerance. A failure says how
// many elements differ, and which is furthest past its tolerance.
#define CHECK_NEAR(actual, expected, tolerance) \
  ::test::check_near((actual), (expected), (tolerance), {__FILE__, __LINE__, #actual})
// The call returns one of the listed errors: runtimes and their releases do not always agree.
#define CHECK_ERROR(call, ...) \
  ::test::check_error((call), {__VA_ARGS__}, {__FILE__, __LINE__, #call})

// hipLaunchKernelGGL, failing if the runtime refuses the launch.
#define LAUNCH(kernel, ...)                                                                 \
  do {                                                                                      \
    hipLaunchKernelGGL(kernel, __VA_ARGS__);                                                \
    ::test::require_success(hipGetLastError(), {__FILE__, __LINE__, "launch of " #kernel}); \
  } while (false)

namespace test {

struct Options {
  size_t n;
  uint8_t memsetval;
};

struct Case {
  const char* name;
  void (*body)(const Options&);
};

// Runs the selected cases on device 0 and returns main's status. Each must check something.
ROCMTEST_INLINE int run(int argc, char** argv, size_t default_n, std::initializer_list<Case> cases);

[[noreturn]] ROCMTEST_INLINE void fail(const char* format, ...)
    __attribute__((format(printf, 1, 2)));

// Ends the program with status 127, naming what the machine lacks.
[[noreturn]] ROCMTEST_INLINE void skip(const char* missing);

ROCMTEST_INLINE int device_count();
ROCMTEST_INLINE hipDeviceProp_t device_properties(int device = 0);

struct Site {
  const char* file;
  int line;
  const char* expression;
};

ROCMTEST_INLINE void require_success(hipError_t result, Site site);
ROCMTEST_INLINE void check(bool holds, Site site);
ROCMTEST_INLINE void check_error(hipError_t result, std::initializer_list<hipError_t> accepted,
                                 Site site);
[[noreturn]] ROCMTEST_INLINE void fail_unequal(long double actual, long double expected,
                                               size_t index, size_t count, Site site);
ROCMTEST_INLINE void require_same_length(size_t actual, size_t expected, Site site);
ROCMTEST_INLINE void check_differences(const detail::Differences& found, size_t count,
                                       Tolerance tolerance, Site site);

template <typename T>
void check_equal(const std::vector<T>& actual, const std::vector<T>& expected, Site site) {
  require_same_length(actual.size(), expected.size(), site);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] != expected[i]) fail_unequal(actual[i], expected[i], i, actual.size(), site);
  }
  check(true, site);
}

template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
void check_equal(T actual, std::common_type_t<T> expected, Site site) {
  if (actual != expected) fail_unequal(actual, expected, 0, 1, site);
  check(true, site);
}

template <typename Actual, typename Expected>
void check_near(const Actual& actual, const Expected& expected, Tolerance tolerance, Site site) {
  detail::Differences found;
  size_t count = 0;
  if constexpr (std::is_arithmetic_v<Actual>) {
    found.add(detail::difference(count++, actual, expected, tolerance));
  } else {
    require_same_length(std::size(actual), std::size(expected), site);
    auto reference = std::begin(expected);
    for (const auto& value : actual) {
      found.add(detail::difference(count++, value, *reference++, tolerance));
    }
  }
  check_differences(found, count, tolerance, site);
}

// Repeatable whole numbers below `limit`, with no short period for a misplaced copy to hide in.
template <typename T>
std::vector<T> pattern(size_t count, uint64_t seed = 1, uint32_t limit = UINT32_MAX) {
  std::vector<T> values(count);
  uint64_t state = seed * 0x9e3779b97f4a7c15;
  for (T& value : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    value = static_cast<T>((state >> 32) * limit >> 32);
  }
  return values;
}

inline constexpr unsigned kThreads = 256;

inline unsigned blocks_for(size_t count, unsigned threads = kThreads) {
  return static_cast<unsigned>((count + threads - 1) / threads);
}

__device__ inline size_t global_index() {
  return static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

struct NoCopy {
  NoCopy() = default;
  NoCopy(const NoCopy&) = delete;
  NoCopy& operator=(const NoCopy&) = delete;
};

template <typename T>
class DeviceBuffer : NoCopy {
 public:
  explicit DeviceBuffer(const std::vector<T>& values) : count_(values.size()) {
    HIP_CHECK(hipMalloc(&data_, bytes()));
    HIP_CHECK(hipMemcpy(data_, values.data(), bytes(), hipMemcpyHostToDevice));
    // CUDA may return with the copy still under way, and a non-blocking stream would not wait.
    HIP_CHECK(hipStreamSynchronize(nullptr));
  }
  explicit DeviceBuffer(size_t count, T fill = T()) : DeviceBuffer(std::vector<T>(count, fill)) {}
  ~DeviceBuffer() { HIP_CHECK(hipFree(data_)); }

  T* data() const { return data_; }
  size_t bytes() const { return count_ * sizeof(T); }

  // Waits for the null stream and for blocking streams, but not for non-blocking ones.
  std::vector<T> read() const {
    std::vector<T> values(count_);
    HIP_CHECK(hipMemcpy(values.data(), data_, bytes(), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t count_;
};

template <typename T>
class PinnedBuffer : NoCopy {
 public:
  explicit PinnedBuffer(const std::vector<T>& values, unsigned flags = hipHostMallocDefault)
      : count_(values.size()) {
    HIP_CHECK(hipHostMalloc(&data_, bytes(), flags));
    for (size_t i = 0; i < count_; ++i) data_[i] = values[i];
  }
  explicit PinnedBuffer(size_t count) : PinnedBuffer(std::vector<T>(count)) {}
  ~PinnedBuffer() { HIP_CHECK(hipHostFree(data_)); }

  T* data() const { return data_; }
  size_t bytes() const { return count_ * sizeof(T); }

  // Waits for nothing.
  std::vector<T> read() const { return std::vector<T>(data_, data_ + count_); }

 private:
  T* data_ = nullptr;
  size_t count_;
};

class Stream : NoCopy {
 public:
  explicit Stream(unsigned flags = hipStreamNonBlocking) {
    HIP_CHECK(hipStreamCreateWithFlags(&handle_, flags));
  }
  ~Stream() { HIP_CHECK(hipStreamDestroy(handle_)); }
  operator hipStream_t() const { return handle_; }

 private:
  hipStream_t handle_ = nullptr;
};

class Event : NoCopy {
 public:
  explicit Event(unsigned flags = hipEventDefault) {
    HIP_CHECK(hipEventCreateWithFlags(&handle_, flags));
  }
  ~Event() { HIP_CHECK(hipEventDestroy(handle_)); }
  operator hipEvent_t() const { return handle_; }

 private:
  hipEvent_t handle_ = nullptr;
};

}  // namespace test

#ifndef ROCMTEST_SEPARATE_RUNNER
#include "detail/runner.h"
#endif

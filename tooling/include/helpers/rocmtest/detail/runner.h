// Parses a HIP test's command line, runs its cases and gives the verdict.
#pragma once

#include <atomic>
#include <cctype>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "../test.h"

namespace test {
namespace detail {

inline constexpr int kFailed = 1;
inline constexpr int kBadUsage = 2;
inline constexpr int kSkipped = 127;
// One thread per element must stay within AMD's limit of 2^32 threads in a dimension.
inline constexpr uint64_t kMaxCount = uint64_t{3} << 30;

inline std::atomic<size_t> checks{0};

// Skips destructors: other threads may be inside the runtime, and a broken one may hang in them.
[[noreturn]] inline void leave(int status) {
  std::fflush(nullptr);
  std::_Exit(status);
}

[[noreturn]] inline void reject(const char* argument, const char* problem) {
  std::fprintf(stderr, "FAILED: %s %s\nOptions: [-N COUNT] [--memsetval BYTE] [--tests MASK]\n",
               argument, problem);
  leave(kBadUsage);
}

// A decimal or 0x number, times its suffix if `scaled`. False if malformed or above `limit`.
inline bool parse_number(const char* text, bool scaled, uint64_t limit, uint64_t& number) {
  if (!std::isdigit(static_cast<unsigned char>(text[0]))) return false;
  const bool hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
  char* rest = nullptr;
  errno = 0;
  number = std::strtoull(text, &rest, hexadecimal ? 16 : 10);
  const int suffix = scaled ? std::toupper(static_cast<unsigned char>(*rest)) : 0;
  const int shift = suffix == 'K' ? 10 : suffix == 'M' ? 20 : suffix == 'G' ? 30 : 0;
  if (shift) ++rest;
  if (errno || *rest || number > limit >> shift) return false;
  number <<= shift;
  return true;
}

struct Arguments {
  uint64_t n;
  uint64_t memsetval = 0x42;
  uint64_t mask = UINT64_MAX;
};

inline Arguments parse_arguments(int argc, char** argv, size_t default_n) {
  Arguments parsed{default_n};
  for (int i = 1; i < argc; ++i) {
    const char* option = argv[i];
    // HIT passes a single space before a test's own arguments.
    if (!std::strcmp(option, " ")) continue;
    const char* value = ++i < argc ? argv[i] : "";
    if (!std::strcmp(option, "-N")) {
      if (!parse_number(value, true, kMaxCount, parsed.n) || parsed.n == 0) {
        reject(option, "needs a count from 1 to 3G, such as 10013 or 256M");
      }
    } else if (!std::strcmp(option, "--memsetval")) {
      if (!parse_number(value, false, UINT8_MAX, parsed.memsetval)) {
        reject(option, "needs a byte from 0 to 0xff");
      }
    } else if (!std::strcmp(option, "--tests")) {
      if (!parse_number(value, false, UINT64_MAX, parsed.mask)) {
        reject(option, "needs a bit mask, such as 0x3");
      }
    } else {
      reject(option, "is not an option");
    }
  }
  return parsed;
}

inline void require_selection(uint64_t mask, std::initializer_list<Case> cases) {
  if (mask & ((uint64_t{1} << cases.size()) - 1)) return;
  unsigned long long bit = 1;
  for (const Case& each : cases) {
    std::fprintf(stderr, "0x%llx %s\n", bit, each.name);
    bit <<= 1;
  }
  reject("--tests", "selects none of the cases above");
}

inline void open_device() {
  int count = 0;
  const hipError_t result = hipGetDeviceCount(&count);
  if (result != hipSuccess || count == 0) {
    fail("no usable device: hipGetDeviceCount returned %s (%s)", hipGetErrorName(result),
         hipGetErrorString(result));
  }
  HIP_CHECK(hipSetDevice(0));
}

inline void run_case(const Case& selected, const Options& options) {
  // Flushed, so that a hang or a crash shows which case it was in.
  std::printf("case: %s\n", selected.name);
  std::fflush(stdout);
  const size_t before = checks;
  try {
    selected.body(options);
  } catch (const std::bad_alloc&) {
    fail("not enough host memory for -N %zu", options.n);
  }
  HIP_CHECK(hipDeviceSynchronize());
  if (checks == before) fail("case \"%s\" checked nothing", selected.name);
}

}  // namespace detail

ROCMTEST_INLINE int run(int argc, char** argv, size_t default_n,
                        std::initializer_list<Case> cases) {
  const detail::Arguments arguments = detail::parse_arguments(argc, argv, default_n);
  detail::require_selection(arguments.mask, cases);
  detail::open_device();
  uint64_t mask = arguments.mask;
  for (const Case& each : cases) {
    if (mask & 1) detail::run_case(each, {arguments.n, static_cast<uint8_t>(arguments.memsetval)});
    mask >>= 1;
  }
  std::printf("PASSED on %s, checks: %zu\n", device_properties().name, detail::checks.load());
  return 0;
}

ROCMTEST_INLINE void fail(const char* format, ...) {
  char message[1024];
  va_list values;
  va_start(values, format);
  std::vsnprintf(message, sizeof message, format, values);
  va_end(values);
  std::fprintf(stderr, "FAILED: %s\n", message);
  detail::leave(detail::kFailed);
}

ROCMTEST_INLINE void skip(const char* missing) {
  std::printf("SKIPPED: needs %s\n", missing);
  detail::leave(detail::kSkipped);
}

ROCMTEST_INLINE int device_count() {
  int count = 0;
  HIP_CHECK(hipGetDeviceCount(&count));
  return count;
}

ROCMTEST_INLINE hipDeviceProp_t device_properties(int device) {
  hipDeviceProp_t properties{};
  HIP_CHECK(hipGetDeviceProperties(&properties, device));
  return properties;
}

ROCMTEST_INLINE void require_success(hipError_t result, Site site) {
  if (result == hipSuccess) return;
  fail("%s:%d: %s returned %s (%s)", site.file, site.line, site.expression, hipGetErrorName(result),
       hipGetErrorString(result));
}

ROCMTEST_INLINE void check(bool holds, Site site) {
  if (!holds) fail("%s:%d: %s is false", site.file, site.line, site.expression);
  ++detail::checks;
}

ROCMTEST_INLINE void check_error(hipError_t result, std::initializer_list<hipError_t> accepted,
                                 Site site) {
  // Cleared, or the next launch would be blamed for it.
  static_cast<void>(hipGetLastError());
  for (const hipError_t error : accepted) {
    if (result == error) return check(true, site);
  }
  fail("%s:%d: %s returned %s, expected %s", site.file, site.line, site.expression,
       hipGetErrorName(result), hipGetErrorName(*accepted.begin()));
}

ROCMTEST_INLINE void require_same_length(size_t actual, size_t expected, Site site) {
  if (actual == expected && actual > 0) return;
  fail("%s:%d: %s has %zu elements and its reference %zu", site.file, site.line, site.expression,
       actual, expected);
}

ROCMTEST_INLINE void check_differences(const detail::Differences& found, size_t count,
                                       Tolerance tolerance, Site site) {
  if (!detail::is_valid(tolerance)) {
    fail("%s:%d: the tolerance for %s must be finite and not negative", site.file, site.line,
         site.expression);
  }
  if (found.count == 0) return check(true, site);
  const detail::Difference& worst = found.worst;
  // An expression may be long, and the numbers must not be cut off.
  fail(
      "%s:%d: %.300s is %.20Lg, expected %.20Lg within %.3Lg (element %zu, the worst; %zu of %zu "
      "differ)",
      site.file, site.line, site.expression, worst.actual, worst.expected, worst.allowed,
      worst.index, found.count, count);
}

ROCMTEST_INLINE void fail_unequal(long double actual, long double expected, size_t index,
                                  size_t count, Site site) {
  fail("%s:%d: %s is %.20Lg, expected %.20Lg (element %zu of %zu)", site.file, site.line,
       site.expression, actual, expected, index, count);
}

}  // namespace test

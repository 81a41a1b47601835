// The kernel that this host thread is running, and the report that ends a faulty one.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "errors.h"
#include "globals.h"
#include "language.h"

namespace hip_host {

// A place in the user's source.
struct Site {
  const char* file;
  int line;
  // Tells apart places on one line. It means nothing outside one translation unit.
  int ordinal = 0;
  const char* unit = "";

  // As a default argument, this is the caller's place.
  static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

inline bool same_place(const Site& a, const Site& b) {
  const auto equal = [](const char* x, const char* y) { return x == y || !std::strcmp(x, y); };
  return a.line == b.line && equal(a.file, b.file) &&
         (a.ordinal == b.ordinal || !equal(a.unit, b.unit));
}

struct Rendezvous;

struct Kernel {
  const char* name;
  Site launched;
  dim3 grid = {}, threads = {};
  size_t shared_bytes = 0;
  // The kernel with its arguments, and the two ways to call it.
  const void* closure = nullptr;
  void (*run_thread)(const void* closure) = nullptr;
  void (*run_block)(const void* closure) = nullptr;
  size_t closure_bytes = 0;
  unsigned lanes = warpSize;
  // Where the blocks of a cooperative launch meet.
  Rendezvous* rendezvous = nullptr;
  mutable hipError_t refusal = hipSuccess;
  mutable const char* why_refused = "";
  // The GPU sanitizer's record of the launch.
  mutable const void* checked = nullptr;
};

inline thread_local const Kernel* running = nullptr;

// Whom a report names.
enum class Blame { kKernel, kThread };

HIP_HOST_OUT_OF_LINE void name_culprit(Blame blame) {
  std::fflush(stdout);
  std::fputs("HIP on the CPU: ", stderr);
  if (!running) return;
  std::fprintf(stderr, "kernel %s, launched at %s:%d: ", running->name, running->launched.file,
               running->launched.line);
  if (blame == Blame::kKernel) return;
  std::fprintf(stderr, "thread (%u, %u, %u) of block (%u, %u, %u) ", threadIdx.x, threadIdx.y,
               threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z);
}

// Aborts, as ROCm does at a memory fault. An error code could be ignored, and the test would pass.
[[noreturn, gnu::format(printf, 2, 3)]] HIP_HOST_OUT_OF_LINE void fault(Blame blame,
                                                                        const char* format, ...) {
  HIP_HOST_UNCHECKED;
  flockfile(stderr);
  name_culprit(blame);
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::fputc('\n', stderr);
  std::abort();
}

// Whether HIP_HOST_ALLOW, a list with commas, turns this check off.
HIP_HOST_OUT_OF_LINE bool allowed(const char* check) {
  const char* list = std::getenv("HIP_HOST_ALLOW");
  bool found = false;
  while (list && *list) {
    const size_t length = std::strcspn(list, ",");
    const auto is = [&](const char* word) {
      return std::strlen(word) == length && !std::strncmp(list, word, length);
    };
    if (!is("barriers") && !is("pageable") && !is("lockstep") && !is("races") && !is("leaks")) {
      fault(Blame::kKernel,
            "HIP_HOST_ALLOW has '%.*s'; choose from barriers, pageable, lockstep, races and leaks",
            static_cast<int>(length), list);
    }
    found |= is(check);
    list += length + (list[length] == ',');
  }
  return found;
}

}  // namespace hip_host

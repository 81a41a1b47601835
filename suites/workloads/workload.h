// What the workloads share. They use C's headers where they can, which keeps the build short and
// leaves an instrumenter few functions to parse.
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Keeps a function under its plain name in every trace.
#define TRACED extern "C" __attribute__((noinline))

namespace workload {

[[noreturn]] inline void fail(const char* cause) {
  fprintf(stderr, "workload failed: %s\n", cause);
  exit(1);
}

inline void require(bool holds, const char* cause) {
  if (!holds) fail(cause);
}

// A profiler can exit with 0 after its target died, so the tests look for this line.
inline int finish() {
  puts("rocmtest workload finished");
  return fflush(stdout);
}

inline int argument(int argc, char** argv, int position, int otherwise) {
  if (position >= argc) return otherwise;
  char* end = nullptr;
  const long value = strtol(argv[position], &end, 10);
  require(end != argv[position] && !*end && value >= 0 && value <= 1000000,
          "an argument is not a whole number from 0 to 1000000");
  return static_cast<int>(value);
}

inline double cpu_milliseconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// Measured in CPU time, so that a sampler finds as much to do on any machine, under any load.
// Sampled stacks lose their leaf, which is then this function and not the caller of interest.
__attribute__((noinline)) inline void burn(int milliseconds) {
  const double end = cpu_milliseconds() + milliseconds;
  while (cpu_milliseconds() < end) {
    for (volatile int i = 0; i < 100000;) i = i + 1;
  }
}

// A function of the profiler's user API. Found at run time, so that building needs no profiler.
template <typename... Arguments>
auto user_function(const char* name) {
  void* library = dlopen("librocprof-sys-user.so", RTLD_LAZY);
  void* function = library ? dlsym(library, name) : nullptr;
  if (!function) fail(dlerror());
  return reinterpret_cast<int (*)(Arguments...)>(function);
}

}  // namespace workload

TRACED inline void stay_busy(int milliseconds) { workload::burn(milliseconds); }

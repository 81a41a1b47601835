// Classic mistakes with their correct twins. The arguments are a case's name, and `bug` or `twin`.
//
// A paragraph that starts with "Finds:" is one case. That line has a pattern for the report, which
// must also name every line of the paragraph that ends with "here". A paragraph that starts with
// "Misses:" is a mistake that the sanitizer cannot see, and one with "Accepts:" is right as it is.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

namespace cg = cooperative_groups;

#define OK(call) (void)((call) == hipSuccess || (printf("failed: %s\n", #call), exit(2), false))
#define CASE(name)                                                          \
  void case_##name();                                                       \
  const bool listed_##name = (cases[count++] = {#name, case_##name}, true); \
  void case_##name()
#define T threadIdx.x
#define G (blockIdx.x * blockDim.x + threadIdx.x)

struct Case {
  const char* name;
  void (*run)();
} cases[200];
int count = 0;

constexpr int N = 256;
constexpr size_t kBytes = N * sizeof(int);
__managed__ bool bug;
// `in` and `pinned` count from 1, and the others are zeros.
int *in, *out, *pinned, *managed, host[N];
hipStream_t one, two;
hipEvent_t event;

__global__ void twice(const int* from, int* to) { to[G] = 2 * from[G]; }
__global__ void increment(int* values) { ++values[G]; }

#include "block.h"
#include "grid.h"
#include "idioms.h"
#include "memory.h"
#include "streams.h"

int main(int, char** words) {
  bug = !strcmp(words[2], "bug");
  OK(hipMalloc(&in, kBytes));
  OK(hipMalloc(&out, kBytes));
  OK(hipHostMalloc(&pinned, kBytes));
  OK(hipMallocManaged(&managed, kBytes));
  for (int i = 0; i < N; ++i) pinned[i] = i + 1;
  OK(hipMemcpy(in, pinned, kBytes, hipMemcpyHostToDevice));
  OK(hipMemset(out, 0, kBytes));
  OK(hipMemset(managed, 0, kBytes));
  OK(hipStreamCreateWithFlags(&one, hipStreamNonBlocking));
  OK(hipStreamCreateWithFlags(&two, hipStreamNonBlocking));
  OK(hipEventCreate(&event));
  OK(hipDeviceSynchronize());
  std::find_if(cases, cases + count, [&](Case each) {
    return !strcmp(each.name, words[1]);
  })->run();
  OK(hipGetLastError());
  for (int* each : {in, out, managed}) OK(hipFree(each));
}

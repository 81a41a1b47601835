// user-regions
// Marks regions through the profiler's user API: one solve, of three sweeps, of two rows each.

#include "workload.h"

int main() {
  const auto push = workload::user_function<const char*>("rocprofsys_user_push_region");
  const auto pop = workload::user_function<const char*>("rocprofsys_user_pop_region");
  push("solve");
  for (int sweep = 0; sweep < 3; ++sweep) {
    push("sweep");
    for (int row = 0; row < 2; ++row) {
      push("row");
      workload::burn(30);
      pop("row");
    }
    pop("sweep");
  }
  pop("solve");
  return workload::finish();
}

// openmp-host simd-atomic|teams-shared, and with OFFLOAD, openmp-offload simd-if|teams-collapse
// Runs one OpenMP construct and checks its result. A second argument is milliseconds to stay busy.

#include <omp.h>
#include <string.h>

#include "workload.h"

constexpr int kSide = 32, kCount = kSide * kSide;

#ifdef OFFLOAD

static int cells[kCount];

static bool each_cell_holds_its_index() {
  for (int i = 0; i < kCount; ++i) {
    if (cells[i] != i) return false;
  }
  return true;
}

TRACED bool simd_if(bool on_device) {
#pragma omp target simd if (target : on_device) map(from : cells)
  for (int i = 0; i < kCount; ++i) cells[i] = i;
  return each_cell_holds_its_index();
}

TRACED bool teams_collapse() {
#pragma omp target teams distribute parallel for collapse(2) map(from : cells)
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column)
      cells[row * kSide + column] = row * kSide + column;
  }
  return each_cell_holds_its_index();
}

static bool run(const char* construct) {
  workload::require(omp_get_num_devices() > 0, "OpenMP has no device to offload to");
  if (!strcmp(construct, "simd-if")) return simd_if(true) && simd_if(false);
  if (!strcmp(construct, "teams-collapse")) return teams_collapse();
  workload::fail("name simd-if or teams-collapse");
}

#else

TRACED bool simd_atomic() {
  int total = 0;
#pragma omp parallel for simd shared(total)
  for (int i = 0; i < kCount; ++i) {
#pragma omp atomic update
    total += 1;
  }
  return total == kCount;
}

TRACED bool teams_shared() {
  int teams = 0, visits[2] = {};
#pragma omp teams num_teams(2) default(shared)
  {
    if (omp_get_team_num() == 0) teams = omp_get_num_teams();
    ++visits[omp_get_team_num()];
  }
  return visits[0] == 1 && visits[1] == teams - 1;
}

static bool run(const char* construct) {
  if (!strcmp(construct, "simd-atomic")) return simd_atomic();
  if (!strcmp(construct, "teams-shared")) return teams_shared();
  workload::fail("name simd-atomic or teams-shared");
}

#endif

int main(int argc, char** argv) {
  workload::require(run(argc > 1 ? argv[1] : ""), "the construct gave a wrong result");
  stay_busy(workload::argument(argc, argv, 2, 0));
  return workload::finish();
}

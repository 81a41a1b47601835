// mpi-ranks
// Rank r does r + 1 shares of work, so that each rank's output can be told from the others'.

#include <mpi.h>

#include "workload.h"

TRACED void do_share() { workload::burn(200); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int shares = rank + 1, total = 0;
  for (int share = 0; share < shares; ++share) do_share();
  MPI_Allreduce(&shares, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  workload::require(total == size * (size + 1) / 2, "the ranks' shares do not add up");
  printf("rank %d of %d\n", rank, size);
  MPI_Finalize();
  return workload::finish();
}

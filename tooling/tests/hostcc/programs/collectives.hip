// hipCUB's reductions and scans, over a block whose last warp is not full.
#include <hip/hip_runtime.h>

#include <hipcub/hipcub.hpp>

constexpr int kThreads = 160;

// The result tells whether the order of the operands was kept.
struct First {
  __device__ int operator()(int a, int) const { return a; }
};

__global__ void check(int* wrong) {
  using Reduce = hipcub::BlockReduce<int, kThreads>;
  using Scan = hipcub::BlockScan<int, kThreads>;
  using Part = hipcub::WarpReduce<int, 16>;
  using PartScan = hipcub::WarpScan<int, 16>;
  __shared__ typename Reduce::TempStorage reducing[3];
  __shared__ typename Scan::TempStorage scanning[3];
  __shared__ typename Part::TempStorage parts[kThreads / 16];
  __shared__ typename PartScan::TempStorage part_scans[kThreads / 16];
  const int t = threadIdx.x;
  int pair[] = {t, 1}, up_to, before, first, total, in_part;
  const int sum = Reduce(reducing[0]).Sum(pair), some = Reduce(reducing[1]).Sum(t, 70);
  const int leftmost = Reduce(reducing[2]).Reduce(t + 5, First());
  const int part = Part(parts[t / 16]).Sum(t);
  Scan(scanning[0]).InclusiveSum(t, up_to);
  Scan(scanning[1]).ExclusiveSum(t, before, total);
  Scan(scanning[2]).InclusiveScan(t + 5, first, First());
  PartScan(part_scans[t / 16]).ExclusiveSum(1, in_part);
  const bool are_sums_right = t || (sum == 80 * 161 && some == 35 * 69 && leftmost == 5);
  const bool are_scans_right = up_to == t * (t + 1) / 2 && before == up_to - t && first == 5;
  const bool are_parts_right = in_part == t % 16 && (t % 16 || part == 16 * t + 120);
  atomicAdd(wrong, !(are_sums_right && are_scans_right && are_parts_right && total == 80 * 159));
}

int main() {
  int* wrong;
  if (hipMallocManaged(&wrong, sizeof(int))) return 2;
  *wrong = 0;
  check<<<2, kThreads>>>(wrong);
  return hipDeviceSynchronize() || *wrong || hipFree(wrong);
}

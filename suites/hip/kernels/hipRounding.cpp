// With contraction off, the GPU's arithmetic rounds exactly as IEEE 754 says.

/* HIT_START
 * // Each GPU compiler has its own switch. There is no clause for the host's, which may fuse.
 * BUILD: %t %s ../test_common.cpp HCC_OPTIONS -ffp-contract=off NVCC_OPTIONS --fmad=false EXCLUDE_HIP_PLATFORM host
 * RUN: %t
 * HIT_END
 */

#include "test_common.h"

namespace {

template <typename T>
__global__ void combine(T* sums, T* quotients, const T* a, const T* b, size_t count) {
  const size_t i = test::global_index();
  if (i >= count) return;
  sums[i] = a[i] * b[i] + a[i];
  quotients[i] = a[i] / b[i];
}

template <typename T>
void check_rounding(const test::Options& options) {
  auto a = test::pattern<T>(options.n, 1), b = test::pattern<T>(options.n, 2);
  std::vector<T> expected_sums(options.n), expected_quotients(options.n);
  for (size_t i = 0; i < options.n; ++i) {
    a[i] = a[i] / 3e9f - 0.7f;
    b[i] = b[i] / 3e9f + 0.1f;
    // Volatile, so that the reference rounds the product whatever the CPU's compiler prefers.
    const volatile T product = a[i] * b[i];
    expected_sums[i] = product + a[i];
    expected_quotients[i] = a[i] / b[i];
  }
  const test::DeviceBuffer<T> left(a), right(b), sums(options.n), quotients(options.n);
  LAUNCH(combine<T>, test::blocks_for(options.n), test::kThreads, 0, nullptr, sums.data(),
         quotients.data(), left.data(), right.data(), options.n);
  CHECK_EQUAL(sums.read(), expected_sums);
  CHECK_EQUAL(quotients.read(), expected_quotients);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run(argc, argv, 100003,
                   {{"float", check_rounding<float>}, {"double", check_rounding<double>}});
}

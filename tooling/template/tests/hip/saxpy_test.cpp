// A HIP test. The next build finds any file in this folder that has such a comment.

/* HIT_START
 * BUILD: %t %s
 * RUN: %t
 * RUN_NAMED: %t saxpy_test-large -N 1M
 * HIT_END
 */

#include <rocmtest/test.h>

#include "../../src/saxpy.h"

void matches_the_cpu(const test::Options& options) {
  const float a = 0.3f;
  const auto x = test::pattern<float>(options.n, 1, 1000);
  const auto y = test::pattern<float>(options.n, 2, 1000);
  const test::DeviceBuffer<float> device_x(x), device_y(y);
  HIP_CHECK(saxpy(a, device_x.data(), device_y.data(), options.n));

  std::vector<double> expected(options.n);
  for (size_t i = 0; i < options.n; ++i) expected[i] = static_cast<double>(a) * x[i] + y[i];
  CHECK_NEAR(device_y.read(), expected, test::relative(1e-6));
}

int main(int argc, char** argv) {
  return test::run(argc, argv, 1000, {{"matches the CPU", matches_the_cpu}});
}

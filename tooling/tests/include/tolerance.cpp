// Makes the one comparison that its last argument names.
#include <rocmtest/test.h>

#include <array>
#include <cstdlib>
#include <list>
#include <string>

using Floats = std::vector<float>;
using namespace test;

std::string chosen;

#define WHEN(name, ...) \
  if (chosen == name) __VA_ARGS__

void compare(const Options&) {
  // Read at run time, since -ffast-math would not let them be written.
  const float nan = std::strtof("nan", nullptr), inf = std::strtof("inf", nullptr);
  const float step = 0x1p-23f;
  const float array[] = {1, 2};
  WHEN("at the limit", CHECK_NEAR(Floats({1, 2.5}), Floats({1, 2}), absolute(0.5)));
  WHEN("added up", CHECK_NEAR(-11.5, -10, absolute(0.5) + relative(0.1)));
  WHEN("other ranges", CHECK_NEAR(array, std::list<double>({1, 2}), absolute(0)));
  WHEN("two steps", CHECK_NEAR(1 + 2 * step, 1.0, ulps(2)));
  WHEN("a step from zero", CHECK_NEAR(0.0f, 0x1p-149, ulps(1)));
  WHEN("same infinity", CHECK_NEAR(-inf, -inf, absolute(0)));
  WHEN("allowed nans", CHECK_NEAR(nan, nan, equal_nans()));

  WHEN("worst", CHECK_NEAR(Floats({2, 1, 9, 1050}), Floats({1, 1, 4, 1000}), relative(0.25)));
  WHEN("three steps", CHECK_NEAR(1 + 3 * step, 1.0, ulps(2)));
  WHEN("two steps from zero", CHECK_NEAR(0.0f, 0x1p-148, ulps(1)));
  WHEN("nan", CHECK_NEAR(Floats({1e30f, nan, nan}), Floats({0, 1, 2}), absolute(1) + equal_nans()));
  WHEN("both nan", CHECK_NEAR(nan, nan, absolute(1)));
  WHEN("finite for infinite", CHECK_NEAR(1.0f, inf, relative(1)));
  WHEN("opposite infinity", CHECK_NEAR(-inf, inf, relative(1)));
  WHEN("large integers", CHECK_NEAR(UINT64_MAX - 2, UINT64_MAX, ulps(1)));
  WHEN("empty", CHECK_NEAR(Floats(), Floats(), absolute(1)));
  WHEN("longer", CHECK_NEAR(Floats(3), (std::array<float, 2>{}), absolute(1)));
  WHEN("negative tolerance", CHECK_NEAR(1, 1, relative(-1)));
  WHEN("nan tolerance", CHECK_NEAR(1, 2, absolute(nan)));
  WHEN("infinite tolerance", CHECK_NEAR(1, 2, absolute(inf)));
}

int main(int argc, char** argv) {
  chosen = argv[argc - 1];
  return run(1, argv, 1, {{"compare", compare}});
}

// The part of the test helpers that test_common.h leaves out.
#define ROCMTEST_SEPARATE_RUNNER
#include <rocmtest/detail/runner.h>

// The test helpers, for programs that also build test_common.cpp and so compile the runner once.
#pragma once

#define ROCMTEST_SEPARATE_RUNNER
#include <rocmtest/test.h>

// HIP reads the list of visible devices once, when it starts. It does not survive a fork either, so
// these cases re-execute.
#include <gtest/gtest.h>
#include <hip/hip_runtime.h>

#include <cstdlib>
#include <string>

#include "common/ProcessIsolatedTestRunner.hpp"

namespace {

using Runner = RcclUnitTesting::ProcessIsolatedTestRunner;
using Case = Runner::TestConfig;

#ifdef __HIP_PLATFORM_NVIDIA__
constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
#else
constexpr const char* kVisible = "HIP_VISIBLE_DEVICES";
#endif

int deviceCount() {
  int count = 0;
  return hipGetDeviceCount(&count) == hipSuccess ? count : 0;
}

// Of the devices that this test was given.
std::string firstDevice() {
  const std::string list = std::getenv(kVisible) ? std::getenv(kVisible) : "0";
  return list.substr(0, list.find(','));
}

__global__ void storeAnswer(int* answer) { *answer = 42; }

void useTheOnlyDevice() {
  ASSERT_EQ(deviceCount(), 1);
  int *onDevice = nullptr, answer = 0;
  ASSERT_EQ(hipMalloc(&onDevice, sizeof answer), hipSuccess);
  hipLaunchKernelGGL(storeAnswer, 1, 1, 0, nullptr, onDevice);
  EXPECT_EQ(hipMemcpy(&answer, onDevice, sizeof answer, hipMemcpyDeviceToHost), hipSuccess);
  EXPECT_EQ(answer, 42);
  EXPECT_EQ(hipFree(onDevice), hipSuccess);
}

void findNoDevice() {
  EXPECT_EQ(deviceCount(), 0);
  void* memory = nullptr;
  EXPECT_NE(hipMalloc(&memory, 16), hipSuccess);
}

Case seeing(const std::string& list, const std::string& name, void (*body)()) {
  return Case(name, body).setVariable(kVisible, list).withExec();
}

TEST(DeviceVisibility, EachCaseHasItsOwnList) {
  RUN_ISOLATED_TESTS(seeing("-1", "none", findNoDevice),
                     seeing(firstDevice(), "one", useTheOnlyDevice));
}

TEST(DeviceVisibility, HidingWorksAfterTheParentHasUsedHip) {
  // A re-executed child repeats this test up to its case, with the case's variables.
  if (!std::getenv(Runner::kReexecMarkerEnvVar)) {
    ASSERT_GT(deviceCount(), 0);
  }
  RUN_ISOLATED_TESTS(seeing("-1", "none", findNoDevice));
}

TEST(DeviceVisibility, ParallelCasesEachGetADevice) {
  Runner::ExecutionOptions options;
  options.maxParallelJobs = 3;
#ifdef __HIP_PLATFORM_HOST__
  options.gpuPool = {0};  // no driver lists the host platform's device
#endif
  RUN_ISOLATED_TESTS_WITH_OPTIONS(options,
                                  Case("first", useTheOnlyDevice).withNumGpus(1).withExec(),
                                  seeing("-1", "none", findNoDevice),
                                  Case("second", useTheOnlyDevice).withNumGpus(1).withExec());
}

}  // namespace

// A stand-in for the runner that gives each case its variables, but no process of its own.
#pragma once

#include <cstdlib>
#include <map>

#include "common/isolated/Types.hpp"

namespace RcclUnitTesting {

struct ProcessIsolatedTestRunner {
  using TestConfig = rocmtest::isolated::TestConfig;
  using ExecutionOptions = rocmtest::isolated::ExecutionOptions;
  static constexpr const char* kReexecMarkerEnvVar = "RCCL_PIT_REEXEC_TEST";

  static void registerTest(const TestConfig& config) {
    for (const auto& name : config.clearEnvVars) unsetenv(name.c_str());
    for (const auto& [name, value] : config.environmentVariables)
      setenv(name.c_str(), value.c_str(), 1);
    config.testLogic();
    for (const auto& set : config.environmentVariables) unsetenv(set.first.c_str());
  }

  static void registerTest(const std::string& name, std::function<void()> body,
                           const rocmtest::isolated::Variables& variables = {}) {
    registerTest(TestConfig(name, body).withEnvironment(variables));
  }

  static bool executeAllTests(const ExecutionOptions& = {}) { return true; }

  static void run(const std::vector<TestConfig>& cases) {
    for (const auto& config : cases) registerTest(config);
  }
};

}  // namespace RcclUnitTesting

#define RUN_ISOLATED_TEST RcclUnitTesting::ProcessIsolatedTestRunner::registerTest
#define RUN_ISOLATED_TEST_WITH_ENV RUN_ISOLATED_TEST
#define RUN_ISOLATED_TESTS(...) RcclUnitTesting::ProcessIsolatedTestRunner::run({__VA_ARGS__})
#define RUN_ISOLATED_TESTS_WITH_OPTIONS(options, ...) RUN_ISOLATED_TESTS(__VA_ARGS__)

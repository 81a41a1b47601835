// What a user gives to the runner, and what comes back.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace rocmtest::isolated {

using Variables = std::unordered_map<std::string, std::string>;

// Alone in their namespace, so that argument-dependent lookup offers users none of our functions.
namespace types {

struct TestConfig {
  static constexpr size_t kCpuOnly = 0;

  std::string name;
  std::function<void()> testLogic;
  Variables environmentVariables;
  std::chrono::seconds timeout{300};  // zero for no limit
  bool inheritParentEnv = true;
  std::vector<std::string> clearEnvVars;
  bool useExec = execIsDefault();
  size_t numGpus = kCpuOnly;

  TestConfig(const std::string& caseName, std::function<void()> body)
      : name(caseName), testLogic(std::move(body)) {}

  // Replaces all the variables set so far.
  TestConfig& withEnvironment(const Variables& variables) {
    environmentVariables = variables;
    return *this;
  }

  TestConfig& setVariable(const std::string& variable, const std::string& value) {
    environmentVariables[variable] = value;
    return *this;
  }

  // A value set for this case still wins.
  TestConfig& clearVariable(const std::string& variable) {
    clearEnvVars.push_back(variable);
    return *this;
  }

  TestConfig& withTimeout(std::chrono::seconds limit) {
    timeout = limit;
    return *this;
  }

  TestConfig& withCleanEnvironment(bool clean = true) {
    inheritParentEnv = !clean;
    return *this;
  }

  TestConfig& withExec(bool exec = true) {
    useExec = exec;
    return *this;
  }

  TestConfig& withNumGpus(size_t count) {
    numGpus = count;
    return *this;
  }

 private:
  // For tests written when RCCL's runner re-executed every case.
  static bool execIsDefault() {
    const char* set = std::getenv("ROCMTEST_ISOLATED_EXEC");
    return set && *set && std::string(set) != "0";
  }
};

struct ExecutionOptions {
  static constexpr size_t kAutoParallelism = 0;

  bool stopOnFirstFailure = false;
  bool verboseLogging = true;
  size_t maxParallelJobs = 1;
  std::vector<int> gpuPool;
};

struct TestResult {
  std::string testName;
  bool passed = false;
  bool skipped = false;
  int exitCode = -1;  // a signal is stored as its negative
  pid_t processId = -1;
  std::chrono::milliseconds duration{0};
  std::string errorMessage;
  Variables environment;  // what was set for the case, its GPUs included
};

}  // namespace types

using types::ExecutionOptions;
using types::TestConfig;
using types::TestResult;

enum ExitCode : int {
  kExitPassed = 0,
  kExitFailed = 1,
  kExitUnknownException = 2,
  kExitTimedOut = 3,
  kExitSkipped = 4,
  kExitCannotExec = 255,
};

inline bool failed(const TestResult& result) { return !result.passed && !result.skipped; }

inline TestConfig caseWithVariables(const std::string& name, std::function<void()> body,
                                    const Variables& variables) {
  return TestConfig(name, std::move(body)).withEnvironment(variables);
}

}  // namespace rocmtest::isolated

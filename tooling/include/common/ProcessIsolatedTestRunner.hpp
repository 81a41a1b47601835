// Runs GoogleTest code in processes of its own, so that what one case caches in static variables
// cannot reach the next. The interface is that of RCCL's runner. See docs/reference/isolation.md.
#pragma once

#ifdef _WIN32
#error "The isolated runner works only on Linux"
#else

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <thread>  // for tests that count on the runner to include it
#include <utility>
#include <vector>

#include "isolated/Execute.hpp"
#include "isolated/Registry.hpp"
#include "isolated/Report.hpp"
#include "isolated/Types.hpp"

namespace RcclUnitTesting {

class ProcessIsolatedTestRunner {
 public:
  using TestConfig = ::rocmtest::isolated::TestConfig;
  using ExecutionOptions = ::rocmtest::isolated::ExecutionOptions;
  using TestResult = ::rocmtest::isolated::TestResult;

  // The variable that holds the case's name in a re-executed child, and nowhere else.
  static constexpr const char* kReexecMarkerEnvVar = ::rocmtest::isolated::kMarkerVariable;

  static void registerTest(const TestConfig& config) { registry().add(config); }

  static void registerTest(const std::string& name, std::function<void()> body) {
    registerTest(TestConfig(name, std::move(body)));
  }

  static void registerTest(const std::string& name, std::function<void()> body,
                           const ::rocmtest::isolated::Variables& variables) {
    registerTest(TestConfig(name, std::move(body)).withEnvironment(variables));
  }

  // Runs what is registered. Whatever makes it return false has also failed the calling test.
  static bool executeAllTests() { return executeAllTests(ExecutionOptions()); }

  static bool executeAllTests(const ExecutionOptions& options) {
    return ::rocmtest::isolated::execute(::rocmtest::isolated::Place::ofCurrentTest(), options, {});
  }

  // Those of the last batch, in the order of registration, until the next batch or clear().
  static std::vector<TestResult> getTestResults() { return registry().results(); }

  // Adds a result of your own, which counts towards the next batch of this test.
  static void recordTestResult(const TestResult& result) { registry().record(result); }

  // How many cases are waiting to be run.
  static size_t getTestCount() { return registry().waitingCount(); }

  // Forgets the results, and drops the waiting cases with a warning.
  static void clear() { registry().clear(); }

  // Prints a summary of getTestResults(), and returns whether none of them failed.
  static bool generateReport(const ExecutionOptions& /*options*/) {
    ::rocmtest::isolated::printSummary(getTestResults());
    return ::rocmtest::isolated::noneFailed(getTestResults());
  }

 private:
  static ::rocmtest::isolated::Registry& registry() { return *::rocmtest::isolated::registry(); }
};

}  // namespace RcclUnitTesting

// Each macro registers its cases and runs the batch. A lambda may contain commas.
#define RUN_ISOLATED_TEST(...) RUN_ISOLATED_TESTS(::rocmtest::isolated::TestConfig(__VA_ARGS__))

#define RUN_ISOLATED_TEST_WITH_ENV(...) \
  RUN_ISOLATED_TESTS(::rocmtest::isolated::caseWithVariables(__VA_ARGS__))

#define RUN_ISOLATED_TESTS(...) RUN_ISOLATED_TESTS_WITH_OPTIONS({}, __VA_ARGS__)

#define RUN_ISOLATED_TESTS_WITH_OPTIONS(options, ...) \
  static_cast<void>(::rocmtest::isolated::execute({__FILE__, __LINE__}, options, {__VA_ARGS__}))

#endif

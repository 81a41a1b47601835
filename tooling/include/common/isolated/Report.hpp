// Passes verdicts on to the parent's GoogleTest report, and to the console.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "Types.hpp"
#include "Verdict.hpp"

namespace rocmtest::isolated {

// Where a failure is shown when no assertion of the child's gives it a place.
struct Place {
  const char* file;
  int line;

  static Place ofCurrentTest() {
    const ::testing::TestInfo* test = ::testing::UnitTest::GetInstance()->current_test_info();
    return test ? Place{test->file(), test->line()} : Place{nullptr, -1};
  }
};

inline void report(
    Place place, const std::string& message,
    ::testing::TestPartResult::Type type = ::testing::TestPartResult::kNonFatalFailure) {
  // ADD_FAILURE_AT and its kin would put a line of their own before the message.
  ::testing::internal::AssertHelper(type, place.file, place.line, "") = ::testing::Message()
                                                                        << message;
}

inline void show(std::FILE* stream, const std::string& bytes) {
  if (bytes.empty()) return;
  std::fwrite(bytes.data(), 1, bytes.size(), stream);
  std::fflush(stream);
}

inline std::string inQuotes(const std::string& name) { return "\"" + name + "\""; }

inline std::string namesOf(const std::vector<TestConfig>& cases) {
  std::string names;
  for (const TestConfig& config : cases)
    names += (names.empty() ? "" : ", ") + inQuotes(config.name);
  return names;
}

inline std::string outcomeOf(const TestResult& result) {
  return result.passed ? "passed" : result.skipped ? "skipped" : "failed";
}

inline bool noneFailed(const std::vector<TestResult>& results) {
  return std::none_of(results.begin(), results.end(), failed);
}

inline void reportAssertion(const Verdict& verdict, const ::testing::TestPartResult& part,
                            Place place) {
  report(part.file_name() ? Place{part.file_name(), part.line_number()} : place,
         "Isolated case " + inQuotes(verdict.result.testName) + ": " + part.message(), part.type());
}

inline void reportFailures(const Verdict& verdict, Place place) {
  for (const auto& part : verdict.assertions) {
    if (part.failed()) reportAssertion(verdict, part, place);
  }
  if (!verdict.mishap.empty()) {
    report(place, "Isolated case " + inQuotes(verdict.result.testName) + ": " + verdict.mishap);
  }
}

inline void reportSkips(const Verdict& verdict, Place place) {
  for (const auto& part : verdict.assertions) {
    if (part.skipped()) reportAssertion(verdict, part, place);
  }
}

inline std::string describe(const Verdict& verdict) {
  const TestResult& result = verdict.result;
  std::string text = outcomeOf(result) + ": " + result.testName;
  text += " (" + std::to_string(result.duration.count()) + " ms)";
  if (result.skipped && !verdict.assertions.empty()) {
    text += std::string(" ") + verdict.assertions.front().message();
  }
  return text.erase(text.find_last_not_of(" \n") + 1);
}

// The name goes in the value, because GoogleTest does not escape keys.
inline void recordProperty(size_t number, const std::string& description) {
  ::testing::Test::RecordProperty("isolated_case_" + std::to_string(number),
                                  (::testing::Message() << description).GetString());
}

inline void announce(const std::string& text) { show(stdout, "[ ISOLATED ] " + text + "\n"); }

inline void printSummary(const std::vector<TestResult>& results) {
  size_t passed = 0, skipped = 0;
  std::chrono::milliseconds duration{0};
  for (const TestResult& result : results) {
    if (!failed(result)) ++(result.passed ? passed : skipped);
    duration += result.duration;
  }
  announce(std::to_string(passed) + " passed, " +
           std::to_string(results.size() - passed - skipped) + " failed, " +
           std::to_string(skipped) + " skipped (" + std::to_string(duration.count()) + " ms)");
  for (const TestResult& result : results) {
    if (failed(result)) announce("  " + result.testName + ": " + result.errorMessage);
  }
}

}  // namespace rocmtest::isolated

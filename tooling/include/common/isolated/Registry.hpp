// What the runner remembers between calls, and the check that no case is forgotten.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "Reexec.hpp"
#include "Report.hpp"
#include "Types.hpp"

namespace rocmtest::isolated {

class Registry {
 public:
  // Held for a whole batch, since a batch takes charge of the process's signals and children.
  std::mutex turn;
  std::optional<Assignment> assignment;

  // About the current test, and guarded by `turn`.
  std::map<std::string, size_t> usesOfName;
  History history;
  size_t casesInTest = 0;

  void add(const TestConfig& config) {
    const Lock lock(mutex_);
    waiting_.push_back(config);
  }

  void record(const TestResult& result) {
    const Lock lock(mutex_);
    recorded_.push_back(result);
  }

  size_t waitingCount() {
    const Lock lock(mutex_);
    return waiting_.size();
  }

  std::vector<TestConfig> takeWaiting() {
    const Lock lock(mutex_);
    return std::exchange(waiting_, {});
  }

  std::vector<TestResult> takeRecorded() {
    const Lock lock(mutex_);
    return std::exchange(recorded_, {});
  }

  void setResults(const std::vector<TestResult>& latest) {
    const Lock lock(mutex_);
    results_ = latest;
  }

  std::vector<TestResult> results() {
    const Lock lock(mutex_);
    std::vector<TestResult> all = results_;
    all.insert(all.end(), recorded_.begin(), recorded_.end());
    return all;
  }

  void clear() {
    takeRecorded();
    setResults({});
    if (const auto dropped = takeWaiting(); !dropped.empty()) {
      show(stderr, "[ WARNING  ] clear() dropped " + neverRun(dropped) + "\n");
    }
  }

  void failForForgottenCases() {
    if (const auto forgotten = takeWaiting(); !forgotten.empty()) {
      report(Place::ofCurrentTest(), "executeAllTests() is missing for " + neverRun(forgotten));
    }
  }

  void startTest() {
    const Lock lock(turn);
    usesOfName.clear();
    history.clear();
    casesInTest = 0;
  }

  void endTest() {
    takeRecorded();
    failForForgottenCases();
  }

 private:
  using Lock = std::lock_guard<std::mutex>;

  static std::string neverRun(const std::vector<TestConfig>& cases) {
    return std::to_string(cases.size()) +
           " isolated case(s) registered and never run: " + namesOf(cases);
  }

  std::mutex mutex_;
  std::vector<TestConfig> waiting_;
  std::vector<TestResult> results_, recorded_;
};

inline Registry*& registry();

// Listeners hear of an end in reverse order, so this one can still fail a test before it is shown.
class TestWatcher : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo&) override { registry()->startTest(); }
  void OnTestEnd(const ::testing::TestInfo&) override { registry()->endTest(); }
  void OnTestSuiteEnd(const ::testing::TestSuite&) override { registry()->failForForgottenCases(); }
  void OnEnvironmentsTearDownEnd(const ::testing::UnitTest&) override {
    registry()->failForForgottenCases();
  }
};

// A child points this at a new one, since the parent's is locked.
inline Registry*& registry() {
  static Registry* current = [] {
    ::testing::UnitTest::GetInstance()->listeners().Append(new TestWatcher);
    static Registry* const first = new Registry;  // which leak checkers can then always reach
    first->assignment = takeAssignment();
    return first;
  }();
  return current;
}

}  // namespace rocmtest::isolated

// executeAllTests, as the parent sees it and as a re-executed child does.
#pragma once

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "Batch.hpp"
#include "Body.hpp"
#include "Reexec.hpp"
#include "Registry.hpp"
#include "Report.hpp"
#include "Types.hpp"

namespace rocmtest::isolated {

// Runs the wanted case if it is in this batch, and then does not return. Any other batch gives what
// it gave in the parent, so that the test takes the same path here.
inline std::vector<TestResult> followAssignment(std::vector<Case>& cases,
                                                const Assignment& assignment) {
  std::vector<TestResult> results;
  for (Case& subject : cases) {
    if (subject.id == assignment.wanted && currentTestName() == assignment.test) {
      subject.config.useExec = true;
      registry() = new Registry;
      runBody(subject.config, assignment.channel);
    }
    const auto known = assignment.earlier.find(subject.id);
    if (known != assignment.earlier.end()) results.push_back(known->second);
  }
  return results;
}

inline std::vector<TestResult> runAndReport(std::vector<Case>& cases, Place place,
                                            const ExecutionOptions& options, Registry& state) {
  Batch(place, options).run(cases);
  const bool onlySkipped = std::all_of(cases.begin(), cases.end(), [](const Case& subject) {
    return subject.verdict && subject.verdict->result.skipped;
  });
  std::vector<TestResult> results;
  for (const Case& subject : cases) {
    const std::string description =
        subject.verdict ? describe(*subject.verdict) : "not run: " + subject.config.name;
    recordProperty(++state.casesInTest, description);
    if (!subject.verdict) {
      announce(description);
      continue;
    }
    if (onlySkipped) reportSkips(*subject.verdict, place);
    results.push_back(state.history[subject.id] = subject.verdict->result);
  }
  return results;
}

// Runs the waiting cases, then `more`.
inline bool execute(Place place, const ExecutionOptions& options,
                    const std::vector<TestConfig>& more) {
  Registry& state = *registry();
  const std::lock_guard<std::mutex> lock(state.turn);
  std::vector<TestConfig> configs = state.takeWaiting();
  configs.insert(configs.end(), more.begin(), more.end());
  std::vector<Case> cases;
  for (TestConfig& config : configs) {
    CaseId id{config.name, state.usesOfName[config.name]++};
    cases.push_back({std::move(config), std::move(id), std::nullopt});
  }

  std::vector<TestResult> results = state.takeRecorded();
  const bool isEmpty = cases.empty() && results.empty();
  if (isEmpty) report(place, "executeAllTests() found no registered cases");
  for (const TestResult& own : results) {
    if (failed(own))
      report(place, "Recorded case " + inQuotes(own.testName) + " failed: " + own.errorMessage);
  }
  const auto ran = state.assignment ? followAssignment(cases, *state.assignment)
                                    : runAndReport(cases, place, options, state);
  results.insert(results.end(), ran.begin(), ran.end());
  state.setResults(results);
  if (!state.assignment && (results.size() > 1 || !noneFailed(results))) printSummary(results);
  return !isEmpty && noneFailed(results);
}

}  // namespace rocmtest::isolated

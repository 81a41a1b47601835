// Judges a case by how its process ended. Its output plays no part.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "Child.hpp"
#include "Types.hpp"

namespace rocmtest::isolated {

struct Verdict {
  TestResult result;
  std::vector<::testing::TestPartResult> assertions;
  // What went wrong beyond those, such as a crash.
  std::string mishap;
};

inline Verdict refusal(const TestConfig& config, const std::string& cause) {
  Verdict verdict;
  verdict.result.testName = config.name;
  verdict.result.exitCode = kExitFailed;
  verdict.result.errorMessage = verdict.mishap = cause;
  return verdict;
}

inline std::string lastWords(const char* stream, const std::string& bytes) {
  if (bytes.empty()) return "";
  size_t start = bytes.size() - std::min<size_t>(bytes.size(), 4000);
  // GoogleTest copies bytes into its XML as they are, and these may not be UTF-8.
  std::string text = std::string("\nThe end of its ") + stream + ":\n";
  for (; start < bytes.size(); ++start) {
    const auto byte = static_cast<unsigned char>(bytes[start]);
    text += byte == '\n' || byte == '\t' || (byte >= ' ' && byte < 0x7f) ? bytes[start] : '?';
  }
  return text;
}

inline Verdict judge(const TestConfig& config, const Ending& ending) {
  Verdict verdict;
  bool started = false;
  std::optional<int> promised;
  for (const Record& record : ending.records) {
    started |= record[0] == kStartedRecord;
    if (record[0] == kFinishedRecord && record.size() == 2) promised = std::atoi(record[1].c_str());
    if (record[0] == kAssertionRecord && record.size() == 5) {
      const auto type = static_cast<::testing::TestPartResult::Type>(std::atoi(record[1].c_str()));
      verdict.assertions.emplace_back(type, record[2].c_str(), std::atoi(record[3].c_str()),
                                      record[4].c_str());
    }
  }

  TestResult& result = verdict.result;
  result.testName = config.name;
  result.processId = ending.pid;
  result.duration = ending.duration;
  result.environment = config.environmentVariables;
  std::string detail;
  if (ending.timedOut) {
    result.exitCode = kExitTimedOut;
    result.errorMessage = "Test timed out";
    detail = " after " + std::to_string(config.timeout.count()) + " s";
  } else if (!ending.status) {
    result.errorMessage = "Test's exit status was lost";
    detail = ", because other code in this program waited for its process";
  } else if (const int status = *ending.status; WIFSIGNALED(status)) {
    result.exitCode = -WTERMSIG(status);
    result.errorMessage = "Terminated by signal " + std::to_string(WTERMSIG(status));
    detail = std::string(" (") + ::strsignal(WTERMSIG(status)) + ")";
  } else {
    result.exitCode = WEXITSTATUS(status);
    const bool asPromised = promised == result.exitCode;
    const bool assertionFailed = std::any_of(verdict.assertions.begin(), verdict.assertions.end(),
                                             [](const auto& part) { return part.failed(); });
    result.passed = asPromised && !assertionFailed && result.exitCode == kExitPassed;
    result.skipped = asPromised && !assertionFailed && result.exitCode == kExitSkipped;
    if (result.skipped) result.errorMessage = "Test skipped";
    if (!failed(result)) return verdict;
    result.errorMessage = "Test failed with exit code " + std::to_string(result.exitCode);
    if (asPromised && assertionFailed) return verdict;
    if (started) detail = promised ? " after its body finished" : " before its body finished";
  }
  if (!started && config.useExec) {
    detail += ". The re-executed program never reached the case";
    detail += lastWords("standard output", ending.output);
  }
  verdict.mishap = result.errorMessage + detail + lastWords("standard error", ending.errors);
  return verdict;
}

}  // namespace rocmtest::isolated

// Starts this program afresh for one case, and lets the new process find its way back to it.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "Channel.hpp"
#include "Coverage.hpp"
#include "Types.hpp"

namespace rocmtest::isolated {

inline constexpr const char* kMarkerVariable = "RCCL_PIT_REEXEC_TEST";
inline constexpr const char* kLinkVariable = "ROCMTEST_ISOLATED_LINK";

// A name may be used again in a test, so a case is known by its name and how often that came before.
using CaseId = std::pair<std::string, size_t>;
using History = std::map<CaseId, TestResult>;

// What a re-executed child is told.
struct Assignment {
  std::string test;
  CaseId wanted;
  History earlier;  // stands in for the batches that the child passes on its way
  int channel = -1;
};

inline std::string currentTestName() {
  const ::testing::TestInfo* test = ::testing::UnitTest::GetInstance()->current_test_info();
  return test ? std::string(test->test_suite_name()) + "." + test->name() : "";
}

inline std::string encodeAssignment(const CaseId& wanted, const History& earlier) {
  using std::to_string;
  std::string bytes = encode({currentTestName(), wanted.first, to_string(wanted.second)});
  for (const auto& [id, result] : earlier) {
    Record record = {id.first,
                     to_string(id.second),
                     result.passed    ? "passed"
                     : result.skipped ? "skipped"
                                      : "failed",
                     to_string(result.exitCode),
                     to_string(result.processId),
                     to_string(result.duration.count()),
                     result.errorMessage};
    for (const auto& [name, value] : result.environment) record.insert(record.end(), {name, value});
    bytes += encode(record);
  }
  return bytes;
}

inline TestResult decodeResult(const Record& record) {
  TestResult result;
  result.testName = record[0];
  result.passed = record[2] == "passed";
  result.skipped = record[2] == "skipped";
  result.exitCode = std::stoi(record[3]);
  result.processId = std::stoi(record[4]);
  result.duration = std::chrono::milliseconds(std::stoll(record[5]));
  result.errorMessage = record[6];
  for (size_t i = 7; i + 1 < record.size(); i += 2) result.environment[record[i]] = record[i + 1];
  return result;
}

// Nothing, unless the runner re-executed this very process. It can be taken only once.
inline std::optional<Assignment> takeAssignment() {
  const char* link = std::getenv(kLinkVariable);
  int process = -1, channel = -1, source = -1;
  if (!link || std::sscanf(link, "%d %d %d", &process, &channel, &source) != 3) return {};
  if (process != ::getpid()) return {};
  ::unsetenv(kLinkVariable);
  ::fcntl(channel, F_SETFD, FD_CLOEXEC);
  std::string bytes;
  for (Descriptor file(source); readSome(file, bytes);) continue;
  const std::vector<Record> records = decode(bytes);
  if (records.empty()) {
    std::fputs("The program closed the descriptors that lead to its parent\n", stderr);
    ::_exit(kExitCannotExec);
  }
  Assignment assignment{records[0][0], {records[0][1], std::stoul(records[0][2])}, {}, channel};
  for (size_t i = 1; i < records.size(); ++i) {
    assignment.earlier[{records[i][0], std::stoul(records[i][1])}] = decodeResult(records[i]);
  }
  return assignment;
}

// The original command line, then flags that override it to run just the current test.
inline std::vector<std::string> commandOfChild() {
  std::vector<std::string> words;
  std::ifstream original("/proc/self/cmdline");
  for (std::string word; std::getline(original, word, '\0');) words.push_back(word);
  std::string filter = currentTestName();
  for (char& letter : filter) {
    if (letter == '-' || letter == ':') letter = '?';  // a filter has no way to quote these
  }
  const int seed = ::testing::UnitTest::GetInstance()->random_seed();
  words.insert(words.end(), {"--gtest_filter=" + filter, "--gtest_also_run_disabled_tests",
                             "--gtest_random_seed=" + std::to_string(seed), "--gtest_repeat=1",
                             "--gtest_color=no", "--gtest_output=", "--gtest_stream_result_to="});
#ifdef GTEST_FLAG_SET  // releases before this macro do not know the flag
  words.push_back("--gtest_brief=1");
#endif
  return words;
}

// For a child that has just been forked.
[[noreturn]] inline void reexecute(const CaseId& wanted, const History& earlier, int channel) {
  // With these, it might leave the test to another shard, or tell a supervisor that all is over.
  for (const char* name : {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX", "GTEST_SHARD_STATUS_FILE",
                           "TEST_PREMATURE_EXIT_FILE"}) {
    ::unsetenv(name);
  }
  const int source = ::memfd_create("isolated-case", 0);
  const std::string link =
      std::to_string(::getpid()) + " " + std::to_string(channel) + " " + std::to_string(source);
  ::setenv(kLinkVariable, link.c_str(), 1);
  ::setenv(kMarkerVariable, wanted.first.c_str(), 1);
  if (usesLlvmCoverage()) ::setenv(kProfileVariable, profileOfChild().c_str(), 1);
  std::vector<std::string> words = commandOfChild();
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  if (source >= 0 && writeAll(source, encodeAssignment(wanted, earlier)) &&
      ::lseek(source, 0, SEEK_SET) == 0 && ::fcntl(channel, F_SETFD, 0) == 0 &&
      ::chdir(::testing::UnitTest::GetInstance()->original_working_dir()) == 0) {
    execProgram("/proc/self/exe", arguments.data());
  }
  std::perror("Cannot re-execute the test program");
  ::_exit(kExitCannotExec);
}

}  // namespace rocmtest::isolated

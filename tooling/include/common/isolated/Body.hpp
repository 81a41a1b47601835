// In the child: runs a case's body, and tells the parent about each assertion as it happens.
#pragma once

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <iostream>
#include <mutex>
#include <new>
#include <string>

#include "Channel.hpp"
#include "Coverage.hpp"
#include "Types.hpp"

extern "C" {
// Null unless the program was built with LeakSanitizer or AddressSanitizer.
__attribute__((weak)) int __lsan_do_recoverable_leak_check();
// Null before glibc 2.32.
__attribute__((weak)) extern char __libc_single_threaded;
}

namespace rocmtest::isolated {

inline void flushOutput() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(nullptr);
}

class Reporter : public ::testing::EmptyTestEventListener {
 public:
  // Null unless this process is running a case.
  static inline Reporter* current = nullptr;

  explicit Reporter(int channel) : channel_(channel) {}

  // A process that the body forks is not the case, even if it runs on to the end of the body.
  bool isOwner() const { return ::getpid() == owner_; }
  bool hasHeard() const { return heard_; }

  void send(const Record& record) const {
    if (isOwner()) writeAll(channel_, encode(record));
  }

  int exitCode() const {
    return failures_ > 0 ? kExitFailed : skips_ > 0 ? kExitSkipped : kExitPassed;
  }

  // GoogleTest holds its lock here, so threads take turns.
  void OnTestPartResult(const ::testing::TestPartResult& part) override {
    heard_ = true;
    if (part.passed() || current != this) return;
    if (!isOwner()) {
      std::cout << part << std::flush;
      return;
    }
    const size_t count = ++(part.failed() ? failures_ : skips_);
    if (count > kMostAssertions) return;
    send({kAssertionRecord, std::to_string(part.type()), part.file_name() ? part.file_name() : "",
          std::to_string(part.line_number()),
          std::string(part.message()) +
              (count == kMostAssertions ? "\n(any more are left out)" : "")});
  }

 private:
  static constexpr size_t kMostAssertions = 1000;

  const int channel_;
  const pid_t owner_ = ::getpid();
  size_t failures_ = 0, skips_ = 0;
  bool heard_ = false;
};

class Diversion : public ::testing::ScopedFakeTestPartResultReporter {
 public:
  explicit Diversion(InterceptMode mode) : ScopedFakeTestPartResultReporter(mode, nullptr) {}

  void ReportTestPartResult(const ::testing::TestPartResult& part) override {
    Reporter::current->OnTestPartResult(part);
  }
};

inline Reporter& startReporting(int channel) {
  ::testing::UnitTest& unit = *::testing::UnitTest::GetInstance();
  // HasFailure() in the body must not see the enclosing test's failures. Clearing is private.
  const ::testing::TestInfo* test = unit.current_test_info();
  if (test && test->result()->total_part_count() > 0) {
    auto* inherited = const_cast<::testing::TestResult*>(test->result());
    inherited->~TestResult();
    new (inherited)::testing::TestResult();
  }
  // The parent prints the assertions.
  delete unit.listeners().Release(unit.listeners().default_result_printer());
  unit.listeners().Append(Reporter::current = new Reporter(channel));
  // EXPECT_NONFATAL_FAILURE or a death test around the runner keeps results from listeners.
  GTEST_SUCCEED();
  if (!Reporter::current->hasHeard()) {
    new Diversion(Diversion::INTERCEPT_ALL_THREADS);
    new Diversion(Diversion::INTERCEPT_ONLY_CURRENT_THREAD);
  }
  // The "threadsafe" style would re-execute the enclosing test, and not this case.
#ifdef GTEST_FLAG_SET
  GTEST_FLAG_SET(death_test_style, "fast");
#else
  ::testing::GTEST_FLAG(death_test_style) = "fast";
#endif
  return *Reporter::current;
}

inline int callBody(const TestConfig& config, Reporter& reporter) {
#if GTEST_HAS_EXCEPTIONS
  const auto reportThrown = [&reporter](const std::string& what) {
    const auto type = std::to_string(::testing::TestPartResult::kFatalFailure);
    reporter.send({kAssertionRecord, type, "", "-1", "Uncaught exception" + what});
  };
  try {
    config.testLogic();
  } catch (const std::exception& error) {
    reportThrown(std::string(": ") + error.what());
    return kExitFailed;
  } catch (...) {
    reportThrown(" of unknown type");
    return kExitUnknownException;
  }
#else
  config.testLogic();
#endif
  return reporter.exitCode();
}

// A fork loses its parent's other threads, and all that only they point to would count as leaked.
inline bool canLookForLeaks(const TestConfig& config) {
  const bool isAlone = &__libc_single_threaded && __libc_single_threaded;
  return __lsan_do_recoverable_leak_check && (config.useExec || isAlone);
}

[[noreturn]] inline void runBody(const TestConfig& config, int channel) {
  // So that a crash loses no whole line. glibc heeds a late change only with a new buffer.
  static char lineBuffer[BUFSIZ];
  flushOutput();
  std::setvbuf(stdout, lineBuffer, _IOLBF, sizeof lineBuffer);
  Reporter& reporter = startReporting(channel);
  reporter.send({kStartedRecord});
  const bool looksForLeaks = canLookForLeaks(config);
  int code = callBody(config, reporter);
  // _exit below skips the check that LeakSanitizer makes as a program ends.
  if (code == kExitPassed && looksForLeaks && __lsan_do_recoverable_leak_check()) {
    ADD_FAILURE() << "LeakSanitizer found a leak; its report is in the case's output";
    code = reporter.exitCode();
  }
  flushOutput();
  reporter.send({kFinishedRecord, std::to_string(code)});
  // Only exit() reaches LLVM's counters in shared libraries. A forked child cannot use it: it would
  // destroy the parent's static objects, which may wait for threads that the fork left behind.
  if (config.useExec && usesLlvmCoverage()) std::exit(code);
  saveCoverage();
  ::_exit(code);
}

}  // namespace rocmtest::isolated

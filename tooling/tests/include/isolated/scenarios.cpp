// The runner's scenarios, in one translation unit because GoogleTest is slow to compile.
// Tests in the suite Holds check themselves. test_isolated_runner.py judges the others from outside.
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "common/ProcessIsolatedTestRunner.hpp"

using Runner = RcclUnitTesting::ProcessIsolatedTestRunner;
using Case = Runner::TestConfig;
using namespace std::chrono_literals;

std::vector<std::string> commandLine;
int cached = 0;

void nothing() {}

[[noreturn]] void hang() {
  for (;;) pause();
}

std::string variable(const char* name) { return getenv(name) ? getenv(name) : "(unset)"; }
bool isReexecuted() { return getenv(Runner::kReexecMarkerEnvVar) != nullptr; }

Runner::ExecutionOptions inParallel(size_t jobs, std::vector<int> gpus = {}) {
  Runner::ExecutionOptions options;
  options.maxParallelJobs = jobs;
  options.gpuPool = gpus;
  return options;
}

// Prints the results in a form that is easy to compare.
void showResults() {
  for (const auto& result : Runner::getTestResults()) {
    std::cout << "RESULT " << result.testName << "|" << result.passed << result.skipped << "|"
              << result.exitCode << "|" << result.errorMessage << std::endl;
  }
}

void leaveFile(const std::string& name, const std::string& text = "") {
  std::ofstream(name + ".partial") << text;
  rename((name + ".partial").c_str(), name.c_str());
}

void awaitFile(const std::string& name) {
  while (access(name.c_str(), F_OK) != 0) std::this_thread::sleep_for(2ms);
}

pid_t pidIn(const std::string& name) {
  pid_t pid = 0;
  std::ifstream(name) >> pid;
  return pid;
}

// Starts a process that never ends, and leaves its id in NAME.pid. A daemon is also orphaned.
void startDescendant(const std::string& name, bool daemon) {
  if (fork() == 0) {
    if (daemon && (setsid() < 0 || fork() != 0)) _exit(0);
    signal(SIGTERM, SIG_IGN);
    leaveFile(name + ".pid", std::to_string(getpid()));
    hang();
  }
  awaitFile(name + ".pid");
}

#include "interface.hpp"
#include "parallel.hpp"
#include "processes.hpp"
#include "reexec.hpp"
#include "verdicts.hpp"

int main(int argc, char** argv) {
  commandLine.assign(argv, argv + argc);
  testing::InitGoogleTest(&argc, argv);
  if (getenv("OUTSIDE_A_TEST")) {
    RUN_ISOLATED_TESTS(Case("forked", nothing), Case("bad", [] { FAIL(); }),
                       Case("re-executed", nothing).withExec());
    showResults();
  }
  return RUN_ALL_TESTS();
}

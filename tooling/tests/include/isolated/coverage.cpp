// Calls each function of the library in one kind of process.
#include <gtest/gtest.h>

#include "common/ProcessIsolatedTestRunner.hpp"

extern "C" void inParent(), inForked(), inReexecuted(), inClean();

extern "C" void ownInParent() {}
extern "C" void ownInForked() {}

TEST(Coverage, EachKindOfChild) {
  using Runner = RcclUnitTesting::ProcessIsolatedTestRunner;
  using Case = Runner::TestConfig;
  if (!getenv(Runner::kReexecMarkerEnvVar)) {
    inParent();
    ownInParent();
  }
  RUN_ISOLATED_TESTS(Case("library", inForked), Case("program", ownInForked).withCleanEnvironment(),
                     Case("re-executed", inReexecuted).withExec(),
                     Case("clean", inClean).withExec().withCleanEnvironment());
}

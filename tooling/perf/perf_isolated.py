"""What the isolated runner adds to the fork that it cannot avoid."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import Figure

from rocmtest.workspace.sources import INCLUDE

# Elapsed time, since a runner that sleeps would look cheap in CPU time. Many short rounds take
# turns, and the best of each counts, so that other work on the machine drops out.
PROGRAM = r"""
#include "common/ProcessIsolatedTestRunner.hpp"
using Runner = RcclUnitTesting::ProcessIsolatedTestRunner;
using Clock = std::chrono::steady_clock;
constexpr int kCases = 4;

void timed(const char* what, const std::function<void()>& action) {
  const auto start = Clock::now();
  action();
  const std::chrono::duration<double> taken = Clock::now() - start;
  printf("TIME %s %.9f\n", what, taken.count() / kCases);
}

TEST(Cost, Round) {
  timed("bare", [] {
    for (int i = 0; i < kCases; ++i) {
      const pid_t child = fork();
      if (child == 0) _exit(0);
      ASSERT_EQ(waitpid(child, nullptr, 0), child);
    }
  });
  timed("batch", [] {
    for (int i = 0; i < kCases; ++i) Runner::registerTest("empty", [] {});
    EXPECT_TRUE(Runner::executeAllTests());
  });
  timed("alone", [] {
    for (int i = 0; i < kCases; ++i) RUN_ISOLATED_TEST("empty", [] {});
  });
}
"""


def measure(scratch: Path) -> Iterator[Figure]:
    source, program, log = scratch / "cost.cpp", scratch / "cost", scratch / "log"
    source.write_text(PROGRAM)
    command = ["c++", "-std=c++17", "-O2", f"-I{INCLUDE}", str(source), "-o", str(program)]
    subprocess.run([*command, "-lgtest_main", "-lgtest", "-pthread"], check=True)
    with log.open("w") as output:
        subprocess.run([program, "--gtest_repeat=500"], stdout=output, check=True)

    def best(what: str) -> float:
        return min(map(float, re.findall(rf"TIME {what} (\S+)", log.read_text())))

    bare = best("bare")
    for what, label in {"batch": "in a batch", "alone": "in a batch of its own"}.items():
        yield Figure(
            f"an empty case {label} / a bare fork and wait",
            best(what) / bare,
            at_most=3,
            detail=f"{best(what) * 1e6:.0f} us against {bare * 1e6:.0f} us",
        )

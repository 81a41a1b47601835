// trace-time-window
// Calls outer_a to outer_e, which take half a second each by the clock.

#include <errno.h>

#include "workload.h"

static timespec deadline;

// Deadlines count from the start, so one late wake-up does not shift the calls that follow.
TRACED void inner() {
  const long nanoseconds = deadline.tv_nsec + 500000000;
  deadline = {deadline.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr) == EINTR) {
  }
}

TRACED void outer_a() { inner(); }
TRACED void outer_b() { inner(); }
TRACED void outer_c() { inner(); }
TRACED void outer_d() { inner(); }
TRACED void outer_e() { inner(); }

int main() {
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  outer_a();
  outer_b();
  outer_c();
  outer_d();
  outer_e();
  return workload::finish();
}

// call-tree [N=10] [MILLISECONDS=0] [abort|segv|exit]
// Makes a known number of calls (177 of fibonacci for N=10), stays busy for a while, and then
// finishes, or ends badly in the way named.

#include <signal.h>
#include <string.h>

#include "workload.h"

TRACED long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

TRACED long compute(int n) { return fibonacci(n); }

TRACED void end_badly(const char* how) {
  if (!strcmp(how, "abort")) abort();
  if (!strcmp(how, "segv")) raise(SIGSEGV);
  exit(3);
}

int main(int argc, char** argv) {
  const int n = workload::argument(argc, argv, 1, 10);
  printf("fibonacci(%d) = %ld\n", n, compute(n));
  fflush(stdout);
  stay_busy(workload::argument(argc, argv, 2, 0));
  if (argc > 3) end_badly(argv[3]);
  return workload::finish();
}

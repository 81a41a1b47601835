// fork-children
// Forks two children in turn. The parent works before and after, and checks how each child ended.

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

TRACED void child_work() { workload::burn(20); }

TRACED void parent_work() { workload::burn(150); }

int main() {
  parent_work();
  for (int number = 1; number <= 2; ++number) {
    const pid_t child = fork();
    workload::require(child >= 0, "fork");
    if (child == 0) {
      child_work();
      printf("child %d is done\n", number);
      return 0;
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0) workload::require(errno == EINTR, "waitpid");
    workload::require(WIFEXITED(status) && WEXITSTATUS(status) == 0, "a child ended badly");
  }
  parent_work();
  return workload::finish();
}

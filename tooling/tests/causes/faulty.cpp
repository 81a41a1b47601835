// Goes wrong as its argument says, after printing a line that it does not flush.
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>

void fill(volatile int* values) { *values = 1; }

void waitForQueue() { pause(); }

void spinOnFlag() {
  for (volatile bool done = false; !done;) usleep(1000);
}

int main(int, char** argv) {
  const std::string how = argv[1];
  printf("copied 4096 bytes\n");
  if (FILE* runs = getenv("RUNS") ? fopen(getenv("RUNS"), "a") : nullptr) {
    fprintf(runs, "%s\n", how.c_str());
    fclose(runs);
  }
  if (how == "crash") fill(nullptr);
  if (how == "once" && access(argv[2], F_OK)) {
    fclose(fopen(argv[2], "w"));
    fill(nullptr);
  }
  if (how == "once") fclose(fopen("result.txt", "w"));
  if (how == "assert") assert(how.empty());
  if (how == "throw") throw std::runtime_error("no device");
  if (how == "hang") {
    std::thread worker(spinOnFlag);
    waitForQueue();
  }
  return 0;
}

// causal-pair [ROUNDS=40]
// A slow and a quick thread meet after every round, which is the progress point.

#include <pthread.h>

#include "workload.h"

static pthread_barrier_t barrier;
static int rounds;

TRACED void slow_half() { workload::burn(10); }

TRACED void quick_half() { workload::burn(4); }

static void* run_quick_thread(void*) {
  for (int round = 0; round < rounds; ++round) {
    quick_half();
    pthread_barrier_wait(&barrier);
  }
  return nullptr;
}

int main(int argc, char** argv) {
  const auto progress = workload::user_function<const char*>("rocprofsys_user_progress");
  rounds = workload::argument(argc, argv, 1, 40);
  pthread_barrier_init(&barrier, nullptr, 2);
  pthread_t quick;
  workload::require(!pthread_create(&quick, nullptr, run_quick_thread, nullptr), "pthread_create");
  for (int round = 0; round < rounds; ++round) {
    slow_half();
    pthread_barrier_wait(&barrier);
    progress("round");
  }
  pthread_join(quick, nullptr);
  return workload::finish();
}

// thread-team [THREADS=3] [STEPS=4]
// Each thread takes its steps, and locks one mutex once in each.

#include <pthread.h>

#include "workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int steps, steps_taken;

TRACED void take_step() {
  workload::burn(40);
  pthread_mutex_lock(&mutex);
  ++steps_taken;
  pthread_mutex_unlock(&mutex);
}

TRACED void* team_member(void*) {
  for (int step = 0; step < steps; ++step) take_step();
  return nullptr;
}

int main(int argc, char** argv) {
  pthread_t team[64];
  const int size = workload::argument(argc, argv, 1, 3);
  workload::require(size <= 64, "at most 64 threads");
  steps = workload::argument(argc, argv, 2, 4);
  for (int i = 0; i < size; ++i) {
    workload::require(!pthread_create(&team[i], nullptr, team_member, nullptr), "pthread_create");
  }
  for (int i = 0; i < size; ++i) pthread_join(team[i], nullptr);
  workload::require(steps_taken == size * steps, "a step was lost");
  return workload::finish();
}

// many-threads [THREADS=100]
// Starts that many threads, one after another. Each calls visit once.

#include <pthread.h>

#include "workload.h"

static int visits;

TRACED void* visit(void*) {
  ++visits;
  return nullptr;
}

int main(int argc, char** argv) {
  const int count = workload::argument(argc, argv, 1, 100);
  for (int i = 0; i < count; ++i) {
    pthread_t thread;
    workload::require(!pthread_create(&thread, nullptr, visit, nullptr), "pthread_create");
    pthread_join(thread, nullptr);
  }
  workload::require(visits == count, "a thread did not run");
  return workload::finish();
}

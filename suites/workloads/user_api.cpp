// user-api-calls annotate|pause|pause-thread
// Annotates regions through the profiler's user API, or stops tracing for a while.

#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "workload.h"

// As rocprofsys_annotation_t has it.
struct Annotation {
  enum Type : uintptr_t { kText = 1, kInteger = 3, kReal = 5 };
  const char* name;
  Type type;
  const void* value;
};

template <typename... Arguments>
static void call(const char* name, Arguments... arguments) {
  const int status = workload::user_function<Arguments...>(name)(arguments...);
  workload::require(status == 0, name);
}

static void annotate() {
  for (int64_t step = 0; step < 3; ++step) {
    const double error = 1.0 / (2 << step);
    Annotation first[] = {{"method", Annotation::kText, "jacobi"},
                          {"step", Annotation::kInteger, &step}};
    Annotation last[] = {{"error", Annotation::kReal, &error}};
    call("rocprofsys_user_push_annotated_region", "iteration", first, size_t{2});
    call("rocprofsys_user_pop_annotated_region", "iteration", last, size_t{1});
  }
}

// Stopping applies to instrumented functions, and not to a program's own regions.
TRACED void step_before() {
  call("rocprofsys_user_push_region", "marked");
  call("rocprofsys_user_pop_region", "marked");
}
TRACED void step_paused() {}
TRACED void step_elsewhere() {}
TRACED void step_after() {}

static void* other_thread(void*) {
  step_elsewhere();
  return nullptr;
}

static void pause(const char* stop, const char* start) {
  step_before();
  call(stop);
  step_paused();
  pthread_t thread;
  workload::require(!pthread_create(&thread, nullptr, other_thread, nullptr), "pthread_create");
  pthread_join(thread, nullptr);
  call(start);
  step_after();
}

int main(int argc, char** argv) {
  const char* what = argc > 1 ? argv[1] : "";
  if (!strcmp(what, "annotate")) {
    annotate();
  } else if (!strcmp(what, "pause")) {
    pause("rocprofsys_user_stop_trace", "rocprofsys_user_start_trace");
  } else if (!strcmp(what, "pause-thread")) {
    pause("rocprofsys_user_stop_thread_trace", "rocprofsys_user_start_thread_trace");
  } else {
    workload::fail("name annotate, pause or pause-thread");
  }
  return workload::finish();
}

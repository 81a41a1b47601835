// State that all host threads share, its lock, and state that each has to itself.
#pragma once

#include <pthread.h>

#include "checks.h"

// Every source compiles the parts of the runtime that it uses. Kept out of their callers, they
// compile sooner.
#define HIP_HOST_OUT_OF_LINE [[gnu::noinline]] inline

namespace hip_host {

// One object for the whole program. Never destroyed, as static destructors may still call HIP.
template <typename T>
T& instance() {
  static T& object = *new T;
  return object;
}

// One object for each host thread. The main thread's outlives static destructors, unlike a
// thread_local one.
template <typename T>
T& per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made;
    pthread_key_create(&made, [](void* object) {
      HIP_HOST_TELL(remove_memory(object));
      delete static_cast<T*>(object);
    });
    return made;
  }();
  if (!pthread_getspecific(key)) {
    pthread_setspecific(key, new T);
    HIP_HOST_TELL(add_memory(gpu::Memory::kPrivate, pthread_getspecific(key), sizeof(T)));
  }
  return *static_cast<T*>(pthread_getspecific(key));
}

// In place of <mutex>, which would add a third to the time that every source spends on headers.
class Lock {
 public:
  explicit Lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

}  // namespace hip_host

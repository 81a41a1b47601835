// State that all host threads share, and its lock.
#pragma once

#include <pthread.h>

namespace hip_host {

// One object for the whole program. Never destroyed, as static destructors may still call HIP.
template <typename T>
T& instance() {
  static T& object = *new T;
  return object;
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

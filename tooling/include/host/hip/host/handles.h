// The set of live streams or events, so that a stale handle is an error and not a crash.
#pragma once

#include <set>

#include "globals.h"

namespace hip_host {

template <typename T>
class Handles {
 public:
  T* create(T value) {
    const Lock lock(mutex_);
    T* handle = new T(value);
    live_.insert(handle);
    return handle;
  }

  bool destroy(T* handle) {
    const Lock lock(mutex_);
    if (!live_.erase(handle)) return false;
    delete handle;
    return true;
  }

  void destroy_all() {
    const Lock lock(mutex_);
    for (T* handle : live_) delete handle;
    live_.clear();
  }

  // Calls `action` on a live object, under the lock. False for any other handle.
  template <typename Action>
  bool visit(T* handle, Action action) {
    const Lock lock(mutex_);
    if (!live_.count(handle)) return false;
    action(*handle);
    return true;
  }

  bool contains(T* handle) {
    return visit(handle, [](T&) {});
  }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::set<T*> live_;
};

}  // namespace hip_host

// The set of live streams or events, so that a stale handle is an error and not a crash.
#pragma once

#include <mutex>
#include <set>

namespace hip_host {

// One object for the whole program. Never destroyed, as static destructors may still call HIP.
template <typename T>
T& instance() {
  static T& object = *new T;
  return object;
}

template <typename T>
class Handles {
 public:
  T* create(T value) {
    const std::lock_guard lock(mutex_);
    T* handle = new T(value);
    live_.insert(handle);
    return handle;
  }

  bool destroy(T* handle) {
    const std::lock_guard lock(mutex_);
    if (!live_.erase(handle)) return false;
    delete handle;
    return true;
  }

  // Calls `action` on a live object, under the lock. False for any other handle.
  template <typename Action>
  bool visit(T* handle, Action action) {
    const std::lock_guard lock(mutex_);
    if (!live_.count(handle)) return false;
    action(*handle);
    return true;
  }

  bool contains(T* handle) {
    return visit(handle, [](T&) {});
  }

 private:
  std::mutex mutex_;
  std::set<T*> live_;
};

}  // namespace hip_host

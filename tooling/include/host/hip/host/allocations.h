// The record of every range that the device can reach, against which pointers are checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "globals.h"

namespace hip_host {

// Managed memory counts as device memory: hipFree releases both.
enum class Owner { kDevice, kPinned, kRegistered };

enum class Range { kUnknown, kInside, kOverrun };

class Allocations {
 public:
  void add(const void* start, size_t bytes, Owner owner) {
    const Lock lock(mutex_);
    ranges_[address(start)] = {bytes, owner};
    if (owner == Owner::kDevice) device_bytes_ += bytes;
  }

  bool remove(const void* start, Owner owner) {
    const Lock lock(mutex_);
    const auto found = ranges_.find(address(start));
    if (found == ranges_.end() || found->second.owner != owner) return false;
    if (owner == Owner::kDevice) device_bytes_ -= found->second.bytes;
    ranges_.erase(found);
    return true;
  }

  Range locate(const void* start, size_t bytes) {
    const Lock lock(mutex_);
    auto found = ranges_.upper_bound(address(start));
    if (found == ranges_.begin()) return Range::kUnknown;
    --found;
    const size_t offset = address(start) - found->first;
    if (offset >= found->second.bytes) return Range::kUnknown;
    return bytes <= found->second.bytes - offset ? Range::kInside : Range::kOverrun;
  }

  size_t device_bytes() {
    const Lock lock(mutex_);
    return device_bytes_;
  }

 private:
  struct Allocation {
    size_t bytes;
    Owner owner;
  };

  static uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::map<uintptr_t, Allocation> ranges_;
  size_t device_bytes_ = 0;
};

inline Allocations& allocations() { return instance<Allocations>(); }

}  // namespace hip_host

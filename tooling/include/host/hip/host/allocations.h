// The record of every range that the device can reach, against which pointers are checked.
#pragma once

#include <map>

#include "poison.h"
#include "running.h"

namespace hip_host {

enum class Owner { kDevice, kManaged, kPinned, kRegistered, kSymbol };

enum class Range { kUnknown, kInside, kInvalid };

struct Allocation {
  Pages pages;
  Owner owner = Owner::kDevice;
  unsigned flags = 0;
  bool freed = false;
  // The running kernels that read its margins. It stays open until they end.
  unsigned watchers = 0;
  // Its neighbours among the live allocations, or the next among the freed ones.
  Allocation *previous = nullptr, *next = nullptr;

  bool is_ours() const { return owner <= Owner::kPinned; }
  bool on_device() const { return owner <= Owner::kManaged; }
  const char* kind() const {
    return owner == Owner::kDevice ? "device" : owner == Owner::kManaged ? "managed" : "pinned";
  }

  bool holds(const volatile void* start, size_t bytes) const {
    const size_t offset = address_of(start) - address_of(pages.data);
    return !freed && offset < pages.bytes && bytes <= pages.bytes - offset;
  }

  void check_margins(Blame blame, const char* writer) const {
    if (const char* const side = pages.damaged_side()) {
      fault(blame, "%swrote %s of a %s allocation of %zu bytes", writer, side, kind(), pages.bytes);
    }
  }
};

class Allocations {
 public:
  // Null if there is no room.
  [[gnu::noinline]] void* allocate(size_t bytes, Owner owner, unsigned flags) {
    HIP_HOST_UNCHECKED;
    const Lock lock(mutex);
    Pages pages = make_pages(bytes, ranges_.size() < kMostGuarded);
    if (!pages.data) {
      while (oldest_freed_) forget_oldest();
      pages = make_pages(bytes, false);
    }
    if (pages.data && insert({pages, owner, flags}).on_device()) {
      device_bytes_ += bytes;
      poison_pages(pages);
    }
    return pages.data;
  }

  // Records memory that is not ours. False if some of it is recorded already.
  bool adopt(const void* start, size_t bytes, Owner owner, unsigned flags = 0) {
    const Lock lock(mutex);
    const auto next = ranges_.upper_bound(address_of(start));
    if (find(start) || (next != ranges_.end() && next->first - address_of(start) < bytes)) {
      return false;
    }
    char* const data = static_cast<char*>(const_cast<void*>(start));
    insert({{data, bytes, data, bytes}, owner, flags});
    return true;
  }

  // False unless `start` begins a live allocation of one of the two owners.
  [[gnu::noinline]] bool release(const void* start, Owner owner, Owner other) {
    const Lock lock(mutex);
    Allocation* const found = find(start);
    if (!found || found->freed || found->pages.data != start) return false;
    if (found->owner != owner && found->owner != other) return false;
    mark_freed(*found);
    return true;
  }

  void release_all() {
    const Lock lock(mutex);
    for (Allocation *live = live_, *next; live; live = next) {
      next = live->next;
      if (!live->freed && live->owner != Owner::kSymbol) mark_freed(*live);
    }
  }

  // A copy of the record whose data, margins or guards hold this address. Without one, no data.
  [[gnu::noinline]] Allocation around(const volatile void* pointer) {
    const Lock lock(mutex);
    const Allocation* const found = find(pointer);
    return found ? *found : Allocation{};
  }

  Range locate(const void* start, size_t bytes) {
    const Allocation found = around(start);
    if (!found.pages.data) return Range::kUnknown;
    return found.holds(start, bytes) ? Range::kInside : Range::kInvalid;
  }

  size_t device_bytes() {
    const Lock lock(mutex);
    return device_bytes_;
  }

  // Callers of the rest hold this.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

  [[gnu::noinline]] Allocation* find(const volatile void* pointer) {
    auto found = ranges_.upper_bound(address_of(pointer));
    if (found == ranges_.begin()) return nullptr;
    --found;
    return address_of(pointer) - found->first < found->second.pages.extent ? &found->second
                                                                           : nullptr;
  }

  // Calls `action` on the live allocations, the newest first, until it returns false.
  template <typename Action>
  void each(Action action) {
    for (Allocation* live = live_; live; live = live->next) {
      if (!live->freed && !action(*live)) return;
    }
  }

  void stop_watching(Allocation& allocation) {
    if (!--allocation.watchers && allocation.freed) retire(allocation);
  }

 private:
  // Each takes two of the 65,530 mappings that Linux gives a process.
  static constexpr size_t kMostGuarded = 16 * 1024;
  // How much freed memory keeps its addresses, so that using it faults.
  static constexpr size_t kMostFreed = 1024, kMostFreedBytes = size_t{16} << 30;

  Allocation& insert(const Allocation& allocation) {
    Allocation& kept = ranges_[address_of(allocation.pages.low)] = allocation;
    if (kept.owner != Owner::kSymbol) {
      kept.pages.tell_sanitizer(static_cast<gpu::Memory>(kept.owner), kept.pages.bytes);
    }
    kept.next = live_;
    if (live_) live_->previous = &kept;
    return *(live_ = &kept);
  }

  void mark_freed(Allocation& allocation) {
    allocation.check_margins(Blame::kKernel, "before it was freed, something ");
    if (allocation.on_device()) device_bytes_ -= allocation.pages.bytes;
    HIP_HOST_TELL(remove_memory(allocation.pages.data));
    allocation.freed = true;
    if (!allocation.watchers) retire(allocation);
  }

  [[gnu::noinline]] void retire(Allocation& allocation) {
    (allocation.previous ? allocation.previous->next : live_) = allocation.next;
    if (allocation.next) allocation.next->previous = allocation.previous;
    if (allocation.is_ours()) close_pages(allocation.pages);
    if (!allocation.pages.guarded) return forget(allocation);
    while (freed_count_ >= kMostFreed || freed_bytes_ > kMostFreedBytes) forget_oldest();
    allocation.next = nullptr;
    (oldest_freed_ ? newest_freed_->next : oldest_freed_) = &allocation;
    newest_freed_ = &allocation;
    ++freed_count_;
    freed_bytes_ += allocation.pages.extent;
  }

  [[gnu::noinline]] void forget_oldest() {
    Allocation& oldest = *oldest_freed_;
    oldest_freed_ = oldest.next;
    --freed_count_;
    freed_bytes_ -= oldest.pages.extent;
    munmap(oldest.pages.low, oldest.pages.extent);
    forget(oldest);
  }

  [[gnu::noinline]] void forget(Allocation& allocation) {
    ranges_.erase(ranges_.find(address_of(allocation.pages.low)));
  }

  std::map<uintptr_t, Allocation> ranges_;
  Allocation *live_ = nullptr, *oldest_freed_ = nullptr, *newest_freed_ = nullptr;
  size_t device_bytes_ = 0, freed_count_ = 0, freed_bytes_ = 0;
};

HIP_HOST_OUT_OF_LINE Allocations& allocations() { return instance<Allocations>(); }

}  // namespace hip_host

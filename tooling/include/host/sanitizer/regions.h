// The memory that kernels may touch, with the latest accesses to each part of it.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <utility>

#include "records.h"

namespace hip_host::gpu {
namespace {

// Each cell keeps a record in each plane. Two reads are enough to have one by another thread than
// any writer. Atomics have their own plane, so that they do not hide a plain write.
enum Plane { kWrite, kRead, kOtherRead, kAtomic, kPlanes };

// Rows of bytes, as a copy or a fill touches them.
struct Rows {
  size_t offset, pitch, width, height;

  size_t end() const { return offset + pitch * (height - 1) + width; }

  // The first byte of these rows within [first, last), or `last`.
  size_t first_within(size_t first, size_t last) const {
    if (first >= end()) return last;
    if (first <= offset) return std::min(offset, last);
    const size_t column = (first - offset) % pitch;
    return column < width ? first : std::min(first + pitch - column, last);
  }
};

// A copy touches too many cells to mark each, so it is kept whole.
struct Copy {
  Rows rows;
  Serial serial;
  bool writes;
};

struct Region {
  uintptr_t start;
  size_t bytes;
  // A cell has 1 << shift bytes. Cells are split when an access covers only part of one.
  unsigned shift = 4;
  Memory kind;
  Record* planes[kPlanes] = {};
  // These let an access skip a plane, or the copies, with nothing recent in it.
  Serial newest[kPlanes] = {}, newest_copy = 0;
  std::vector<Copy> copies;

  const char* name;
  uintptr_t low, high;
  Frames allocated;
  pid_t process;

  bool is_only_on_device() const {
    return kind == Memory::kDevice || (kind >= Memory::kVariable && kind != Memory::kPrivate);
  }

  Serial newest_of_kernels() const { return *std::max_element(newest, newest + kPlanes); }

  // A record that is older than `floor` is as good as none.
  Record recent(Plane plane, size_t cell, Serial floor) const {
    if (newest[plane] < floor) return {};
    const Record found = planes[plane][cell];
    return found.serial() < floor ? Record{} : found;
  }

  void keep(Plane plane, size_t cell, Record record) {
    if (!planes[plane]) planes[plane] = make_plane(shift);
    planes[plane][cell] = record;
    newest[plane] = record.serial();
  }

  // Records that are older than `floor` are dropped.
  [[gnu::noinline]] void split_cells(unsigned finer, Serial floor) {
    for (unsigned plane = 0; plane < kPlanes; ++plane) {
      Record* const old = std::exchange(planes[plane], nullptr);
      if (newest[plane] < floor) newest[plane] = 0;
      if (newest[plane]) planes[plane] = make_plane(finer);
      for (size_t cell = 0; newest[plane] && cell < cells(shift); ++cell) {
        if (old[cell].serial() < floor) continue;
        std::fill_n(planes[plane] + (cell << (shift - finer)), 1 << (shift - finer), old[cell]);
      }
      free_plane(old);
    }
    shift = finer;
  }

  void forget_accesses() {
    for (Record*& plane : planes) free_plane(std::exchange(plane, nullptr));
    std::fill_n(newest, kPlanes, newest_copy = 0);
    copies = {};
  }

  std::string describe() const {
    if (kind == Memory::kShared && !name) return text("%zu bytes of dynamic shared memory", bytes);
    static const char* const kKinds[] = {"device",     "managed",  "pinned",    "registered",
                                         "__device__", "kernel's", "__shared__"};
    const char* const what = kKinds[static_cast<int>(kind)];
    if (name) return text("the %s variable %s of %zu bytes", what, name, bytes);
    return text("a %s allocation of %zu bytes from %s", what, bytes, place_of(allocated).c_str());
  }

 private:
  static constexpr size_t kLarge = 64 << 10;

  // Room for whole cells of the largest size.
  size_t cells(unsigned of_shift) const { return ((bytes >> 4) + 1) << (4 - of_shift); }

  [[gnu::noinline]] Record* make_plane(unsigned of_shift) const {
    const size_t size = cells(of_shift) * sizeof(Record);
    void* const plane = bytes < kLarge ? std::calloc(size, 1)
                                       : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!plane || plane == MAP_FAILED) fault(Blame::kKernel, "the GPU sanitizer is out of memory");
    return static_cast<Record*>(plane);
  }

  void free_plane(Record* plane) const {
    if (bytes < kLarge) return std::free(plane);
    if (plane) munmap(plane, cells(shift) * sizeof(Record));
  }
};

// Addresses that are all treated alike. With no region, they are not checked.
struct Span {
  uintptr_t start;
  size_t bytes;
  Region* region;

  bool holds(uintptr_t address) const { return address - start < bytes; }
};

// It changes whenever the regions do, which outdates every span that a thread has kept.
uint64_t generation = 1;

class Regions {
 public:
  // Whatever overlaps the new one is gone, though nobody said so.
  void add(const Region& made) {
    while (Region* const old = first_from(made.low, made.high)) remove(*old);
    if (spare_.empty()) spare_.push_back(new Region);
    *(by_end_[made.high] = spare_.back()) = made;
    spare_.pop_back();
    __atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
  }

  // The object is kept, since a host thread may be looking at it without the lock.
  void remove(Region& region) {
    by_end_.erase(region.high);
    region.forget_accesses();
    spare_.push_back(&region);
    __atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
  }

  // The region that has this address, or has it in its margins.
  Region* around(uintptr_t address) const { return first_from(address, address + 1); }

  // The region's own bytes if they have the address, and otherwise the gap that does.
  Span span_at(uintptr_t address) const {
    uintptr_t low = 0, high = UINTPTR_MAX;
    auto next = by_end_.upper_bound(address);
    if (next != by_end_.begin()) low = std::prev(next)->first;
    if (next != by_end_.end()) {
      Region& region = *next->second;
      if (address < region.start) return {low, region.start - low, nullptr};
      if (address - region.start < region.bytes) return {region.start, region.bytes, &region};
      low = region.start + region.bytes;
      high = region.high;
    }
    return {low, high - low, nullptr};
  }

  const std::map<uintptr_t, Region*>& all() const { return by_end_; }

 private:
  Region* first_from(uintptr_t low, uintptr_t high) const {
    const auto found = by_end_.upper_bound(low);
    return found != by_end_.end() && found->second->low < high ? found->second : nullptr;
  }

  std::map<uintptr_t, Region*> by_end_;
  std::vector<Region*> spare_;
};

}  // namespace
}  // namespace hip_host::gpu

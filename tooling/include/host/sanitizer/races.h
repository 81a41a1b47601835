// Checks one access of a GPU thread against the records of one cell, and records it.
#pragma once

#include "ordering.h"
#include "reports.h"

namespace hip_host::gpu {
namespace {

// One cell, as the running thread sees it.
struct Cell {
  HostThread& self;
  Region& region;
  size_t index;
  Serial floor;
  Record access;

  Record recent(Plane plane) const { return region.recent(plane, index, floor); }
  void keep(Plane plane) const { region.keep(plane, index, access); }
  Race race(Gap gap, Plane earlier, Plane later) const {
    return {gap, &region, index << region.shift, earlier, later, recent(earlier), access};
  }
};

const unsigned char* bytes_of(const Race& race) {
  return reinterpret_cast<const unsigned char*>(race.region->start + race.offset);
}

bool holds_one(const unsigned char* bytes, unsigned count) {
  return bytes[0] == 1 && std::all_of(bytes + 1, bytes + count, [](int byte) { return !byte; });
}

// Lockstep does not order the lanes of one instruction.
bool is_hidden_by_lockstep(const Race& race) {
  return race.gap == Gap::kLockstep &&
         (race.earlier_plane != race.later_plane || race.earlier.site() != race.later.site());
}

// Between blocks, volatile accesses are how flags are set and polled. They are data only where
// another signal came between them.
bool is_flag(const Race& race) {
  return race.earlier.is_volatile() && race.later.is_volatile() &&
         (race.gap == Gap::kBlocks || race.gap == Gap::kStreams ||
          (race.gap == Gap::kFence && race.earlier_plane != kWrite));
}

void found(HostThread& self, Race race) {
  const Exclusive held;
  if (!is_hidden_by_lockstep(race)) {
    if (race.gap == Gap::kLockstep) race.gap = Gap::kBarrier;
    report(race);
  }
  if (!device->allows_lockstep && !self.lockstep_race) self.lockstep_race = race;
}

// A write has been carried out once its thread stops, or comes to another write.
[[gnu::noinline]] void settle_writes(HostThread& self) {
  const Exclusive held;
  for (const DoubtfulWrite& write : self.doubtful_writes) {
    const unsigned char* const after = bytes_of(write.race);
    if (std::equal(after, after + write.bytes, write.before)) continue;
    if (!(write.was_tested && holds_one(after, write.bytes))) found(self, write.race);
  }
  self.doubtful_writes.clear();
}

void settle_reads(HostThread& self) {
  for (const auto& [site, race] : std::exchange(self.doubtful_reads, {})) {
    if (!device->sites.is_peek(site)) found(self, race);
  }
}

[[gnu::noinline]] void doubt_read(const Cell& cell, Gap gap, Plane earlier, Plane later) {
  const Race race = cell.race(gap, earlier, later);
  const Record read = later == kAtomic ? race.earlier : race.later;
  if (read.is_volatile() || device->sites.is_known_peek(read.site())) return;
  const Exclusive held;
  Race& kept = cell.self.doubtful_reads.emplace(read.site(), race).first->second;
  if (kept.gap == Gap::kLockstep) kept = race;
}

[[gnu::noinline]] void read_after_write(const Cell& cell, Gap gap) {
  const Race race = cell.race(gap, kWrite, kRead);
  // In `if (!*p) *p = 1`, it makes no difference which value a thread reads.
  const bool is_tested = cell.recent(kRead).site() == cell.access.site();
  if (is_flag(race) || (is_tested && holds_one(bytes_of(race), 1u << cell.region.shift))) return;
  found(cell.self, race);
}

// Whatever races with such a read also races with the write, so it needs no record.
[[gnu::always_inline]] inline bool follows_own_write(const Cell& cell) {
  return cell.region.newest[kWrite] == cell.access.serial() &&
         cell.region.planes[kWrite][cell.index].bits >> 16 == cell.access.bits >> 16;
}

inline void check_read(const Cell& cell) {
  const HostThread& self = cell.self;
  if (const Gap gap = gap_to(self, cell.recent(kWrite)); gap != Gap::kNone)
    read_after_write(cell, gap);
  if (const Gap gap = gap_to(self, cell.recent(kAtomic)); gap != Gap::kNone) {
    doubt_read(cell, gap, kAtomic, kRead);
  }
  if (follows_own_write(cell)) return;
  const Gap gap = gap_to(self, cell.recent(kRead));
  cell.keep(gap == Gap::kNone ? kRead : kOtherRead);
}

[[gnu::noinline]] void doubt_write(const Cell& cell) {
  const Exclusive held;
  HostThread& self = cell.self;
  Race worst{};
  for (const Plane plane : {kWrite, kRead, kOtherRead, kAtomic}) {
    const Race race = cell.race(gap_to(self, cell.recent(plane)), plane, kWrite);
    // A thread that has seen the last atomic on a counter may reset it.
    const bool is_reset = plane == kAtomic && (race.later.is_volatile() ||
                                               race.earlier.serial() < acquired_until(self));
    if (race.gap > worst.gap && !is_reset && !is_flag(race)) worst = race;
  }
  if (worst.gap == Gap::kNone) return;
  const Record read = cell.recent(kOtherRead);
  DoubtfulWrite write{
      worst,
      {},
      1u << cell.region.shift,
      worst.earlier_plane == kRead && is_own(self, read) && read.site() == worst.earlier.site()};
  std::copy_n(bytes_of(worst), write.bytes, write.before);
  self.doubtful_writes.push_back(write);
}

inline void check_write(const Cell& cell) {
  const auto races = [&](Plane plane) {
    return gap_to(cell.self, cell.recent(plane)) != Gap::kNone;
  };
  if (races(kWrite) || races(kRead) || races(kOtherRead) || races(kAtomic)) doubt_write(cell);
  cell.keep(kWrite);
}

// A record that is old, or from before the block's last barrier, or the thread's own.
[[gnu::always_inline]] inline bool is_plainly_ordered(const Cell& cell, Plane plane) {
  const bool is_rare = plane == kAtomic || plane == kOtherRead;
  if (__builtin_expect(cell.region.newest[plane] < cell.floor, is_rare)) return true;
  const Record record = cell.region.planes[plane][cell.index];
  const Serial serial = record.serial();
  return serial < cell.floor ||
         (serial >= cell.self.run_first &&
          (serial < cell.self.phase_first || record.rank() == cell.self.rank));
}

[[gnu::always_inline]] inline bool try_keep(const Cell& cell, Plane plane) {
  Record* const records = cell.region.planes[plane];
  if (!records) return false;
  records[cell.index] = cell.access;
  cell.region.newest[plane] = cell.access.serial();
  return true;
}

// These two do what check_read and check_write would, or return false having done nothing.
[[gnu::always_inline]] inline bool try_quick_read(const Cell& cell) {
  const HostThread& self = cell.self;
  if (!is_plainly_ordered(cell, kWrite) || !is_plainly_ordered(cell, kAtomic)) return false;
  if (follows_own_write(cell)) return true;
  if (is_plainly_ordered(cell, kRead)) return try_keep(cell, kRead);
  // With no warp operation or signal about, any other read of this launch is unordered.
  const Serial serial = cell.region.planes[kRead][cell.index].serial();
  return serial >= self.alone_since && serial >= self.last_ordering && try_keep(cell, kOtherRead);
}

[[gnu::always_inline]] inline bool try_quick_write(const Cell& cell) {
  return is_plainly_ordered(cell, kWrite) && is_plainly_ordered(cell, kRead) &&
         is_plainly_ordered(cell, kOtherRead) && is_plainly_ordered(cell, kAtomic) &&
         try_keep(cell, kWrite);
}

// Whether another thread has written a signal to the cell.
inline bool holds_signal(const Cell& cell) {
  return cell.recent(kAtomic).bits || cell.recent(kWrite).is_volatile();
}

inline void check_atomic(const Cell& cell, bool writes) {
  HostThread& self = cell.self;
  if (const Record write = cell.recent(kWrite); !write.is_volatile()) {
    const Gap gap = gap_to(self, write);
    if (gap != Gap::kNone) found(self, cell.race(gap, kWrite, kAtomic));
  }
  for (const Plane plane : {kRead, kOtherRead}) {
    const Record read = cell.recent(plane);
    if (read.serial() == now && read.rank() == self.rank) device->sites.note_peek(read.site());
    if (const Gap gap = gap_to(self, read); writes && gap != Gap::kNone) {
      doubt_read(cell, gap, plane, kAtomic);
    }
  }
  // Of several that nothing orders, the first is the likeliest to race with what follows.
  if (writes && gap_to(self, cell.recent(kAtomic)) == Gap::kNone) cell.keep(kAtomic);
}

}  // namespace
}  // namespace hip_host::gpu

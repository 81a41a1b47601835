// Checks copies, fills and the host's own accesses against the work that is still pending.
#pragma once

#include "reports.h"

namespace hip_host::gpu {
namespace {

// The first access to these rows that nothing orders before `work`, or with none before the host.
// Those of kernels are looked at only `with_kernels`.
std::optional<Race> first_race(const Region& region, const Rows& rows, bool writes,
                               const Work* work, bool with_kernels = true) {
  if (device->allows_races) return std::nullopt;
  const Serial floor = work ? work->floor : host_floor;
  const auto is_pending = [&](Serial serial) {
    const Run* const run = serial < floor ? nullptr : device->timeline.run_at(serial);
    return run && !Timeline::precedes(*run->work, serial, work);
  };
  const auto race = [&](size_t offset, Plane plane, Record earlier) {
    return Race{work ? Gap::kStreams : Gap::kHost, &region, offset,         plane,
                writes ? kWrite : kRead,           earlier, Record::at(now)};
  };
  for (const Copy& copy : region.copies) {
    if (!(writes || copy.writes) || copy.rows.first_within(rows.offset, rows.end()) == rows.end() ||
        !is_pending(copy.serial)) {
      continue;
    }
    for (size_t row = 0, first = rows.offset; row < rows.height; ++row, first += rows.pitch) {
      const size_t offset = copy.rows.first_within(first, first + rows.width);
      if (offset == first + rows.width) continue;
      return race(offset, copy.writes ? kWrite : kRead, Record::at(copy.serial));
    }
  }
  for (const Plane plane : {kWrite, kAtomic, kRead, kOtherRead}) {
    if (!with_kernels || (!writes && plane == kRead)) break;
    if (region.newest[plane] < floor) continue;
    for (size_t row = 0, first = rows.offset; row < rows.height; ++row, first += rows.pitch) {
      for (size_t cell = first >> region.shift; cell << region.shift < first + rows.width; ++cell) {
        const Record record = region.planes[plane][cell];
        if (!is_pending(record.serial())) continue;
        return race(std::max(first, cell << region.shift), plane, record);
      }
    }
  }
  return std::nullopt;
}

void keep_copy(Region& region, const Copy& copy) {
  // Past this many, the oldest count as finished.
  constexpr size_t kMost = 256;
  std::vector<Copy>& copies = region.copies;
  const auto is_finished = [](const Copy& each) { return each.serial < host_floor; };
  copies.erase(copies.begin(), std::find_if_not(copies.begin(), copies.end(), is_finished));
  if (copies.size() == kMost) copies.erase(copies.begin(), copies.begin() + kMost / 4);
  copies.push_back(copy);
  region.newest_copy = copy.serial;
}

std::shared_ptr<Work> begin_transfer(const Frames& called, const QueuePointer& queue,
                                     const char* what) {
  const auto work = device->timeline.begin(queue);
  work->what = what;
  work->called = called;
  device->timeline.note_run(work, 0);
  return work;
}

// Checks and records one side of a transfer. The region is null for pageable memory.
template <typename IsHarmless>
const Region* transfer_side(const Work& work, const void* start, Rows rows, bool writes,
                            IsHarmless is_harmless) {
  Region* const region = device->regions.span_at(reinterpret_cast<uintptr_t>(start)).region;
  if (!region) return nullptr;
  rows.offset = reinterpret_cast<uintptr_t>(start) - region->start;
  if (rows.end() > region->bytes) {
    report_overrun(*region, region->start + region->bytes, writes, work.called);
  }
  if (std::max(region->newest_copy, region->newest_of_kernels()) >= work.floor) {
    if (const auto race = first_race(*region, rows, writes, &work); race && !is_harmless()) {
      report(*race);
    }
  }
  keep_copy(*region, {rows, now, writes});
  return region;
}

// A host that polls a flag has waited for the kernel that set it.
bool is_polling(const Race& race) {
  const Work& work = *device->timeline.run_at(race.earlier.serial())->work;
  return work.kernel.name &&
         (race.earlier_plane == kAtomic || race.earlier.is_volatile() || work.has_fence);
}

[[gnu::noinline]] void check_host(const Region& region, uintptr_t address, size_t bytes,
                                  bool writes, bool may_poll, uintptr_t code) {
  const Exclusive held;
  const auto place = [&] { return place_of(callers_for_report(code)); };
  const size_t offset = address - region.start;
  if (offset >= region.bytes) return;  // Another host thread has freed it meanwhile.
  if (region.is_only_on_device()) {
    fault(Blame::kKernel, "the host %s byte %zu of %s, at %s; only kernels and HIP's copies can",
          writes ? "wrote" : "read", offset, region.describe().c_str(), place().c_str());
  }
  bytes = std::min(bytes, region.bytes - offset);
  const auto race = first_race(region, {offset, bytes, bytes, 1}, writes, nullptr);
  if (!race) return;
  if (!may_poll || !is_polling(*race)) {
    report(*race, text("%s at %s by the host", writes ? "write" : "read", place().c_str()));
  }
  Timeline& timeline = device->timeline;
  if (!writes) {
    timeline.host_waits(timeline.state_of(timeline.run_at(race->earlier.serial())->work->queue));
  }
}

}  // namespace
}  // namespace hip_host::gpu

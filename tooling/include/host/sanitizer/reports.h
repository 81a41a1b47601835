// The reports that end a program.
#pragma once

#include "state.h"

namespace hip_host::gpu {
namespace {

const char* name_of(Plane plane) {
  return plane == kWrite ? "write" : plane == kAtomic ? "atomic" : "read";
}

// A kernel other than the running one is named too.
std::string describe_access(Plane plane, Record record, const Work* running_work) {
  const Run* const run = device->timeline.run_at(record.serial());
  if (!run) return text("%s by earlier work", name_of(plane));
  const Kernel& kernel = run->work->kernel;
  if (!kernel.name) {
    return text("%s at %s by %s", name_of(plane), place_of(run->work->called).c_str(),
                run->work->what);
  }
  const dim3 thread = index_of(record.rank(), kernel.threads), grid = kernel.grid;
  const uint64_t block = run->block_at(record.serial());
  std::string said =
      text("%s at %s by thread (%u, %u, %u) of block (%zu, %zu, %zu)", name_of(plane),
           device->sites.place(record.site()).c_str(), thread.x, thread.y, thread.z, block % grid.x,
           block / grid.x % grid.y, block / grid.x / grid.y);
  if (run->work.get() == running_work) return said;
  return said + text(" of kernel %s, launched at %s:%d", kernel.name, kernel.launched.file,
                     kernel.launched.line);
}

const char* advice_for(Gap gap) {
  switch (gap) {
    case Gap::kLockstep:
      return "The threads are in one warp, and no __syncwarp or barrier lies between the two. If "
             "the code may rely on lockstep, set HIP_HOST_ALLOW=lockstep.";
    case Gap::kBarrier:
      return "No barrier lies between the two.";
    case Gap::kBlocks:
      return "Nothing orders the two blocks.";
    case Gap::kFence:
      return "An atomic or a flag lies between the two, but no __threadfence comes before it.";
    case Gap::kStreams:
      return "They are in different streams, and no wait for an event or a stream lies between.";
    default:
      return "The host has not waited for that work's stream, for an event or for the device.";
  }
}

// `later` describes the second access where that has no record.
[[noreturn]] void report(const Race& race, std::string later = "") {
  const Exclusive held;
  const Work* const work = held.self.work.get();
  if (later.empty()) later = describe_access(race.later_plane, race.later, work);
  fault(Blame::kKernel, "race on byte %zu of %s\n  %s\n  %s\n  %s", race.offset,
        race.region->describe().c_str(),
        describe_access(race.earlier_plane, race.earlier, work).c_str(), later.c_str(),
        advice_for(race.gap));
}

[[noreturn]] void report_overrun(const Region& region, uintptr_t address, bool writes,
                                 const Frames& frames) {
  const auto offset = static_cast<long long>(address - region.start);
  fault(Blame::kThread, "%s %s of %s, at byte %lld, at %s", writes ? "wrote" : "read",
        offset < 0 ? "before the start" : "past the end", region.describe().c_str(), offset,
        place_of(frames).c_str());
}

// A program that fails or skips keeps its own status.
void report_leaks(int status, void*) {
  if (status != 0 || !device || allowed("leaks")) return;
  const Exclusive held;
  struct Leak {
    size_t count, bytes;
  } total{};
  std::map<Frames, Leak> by_caller;
  for (const auto& [end, region] : device->regions.all()) {
    if (region->kind > Memory::kManaged || region->name || region->process != getpid()) continue;
    for (Leak* const leak : {&total, &by_caller[region->allocated]}) {
      *leak = {leak->count + 1, leak->bytes + region->bytes};
    }
  }
  std::string lines;
  size_t left = 10;
  for (auto each = by_caller.begin(); each != by_caller.end() && left--; ++each) {
    lines += text("\n  %zu bytes in %zu from %s", each->second.bytes, each->second.count,
                  place_of(each->first).c_str());
  }
  if (!total.count) return;
  fault(Blame::kKernel, "the program leaked %zu bytes of device memory in %zu allocation%s%s",
        total.bytes, total.count, total.count == 1 ? "" : "s", lines.c_str());
}

// A handler that is registered this late runs after the static destructors of every library.
[[gnu::destructor]] void look_for_leaks_at_last() { on_exit(report_leaks, nullptr); }

}  // namespace
}  // namespace hip_host::gpu

// The GPU sanitizer of the host platform. docs/reference/host.md says what it finds.
//
// Programs are compiled with ThreadSanitizer's instrumentation, and are linked with this file in
// place of its library. This file itself is not instrumented. It answers hip/host/checks.h.
#include "../hip/host/running.h"

#include "library_calls.h"
#ifndef HIP_HOST_WITH_UBSAN
#include "types.h"
#endif

namespace hip_host::gpu {
namespace {

uintptr_t number(const volatile void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// The only handle that nobody creates is hipStreamPerThread.
const QueuePointer& queue_of(HostThread& self, const void* stream) {
  Timeline& timeline = device->timeline;
  if (!stream) return timeline.null_stream;
  if (const auto found = timeline.streams.find(stream); found != timeline.streams.end()) {
    return found->second;
  }
  return self.own_stream ? self.own_stream : self.own_stream = std::make_shared<Queue>();
}

[[gnu::always_inline]] inline Mode switch_mode(HostThread& self, Mode mode) {
  if (mode == Mode::kKernel) {
    if (!self.work) return self.mode;  // The kernel was called, and not launched.
    const dim3 &index = *self.thread_index, &size = self.block_size;
    self.rank = (index.z * size.y + index.y) * size.x + index.x;
    self.record = Record::at(now, self.rank);
    if (const uintptr_t here = number(__builtin_dwarf_cfa()); !self.stack.holds(here)) {
      const bool has_fiber = self.stacks[self.rank].holds(here);
      self.stack = has_fiber ? self.stacks[self.rank] : self.first_stack;
    }
  }
  return std::exchange(self.mode, mode);
}

[[gnu::noinline]] Mode set_mode_slowly(Mode mode) {
  HostThread& self = host_thread();
  if (self.mode == Mode::kKernel) settle_writes(self);
  return switch_mode(self, mode);
}

void end_block(HostThread& self) {
  if (self.lockstep_race) settle_reads(self);
  if (self.lockstep_race) report(*self.lockstep_race);
}

}  // namespace

Mode set_mode(Mode mode) noexcept {
  HostThread* const self = current;
  if (!self || !self->doubtful_writes.empty()) return set_mode_slowly(mode);
  return switch_mode(*self, mode);
}

void add_memory(Memory kind, const volatile void* start, size_t bytes, const char* name,
                size_t before, size_t after) noexcept {
  const bool in_kernel = is_in_kernel();
  const Exclusive held;
  HostThread& self = held.self;
  const Region* const old = device->regions.around(number(start));
  if (old && old->start == number(start) && old->bytes == bytes && old->kind == kind) return;
  Region made{};
  made.start = number(start);
  made.bytes = bytes;
  made.kind = kind;
  made.name = name;
  made.low = made.start - before;
  made.high = made.start + bytes + after;
  if (kind < Memory::kShared && !name) {
    made.allocated = callers(__builtin_frame_address(0),
                             in_kernel ? self.stack.start + self.stack.bytes : self.own_stack_end);
    made.process = getpid();
  }
  if (made.high > made.low) device->regions.add(made);
}

void remove_memory(const void* start) noexcept {
  const Exclusive held;
  settle_writes(held.self);
  Region* const region = device->regions.around(number(start));
  if (!region || region->start != number(start)) return;
  if (auto& freed = device->freed_by_kernels; region->kind == Memory::kHeap) {
    freed[device->kernel_frees++ % freed.size()] = {region->start, region->bytes, nullptr};
  }
  device->regions.remove(*region);
}

void trust_all_statics() noexcept {
  const Exclusive held;
  device->trusts_statics = true;
}

void stream_created(const void* stream, bool blocking) noexcept {
  const Exclusive held;
  (device->timeline.streams[stream] = std::make_shared<Queue>())->blocking = blocking;
}

// ROCm waits for a stream before it destroys it.
void stream_destroyed(const void* stream) noexcept {
  const Exclusive held;
  host_waits_for_stream(stream);
  device->timeline.streams.erase(stream);
}

void event_recorded(const void* event, const void* stream) noexcept {
  const Exclusive held;
  device->timeline.events[event] = device->timeline.state_of(queue_of(held.self, stream));
}

// An event that is gone may have had the same handle.
void event_created(const void* event) noexcept {
  const Exclusive held;
  device->timeline.events.erase(event);
}

void event_timed(const void* event) noexcept {
  const Exclusive held;
  for (const auto& [queue, serial] : device->timeline.events[event]) {
    if (serial <= queue->done || device->allows_races) continue;
    fault(Blame::kKernel,
          "hipEventElapsedTime at %s reads an event that the host has not waited for; "
          "a GPU would answer hipErrorNotReady",
          place_of(callers_for_report()).c_str());
  }
}

void stream_waits(const void* stream, const void* event) noexcept {
  const Exclusive held;
  device->timeline.make_wait(queue_of(held.self, stream), device->timeline.events[event]);
}

void host_waits_for_stream(const void* stream) noexcept {
  const Exclusive held;
  device->timeline.host_waits(device->timeline.state_of(queue_of(held.self, stream)));
}

void host_waits_for_event(const void* event) noexcept {
  const Exclusive held;
  device->timeline.host_waits(device->timeline.events[event]);
}

void host_waits_for_device() noexcept {
  const Exclusive held;
  device->timeline.host_waits_for_all();
}

void copying(const void* stream, void* to, size_t to_pitch, const void* from, size_t from_pitch,
             size_t width, size_t height) noexcept {
  const Exclusive held;
  const auto work = begin_transfer(callers(__builtin_frame_address(0), held.self.own_stack_end),
                                   queue_of(held.self, stream), from ? "a copy" : "a fill");
  const auto changes_nothing = [&] {
    for (size_t row = 0; from && row < height; ++row) {
      if (std::memcmp(static_cast<char*>(to) + row * to_pitch,
                      static_cast<const char*>(from) + row * from_pitch, width)) {
        return false;
      }
    }
    return from != nullptr;
  };
  const Region* const source =
      transfer_side(*work, from, {0, from_pitch, width, height}, false, [] { return false; });
  const Region* const target =
      transfer_side(*work, to, {0, to_pitch, width, height}, true, changes_nothing);
  device->timeline.extend(*work);
  // A copy into pageable memory, or within the host's, has finished when the call returns.
  const auto is_hosts = [](const Region* region) {
    return !region || region->kind == Memory::kPinned || region->kind == Memory::kRegistered;
  };
  if (!target || (from && is_hosts(source) && is_hosts(target))) host_waits_for_stream(stream);
}

void freeing_in(const void* stream, void* start) noexcept {
  const Exclusive held;
  const Region* const region = device->regions.span_at(number(start)).region;
  if (!region || region->start != number(start)) return;
  const auto work = begin_transfer(callers(__builtin_frame_address(0), held.self.own_stack_end),
                                   queue_of(held.self, stream), "hipFreeAsync");
  transfer_side(*work, start, {0, region->bytes, region->bytes, 1}, true, [] { return false; });
  device->timeline.extend(*work);
}

// The host does not wait for a fill of device memory.
void filled(const void* start) noexcept {
  const Exclusive held;
  const Region* const region = device->regions.span_at(number(start)).region;
  if (!region || !region->is_only_on_device()) host_waits_for_stream(nullptr);
}

void launch_begins(const void* stream) noexcept {
  const Exclusive held;
  held.self.launched = device->timeline.begin(queue_of(held.self, stream));
  held.self.launched->kernel = *running;
  running->checked = &held.self.launched;
}

void launch_ends() noexcept {
  const Exclusive held;
  device->timeline.extend(*std::exchange(held.self.launched, nullptr));
}

void blocks_begin(const void* stack_top) noexcept {
  const Exclusive held;
  HostThread& self = held.self;
  ++self.lock_depth;
  self.work = *static_cast<const std::shared_ptr<Work>*>(running->checked);
  self.thread_index = &threadIdx;
  const auto [low, high] =
      std::minmax({number(&threadIdx), number(&blockIdx), number(&blockDim), number(&gridDim)});
  self.indices = {low, high - low < 4096 ? high - low + sizeof(dim3) : 0, nullptr};
  self.block_size = running->threads;
  self.floor = self.work->floor;
  self.alone_since = now + 1;
  self.stack = {};
  self.first_stack = {self.own_stack_low, number(stack_top) - self.own_stack_low, nullptr};
  // The program may have a stack of its own making, whose end is not known.
  if (number(stack_top) > self.own_stack_end || number(stack_top) < self.own_stack_low) {
    self.first_stack = {number(stack_top) - (256 << 10), 256 << 10, nullptr};
  }
}

void blocks_end() noexcept {
  const Exclusive held;
  settle_reads(held.self);
  end_block(held.self);
  held.self.work = nullptr;
  --held.self.lock_depth;
}

void block_begins() noexcept {
  HostThread& self = *current;
  end_block(self);
  self.block = (uint64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  self.block_first = self.run_first = self.phase_first = advance_time();
  if (self.any_acquired) std::fill_n(self.acquired, self.acquiring_ranks, 0);
  self.acquiring_ranks = static_cast<unsigned>(volume(blockDim));
  self.any_acquired = self.block_acquired = 0;
  self.fences.clear();
  device->timeline.note_run(self.work, self.block);
}

void stack_mapped(unsigned rank, const void* low, size_t bytes) noexcept {
  current->stacks[rank] = {number(low), bytes, nullptr};
}

void barrier_opened() noexcept {
  current->phase_first = advance_time();
  current->block_acquired = current->any_acquired;
}

void lanes_met(unsigned first_rank, unsigned long long lanes) noexcept {
  note_meeting(*current, first_rank, lanes);
}

void grid_wait_begins() noexcept {
  --current->lock_depth;
  turns.pass();
}

// When the first block goes on, all that the others have done came before the wait.
void grid_wait_ends() noexcept {
  HostThread& self = *current;
  turns.take();
  ++self.lock_depth;
  Work& work = *self.work;
  if (work.grid_departures++ % volume(gridDim) == 0) work.grid_synced = advance_time();
  resume_block(self);
}

void fence(bool whole_device) noexcept {
  if (!is_in_kernel()) return;
  const Exclusive held;
  held.self.work->has_fence = true;
  note_fence(held.self, whole_device);
}

}  // namespace hip_host::gpu

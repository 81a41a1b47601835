// Finds out what an access touches, and hands it to the check for that.
#pragma once

#include "races.h"
#include "transfers.h"

namespace hip_host::gpu {
namespace {

enum class Access { kRead, kWrite, kVolatileRead, kVolatileWrite, kAtomicRead, kAtomicWrite };

constexpr bool is_write(Access access) { return static_cast<int>(access) % 2; }

// Of the loaded objects' memory, a kernel may use constants and this host thread's variables.
std::optional<Span> usable_static(uintptr_t address) {
  struct Search {
    uintptr_t address;
    std::optional<Span> found;
  } search{address, {}};
  const auto visit = [](dl_phdr_info* object, size_t, void* erased) {
    Search& wanted = *static_cast<Search*>(erased);
    for (unsigned i = 0; i < object->dlpi_phnum; ++i) {
      const auto& segment = object->dlpi_phdr[i];
      Span span{object->dlpi_addr + segment.p_vaddr, segment.p_memsz, nullptr};
      if (segment.p_type == PT_TLS) span.start = reinterpret_cast<uintptr_t>(object->dlpi_tls_data);
      const bool is_usable =
          segment.p_type == PT_GNU_RELRO || (segment.p_type == PT_TLS && span.start) ||
          (segment.p_type == PT_LOAD && (!(segment.p_flags & PF_W) || device->trusts_statics));
      if (is_usable && span.holds(wanted.address)) wanted.found = span;
    }
    return int{wanted.found.has_value()};
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

Span overlap(const Span& one, const Span& other) {
  const uintptr_t start = std::max(one.start, other.start);
  return {start, std::min(one.start + one.bytes, other.start + other.bytes) - start, nullptr};
}

// What a kernel may do with an address that is in no region.
Span span_outside_regions(HostThread& self, const Span& gap, uintptr_t address, Access access,
                          uintptr_t code) {
  for (const Span& known : self.readable_statics) {
    if (known.holds(address)) return overlap(known, gap);
  }
  if (const Region* const region = device->regions.around(address)) {
    report_overrun(*region, address, is_write(access), callers_for_report(code));
  }
  const Span launch{reinterpret_cast<uintptr_t>(running), sizeof *running, nullptr},
      arguments{reinterpret_cast<uintptr_t>(running->closure), running->closure_bytes, nullptr};
  if (launch.holds(address) || arguments.holds(address)) return {};
  if (const auto usable = usable_static(address)) {
    self.readable_statics.push_back(*usable);
    return overlap(*usable, gap);
  }
  if (device->allows_pageable) return overlap({address & ~uintptr_t{4095}, 4096, nullptr}, gap);
  if (access == Access::kAtomicRead) return {};  // It may be the guard of a static variable.
  // If nothing is there, or it has been freed, the handler of the signal has more to say.
  (void)*reinterpret_cast<const volatile char*>(address);
  const auto& freed = device->freed_by_kernels;
  if (std::any_of(freed.begin(), freed.end(),
                  [&](const Span& span) { return span.holds(address); })) {
    fault(Blame::kThread, "used memory that a kernel has freed, at %s",
          place_of(callers_for_report(code)).c_str());
  }
  fault(Blame::kThread, "%s pageable host memory (%p) at %s, which a GPU cannot reach",
        is_write(access) ? "wrote" : "read", reinterpret_cast<void*>(address),
        place_of(callers_for_report(code)).c_str());
}

[[gnu::noinline]] void find_shortcut(Shortcut& shortcut, uintptr_t address, Access access,
                                     uintptr_t code, bool in_kernel) {
  const Exclusive held;
  Span span = device->regions.span_at(address);
  if (in_kernel && !span.region)
    span = span_outside_regions(held.self, span, address, access, code);
  if (span.region && span.region->kind == Memory::kPrivate) span.region = nullptr;
  if (shortcut.code != code) shortcut.site = 0;
  if (in_kernel && span.region && !shortcut.site) shortcut.site = device->sites.number(code);
  shortcut = {code, generation, span, shortcut.site};
}

template <bool kInKernel>
inline Shortcut& shortcut_for(HostThread& self, uintptr_t code) {
  return self.shortcuts[!kInKernel][(code >> 2) % kShortcuts];
}

[[gnu::always_inline]] inline bool leads_to(const Shortcut& shortcut, uintptr_t address,
                                            uintptr_t code) {
  return shortcut.span.holds(address) && shortcut.code == code &&
         shortcut.generation == __atomic_load_n(&generation, __ATOMIC_RELAXED);
}

// Does what few accesses need, before the cells are checked.
[[gnu::noinline]] void prepare(Region& region, size_t offset, size_t bytes, bool writes,
                               Record access, uintptr_t code) {
  const Exclusive held;
  HostThread& self = held.self;
  if (bytes > region.bytes - offset) {
    report_overrun(region, region.start + region.bytes, writes, callers_for_report(code));
  }
  if (const unsigned finer = __builtin_ctzll(offset | bytes); finer < region.shift) {
    region.split_cells(finer, std::min(host_floor, self.floor));
  }
  if (region.newest_copy >= self.floor) {
    if (auto race = first_race(region, {offset, bytes, bytes, 1}, writes, self.work.get(), false)) {
      race->later = access;
      report(*race);
    }
  }
}

template <Access kAccess>
[[gnu::noinline]] void check_in_full(HostThread& self, const Shortcut& shortcut, uintptr_t address,
                                     size_t bytes) {
  constexpr bool kSignals = kAccess >= Access::kVolatileRead, kWrites = is_write(kAccess);
  if (kSignals && kAccess != Access::kVolatileWrite) yield_now_and_then(self);
  Region& region = *shortcut.span.region;
  const size_t offset = address - region.start;
  const Record access = self.record.from(shortcut.site, kSignals);
  if (bytes > region.bytes - offset || (offset | bytes) & ((1u << region.shift) - 1) ||
      region.newest_copy >= self.floor) {
    prepare(region, offset, bytes, kWrites, access, shortcut.code);
  }
  if (device->allows_races) return;
  // Only this block can have touched shared memory since its last barrier.
  const Serial floor = region.kind == Memory::kShared ? self.phase_first : self.floor;
  // After a fence, a volatile write sets a flag, as an atomic would.
  const bool is_atomic = kAccess >= Access::kAtomicRead ||
                         (kAccess == Access::kVolatileWrite && follows_a_fence(self));
  const size_t end = (offset + bytes) >> region.shift;
  bool acquires = false;
  if (kWrites && !self.doubtful_writes.empty()) settle_writes(self);
  for (size_t index = offset >> region.shift; index < end; ++index) {
    const Cell cell{self, region, index, floor, access};
    if (kSignals && kAccess != Access::kVolatileWrite) acquires |= holds_signal(cell);
    if (is_atomic) {
      check_atomic(cell, kWrites);
    } else if (kWrites) {
      check_write(cell);
    } else {
      check_read(cell);
    }
  }
  if constexpr (kSignals) {
    self.mode = Mode::kOff;
    if (acquires) acquire(self);
    if (kWrites) signal(self);
    if (acquires || kWrites) self.step();
    self.mode = Mode::kKernel;
  }
}

template <Access kAccess>
[[gnu::noinline]] void check_slowly(uintptr_t address, size_t bytes, uintptr_t code) {
  HostThread& self = host_thread();
  if (self.mode == Mode::kOff || !bytes) return;
  const bool in_kernel = self.mode == Mode::kKernel;
  Shortcut& shortcut = in_kernel ? shortcut_for<true>(self, code) : shortcut_for<false>(self, code);
  if (!leads_to(shortcut, address, code))
    find_shortcut(shortcut, address, kAccess, code, in_kernel);
  const Region* const region = shortcut.span.region;
  if (!region) return;
  if (in_kernel) return check_in_full<kAccess>(self, shortcut, address, bytes);
  if (region->is_only_on_device() || std::max(region->newest_copy, region->newest_of_kernels()) >=
                                         __atomic_load_n(&host_floor, __ATOMIC_RELAXED)) {
    check_host(*region, address, bytes, is_write(kAccess), kAccess >= Access::kVolatileRead, code);
  }
}

// Most accesses are plain, cover one cell, and meet only records whose order is plain to see.
template <Access kAccess>
[[gnu::always_inline]] inline void check_kernel(HostThread& self, uintptr_t address, size_t bytes,
                                                uintptr_t code) {
  const Shortcut& known = shortcut_for<true>(self, code);
  if (__builtin_expect(!leads_to(known, address, code), false))
    return check_slowly<kAccess>(address, bytes, code);
  if (!known.span.region || !bytes) return;
  Region& region = *known.span.region;
  const size_t offset = address - known.span.start;
  if (__builtin_expect(kAccess <= Access::kWrite && bytes == size_t{1} << region.shift &&
                           !(offset & (bytes - 1)) && offset + bytes <= known.span.bytes &&
                           region.newest_copy < self.floor,
                       true)) {
    const Serial floor = region.kind == Memory::kShared ? self.phase_first : self.floor;
    const Cell cell{self, region, offset >> __builtin_ctzll(bytes), floor,
                    self.record.from(known.site, false)};
    if (kAccess == Access::kWrite ? try_quick_write(cell) : try_quick_read(cell)) return;
  }
  check_in_full<kAccess>(self, known, address, bytes);
}

// kBytes is 0 where the size is not a constant.
template <Access kAccess, size_t kBytes>
[[gnu::noinline]] void check_kernel_of_size(uintptr_t address, size_t bytes, uintptr_t code,
                                            HostThread& self) {
  check_kernel<kAccess>(self, address, kBytes ? kBytes : bytes, code);
}

// Every load and store of the program comes through here, so the common cases end at once.
template <Access kAccess>
[[gnu::always_inline]] inline void check(const volatile void* pointer, size_t bytes,
                                         const void* caller) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const auto code = reinterpret_cast<uintptr_t>(caller);
  if (HostThread* const self = current) {
    if (self->indices.holds(address)) return;
    if (self->mode == Mode::kOff) return;
    if (__builtin_expect(self->mode == Mode::kKernel, true)) {
      if (self->stack.holds(address)) return;
      if (kAccess <= Access::kWrite && __builtin_constant_p(bytes)) {
        if (bytes == 4) return check_kernel_of_size<kAccess, 4>(address, bytes, code, *self);
        if (bytes == 8) return check_kernel_of_size<kAccess, 8>(address, bytes, code, *self);
      }
      return check_kernel_of_size<kAccess, 0>(address, bytes, code, *self);
    }
    const Shortcut& known = shortcut_for<false>(*self, code);
    if (!known.span.region && leads_to(known, address, code)) return;
  }
  check_slowly<kAccess>(address, bytes, code);
}

}  // namespace
}  // namespace hip_host::gpu

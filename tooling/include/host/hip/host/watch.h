// Finds the thread that wrote into a margin: the first element of a few is read after every thread.
#pragma once

#include "allocations.h"

namespace hip_host {

struct Watch {
  static constexpr unsigned kMost = 16;
  // One more, for dynamic shared memory, which has no allocation.
  const char* words[kMost + 1];
  const Allocation* owners[kMost + 1];
  uint64_t intact[kMost + 1];
  unsigned count;
  // The size of an element, if that is more than a word.
  size_t wide;

  void add(const char* word, const Allocation* owner) {
    if (kMarginsAreWatched) return;
    words[count] = word;
    intact[count] = uint64_t{0x0101010101010101} * (owner ? owner->pages.pattern : kPattern);
    owners[count++] = owner;
  }
};

inline thread_local Watch watch{};

[[noreturn]] HIP_HOST_OUT_OF_LINE void report_overrun(const Allocation* owner) {
  if (owner) {
    fault(Blame::kThread, "wrote past the end of a %s allocation of %zu bytes", owner->kind(),
          owner->pages.bytes);
  }
  fault(Blame::kThread, "wrote past the end of the launch's %zu bytes of dynamic shared memory",
        running->shared_bytes);
}

HIP_HOST_OUT_OF_LINE void check_wide_elements() {
  for (unsigned i = 0; i < watch.count; ++i) {
    const size_t margin = watch.owners[i] ? watch.owners[i]->pages.back_margin : kAlignment;
    if (!margin_intact(watch.words[i], watch.wide < margin ? watch.wide : margin,
                       watch.intact[i] & 0xff)) {
      report_overrun(watch.owners[i]);
    }
  }
}

inline void check_watch() {
  if (kMarginsAreWatched) return;
  if (watch.wide) return check_wide_elements();
  for (unsigned i = 0; i < watch.count; ++i) {
    uint64_t word;
    std::memcpy(&word, watch.words[i], sizeof word);
    if (word != watch.intact[i]) report_overrun(watch.owners[i]);
  }
}

// The allocations that one launch watches.
class Watched {
 public:
  // Those that the arguments point into. A small launch can afford the newest others too.
  [[gnu::noinline]] Watched(const void* const* pointers, size_t count, size_t widest,
                            size_t threads)
      : wide_(widest > sizeof(uint64_t) ? widest : 0) {
    Allocations& all = allocations();
    const Lock lock(all.mutex);
    for (size_t i = 0; i < count; ++i) {
      if (Allocation* const found = all.find(pointers[i])) add(*found);
    }
    size_t left = threads <= kSmallLaunch ? kMostChecked : 0;
    all.each([&](Allocation& other) {
      if (!left-- || count_ >= kMostForSmall) return false;
      add(other);
      return true;
    });
  }
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;

  // Reads whole margins, which finds what the single words missed, but not who did it.
  [[gnu::noinline]] ~Watched() {
    Allocations& all = allocations();
    const Lock lock(all.mutex);
    size_t left = kMostChecked;
    all.each([&](const Allocation& each) {
      if (!each.watchers) each.check_margins(Blame::kKernel, "a thread ");
      return --left > 0;
    });
    for (unsigned i = 0; i < count_; ++i) {
      chosen_[i]->check_margins(Blame::kKernel, "a thread ");
      all.stop_watching(*chosen_[i]);
    }
  }

  // Sets this host thread's watch.
  void begin() const {
    watch.count = 0;
    watch.wide = wide_;
    for (unsigned i = 0; i < count_; ++i) {
      if (chosen_[i]->pages.back_margin) watch.add(chosen_[i]->pages.end(), chosen_[i]);
    }
  }

 private:
  static constexpr size_t kSmallLaunch = 4096, kMostForSmall = 6, kMostChecked = 64;

  [[gnu::noinline]] void add(Allocation& allocation) {
    if (allocation.freed || !allocation.is_ours() || count_ == Watch::kMost) return;
    for (unsigned i = 0; i < count_; ++i) {
      if (chosen_[i] == &allocation) return;
    }
    ++allocation.watchers;
    chosen_[count_++] = &allocation;
  }

  size_t wide_;
  Allocation* chosen_[Watch::kMost];
  unsigned count_ = 0;
};

}  // namespace hip_host

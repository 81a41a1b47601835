// The order that streams, events and waits give to launches and copies.
//
// Work still runs as it is submitted, but counts as pending until something has waited for it. All
// host threads count as one: what any of them has waited for is finished for all.
#pragma once

#include <deque>
#include <memory>

#include "records.h"

namespace hip_host::gpu {
namespace {

struct Queue;
using QueuePointer = std::shared_ptr<Queue>;
// For each stream, the time before which its work is known to have finished.
using Clock = std::map<QueuePointer, Serial>;

struct Queue {
  // Whether it and the null stream wait for each other.
  bool blocking = true;
  // The host has waited for its work before `done`. The rest lies between the other two.
  Serial done = 0, first_pending = kNever, end = 0;
  // What its next work comes after.
  Clock after;
  bool is_listed = false;
};

// A launch, a copy or a fill.
struct Work {
  QueuePointer queue;
  Clock after;
  // Everything before `floor` is ordered before this work.
  Serial first = 0, floor = 0;

  // A copy has no kernel.
  Kernel kernel{};
  const char* what = "";
  Frames called{};

  // The time of each block's last atomic or volatile write.
  std::vector<Serial> last_signal;
  // By release_key(), the time before which a fence and then a signal have published accesses.
  std::unordered_map<uint64_t, Serial> released;
  bool has_fence = false;
  Serial grid_synced = 0;
  uint64_t grid_departures = 0;
};

// Consecutive blocks of one launch that each took `stride` steps, but perhaps for the last.
struct Run {
  Serial first, stride;
  uint64_t block, count;
  std::shared_ptr<Work> work;

  uint64_t block_at(Serial serial) const {
    return block + (count == 1 ? 0 : std::min((serial - first) / stride, count - 1));
  }
};

// The host has waited for everything before this time. It is read without the lock.
Serial host_floor = kNever;

class Timeline {
 public:
  const QueuePointer null_stream = std::make_shared<Queue>();
  std::unordered_map<const void*, QueuePointer> streams;
  std::unordered_map<const void*, Clock> events;

  std::shared_ptr<Work> begin(const QueuePointer& queue) {
    while (runs_.size() > kMostRuns || (runs_.size() > 1 && runs_[1].first <= host_floor)) {
      runs_.pop_front();
    }
    join_implied(queue);
    const auto work = std::make_shared<Work>();
    work->queue = queue;
    work->after = queue->after;
    work->floor = work->first = advance_time();
    for (const QueuePointer& other : busy_) {
      const Serial known = std::max(other->done, time_in(work->after, other));
      if (other == queue || known >= other->end) continue;
      work->floor = std::min(work->floor, std::max(known, other->first_pending));
    }
    extend(*work);
    return work;
  }

  // Says that the work has gone on until now.
  void extend(const Work& work) {
    Queue& queue = *work.queue;
    queue.first_pending = std::min(queue.first_pending, work.first);
    queue.end = advance_time();
    list(work.queue);
    __atomic_store_n(&host_floor, std::min(host_floor, work.first), __ATOMIC_RELAXED);
  }

  // Says whose the accesses are from now on.
  void note_run(const std::shared_ptr<Work>& work, uint64_t block) {
    if (!runs_.empty()) {
      Run& last = runs_.back();
      if (last.work == work && block == last.block + last.count) {
        if (last.count == 1) last.stride = now - last.first;
        if (now == last.first + last.stride * last.count) return void(++last.count);
      }
    }
    runs_.push_back({now, 0, block, 1, work});
  }

  // Null if that time is too long ago to matter.
  const Run* run_at(Serial serial) {
    const auto covers = [&](size_t at) {
      return at < runs_.size() && runs_[at].first <= serial &&
             (at + 1 == runs_.size() || serial < runs_[at + 1].first);
    };
    if (covers(last_found_)) return &runs_[last_found_];
    const auto is_before = [](Serial time, const Run& run) { return time < run.first; };
    last_found_ = std::upper_bound(runs_.begin(), runs_.end(), serial, is_before) - runs_.begin();
    return last_found_ ? &runs_[--last_found_] : nullptr;
  }

  // Whether what `earlier` did at that time has finished before `later`, or the host, goes on.
  static bool precedes(const Work& earlier, Serial serial, const Work* later) {
    if (serial < earlier.queue->done) return true;
    return later &&
           (earlier.queue == later->queue || serial < time_in(later->after, earlier.queue));
  }

  // All that a wait for this stream would wait for.
  Clock state_of(const QueuePointer& queue) {
    join_implied(queue);
    Clock clock;
    add_state(clock, queue);
    return clock;
  }

  void make_wait(const QueuePointer& queue, const Clock& clock) {
    merge(queue->after, clock);
    list(queue);
  }

  void host_waits(const Clock& clock) {
    for (const auto& [queue, serial] : clock) queue->done = std::max(queue->done, serial);
    Serial floor = kNever;
    for (const QueuePointer& queue : busy_) {
      for (auto each = queue->after.begin(); each != queue->after.end();) {
        each = each->second <= each->first->done ? queue->after.erase(each) : std::next(each);
      }
      const bool is_idle = queue->done >= queue->end;
      queue->first_pending = is_idle ? kNever : std::max(queue->first_pending, queue->done);
      queue->is_listed = !is_idle || !queue->after.empty();
      floor = std::min(floor, queue->first_pending);
    }
    const auto is_unlisted = [](const QueuePointer& queue) { return !queue->is_listed; };
    busy_.erase(std::remove_if(busy_.begin(), busy_.end(), is_unlisted), busy_.end());
    __atomic_store_n(&host_floor, floor, __ATOMIC_RELAXED);
  }

  void host_waits_for_all() {
    for (const QueuePointer& queue : busy_) queue->done = queue->end;
    host_waits({});
  }

 private:
  // Past this many, the oldest pending work counts as finished.
  static constexpr size_t kMostRuns = 1 << 20;

  static Serial time_in(const Clock& clock, const QueuePointer& queue) {
    const auto found = clock.find(queue);
    return found == clock.end() ? 0 : found->second;
  }

  static void raise(Clock& clock, const QueuePointer& queue, Serial serial) {
    if (serial > queue->done) clock[queue] = std::max(time_in(clock, queue), serial);
  }

  static void merge(Clock& clock, const Clock& other) {
    for (const auto& [queue, serial] : other) raise(clock, queue, serial);
  }

  static void add_state(Clock& clock, const QueuePointer& queue) {
    merge(clock, queue->after);
    raise(clock, queue, queue->end);
  }

  void join_implied(const QueuePointer& queue) {
    if (queue == null_stream) {
      for (const QueuePointer& other : busy_) {
        if (other != queue && other->blocking) add_state(queue->after, other);
      }
    } else if (queue->blocking) {
      add_state(queue->after, null_stream);
    }
    if (!queue->after.empty()) list(queue);
  }

  void list(const QueuePointer& queue) {
    if (!std::exchange(queue->is_listed, true)) busy_.push_back(queue);
  }

  // The streams that have pending work, or wait for some.
  std::vector<QueuePointer> busy_;
  std::deque<Run> runs_;
  size_t last_found_ = 0;
};

}  // namespace
}  // namespace hip_host::gpu

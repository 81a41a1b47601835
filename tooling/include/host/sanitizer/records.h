// The record of an access, and the table of the instructions that make them.
#pragma once

#include <unordered_map>
#include <vector>

#include "places.h"

namespace hip_host::gpu {
namespace {

// One thread runs at a time, so a single counter tells when anything happened. It advances with
// every launch, copy, block, barrier, warp operation, fence and atomic.
using Serial = uint64_t;
constexpr Serial kNever = (Serial{1} << 38) - 1;
Serial now = 1;

Serial advance_time() {
  if (++now == kNever)
    fault(Blame::kKernel, "the GPU sanitizer cannot follow more than 2^38 steps");
  return now;
}

// From the top, it holds the time, the thread's rank in its block, the site, and one flag.
struct Record {
  uint64_t bits;

  static Record at(Serial serial, unsigned rank = 0) { return {serial << 26 | rank << 16}; }
  Record from(unsigned site, bool is_volatile) const { return {bits | site << 1 | is_volatile}; }

  Serial serial() const { return bits >> 26; }
  unsigned rank() const { return bits >> 16 & 1023; }
  unsigned site() const { return bits >> 1 & 0x7fff; }
  bool is_volatile() const { return bits & 1; }
};

class Sites {
 public:
  // Site 0 stands for all that no longer fit in a record.
  unsigned number(uintptr_t code) {
    if (const auto found = numbers_.find(code); found != numbers_.end()) return found->second;
    if (sites_.size() > 0x7fff) return 0;
    sites_.push_back({code, false, ""});
    return numbers_[code] = static_cast<unsigned>(sites_.size() - 1);
  }

  const std::string& place(unsigned site) {
    Site& found = sites_[site];
    if (found.place.empty()) found.place = place_of({found.code});
    return found.place;
  }

  // A peek is a plain read that an atomic then confirms, as at the start of a loop of atomicCAS.
  void note_peek(unsigned site) { sites_[site].is_peek = true; }
  bool is_known_peek(unsigned site) const { return sites_[site].is_peek; }

  // The compiler may have made several instructions of one line.
  bool is_peek(unsigned site) {
    for (unsigned other = 1; other < sites_.size() && !is_known_peek(site); ++other) {
      if (is_known_peek(other) && place(other) == place(site)) note_peek(site);
    }
    return is_known_peek(site);
  }

 private:
  struct Site {
    uintptr_t code;
    bool is_peek;
    std::string place;
  };

  std::vector<Site> sites_{1};
  std::unordered_map<uintptr_t, unsigned> numbers_;
};

}  // namespace
}  // namespace hip_host::gpu

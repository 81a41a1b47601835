// The memory behind an allocation, laid out so that leaving it shows:
//
//   | guard | margin | data | margin | guard |
//
// A guard faults when touched. The data ends as near to the second as its alignment allows, and
// the margins that are left hold a pattern, which a write destroys.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "globals.h"
#include "sanitizer.h"

namespace hip_host {

inline constexpr size_t kAlignment = 256;
// Wide enough for any page size, and for a large frame or element not to step over it.
inline constexpr size_t kGuardBytes = 64 * 1024;
// The byte that fills a margin of shared memory.
inline constexpr unsigned char kPattern = 0xa5;

// Those of allocations differ, or copying one element too many would change nothing.
inline unsigned char next_pattern() {
  static unsigned count = 0;
  return static_cast<unsigned char>(kPattern - 1 -
                                    __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) % 31);
}

inline size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

inline uintptr_t address_of(const volatile void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// 0 for void, or a type that is incomplete. Call it with 0.
template <typename T, typename = std::enable_if_t<!std::is_void_v<T>>>
constexpr auto size_of(int) -> decltype(sizeof(T)) {
  return sizeof(T);
}
template <typename T>
constexpr size_t size_of(...) {
  return 0;
}

// AddressSanitizer, where there is one, watches margins itself, and sees reads too.
inline void lay_margin(char* start, size_t bytes, unsigned char pattern = kPattern) {
  if (kAsan) return poison(start, bytes);
  std::memset(start, pattern, bytes);
}

inline bool margin_intact(const char* start, size_t bytes, unsigned char pattern = kPattern) {
  return kAsan || !bytes ||
         (*start == static_cast<char>(pattern) && !std::memcmp(start, start + 1, bytes - 1));
}

struct Pages {
  char* data = nullptr;
  size_t bytes = 0;
  // The whole of it. For memory that is not ours, that is the data.
  char* low = nullptr;
  size_t extent = 0;
  size_t front_margin = 0, back_margin = 0;
  bool guarded = false;
  unsigned char pattern = kPattern;

  char* end() const { return data + bytes; }

  void tell_sanitizer([[maybe_unused]] gpu::Memory kind, [[maybe_unused]] size_t usable,
                      [[maybe_unused]] const char* name = nullptr) const {
    HIP_HOST_TELL(add_memory(kind, data, usable, name, data - low, low + extent - data - usable));
  }

  // Null if both margins are intact.
  const char* damaged_side() const {
    if (!margin_intact(data - front_margin, front_margin, pattern)) return "before the start";
    return margin_intact(end(), back_margin, pattern) ? nullptr : "past the end";
  }
};

// `data` is null if there is no room. Without guards it takes none of the process's mappings.
HIP_HOST_OUT_OF_LINE Pages make_pages(size_t bytes, bool guarded) {
  size_t padded = round_up(bytes, kAlignment);
  // A margin is read a word at a time.
  if (padded - bytes < sizeof(uint64_t) && (padded != bytes || !guarded)) padded += kAlignment;
  Pages pages{nullptr, bytes, nullptr, 0, kAlignment, padded - bytes, guarded, next_pattern()};
  void* low = nullptr;
  if (guarded) {
    const size_t open = round_up(padded, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
    pages.extent = open + 2 * kGuardBytes;
    low = mmap(nullptr, pages.extent, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (low == MAP_FAILED) return {};
    char* const first = static_cast<char*>(low) + kGuardBytes;
    if (mprotect(first, open, PROT_READ | PROT_WRITE) != 0) {
      munmap(low, pages.extent);
      return {};
    }
    pages.data = first + (open - padded);
    if (open == padded) pages.front_margin = 0;
  } else {
    pages.extent = kAlignment + padded;
    if (posix_memalign(&low, kAlignment, pages.extent) != 0) return {};
    pages.data = static_cast<char*>(low) + kAlignment;
  }
  pages.low = static_cast<char*>(low);
  lay_margin(pages.data - pages.front_margin, pages.front_margin, pages.pattern);
  lay_margin(pages.end(), pages.back_margin, pages.pattern);
  return pages;
}

// Gives the memory back. Guarded pages keep their addresses, which now fault, until munmap.
inline void close_pages(const Pages& pages) {
  unpoison(pages.data - pages.front_margin, pages.front_margin);
  unpoison(pages.end(), pages.back_margin);
  if (!pages.guarded) return std::free(pages.low);
  mmap(pages.low, pages.extent, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

}  // namespace hip_host

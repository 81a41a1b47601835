// Fills fresh memory, because zeros would hide a kernel that reads before it writes.
#pragma once

#include <cwchar>

#include "pages.h"

namespace hip_host {

// This is a NaN as a half, a bfloat16, a float and a double, and -131075 as an int.
inline constexpr uint32_t kPoison = 0xfffdfffd;

// `start` must be aligned to four bytes.
HIP_HOST_OUT_OF_LINE void fill_with_poison(char* start, size_t bytes) {
  static_assert(sizeof(wchar_t) == sizeof kPoison);
  std::wmemset(reinterpret_cast<wchar_t*>(start), static_cast<wchar_t>(kPoison), bytes / 4);
  std::memcpy(start + bytes / 4 * 4, &kPoison, bytes % 4);
}

// Programs allocate far more than they use. So a large allocation is made of private views of one
// poisoned file, which take memory only where they are written. False if that cannot be done.
HIP_HOST_OUT_OF_LINE bool map_poison(char* start, size_t bytes) {
  constexpr size_t kMostViews = 128, kUnit = size_t{1} << 20;
  const size_t view = round_up(bytes / kMostViews, kUnit);
  const int file = memfd_create("hip-host-poison", MFD_CLOEXEC);
  if (file < 0) return false;
  void* const model = ftruncate(file, static_cast<off_t>(view)) == 0
                          ? mmap(nullptr, view, PROT_WRITE, MAP_SHARED, file, 0)
                          : MAP_FAILED;
  bool mapped = model != MAP_FAILED;
  if (mapped) {
    fill_with_poison(static_cast<char*>(model), view);
    munmap(model, view);
  }
  for (size_t done = 0; mapped && done < bytes; done += view) {
    mapped = mmap(start + done, bytes - done < view ? bytes - done : view, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED;
  }
  close(file);
  return mapped;
}

inline void poison_pages(const Pages& pages) {
  constexpr size_t kLarge = size_t{8} << 20;
  if (pages.guarded && pages.bytes >= kLarge) {
    // The size of a guard is a multiple of every page size.
    const size_t head = round_up(address_of(pages.data), kGuardBytes) - address_of(pages.data);
    const size_t middle = (pages.bytes - head) / kGuardBytes * kGuardBytes;
    if (map_poison(pages.data + head, middle)) {
      fill_with_poison(pages.data, head);
      return fill_with_poison(pages.data + head + middle, pages.bytes - head - middle);
    }
  }
  fill_with_poison(pages.data, pages.bytes);
}

}  // namespace hip_host

// Fills fresh memory, because zeros would hide a kernel that reads before it writes.
#pragma once

#include <sys/stat.h>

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

// A file of poison with at least so many bytes, or -1. Callers hold the lock of the allocations.
HIP_HOST_OUT_OF_LINE int poison_file(size_t bytes) {
  static int file = -1;
  static struct stat made;
  struct stat now{};
  // The program may have closed it, and opened something else under its number.
  if (fstat(file, &now) != 0 || now.st_ino != made.st_ino || now.st_dev != made.st_dev) {
    file = memfd_create("hip-host-poison", MFD_CLOEXEC);
    if (fstat(file, &made) != 0) return -1;
    now = made;
  }
  alignas(wchar_t) char page[4096];
  fill_with_poison(page, sizeof page);
  for (off_t end = now.st_size; static_cast<size_t>(end) < bytes; end += sizeof page) {
    if (pwrite(file, page, sizeof page, end) != sizeof page) return -1;
  }
  return file;
}

// Programs allocate far more than they use. So a large allocation is made of private views of one
// poisoned file, which take time and memory only where they are used. False if that cannot be done.
HIP_HOST_OUT_OF_LINE bool map_poison(char* start, size_t bytes) {
  constexpr size_t kMostViews = 128, kUsualView = size_t{8} << 20;
  const size_t view = bytes < kUsualView ? bytes : round_up(bytes / kMostViews, kUsualView);
  const int file = poison_file(view);
  bool mapped = file >= 0;
  for (size_t done = 0; mapped && done < bytes; done += view) {
    mapped = mmap(start + done, bytes - done < view ? bytes - done : view, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED;
  }
  return mapped;
}

inline void poison_pages(const Pages& pages) {
  constexpr size_t kLarge = size_t{1} << 20;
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

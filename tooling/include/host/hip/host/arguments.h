// Checks the pointers that a kernel is given.
#pragma once

#include "allocations.h"

// The linker defines these around the __managed__ variables, if there are any.
extern "C" [[gnu::weak]] char __start_hip_host_managed[], __stop_hip_host_managed[];

namespace hip_host {

inline bool is_mapped(const void* pointer) {
  const uintptr_t page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char resident;
  return mincore(reinterpret_cast<void*>(address_of(pointer) / page * page), 1, &resident) == 0;
}

// A kernel may hand back the address of a __device__ variable, or of what it got from malloc.
// Those look like the host's memory, but it had to leave them in device memory.
inline bool came_from_device(const void* pointer) {
  static const void* recent[16];
  static unsigned found;
  Allocations& all = allocations();
  const Lock lock(all.mutex);
  for (const void* known : recent) {
    if (known == pointer) return true;
  }
  const unsigned before = found;
  all.each([&](const Allocation& each) {
    // Registered memory may have been unmapped since.
    if (each.owner == Owner::kRegistered) return true;
    if (!memmem(each.pages.data, each.pages.bytes, &pointer, sizeof pointer)) return true;
    recent[found++ % 16] = pointer;
    return false;
  });
  return found != before;
}

// An address with nothing at it is let through: it is harmless until a thread uses it, and faults.
HIP_HOST_OUT_OF_LINE void check_reachable(const void* pointer, unsigned position) {
  const uintptr_t address = address_of(pointer);
  const auto is_known = [](uintptr_t at) {
    return allocations().around(reinterpret_cast<const void*>(at)).pages.data != nullptr;
  };
  // The end of a range is as good an argument as its start.
  if (!pointer || is_known(address) || is_known(address - 1)) return;
  if (address >= address_of(__start_hip_host_managed) &&
      address <= address_of(__stop_hip_host_managed)) {
    return;
  }
  if (!is_mapped(pointer) || allowed("pageable") || came_from_device(pointer)) return;
  fault(Blame::kKernel,
        "argument %u points to pageable host memory (%p), which a GPU cannot reach; use hipMalloc, "
        "hipHostMalloc or hipHostRegister",
        position, pointer);
}

// Checks the arguments in turn, and gathers all in them that may be an address.
class Pointers {
 public:
  template <typename T>
  void add(const T& argument) {
    ++position_;
    if constexpr (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) {
      const void* const pointer =
          const_cast<const void*>(static_cast<const volatile void*>(argument));
      check_reachable(pointer, position_);
      add_words(&pointer, sizeof pointer);
      if (const size_t bytes = size_of<std::remove_pointer_t<T>>(0); bytes > widest_)
        widest_ = bytes;
    } else if constexpr (std::is_class_v<T> && alignof(T) >= alignof(void*)) {
      // A word of a structure may be padding, or a number. So it is watched, but never refused.
      add_words(__builtin_addressof(argument), sizeof(T));
    }
  }

  const void* const* data() const { return words_; }
  size_t size() const { return count_; }
  // The size of the largest type that is pointed to.
  size_t widest() const { return widest_; }

 private:
  static constexpr size_t kMost = 64;

  [[gnu::noinline]] void add_words(const void* start, size_t bytes) {
    const size_t words =
        bytes / sizeof(void*) < kMost - count_ ? bytes / sizeof(void*) : kMost - count_;
    std::memcpy(words_ + count_, start, words * sizeof(void*));
    count_ += words;
  }

  const void* words_[kMost];
  size_t count_ = 0, widest_ = 0;
  unsigned position_ = 0;
};

}  // namespace hip_host

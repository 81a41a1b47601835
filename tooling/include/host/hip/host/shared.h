// Shared memory. A host thread runs one block at a time, so it needs only one copy of each variable.
#pragma once

#include "poison.h"
#include "refusals.h"
#include "watch.h"

namespace hip_host {

// The storage of one __shared__ variable, which lies between guards as an allocation does.
struct SharedPiece {
  Pages pages;
  const char* name;
  // The lists of all pieces, and of those that the running launch has used.
  SharedPiece *next, *next_used;
};

struct SharedMemory {
  SharedPiece *pieces = nullptr, *used = nullptr;
  // A kernel may use a variable outside any function without passing its declaration.
  SharedPiece* outside_functions = nullptr;
  SharedPiece* dynamic = nullptr;
  size_t static_bytes = 0;
  uint64_t first_block = 0;

  ~SharedMemory() {
    for (SharedPiece* next; pieces; pieces = next) {
      next = pieces->next;
      HIP_HOST_TELL(remove_memory(pieces->pages.data));
      close_pages(pieces->pages);
      munmap(pieces->pages.low, pieces->pages.extent);
      delete pieces;
    }
  }
};

// It is null until this host thread has asked for some.
inline thread_local SharedMemory* shared_memory = nullptr;
// It changes at the start of each block.
inline thread_local uint64_t block_number = 1;

HIP_HOST_OUT_OF_LINE SharedPiece& make_shared_piece(size_t bytes, const char* name) {
  HIP_HOST_UNCHECKED;
  if (!shared_memory) shared_memory = &per_thread<SharedMemory>();
  const Pages pages = make_pages(bytes, true);
  if (!pages.data) fault(Blame::kKernel, "cannot map shared memory (see vm.max_map_count)");
  fill_with_poison(pages.data, bytes);
  pages.tell_sanitizer(gpu::Memory::kShared, bytes, name);
  return *(shared_memory->pieces = new SharedPiece{pages, name, shared_memory->pieces, nullptr});
}

// Our hipcc puts one of these beside each __shared__ variable of a function.
struct SharedVariable {
  void* data;
  SharedPiece* piece;
  uint64_t block;

  // Each thread calls this at the declaration. False if the launch has been refused.
  bool enter(size_t bytes, const char* name) { return block == block_number || open(bytes, name); }

  [[gnu::noinline]] bool open(size_t bytes, const char* name) {
    HIP_HOST_UNCHECKED;
    if (!piece) data = (piece = &make_shared_piece(bytes, name))->pages.data;
    SharedMemory& all = *shared_memory;
    if (!running) return true;
    if (block <= all.first_block) {
      block = all.first_block + 1;
      piece->next_used = all.used;
      all.used = piece;
      all.static_bytes += bytes;
    }
    if (all.static_bytes > kMaxSharedBytes) {
      fault(Blame::kKernel, "with %s, it has %zu bytes of __shared__ variables, and a GPU has %zu",
            name, all.static_bytes, kMaxSharedBytes);
    }
    if (all.static_bytes + running->shared_bytes > kMaxSharedBytes) {
      refuse_running(hipErrorInvalidValue, "static and dynamic shared memory exceed 64 KB");
      return false;
    }
    fill_with_poison(piece->pages.data, bytes);
    block = block_number;
    return true;
  }
};

HIP_HOST_OUT_OF_LINE void* shared_outside_functions(size_t bytes, const char* name) {
  HIP_HOST_UNCHECKED;
  SharedPiece& piece = make_shared_piece(bytes, name);
  piece.next_used = shared_memory->outside_functions;
  shared_memory->outside_functions = &piece;
  return piece.pages.data;
}

// The launch may use the start of the dynamic piece, and a margin follows that.
HIP_HOST_OUT_OF_LINE void open_dynamic_shared() {
  if (!shared_memory || !shared_memory->dynamic || !running) return;
  const Pages& pages = shared_memory->dynamic->pages;
  const size_t bytes = running->shared_bytes;
  unpoison(pages.data, bytes);
  fill_with_poison(pages.data, bytes);
  lay_margin(pages.data + bytes, kAsan ? pages.bytes - bytes : kAlignment);
  pages.tell_sanitizer(gpu::Memory::kShared, bytes);
  watch.add(pages.data + bytes, nullptr);
}

inline void begin_launch_in_shared() {
  if (!shared_memory) return;
  shared_memory->used = nullptr;
  shared_memory->static_bytes = 0;
  // No block has the next number either, so that a variable can be counted before it is poisoned.
  shared_memory->first_block = block_number++;
  open_dynamic_shared();
}

inline void begin_block_in_shared() {
  ++block_number;
  if (!shared_memory) return;
  if (const SharedPiece* dynamic = shared_memory->dynamic) {
    fill_with_poison(dynamic->pages.data, running->shared_bytes);
  }
  for (SharedPiece* piece = shared_memory->outside_functions; piece; piece = piece->next_used) {
    fill_with_poison(piece->pages.data, piece->pages.bytes);
  }
}

HIP_HOST_OUT_OF_LINE void check_shared_margins(const SharedPiece* piece) {
  for (; piece; piece = piece->next_used) {
    if (const char* const side = piece->pages.damaged_side()) {
      fault(Blame::kKernel, "a thread wrote %s of the __shared__ variable %s", side, piece->name);
    }
  }
}

inline void end_launch_in_shared() {
  if (!shared_memory) return;
  check_shared_margins(shared_memory->used);
  check_shared_margins(shared_memory->outside_functions);
  const SharedPiece* const dynamic = shared_memory->dynamic;
  if (dynamic && !margin_intact(dynamic->pages.data + running->shared_bytes, kAlignment)) {
    fault(Blame::kKernel, "a thread wrote past the end of its %zu bytes of dynamic shared memory",
          running->shared_bytes);
  }
}

// The address never changes, so a declaration outside any kernel can be bound to it once.
HIP_HOST_OUT_OF_LINE void* dynamic_shared() {
  HIP_HOST_UNCHECKED;
  if (!shared_memory || !shared_memory->dynamic) {
    SharedPiece& piece = make_shared_piece(kMaxSharedBytes + kAlignment, nullptr);
    shared_memory->dynamic = &piece;
    open_dynamic_shared();
  }
  return shared_memory->dynamic->pages.data;
}

// Our hipcc makes `extern __shared__ T name[]` a reference, and initialises it with this.
template <typename Reference>
Reference dynamic_shared_as() {
  return *static_cast<std::remove_reference_t<Reference>*>(dynamic_shared());
}

}  // namespace hip_host

#define HIP_DYNAMIC_SHARED(type, name) \
  static thread_local type* const name = static_cast<type*>(::hip_host::dynamic_shared());

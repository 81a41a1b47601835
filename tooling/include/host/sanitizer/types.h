// Reports an index beyond an array, and a misaligned access, which the compiler checks by type.
// These take the place of UndefinedBehaviorSanitizer's handlers, and leave the host's code alone.
#pragma once

#include "library_calls.h"

namespace hip_host::gpu {
namespace {

// What the compiler passes for both checks begins like this.
struct TypeCheck {
  const char* file;
  unsigned line, column;
  const char* type;

  // Two numbers come before the name.
  const char* type_name() const { return type + 4; }

  std::string place() const {
    if (file && !is_library_code(file)) return text("%s:%u", file, line);
    return place_of(callers_for_report());
  }
};

}  // namespace
}  // namespace hip_host::gpu

extern "C" void __ubsan_handle_out_of_bounds(const void* data, long index) {
  using namespace hip_host;
  if (!gpu::is_in_kernel()) return;
  const gpu::Exclusive held;
  const auto& check = *static_cast<const gpu::TypeCheck*>(data);
  fault(Blame::kThread, "used the index %d, which is outside an array of type %s, at %s",
        static_cast<int>(index), check.type_name(), check.place().c_str());
}

extern "C" void __ubsan_handle_type_mismatch_v1(const void* data, void* address) {
  using namespace hip_host;
  if (!gpu::is_in_kernel()) return;
  const gpu::Exclusive held;
  const auto& check = *static_cast<const gpu::TypeCheck*>(data);
  const int alignment = 1 << *reinterpret_cast<const unsigned char*>(&check + 1);
  fault(Blame::kThread,
        "used the misaligned address %p for %s, which needs a multiple of %d, at %s", address,
        check.type_name(), alignment, check.place().c_str());
}

extern "C" void __ubsan_handle_alignment_assumption(void*, size_t, size_t, size_t) {}

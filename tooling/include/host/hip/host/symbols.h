// __device__ and __constant__ variables. They are the program's own, with static storage.
#pragma once

#include <link.h>

#include "copies.h"

#define HIP_SYMBOL(name) name

namespace hip_host {

// What the calls take: the variable, whose type tells its size, or its address as a void*.
struct Symbol {
  const void* start = nullptr;
  size_t bytes = 0;  // 0 if not known

  // A variable that is itself a pointer is a symbol like any other, unless it is a const void*.
  template <typename T, typename Plain = std::remove_cv_t<std::remove_reference_t<T>>,
            typename = std::enable_if_t<!std::is_same_v<Plain, Symbol>>>
  Symbol(T&& given) {
    if constexpr (std::is_lvalue_reference_v<T> && !std::is_same_v<Plain, const void*>) {
      start = const_cast<const Plain*>(__builtin_addressof(given));
      bytes = size_of<Plain>(0);
    } else if constexpr (!std::is_integral_v<Plain>) {  // which is NULL
      start = given;
    }
  }
};

// How many bytes there are from here to the end of a loaded segment, if one has the address.
HIP_HOST_OUT_OF_LINE size_t static_room(const void* start, bool to_write) {
  struct Search {
    uintptr_t address;
    unsigned access;
    size_t room;
  } search{address_of(start), to_write ? unsigned{PF_W} : unsigned{PF_R}, 0};
  const auto visit = [](dl_phdr_info* object, size_t, void* erased) {
    Search& wanted = *static_cast<Search*>(erased);
    for (unsigned i = 0; i < object->dlpi_phnum; ++i) {
      const auto& segment = object->dlpi_phdr[i];
      const size_t offset = wanted.address - object->dlpi_addr - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && segment.p_flags & wanted.access &&
          offset < segment.p_memsz) {
        wanted.room = segment.p_memsz - offset;
      }
    }
    return int{wanted.room != 0};
  };
  dl_iterate_phdr(visit, &search);
  return search.room;
}

// Copies between `bytes` of a symbol and `other`, which the direction says where to find.
HIP_HOST_OUT_OF_LINE hipError_t copy_symbol(bool to_symbol, Symbol symbol, void* other,
                                            size_t bytes, size_t offset, hipMemcpyKind kind,
                                            hipStream_t stream) {
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  const size_t room = static_room(symbol.start, to_symbol),
               size = symbol.bytes ? symbol.bytes : room;
  HIP_HOST_REQUIRE(room, hipErrorInvalidSymbol);
  const bool on_device = kind == hipMemcpyDeviceToDevice;
  HIP_HOST_REQUIRE(on_device || kind == hipMemcpyDefault ||
                       kind == (to_symbol ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost),
                   hipErrorInvalidMemcpyDirection);
  HIP_HOST_REQUIRE(offset <= size && bytes <= size - offset, hipErrorInvalidValue);
  if (!bytes) return hipSuccess;
  HIP_HOST_REQUIRE(valid_rows(other, bytes, bytes, 1, on_device), hipErrorInvalidValue);
  void* const part = static_cast<char*>(const_cast<void*>(symbol.start)) + offset;
  void *const to = to_symbol ? part : other, *const from = to_symbol ? other : part;
  HIP_HOST_UNCHECKED;
  HIP_HOST_TELL(copying(stream, to, bytes, from, bytes, bytes, 1));
  std::memmove(to, from, bytes);
  return hipSuccess;
}

}  // namespace hip_host

inline hipError_t hipMemcpyToSymbolAsync(hip_host::Symbol symbol, const void* from, size_t bytes,
                                         size_t offset = 0,
                                         hipMemcpyKind kind = hipMemcpyHostToDevice,
                                         hipStream_t stream = nullptr) {
  return hip_host::copy_symbol(true, symbol, const_cast<void*>(from), bytes, offset, kind, stream);
}

inline hipError_t hipMemcpyToSymbol(hip_host::Symbol symbol, const void* from, size_t bytes,
                                    size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hip_host::awaited(hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind));
}

inline hipError_t hipMemcpyFromSymbolAsync(void* to, hip_host::Symbol symbol, size_t bytes,
                                           size_t offset = 0,
                                           hipMemcpyKind kind = hipMemcpyDeviceToHost,
                                           hipStream_t stream = nullptr) {
  return hip_host::copy_symbol(false, symbol, to, bytes, offset, kind, stream);
}

inline hipError_t hipMemcpyFromSymbol(void* to, hip_host::Symbol symbol, size_t bytes,
                                      size_t offset = 0,
                                      hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hip_host::awaited(hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind));
}

// A bare address has no size, unless the variable itself has been given to hipGetSymbolAddress.
inline hipError_t hipGetSymbolSize(size_t* bytes, hip_host::Symbol symbol) {
  HIP_HOST_REQUIRE(bytes, hipErrorInvalidValue);
  HIP_HOST_REQUIRE(hip_host::static_room(symbol.start, false), hipErrorInvalidSymbol);
  *bytes = symbol.bytes ? symbol.bytes : hip_host::allocations().around(symbol.start).pages.bytes;
  HIP_HOST_REQUIRE(*bytes, hipErrorNotSupported);
  return hipSuccess;
}

// From here on, copies and launches take the address for device memory.
inline hipError_t hipGetSymbolAddress(void** address, hip_host::Symbol symbol) {
  HIP_HOST_REQUIRE(address, hipErrorInvalidValue);
  size_t bytes = 0;
  if (const hipError_t refusal = hipGetSymbolSize(&bytes, symbol)) return refusal;
  hip_host::allocations().adopt(symbol.start, bytes, hip_host::Owner::kSymbol);
  *address = const_cast<void*>(symbol.start);
  return hipSuccess;
}

// Three-dimensional allocations, copies and fills, between pitched pointers.
#pragma once

#include "copies.h"

// `width` and `x` are in bytes.
struct hipExtent {
  size_t width, height, depth;
};

struct hipPos {
  size_t x, y, z;
};

struct hipPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
};

struct hipMemcpy3DParms {
  // There are no arrays, so these two are null.
  void* srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  void* dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
};

inline hipExtent make_hipExtent(size_t width, size_t height, size_t depth) {
  return {width, height, depth};
}
inline hipPos make_hipPos(size_t x, size_t y, size_t z) { return {x, y, z}; }
inline hipPitchedPtr make_hipPitchedPtr(void* start, size_t pitch, size_t width, size_t height) {
  return {start, pitch, width, height};
}

namespace hip_host {

inline bool is_empty(hipExtent size) { return !size.width || !size.height || !size.depth; }

inline bool within(size_t first, size_t count, size_t limit) {
  return first <= limit && count <= limit - first;
}

// The first byte of a box, or null unless all of it is valid. A flat one needs no `ysize`.
inline char* corner_of(hipPitchedPtr volume, hipPos at, hipExtent size, bool on_device) {
  const bool flat = at.z == 0 && size.depth == 1;
  size_t rows = 0;
  if (!within(at.x, size.width, volume.pitch) || !within(at.z, size.depth, SIZE_MAX) ||
      !within(at.y, size.height, flat ? SIZE_MAX : volume.ysize) ||
      __builtin_mul_overflow(at.z + size.depth - 1, volume.ysize, &rows) ||
      __builtin_add_overflow(rows, at.y + size.height, &rows) ||
      !valid_rows(volume.ptr, volume.pitch, at.x + size.width, rows, on_device)) {
    return nullptr;
  }
  return static_cast<char*>(volume.ptr) + (at.z * volume.ysize + at.y) * volume.pitch + at.x;
}

}  // namespace hip_host

inline hipError_t hipMalloc3D(hipPitchedPtr* volume, hipExtent size) {
  HIP_HOST_REQUIRE(volume, hipErrorInvalidValue);
  size_t rows = 0;
  HIP_HOST_REQUIRE(!__builtin_mul_overflow(size.height, size.depth, &rows), hipErrorOutOfMemory);
  *volume = {nullptr, 0, size.width, size.height};
  return hipMallocPitch(&volume->ptr, &volume->pitch, size.width, rows);
}

inline hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* copy, hipStream_t stream = nullptr) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  HIP_HOST_REQUIRE(copy && !copy->srcArray && !copy->dstArray, hipErrorInvalidValue);
  const hipExtent size = copy->extent;
  const hipPitchedPtr &source = copy->srcPtr, &target = copy->dstPtr;
  if (is_empty(size)) return hipSuccess;
  HIP_HOST_REQUIRE(size.width <= source.pitch && size.width <= target.pitch,
                   hipErrorInvalidPitchValue);
  // The first slice's copy checks the direction, before anything is written.
  const char* const from = corner_of(source, copy->srcPos, size, false);
  char* const to = corner_of(target, copy->dstPos, size, false);
  HIP_HOST_REQUIRE(from && to, hipErrorInvalidValue);
  for (size_t z = 0; z < size.depth; ++z) {
    const hipError_t result = hipMemcpy2DAsync(to + z * target.ysize * target.pitch, target.pitch,
                                               from + z * source.ysize * source.pitch, source.pitch,
                                               size.width, size.height, copy->kind, stream);
    if (result != hipSuccess) return result;
  }
  return hipSuccess;
}

inline hipError_t hipMemcpy3D(const hipMemcpy3DParms* copy) {
  return hip_host::awaited(hipMemcpy3DAsync(copy));
}

inline hipError_t hipMemset3DAsync(hipPitchedPtr volume, int value, hipExtent size,
                                   hipStream_t stream = nullptr) {
  using namespace hip_host;
  HIP_HOST_REQUIRE(valid_stream(stream), hipErrorInvalidHandle);
  if (is_empty(size)) return hipSuccess;
  char* const to = corner_of(volume, {}, size, true);
  HIP_HOST_REQUIRE(to, hipErrorInvalidValue);
  for (size_t z = 0; z < size.depth; ++z) {
    const hipError_t result = hipMemset2DAsync(to + z * volume.ysize * volume.pitch, volume.pitch,
                                               value, size.width, size.height, stream);
    if (result != hipSuccess) return result;
  }
  return hipSuccess;
}

inline hipError_t hipMemset3D(hipPitchedPtr volume, int value, hipExtent size) {
  return hip_host::filled(hipMemset3DAsync(volume, value, size), volume.ptr);
}

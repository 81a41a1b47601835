// AMD's intrinsics for fields of bits.
#pragma once

#include <cstdint>

namespace hip_portable {

// Like the hardware, takes `offset` and `width` modulo the number of bits.
template <typename T>
__device__ T insert_bits(T into, T field, T offset, T width) {
  constexpr T kWrap = 8 * sizeof(T) - 1;
  const T mask = ((T{1} << (width & kWrap)) - 1) << (offset & kWrap);
  return (into & ~mask) | (field << (offset & kWrap) & mask);
}

template <typename T>
__device__ T extract_bits(T from, unsigned offset, unsigned width) {
  constexpr unsigned kWrap = 8 * sizeof(T) - 1;
  return from >> (offset & kWrap) & ((T{1} << (width & kWrap)) - 1);
}

}  // namespace hip_portable

__device__ inline unsigned __bitextract_u32(unsigned from, unsigned offset, unsigned width) {
  return hip_portable::extract_bits(from, offset, width);
}
__device__ inline uint64_t __bitextract_u64(uint64_t from, unsigned offset, unsigned width) {
  return hip_portable::extract_bits(from, offset, width);
}
__device__ inline unsigned __bitinsert_u32(unsigned into, unsigned field, unsigned offset,
                                           unsigned width) {
  return hip_portable::insert_bits(into, field, offset, width);
}
__device__ inline uint64_t __bitinsert_u64(uint64_t into, uint64_t field, unsigned offset,
                                           unsigned width) {
  return hip_portable::insert_bits<uint64_t>(into, field, offset, width);
}

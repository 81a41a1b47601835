// A kernel for tests whose subject is memory or ordering, and its CPU reference.
#pragma once

#include "test_common.h"

namespace test {

// Steps with different salts do not commute, so one that is lost, repeated or reordered shows.
static __global__ void step_kernel(uint32_t* values, size_t count, uint32_t salt) {
  const size_t i = global_index();
  if (i < count) values[i] = values[i] * 31 + salt;
}

static inline void step_on_device(uint32_t* values, size_t count, uint32_t salt,
                                  hipStream_t stream = nullptr) {
  LAUNCH(step_kernel, blocks_for(count), kThreads, 0, stream, values, count, salt);
}

inline std::vector<uint32_t> stepped(std::vector<uint32_t> values, uint32_t salt) {
  for (uint32_t& value : values) value = value * 31 + salt;
  return values;
}

}  // namespace test

// What the HIP workloads share.
#pragma once

#include <hip/hip_runtime.h>

#include "workload.h"

namespace workload {

inline void check(hipError_t status) {
  if (status != hipSuccess) fail(hipGetErrorString(status));
}

}  // namespace workload

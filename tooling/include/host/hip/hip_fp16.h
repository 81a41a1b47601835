// IEEE 754's binary16, and pairs of it.
#pragma once

#include <utility>

#include "hip_runtime.h"
#include "host/small_formats.h"

#define HIP_SMALL __half
#define HIP_PAIR __half2
#define HIP_SMALL_RAW __half_raw
#define HIP_PAIR_RAW __half2_raw
#define HIP_FORMAT hip_host::SmallFormat<10>
#define HIP_NAME(before, after) before##half##after
#include "host/small_types.h"

#include "host/small_functions.h"

inline __half2 __half2half2(__half both) { return {both, both}; }

using half = __half;
using half2 = __half2;

// bfloat16, the upper half of a float, and pairs of it.
#pragma once

#include <utility>

#include "hip_runtime.h"
#include "host/small_formats.h"

#define HIP_SMALL __hip_bfloat16
#define HIP_PAIR __hip_bfloat162
#define HIP_SMALL_RAW __hip_bfloat16_raw
#define HIP_PAIR_RAW __hip_bfloat162_raw
#define HIP_FORMAT hip_host::SmallFormat<7>
#define HIP_NAME(before, after) before##bfloat16##after
#include "host/small_types.h"

#include "host/small_functions.h"

inline __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 both) { return {both, both}; }

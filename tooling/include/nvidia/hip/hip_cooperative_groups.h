// CUDA's cooperative groups have the same names.
#pragma once

#include <cooperative_groups.h>

#include "hip_runtime.h"

// HIP in terms of the CUDA 12 and 13 runtime. It has the same names as ../../host/hip.
#pragma once

#include "hip_runtime_api.h"

// Kernels use these without including them.
#include <cassert>
#include <cfloat>
#include <cstdio>

#ifdef __CUDACC__
#include "nvidia/language.h"
#endif
#include "nvidia/vectors.h"

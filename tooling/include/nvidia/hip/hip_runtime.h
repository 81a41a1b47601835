// HIP in terms of the CUDA 12 and 13 runtime. It has the same names as ../../host/hip.
#pragma once

#include "hip_runtime_api.h"

#define HIP_KERNEL_NAME(...) __VA_ARGS__

#ifdef __cplusplus
#include "../../portable/standard.h"
#endif
#if __cplusplus >= 201703L
#include "nvidia/vectors.h"
#endif
#ifdef __CUDACC__
#include "../../portable/features.h"
#include "nvidia/language.h"
#endif

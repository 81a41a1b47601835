// The calls that the host makes, without the functions of kernels.
#pragma once

#define __HIP_PLATFORM_NVIDIA__ 1

#include "../../portable/out_of_scope.h"
#include "../../portable/version.h"
#include "nvidia/names.h"

#include "../../portable/modules.h"

#ifdef __cplusplus
#include "nvidia/device.h"
#include "nvidia/memory.h"

#if defined(__SANITIZE_ADDRESS__) && !defined(__CUDA_ARCH__)
// CUDA maps memory in the range that AddressSanitizer closes by default.
extern "C" __attribute__((weak)) const char* __asan_default_options() {
  return "protect_shadow_gap=0";
}
#endif
#endif

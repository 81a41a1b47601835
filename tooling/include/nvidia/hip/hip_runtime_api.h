// The calls that the host makes, without the functions of kernels.
#pragma once

#define __HIP_PLATFORM_NVIDIA__ 1

#include "../../portable/out_of_scope.h"
#include "../../portable/version.h"
#include "nvidia/names.h"

#ifdef __cplusplus
#include "nvidia/device.h"
#include "nvidia/memory.h"
#endif

// Our hipcc includes this before every source. It defines what HIP's compiler has without a header.
#pragma once

#ifndef __ASSEMBLER__
#include "mark.h"
#endif

#ifdef __cplusplus
#define __HIPCC__ 1
#define __HIP__ 1
#include "qualifiers.h"
#ifdef HIP_HOST_SANITIZE_GPU
#include "checks.h"
#endif
#endif

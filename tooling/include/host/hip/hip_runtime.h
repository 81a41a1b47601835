// HIP, run on the CPU. Nothing built with it touches a GPU. docs/reference/host.md says what it covers.
//
// There is one device. Every call finishes before it returns, on the thread that made it, so
// streams never overlap, and only the GPU sanitizer notices a missing wait.
#pragma once

#include "hip_runtime_api.h"

#if __cplusplus >= 201703L
#include "../../portable/features.h"
#include "../../portable/standard.h"

#pragma GCC visibility push(default)
#include "host/atomics.h"
#include "host/barriers.h"
#include "host/intrinsics.h"
#include "host/launcher.h"
#include "host/maths.h"
#include "host/rounding.h"
#include "host/warp.h"
#pragma GCC visibility pop
#endif

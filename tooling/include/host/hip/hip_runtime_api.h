// The calls that the host makes, without the functions of kernels.
#pragma once

#ifndef __cplusplus
#error "HIP on the CPU is all in C++ headers, so C cannot call it; compile this file as C++"
#elif __cplusplus < 201703L
#error "HIP on the CPU needs C++17; compile this file with hipcc, or with -std=c++17"
#else

#include "../../portable/out_of_scope.h"

// A library that hides its symbols must still share the one device with the rest of the program.
#pragma GCC visibility push(default)
#include "host/copies.h"
#include "host/events.h"
#include "host/launch_api.h"
#include "host/mark.h"
#include "host/pointers.h"
#include "host/properties.h"
#include "host/settings.h"
#include "host/symbols.h"
#include "host/tuning.h"
#include "host/volumes.h"
#pragma GCC visibility pop

#include "../../portable/modules.h"

#endif

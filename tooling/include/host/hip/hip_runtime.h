// The part of HIP that the suites use, run on the CPU. Nothing built with it touches a GPU.
//
// There is one device. Every call finishes before it returns, on the thread that made it, so
// streams never overlap and a missing synchronisation goes unnoticed.
#pragma once

#define __HIP_PLATFORM_HOST__ 1

#include "host/atomics.h"
#include "host/copies.h"
#include "host/device.h"
#include "host/errors.h"
#include "host/events.h"
#include "host/language.h"
#include "host/launch.h"
#include "host/memory.h"
#include "host/streams.h"

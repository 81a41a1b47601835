// Programs include this without using it, so only its names stop the compiler.
#pragma once

#include "hip_runtime_api.h"

#pragma once

#include "hip_runtime.h"

#include "../../portable/bfloat16.h"

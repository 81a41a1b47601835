#pragma once

#include "hip_runtime.h"

#include "../../portable/complex.h"

// hip_runtime.h has all of this.
#pragma once

#include "hip_runtime.h"

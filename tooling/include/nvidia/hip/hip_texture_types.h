#pragma once

#include "../../portable/out_of_scope.h"

HIP_NO_TEXTURES

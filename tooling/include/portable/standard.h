// The standard headers that AMD's hip_runtime.h brings, so that programs use them unasked.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cstdio>
#include <cstring>
#include <thread>

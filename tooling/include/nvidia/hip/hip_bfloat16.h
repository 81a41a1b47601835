#pragma once

#error "hip_bfloat16 is out of scope for rocmtest's HIP headers; build for amd"

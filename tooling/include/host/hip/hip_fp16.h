#pragma once

#error "16-bit floating point is out of scope for the host platform; build for amd or nvidia"

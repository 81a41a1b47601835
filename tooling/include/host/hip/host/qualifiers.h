// The words that say where a function runs or where a variable lives.
#pragma once

#define __HIP_PLATFORM_HOST__ 1

#ifdef HIP_HOST_REWRITING
// Our hipcc looks for these words in the preprocessed source, and then replaces them.
#define __global__ __global__
#define __device__ __device__
#else
#define __global__
#define __device__
#endif

#define __host__
#define __constant__ __device__
// The section tells these from the host's variables, which a kernel must not be given.
#define __managed__ __device__ __attribute__((section("hip_host_managed")))

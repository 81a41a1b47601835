// AMD's launch between two events. Its flags only permit a launch to overtake others.
#pragma once

#include "hip_runtime.h"

#define hipExtLaunchKernelGGL(kernel, grid, threads, shared_bytes, stream, start, stop, flags, \
                              ...)                                                             \
  do {                                                                                         \
    const cudaStream_t hip_stream = (stream);                                                  \
    const cudaEvent_t hip_start = (start), hip_stop = (stop);                                  \
    if (hip_start && cudaEventRecord(hip_start, hip_stream) != cudaSuccess) break;             \
    kernel<<<(grid), (threads), (shared_bytes), hip_stream>>>(__VA_ARGS__);                    \
    if (hip_stop) cudaEventRecord(hip_stop, hip_stream);                                       \
  } while (false)

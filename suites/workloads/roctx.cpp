// roctx
// Sets ROCTx marks and ranges around a kernel, on two threads. The labels are those that
// rocprofiler-systems' own tests expect of a program of this name.

#include <pthread.h>
#include <rocprofiler-sdk-roctx/roctx.h>

#include "hip_workload.h"

using workload::check;

__global__ void store_answer(int* cell) { *cell = 42; }

TRACED void use_gpu() {
  int *cell, answer = 0;
  const roctx_range_id_t range = roctxRangeStartA("roctxRangeStart_GPU_Compute");
  check(hipMalloc(&cell, sizeof answer));
  roctxRangePushA("roctxRangePush_HIP_Kernel");
  hipLaunchKernelGGL(store_answer, dim3(1), dim3(1), 0, 0, cell);
  check(hipMemcpy(&answer, cell, sizeof answer, hipMemcpyDeviceToHost));
  roctxRangePop();
  check(hipFree(cell));
  roctxRangeStop(range);
  workload::require(answer == 42, "the kernel did not run");
}

static void* run_second_thread(void*) {
  roctxMarkA("roctxMark_Thread_Start");
  use_gpu();
  roctxMarkA("roctxMark_End");
  return nullptr;
}

int main() {
  check(hipSetDevice(0));
  roctxRangePushA("roctxRangePush_run_profiling");
  roctxMarkA("roctxMark_GPU_workload");
  use_gpu();
  pthread_t second;
  workload::require(!pthread_create(&second, nullptr, run_second_thread, nullptr),
                    "pthread_create");
  pthread_join(second, nullptr);

  roctx_thread_id_t thread = 0;
  roctxGetThreadId(&thread);
  roctxProfilerPause(thread);
  roctxProfilerResume(thread);
  roctxMarkA("roctxMark_RoctxProfilerPause_End");
  roctxRangePop();
  roctxMarkA("roctxMark_Finished_GPU");
  return workload::finish();
}

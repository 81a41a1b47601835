// Mistakes that a GPU may let pass. The arguments are the name of one, and a number of elements.
#include <hip/hip_runtime.h>

#include <atomic>
#include <climits>
#include <thread>

__global__ void fill(int* values, unsigned last) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= last) values[i] = 1;
}
__global__ void copy(int* to, const int* from) { *to = *from; }
__global__ void add(int* values, int amount) { *values += amount; }

struct View {
  int* values;
};
__global__ void poke(View view, int at) {
  if (threadIdx.x == 3) view.values[at] = 1;
}

__global__ void leave_early() {
  if (threadIdx.x == 5) return;
  __syncthreads();
}

__global__ void two_barriers() {
  if (threadIdx.x < 5) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

__device__ void wait() { __syncthreads(); }
__global__ void two_callers(unsigned split) {
  if (threadIdx.x < split) {
    wait();
  } else {
    wait();
  }
}

__global__ void last_field(double4* values) { values[threadIdx.x].w = 1; }

__global__ void miss_shuffle(int* values) {
  if (threadIdx.x != 5) *values = __shfl_sync(0xff, 1, 0);
  __syncthreads();
}

__global__ void stage() {
  extern __shared__ int staged[];
  staged[threadIdx.x] = 1;
}

__global__ void turn(int* values) {
  __shared__ int ring[8];
  ring[threadIdx.x] = threadIdx.x;
  __syncthreads();
  values[threadIdx.x] = ring[(threadIdx.x + 1) % 8];
}

int main(int, char** words) {
  const auto is = [&](const char* name) { return !strcmp(words[1], name); };
  const int count = atoi(words[2]);
  int *values, pageable[8] = {};
  if (hipMalloc(&values, count * sizeof(int)) || hipMemset(values, 0, count * sizeof(int)))
    return 2;
  if (is("none")) {
    fill<<<count / 8 + 1, 8>>>(values, count - 1);
    for (int i = 0; i < 100; ++i) turn<<<2, 8>>>(values);
  }
  if (is("write_past")) fill<<<count / 8 + 1, 8>>>(values, count);
  if (is("read_past")) copy<<<1, 1>>>(values, values + count);
  if (int* other = nullptr; is("copy_past") && !hipMalloc(&other, count * sizeof(int))) {
    copy<<<1, 1>>>(values + count, other + count);
  }
  if (is("write_past_view")) poke<<<1, 8>>>({values}, count);
  if (is("write_before")) poke<<<1, 8>>>({values}, -1);
  if (is("freed") && !hipFree(values)) fill<<<1, 8>>>(values, 0);
  if (is("freed_on_host") && !hipFree(values)) return *static_cast<volatile int*>(values);
  if (is("leave_early")) leave_early<<<1, 8>>>();
  if (is("two_barriers")) two_barriers<<<1, 8>>>();
  if (is("two_callers")) two_callers<<<1, 8>>>(count);
  if (is("last_field")) last_field<<<1, count / 8 + 1>>>(reinterpret_cast<double4*>(values));
  if (is("miss_shuffle")) miss_shuffle<<<1, 8>>>(values);
  if (is("shared")) stage<<<1, 8, 7 * sizeof(int)>>>();
  if (is("pageable")) copy<<<1, 1>>>(values, pageable);
  if (is("registered") && !hipHostRegister(pageable, sizeof pageable, 0)) {
    copy<<<1, 1>>>(values, pageable);
  }
  if (is("overflow")) add<<<1, 2>>>(values, INT_MAX);
  if (is("race")) {
    int* others;
    if (hipMalloc(&others, sizeof(int))) return 2;
    // Relaxed, so that it fixes which comes first without ordering them.
    std::atomic<bool> written{false};
    std::thread other([&] {
      while (!written.load(std::memory_order_relaxed)) std::this_thread::yield();
      add<<<1, 1>>>(others, 1);
    });
    *static_cast<volatile int*>(others) = 1;
    written.store(true, std::memory_order_relaxed);
    other.join();
  }
  return hipGetLastError();
}

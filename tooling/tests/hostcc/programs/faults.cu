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

__global__ void overrun_static(int at) {
  __shared__ int few[10];
  few[at] = 1;
}

__global__ void __launch_bounds__(8, 2) bounded(int* values) { *values = 1; }
__launch_bounds__(16) __global__ void declared_bounded(int* values);
__global__ void declared_bounded(int* values) { *values = 1; }

template <int kBytes>
__global__ void hoard(int* values) {
  static __shared__ char first[kBytes / 2], second[kBytes / 2];
  *values = first[0] = second[0] = 1;
}

// Each block counts the shared memory that is not NaN, and leaves zeros for the next block.
__shared__ float outside;
__global__ void count_numbers(int* numbers) {
  alignas(16) __shared__ volatile float inside;
  extern __shared__ float dynamic[];
  *numbers += !isnan(inside) + !isnan(outside) + !isnan(*dynamic);
  inside = outside = *dynamic = 0;
}

bool is_poisoned(size_t count) {
  float *fresh, value = 0;
  bool poisoned = !hipMalloc(&fresh, count * sizeof(float));
  for (const size_t at : {size_t{0}, count / 2, count - 1}) {
    poisoned &= !hipMemcpy(&value, fresh + at, sizeof value, hipMemcpyDeviceToHost) && isnan(value);
  }
  return poisoned;
}

int first_of(const int* values) {
  int first = -1;
  return hipMemcpy(&first, values, sizeof first, hipMemcpyDeviceToHost) ? -1 : first;
}

#if !defined(__HIPCC__) || !defined(__HIP__)
#error "code for HIP's compiler would be left out"
#endif

int main(int, char** words) {
  const auto is = [&](const char* name) { return !strcmp(words[1], name); };
  const int count = atoi(words[2]);
  if (is("fresh_device")) return !is_poisoned(count);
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
  if (is("static_shared")) overrun_static<<<1, 1>>>(count);
  if (is("fresh_shared")) {
    for (int i = 0; i < 2; ++i) count_numbers<<<3, 1, sizeof(float)>>>(values);
    return first_of(values);
  }
  if (is("too_much_static")) hoard<65538><<<1, 1>>>(values);
  if (is("unread") || is("unread_and_skip")) {
    bounded<<<1, count>>>(values);
    return is("unread") ? 0 : 127;
  }
  if (is("unread_in_thread")) {
    std::thread([=] { fill<<<1, count>>>(values, 0); }).join();
  }
  if (!strncmp(words[1], "try_", 4)) {
    int blocks = 0, threads = 0;
    if (is("try_bounded")) bounded<<<2, count>>>(values);
    if (is("try_declared")) declared_bounded<<<2, count>>>(values);
    if (is("try_shared")) hoard<65000><<<2, 2, count>>>(values);
    if (is("try_deep")) fill<<<1, dim3(1, 1, count)>>>(values, 0);
    if (is("try_suggested") && !hipOccupancyMaxPotentialBlockSize(&blocks, &threads, bounded)) {
      bounded<<<blocks, threads>>>(values);
    }
    printf("%s %d", hipGetErrorName(hipGetLastError()), first_of(values));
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

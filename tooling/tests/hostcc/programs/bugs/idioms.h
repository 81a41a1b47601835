// Code that is right, though it looks like a mistake.

// Accepts: many threads set one flag to the same value.
__global__ void set_flags(int* flags) {
  flags[0] = 7;
  if (!flags[1]) flags[1] = 1;
  if (!flags[2] && G > 70) flags[2] = 1;
}
CASE(same_value) { set_flags<<<4, 64>>>(out); }

// Accepts: a plain read is confirmed by an atomic.
__global__ void peek(const int* in, int* out) {
  for (int seen = out[0], old; (old = atomicCAS(out, seen, seen + in[G])) != seen;) seen = old;
  if (in[G] % 100 > out[1]) atomicMax(out + 1, in[G] % 100);
}
CASE(peek) { peek<<<4, 64>>>(in, out); }

// Accepts: neighbours share a word but no byte, and padding is copied along.
struct Padded {
  char tag;
  double value;
};
__global__ void neighbours(int* out) {
  __shared__ Padded records[64];
  reinterpret_cast<short*>(out)[G] = 1;
  reinterpret_cast<char*>(out + 128)[G] = 2;
  records[T] = Padded{1, 2};
  __syncthreads();
  reinterpret_cast<char*>(out + 128)[G] = Padded(records[63 - T]).tag;
}
CASE(neighbours) {
  twice<<<4, 64>>>(in, out);
  neighbours<<<4, 64>>>(out);
}

// Accepts: a kernel may use constants, the device's variables and its own heap.
constexpr int kPrimes[] = {2, 3, 5, 7};
__global__ void own_memory(int* out) {
  static int calls;
  int* const scratch = new int[4];
  int* const more = static_cast<int*>(malloc(sizeof(int)));
  scratch[T % 4] = *more = kPrimes[T % 4] + "text"[T % 4];
  out[T] = atomicAdd(&calls, scratch[T % 4]) + *more;
  free(more);
  delete[] scratch;
}
CASE(own_memory) { own_memory<<<1, 64>>>(out); }

// Accepts: blocks of a cooperative launch wait for each other at a barrier of their own making.
__global__ void own_barrier(int* values, int* arrived) {
  values[G] += 1;
  __syncthreads();
  if (!T) {
    __threadfence();
    atomicAdd(arrived, 1);
    while (*static_cast<volatile int*>(arrived) < 2) continue;
  }
  __syncthreads();
  arrived[1 + G] = values[127 - G];
}
CASE(own_barrier) {
  void* arguments[] = {&in, &out};
  OK(hipLaunchCooperativeKernel(own_barrier, 2, 64, arguments, 0, nullptr));
}

// Accepts: the host polls a flag, and then reads what came before it.
__global__ void announce(int* values) {
  values[1] = 5;
  __threadfence_system();
  *static_cast<volatile int*>(values) = 1;
}
CASE(host_polls) {
  announce<<<1, 1>>>(managed);
  while (!*static_cast<volatile int*>(managed)) continue;
  host[0] = managed[1];
}

// Accepts: streams share an input, the host uses the idle half, and a third stream passes order on.
CASE(pipeline) {
  twice<<<2, 64, 0, one>>>(in, managed);
  twice<<<2, 64, 0, two>>>(in, out);
  managed[200] = 1;
  OK(hipEventRecord(event, one));
  OK(hipStreamWaitEvent(two, event, 0));
  OK(hipEventRecord(event, two));
  OK(hipStreamWaitEvent(nullptr, event, 0));
  OK(hipMemcpyAsync(host, managed, 512, hipMemcpyDeviceToHost, nullptr));
  managed[0] = host[0];
}

// Accepts: host threads launch at the same time, each with its own stream and memory.
CASE(host_threads) {
  const auto work = [](int* values, hipStream_t stream) {
    for (int i = 0; i < 200; ++i) reverse<<<1, N, 0, stream>>>(in, values);
    OK(hipStreamSynchronize(stream));
  };
  std::thread other(work, out, one);
  work(managed, two);
  other.join();
}

// Races between blocks.

// Finds: block \(0, 0, 0\).*block \(1, 0, 0\).*Nothing orders
__global__ void forgets_block(const int* in, int* out) {
  out[bug ? T : G] = in[G];  // here
}
CASE(forgets_block) { forgets_block<<<4, 64>>>(in, out); }

// Finds: Nothing orders
__global__ void smooth(const int* from, int* to) {
  const int next = from[(G + 1) % N];  // here
  __syncthreads();
  to[G] = next;  // here
}
CASE(stencil_in_place) { smooth<<<4, 64>>>(in, bug ? in : out); }

// Finds: write .*atomic .*Nothing orders
__global__ void clear_and_add(const int* in, int* sum) {
  if (bug && !G) *sum = 0;  // here
  __syncthreads();
  atomicAdd(sum, in[G]);  // here
}
CASE(first_block_clears) { clear_and_add<<<4, 64>>>(in, out); }

// Finds: Nothing orders
__global__ void grid_max(const int* in, int* most) {
  if (T) return;
  if (!bug) atomicMax(most, in[G] + 1);
  if (bug && in[G] + 1 > *most) *most = in[G] + 1;  // here
}
CASE(max_without_atomic) { grid_max<<<4, 64>>>(in, out); }

// Finds: __device__ variable tickets
__device__ int tickets;
__global__ void append(int* out) {
  if (!T) out[bug ? tickets++ : atomicAdd(&tickets, 1)] = G;  // here
}
CASE(device_variable) { append<<<4, 64>>>(out); }

// Finds: block \(1, 0, 0\).*block \(0, 1, 0\)
__global__ void wrong_pitch(int* out) {
  out[blockIdx.y * (bug ? 15 : 16) + G] = 1 + blockIdx.y;  // here
}
CASE(rows_overlap) { wrong_pitch<<<dim3(2, 4), 8>>>(out); }

// Finds: no __threadfence
template <typename Partial>
__global__ void last_block(const int* in, Partial* partial, unsigned* done) {
  __shared__ bool is_last;
  if (!T) {
    partial[blockIdx.x] = in[G];  // here
    if (!bug) __threadfence();
    is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && T < gridDim.x) partial[8 + T] = partial[T];  // here
  if (is_last && !T) *done = 0;
}
CASE(last_block) { last_block<<<4, 64>>>(in, out, reinterpret_cast<unsigned*>(managed)); }

// Finds: no __threadfence
CASE(last_block_volatile) {
  last_block<volatile int><<<4, 64>>>(in, out, reinterpret_cast<unsigned*>(managed));
}

// Finds: no __threadfence
__global__ void chain(int* values, volatile int* ready) {
  while (blockIdx.x && !ready[blockIdx.x - 1]) continue;
  const int before = blockIdx.x ? values[blockIdx.x - 1] : 0;  // here
  values[blockIdx.x] = before + 2;                             // here
  bug ? __threadfence_block() : __threadfence();
  ready[blockIdx.x] = 1;
}
CASE(fence_of_wrong_scope) { chain<<<4, 1>>>(out, managed); }

// Finds: no __threadfence
__global__ void late_fence(int* value, int* ready) {
  if (blockIdx.x) {
    while (!atomicAdd(ready, 0)) continue;
    value[1] = *value;  // here
    return;
  }
  *value = 7;  // here
  if (!bug) __threadfence();
  atomicExch(ready, 1);
  __threadfence();
}
CASE(fence_after_flag) { late_fence<<<2, 1>>>(out, managed); }

// Finds: no __threadfence
__global__ void locked(int* sum, int* lock) {
  while (atomicCAS(lock, 0, 1)) continue;
  *sum += 2;  // here
  if (!bug) __threadfence();
  atomicExch(lock, 0);
}
CASE(lock_without_fence) { locked<<<4, 1>>>(out, managed); }

// Finds: Nothing orders
__global__ void publish(int* values, int* done) {
  __shared__ bool is_last;
  values[G] += 1;  // here
  if (!bug) __syncthreads();
  if (!T) {
    __threadfence();
    is_last = atomicAdd(done, 1) == 1;
  }
  __syncthreads();
  if (is_last) done[1 + T] = values[T];  // here
}
CASE(fence_of_one_thread) { publish<<<2, 128>>>(in, out); }

// Finds: Nothing orders
__global__ void two_steps(int* from, int* to) {
  from[G] += 1;  // here
  bug ? cg::this_thread_block().sync() : cg::this_grid().sync();
  to[G] = from[N - 1 - G];  // here
  cg::this_grid().sync();
  from[G] = to[N - 1 - G];
}
CASE(block_sync_for_grid) {
  void* arguments[] = {&in, &out};
  OK(hipLaunchCooperativeKernel(two_steps, 4, 64, arguments, 0, nullptr));
}

// Finds: atomic .*read .*Nothing orders
__global__ void normalise(const int* in, int* sum, int steps) {
  if (steps & 1 && blockIdx.x < 3) atomicAdd(sum, in[G]);  // here
  if (steps & 2 && blockIdx.x == 3) sum[1 + T] = *sum;     // here
}
CASE(reads_unfinished_sum) {
  normalise<<<4, 64>>>(in, out, bug ? 3 : 1);
  normalise<<<4, 64>>>(in, out, 2);
}

// Misses: a read that an atomic follows is taken for the start of a loop of atomicCAS.
__global__ void bounded_count(int* total) {
  if (bug && *total < 100) atomicAdd(total, 1);
  if (!bug && atomicAdd(total, 1) >= 100) atomicSub(total, 1);
}
CASE(check_then_act) { bounded_count<<<4, 64>>>(out); }

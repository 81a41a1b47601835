// Races between the threads of one block.

// Finds: __shared__ variable tile .*No barrier
__global__ void reverse(const int* in, int* out) {
  __shared__ int tile[N];
  tile[T] = in[T];  // here
  if (!bug) __syncthreads();
  out[T] = tile[N - 1 - T];  // here
}
CASE(reverse) { reverse<<<1, N>>>(in, out); }

// Finds: read .* thread \(0, 0, 0\).*write .* thread \(128, 0, 0\).*No barrier
__global__ void reduce(const int* in, int* out) {
  __shared__ int sums[N];
  sums[T] = in[T];
  __syncthreads();
  for (unsigned step = N / 2; step; step /= 2) {
    if (T < step) sums[T] += sums[T + step];
    __syncthreads();
  }
  out[T] = sums[0] + sums[T ^ 128];  // here
  if (!bug) __syncthreads();
  if (T >= 128) sums[T] = 0;  // here
}
CASE(reuse_after_reduce) { reduce<<<1, N>>>(in, out); }

// Finds: No barrier
__global__ void tree(const int* in, int* out) {
  __shared__ int sums[N];
  sums[T] = in[T];
  __syncthreads();
  for (unsigned step = N / 2; step; step /= 2) {
    if (T < step) sums[T] += sums[T + step];  // here
    if (!bug) __syncthreads();
  }
  if (!T) *out = *sums;
}
CASE(tree) { tree<<<1, N>>>(in, out); }

// Finds: No barrier
__global__ void scan(const int* in, int* out) {
  __shared__ int sums[N];
  sums[T] = in[T];
  for (unsigned step = 1; step < N; step *= 2) {
    __syncthreads();
    const int before = T >= step ? sums[T - step] : 0;  // here
    if (!bug) __syncthreads();
    sums[T] += before;  // here
  }
  out[T] = sums[T];
}
CASE(scan) { scan<<<1, N>>>(in, out); }

// Finds: thread \(\d+, [1-9]\d*, 0\).*No barrier
__global__ void tiles(const int* in, int* out) {
  __shared__ int tile[16][16];
  int sum = 0;
  for (int round = 0; round < 2; ++round) {
    tile[threadIdx.y][T] = in[threadIdx.y * 16 + T] + round;  // here
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += tile[k][T];  // here
    if (!bug) __syncthreads();
  }
  out[threadIdx.y * 16 + T] = sum;
}
CASE(next_tile) { tiles<<<1, dim3(16, 16)>>>(in, out); }

// Finds: dynamic shared memory.*No barrier
__global__ void halo(const int* in, int* out) {
  extern __shared__ int row[];
  row[T] = in[T];
  __syncthreads();
  if (T == N - 1) row[N] = in[0];  // here
  if (!bug) __syncthreads();
  out[T] = row[T] + row[(T + 1) % N] + row[N];  // here
}
CASE(halo) { halo<<<1, N, kBytes + sizeof(int)>>>(in, out); }

// Finds: write .*atomic .*No barrier
__global__ void clear_bins(const int* in, int* out) {
  __shared__ int bins[4];
  if (T < 4) bins[T] = 0;  // here
  if (!bug) __syncthreads();
  atomicAdd(&bins[in[T] % 4], 1);  // here
  __syncthreads();
  if (T < 4) out[T] = bins[T];
}
CASE(clear_bins) { clear_bins<<<1, N>>>(in, out); }

// Finds: read .*atomic .*No barrier
__global__ void flush_bins(const int* in, int* out) {
  __shared__ int bins[4];
  if (T < 4) bins[T] = 0;
  __syncthreads();
  atomicAdd(&bins[in[T] % 4], 1);  // here
  if (!bug) __syncthreads();
  if (T < 4) out[T] = bins[T];  // here
}
CASE(flush_bins) { flush_bins<<<1, N>>>(in, out); }

// Finds: atomic .*read .*No barrier
__global__ void last_reads_max(const int* in, int* out) {
  __shared__ int most;
  if (!T) most = 0;
  __syncthreads();
  atomicMax(&most, in[T]);  // here
  if (!bug) __syncthreads();
  if (T == N - 1) *out = most;  // here
}
CASE(last_reads_max) { last_reads_max<<<1, N>>>(in, out); }

// Finds: No barrier
__global__ void shared_sum(const int* in, int* out) {
  __shared__ int sum;
  if (!T) sum = 0;
  __syncthreads();
  if (bug) sum += in[T];  // here
  if (!bug) atomicAdd(&sum, in[T]);
  __syncthreads();
  out[T] = sum;
}
CASE(shared_sum) { shared_sum<<<1, 32>>>(in, out); }

// Finds: device allocation .*No barrier
__global__ void shift(int* values) {
  const int next = values[(T + 1) % N];  // here
  if (!bug) __syncthreads();
  values[T] = next;  // here
}
CASE(shift_in_place) { shift<<<1, N>>>(in); }

// Finds: race on byte 1 .*No barrier
__global__ void bytes(char* flags) {
  flags[T] = 1 + T % 100;  // here
  if (!bug) __syncthreads();
  if (T == 200) flags[N] = flags[1];  // here
}
CASE(bytes) { bytes<<<1, N>>>(reinterpret_cast<char*>(out)); }

// Finds: No barrier
__global__ void bit_set(int* words) {
  if (bug) words[T % 8] |= 1 << T / 8;  // here
  if (!bug) atomicOr(&words[T % 8], 1 << T / 8);
}
CASE(bit_set) { bit_set<<<1, 128>>>(out); }

// Finds: No barrier
__global__ void warp_sums(const int* in, int* out) {
  __shared__ int partial[N / 32];
  int sum = in[T];
  for (int step = warpSize / 2; step; step /= 2) sum += __shfl_down(sum, step);
  if (T % warpSize == 0) partial[T / warpSize] = sum;  // here
  bug ? __syncwarp() : __syncthreads();
  if (!T) *out = partial[1];  // here
}
CASE(warp_barrier_for_block) { warp_sums<<<1, N>>>(in, out); }

// Finds: HIP_HOST_ALLOW=lockstep
__global__ void lockstep(const int* in, int* out) {
  __shared__ volatile int lanes[32];
  lanes[T] = in[T];  // here
  if (!bug) __syncwarp();
  out[T] = lanes[T / 2];  // here
}
CASE(lockstep) { lockstep<<<1, 32>>>(in, out); }

// Finds: HIP_HOST_ALLOW=lockstep
__global__ void small_tile(const int* in, int* out) {
  __shared__ int lanes[32];
  lanes[T] = in[T];  // here
  cg::tiled_partition(cg::this_thread_block(), bug ? 8 : 16).sync();
  out[T] = lanes[T ^ 8];  // here
}
CASE(tile_too_small) { small_tile<<<1, 32>>>(in, out); }

// Finds: No barrier
__global__ void fence_for_barrier(const int* in, int* out) {
  __shared__ volatile int tile[N];
  tile[T] = in[T];  // here
  bug ? __threadfence_block() : __syncthreads();
  out[T] = tile[T % 64];  // here
}
CASE(fence_for_barrier) { fence_for_barrier<<<1, N>>>(in, out); }

// Finds: No barrier
template <typename Value>
__device__ Value broadcast(Value value) {
  __shared__ Value slot;
  if (T == 100) slot = value;  // here
  __syncthreads();
  value = slot;  // here
  if (!bug) __syncthreads();
  return value;
}
__global__ void two_broadcasts(const int* in, int* out) {
  out[T] = broadcast(broadcast(in[T]) + 1);
}
CASE(helper_called_twice) { two_broadcasts<<<1, N>>>(in, out); }

// Finds: No barrier
__global__ void copy_struct(const int* in, int* out) {
  __shared__ struct {
    int values[20];
  } record;
  if (!T) memcpy(&record, in, sizeof record);  // here
  if (!bug) __syncthreads();
  out[T] = record.values[T % 20];  // here
}
CASE(memcpy_in_kernel) { copy_struct<<<1, N>>>(in, out); }

// Misses: with these data the write changes nothing, so it is taken for harmless.
__global__ void same_values(int* values) {
  const int next = values[(T + 1) % N];
  if (!bug) __syncthreads();
  if (T == 100) values[T] = next;
}
CASE(hidden_by_equal_data) { same_values<<<1, N>>>(out); }

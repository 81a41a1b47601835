// Memory that the code must not touch, and memory that it never frees.

// Finds: the host wrote byte 8 of a device allocation
CASE(host_writes_device) {
  (bug ? out : managed)[2] = 1;  // here
}

// Finds: the host read byte 0 of a device allocation
CASE(memcpy_for_hip_memcpy) {
  if (bug) memcpy(host, in, kBytes);  // here
  OK(hipMemcpy(host, in, kBytes, hipMemcpyDeviceToHost));
}

// Finds: the host read .* __device__ variable table
__device__ int table[4] = {1, 2, 3, 4}, other_table[4];
CASE(host_reads_variable) {
  if (bug) host[0] = table[host[1]];  // here
  OK(hipMemcpyFromSymbol(host, HIP_SYMBOL(table), sizeof table));
}

// Finds: thread \(0, 0, 0\) .* read pageable host memory
struct View {
  const int* values;
};
__global__ void through_view(View view, int* out) { out[T] = view.values[T]; }  // here
CASE(pageable_in_struct) { through_view<<<1, 64>>>({bug ? host : pinned}, out); }

// Finds: wrote pageable host memory
__global__ void through_table(int** rows) { rows[0][T] = 1; }  // here
CASE(pageable_in_table) {
  int* const row = bug ? new int[64] : out;
  OK(hipMemcpy(in, &row, sizeof row, hipMemcpyHostToDevice));
  through_table<<<1, 64>>>(reinterpret_cast<int**>(in));
}

// Finds: read pageable host memory
template <typename Body>
__global__ void for_each(Body body) {
  body(T);
}
CASE(captures_by_reference) {
  int* const to = out;
  int amount = host[0] + 1;
  if (bug) for_each<<<1, 64>>>([to, &amount] __device__(int i) { to[i] = amount; });  // here
  for_each<<<1, 64>>>([to, amount] __device__(int i) { to[i] = amount; });
}

// Finds: thread \(10, 0, 0\) .* read past the end of a device allocation of 40 bytes
__global__ void guarded(const int* in, int* out, unsigned count) {
  if (bug ? T <= count : T < count) out[T] = in[T];  // here
}
CASE(reads_one_too_many) {
  int* few;
  OK(hipMalloc(&few, 40));  // here
  guarded<<<1, 64>>>(few, out, 10);
  OK(hipFree(few));
}

// Finds: read before the start
__global__ void difference(const int* in, int* out) {
  if (bug || G) out[G] = in[G] - in[static_cast<int>(G) - 1];  // here
}
CASE(reads_before) { difference<<<4, 64>>>(in, out); }

// Finds: read past the end of a device allocation of 24 bytes
__global__ void by_fours(const int4* in, int4* out) { out[T] = in[T]; }  // here
CASE(vector_over_the_end) {
  int4* few;
  OK(hipMalloc(&few, bug ? 24 : 32));
  by_fours<<<1, 2>>>(few, reinterpret_cast<int4*>(out));
  OK(hipFree(few));
}

// Finds: thread \(48, 0, 0\) .*(index 48|past the end of the __shared__ variable small)
__global__ void stage(const int* in, int* out) {
  __shared__ int small[48], neighbour[48];
  small[T] = in[T];  // here
  neighbour[T % 48] = 0;
  out[T] = small[T];
}
CASE(block_larger_than_shared) { stage<<<1, bug ? 64 : 48>>>(in, out); }

// Finds: read past the end of the __shared__ variable row
__device__ __noinline__ int next_of(const int* values) { return values[T + 1]; }  // here
__global__ void peek_next(int* out) {
  __shared__ int row[64];
  row[T] = T;
  __syncthreads();
  if (bug || T < 63) out[T] = next_of(row);
}
CASE(shared_through_pointer) { peek_next<<<1, 64>>>(out); }

// Finds: past the end of 64 bytes of dynamic shared memory
__global__ void dynamic(int* out) {
  extern __shared__ int staged[];
  out[T] = staged[T];  // here
}
CASE(elements_for_bytes) { dynamic<<<1, 64, bug ? 64 : 64 * sizeof(int)>>>(out); }

// Finds: index 4
__global__ void local_array(const int* in, int* out) {
  int counts[4] = {};
  ++counts[in[T] % (bug ? 5 : 4)];  // here
  out[T] = counts[0];
}
CASE(local_array) { local_array<<<1, 64>>>(in, out); }

// Finds: index 4
__global__ void look_up(int* out) { out[T] = other_table[T]; }  // here
CASE(variable_overrun) { look_up<<<1, bug ? 5 : 4>>>(out); }

// Finds: misaligned address .* multiple of 16
__global__ void store_four(int* out) {
  *reinterpret_cast<float4*>(out + 4 * T) = make_float4(1, 2, 3, 4);  // here
}
CASE(misaligned_store) { store_four<<<1, 8>>>(out + (bug ? 2 : 4)); }

// Finds: misaligned address .* multiple of 8
__global__ void carve(int count) {
  extern __shared__ int pool[];
  reinterpret_cast<double*>(pool + count)[T] = 1;  // here
}
CASE(misaligned_shared) { carve<<<1, 8, 256>>>(bug ? 3 : 4); }

// Finds: after it was freed
CASE(freed_in_struct) {
  int* gone;
  OK(hipMalloc(&gone, kBytes));
  if (bug) OK(hipFree(gone));
  through_view<<<1, 64>>>({gone}, out);
  if (!bug) OK(hipFree(gone));
}

// Finds: thread \(1, 0, 0\) .* a kernel has freed
__global__ void share_heap(int* out) {
  __shared__ int* values;
  if (!T) values = new int[64]();
  __syncthreads();
  out[T] = values[T];  // here
  if (!bug) __syncthreads();
  if (!T) delete[] values;
}
CASE(kernel_frees_too_early) { share_heap<<<1, 64>>>(out); }

// Finds: leaked 100 bytes of device memory in 1 allocation
CASE(leak_on_growing) {
  char* buffer;
  OK(hipMalloc(&buffer, 100));  // here
  if (!bug) OK(hipFree(buffer));
  OK(hipMalloc(&buffer, 200));
  OK(hipFree(buffer));
}

// Finds: leaked 30 bytes of device memory in 3 allocations
CASE(leak_of_managed) {
  char* buffer;
  for (int i = 0; i < 3; ++i) {
    OK(hipMallocManaged(&buffer, 10));  // here
    if (!bug) OK(hipFree(buffer));
  }
}

// Misses: the overrun of a member lands in the next member of the same allocation.
struct Pair {
  int first[4], second[4];
};
__global__ void fill_member(int* member) { member[T] = 1; }
CASE(member_through_pointer) {
  fill_member<<<1, bug ? 5 : 4>>>(reinterpret_cast<Pair*>(out)->first);
}

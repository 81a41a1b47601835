// Missing waits for streams, events and the device.

// Finds: kernel increment.*of kernel twice.*different streams
CASE(kernels_in_two_streams) {
  twice<<<4, 64, 0, one>>>(in, out);  // here
  OK(hipEventRecord(event, one));
  if (!bug) OK(hipStreamWaitEvent(two, event, 0));
  increment<<<4, 64, 0, two>>>(out);  // here
}

// Finds: different streams
CASE(event_recorded_too_early) {
  if (bug) OK(hipEventRecord(event, one));
  twice<<<4, 64, 0, one>>>(in, out);  // here
  if (!bug) OK(hipEventRecord(event, one));
  OK(hipStreamWaitEvent(two, event, 0));
  increment<<<4, 64, 0, two>>>(out);  // here
}

// Finds: read .*write .*different streams
CASE(overwrites_input) {
  twice<<<4, 64, 0, one>>>(in, out);  // here
  if (!bug) OK(hipStreamSynchronize(one));
  increment<<<4, 64, 0, two>>>(in);  // here
}

// Finds: by a copy.*different streams
CASE(kernel_before_upload) {
  OK(hipMemcpyAsync(out, pinned, kBytes, hipMemcpyHostToDevice, one));  // here
  twice<<<4, 64, 0, bug ? two : one>>>(out, managed);                   // here
}

// Finds: by a copy.*different streams
CASE(download_before_kernel) {
  twice<<<4, 64, 0, one>>>(in, out);  // here
  if (!bug) OK(hipStreamSynchronize(one));
  OK(hipMemcpy(host, out, kBytes, hipMemcpyDeviceToHost));  // here
}

// Finds: by a fill.*different streams
CASE(fill_in_null_stream) {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, bug ? hipStreamNonBlocking : hipStreamDefault));
  OK(hipMemset(out, 1, kBytes));         // here
  increment<<<4, 64, 0, stream>>>(out);  // here
}

// Finds: by a copy.*by a copy.*different streams
CASE(chunks_overlap) {
  const size_t first = bug ? 516 : 512;
  OK(hipMemcpyAsync(out, pinned, first, hipMemcpyHostToDevice, one));      // here
  OK(hipMemcpyAsync(out + 128, pinned, 512, hipMemcpyHostToDevice, two));  // here
}

// Finds: different streams
CASE(columns_overlap) {
  OK(hipMemset2DAsync(out, 64, 1, bug ? 36 : 32, 16, one));  // here
  OK(hipMemset2DAsync(out + 8, 64, 2, 32, 16, two));         // here
}

// Finds: managed allocation .*by the host
CASE(managed_without_wait) {
  twice<<<4, 64>>>(in, managed);  // here
  if (!bug) OK(hipDeviceSynchronize());
  host[0] = managed[5];  // here
}

// Finds: read .*write .* by the host
CASE(host_changes_input) {
  twice<<<4, 64>>>(pinned, out);  // here
  if (!bug) OK(hipStreamSynchronize(nullptr));
  pinned[3] = 0;  // here
}

// Finds: by a copy.*by the host
CASE(waits_for_wrong_stream) {
  OK(hipMemcpyAsync(pinned, out, kBytes, hipMemcpyDeviceToHost, one));  // here
  OK(hipStreamSynchronize(bug ? two : one));
  host[0] = memcmp(pinned, host, kBytes);  // here
}

// Finds: by a copy.*by the host
CASE(waits_for_earlier_event) {
  OK(hipMemcpyAsync(pinned, out, 512, hipMemcpyDeviceToHost, one));
  OK(hipEventRecord(event, one));
  OK(hipMemcpyAsync(pinned + 128, out, 512, hipMemcpyDeviceToHost, one));  // here
  OK(hipEventSynchronize(event));
  std::copy_n(pinned, bug ? N : 128, host);  // here
}

// Finds: registered allocation .*by the host
CASE(refills_buffer) {
  OK(hipHostRegister(host, kBytes, 0));
  OK(hipMemcpyAsync(out, host, kBytes, hipMemcpyHostToDevice, one));  // here
  if (!bug) OK(hipStreamQuery(one));
  memset(host, 1, kBytes);  // here
}

// Finds: __device__ variable factor.*different streams
__constant__ int factor = 1;
__global__ void scale(int* values) { values[G] *= factor; }  // here
CASE(changes_constant) {
  scale<<<4, 64, 0, one>>>(in);
  if (!bug) OK(hipDeviceSynchronize());
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), pinned + 1, sizeof(int)));  // here
}

// Finds: managed variable result.*by the host
__managed__ int result;
__global__ void set_result() { result = 3; }  // here
CASE(managed_variable) {
  set_result<<<1, 1>>>();
  if (!bug) OK(hipDeviceSynchronize());
  host[0] = result;  // here
}

// Finds: by hipFreeAsync
CASE(frees_in_other_stream) {
  int* scratch;
  OK(hipMallocAsync(&scratch, kBytes, one));
  twice<<<4, 64, 0, one>>>(in, scratch);       // here
  OK(hipFreeAsync(scratch, bug ? two : one));  // here
}

// Finds: hipErrorNotReady
CASE(times_unfinished_event) {
  float milliseconds;
  increment<<<4, 64>>>(out);
  OK(hipEventRecord(event, nullptr));
  if (!bug) OK(hipEventSynchronize(event));
  OK(hipEventElapsedTime(&milliseconds, event, event));  // here
}

// Finds: different streams
CASE(streams_of_two_threads) {
  std::thread([] {
    increment<<<4, 64, 0, hipStreamPerThread>>>(out);  // here
    if (!bug) OK(hipStreamSynchronize(hipStreamPerThread));
  }).join();
  twice<<<4, 64, 0, hipStreamPerThread>>>(out, in);  // here
}

// Commits the fault that the named sanitizer looks for, and exits with 0. A sanitizer that then
// passes cannot fail the real tests either.
#include <string_view>

namespace {

__global__ void write_past_the_end(int* values) { values[32 + threadIdx.x] = 1; }

__global__ void race(int* values) {
  __shared__ volatile int shared[64];
  shared[threadIdx.x] = 1;
  values[threadIdx.x % 32] = shared[threadIdx.x ^ 32];
}

__global__ void read_the_unwritten(int* values) { values[threadIdx.x] += 1; }

// Lane 16 waits at a barrier whose mask does not name it.
__global__ void leave_out_own_lane(int* values) {
  __shared__ volatile int shared[32];
  const unsigned lanes = __ballot_sync(~0U, threadIdx.x < 16);
  if (threadIdx.x <= 16) {
    shared[threadIdx.x] = 1;
    __syncwarp(lanes);
    values[threadIdx.x] = shared[0];
  }
  __syncthreads();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view tool = argc > 1 ? argv[1] : "";
  int* values = nullptr;
  cudaMalloc(&values, 32 * sizeof *values);
  if (tool == "memcheck") write_past_the_end<<<1, 32>>>(values);
  if (tool == "racecheck") race<<<1, 64>>>(values);
  if (tool == "initcheck") read_the_unwritten<<<1, 32>>>(values);
  if (tool == "synccheck") leave_out_own_lane<<<1, 32>>>(values);
  cudaDeviceSynchronize();
}

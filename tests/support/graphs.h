/* Captures the test's stream, for programs that link CUDA's runtime. */
#ifndef TESTS_SUPPORT_GRAPHS_H
#define TESTS_SUPPORT_GRAPHS_H

#include <cuda_runtime_api.h>

#include "support/harness.h"

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

static inline void begin_capture(void) {
  assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static inline cudaGraphExec_t end_capture(void) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable = NULL;
  assert_cuda(cudaStreamEndCapture(stream, &graph));
  assert_cuda(cudaGraphInstantiate(&executable, graph, 0));
  assert_cuda(cudaGraphDestroy(graph));
  return executable;
}

#endif

/* What the library leaves of CUDA's own state, and writes in a graph. */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "support/graphs.h"

extern char** environ;

/* The driver's functions, since the runtime's would start a GPU to answer. */
#define DRIVER(name, ...) ((int (*)(__VA_ARGS__))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name))

typedef struct {
  int32_t gpu;
  const char* failed; /* the first call that failed, or that left a CUDA context current */
} Tour;

static void note(Tour* tour, cull_status status, const char* call) {
  void* current = NULL;
  DRIVER("cuCtxGetCurrent", void**)(&current);
  if (tour->failed == NULL && (status != CULL_OK || current != NULL)) tour->failed = call;
}

#define NOTE(call) note(tour, call, #call)

/* A CUDA call outside the library's choice of GPU would start GPU 0, and leave it current. */
static void* call_everything(void* argument) {
  Tour* tour = argument;
  const cull_context_options options = {sizeof options, kDLCUDA, tour->gpu, 0};
  int64_t length = 100000; /* needs a workspace, which is borrowed */
  const DLTensor like = {.ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = &length};
  cull_context* own = NULL;
  cull_sort* sort = NULL;
  DLManagedTensor *input = NULL, *values = NULL;
  void *queue = NULL, *pinned = NULL;
  int32_t count = 0;
  NOTE(cull_cuda_device_count(&count));
  NOTE(cull_context_create(&options, &own));
  NOTE(cull_stream_create(own, &queue));
  NOTE(cull_buffer_create(own, CULL_MEMORY_PINNED, sizeof count, &pinned));
  NOTE(cull_tensor_create(own, &like, &input));
  NOTE(cull_tensor_create(own, &like, &values));
  NOTE(cull_sort_create(own, NULL, &sort));
  if (tour->failed != NULL) return NULL;
  const cull_sort_tensors t = {sizeof t, &input->dl_tensor, NULL, &values->dl_tensor, NULL};
  size_t bytes = 0;
  NOTE(cull_sort_workspace_size(sort, &t, &bytes));
  NOTE(cull_buffer_write(own, input->dl_tensor.data, &count, sizeof count, queue));
  NOTE(cull_sort_run(sort, &t, NULL, 0, queue));
  NOTE(cull_buffer_copy(own, pinned, values->dl_tensor.data, sizeof count, queue));
  NOTE(cull_stream_wait(own, queue));
  NOTE(cull_buffer_destroy(own, pinned));
  NOTE(cull_stream_destroy(own, queue));
  NOTE((input->deleter(input), values->deleter(values), CULL_OK));
  NOTE((cull_sort_destroy(sort), cull_context_destroy(own), CULL_OK));
  return NULL;
}

static void tour_on_a_new_thread(int32_t gpu) {
  Tour tour = {gpu, NULL};
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, call_everything, &tour), 0);
  assert_int_equal(pthread_join(thread, NULL), 0);
  if (tour.failed != NULL) fail_msg("%s", tour.failed);
}

TEST(a_thread_without_a_cuda_context_is_left_without) { tour_on_a_new_thread(0); }

/* The harness has started GPU 0, so the tour is made by a second run of this program. */
static int tour_gpu_1(void) {
  Tour tour = {1, NULL};
  call_everything(&tour);
  unsigned flags = 0;
  int started = 1;
  DRIVER("cuDevicePrimaryCtxGetState", int, unsigned*, int*)(0, &flags, &started);
  return tour.failed != NULL || started;
}

TEST(using_gpu_1_does_not_start_gpu_0) {
  int32_t count = 0;
  assert_ok(cull_cuda_device_count(&count));
  if (count < 2) skip();
  pid_t child = 0;
  int status = 1;
  char* const arguments[] = {"test_context_cuda", "tour", NULL};
  assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

TEST(a_captured_write_keeps_its_values) {
  double values[] = {0.5, 140}, received[2] = {0};
  void* buffer = NULL;
  assert_ok(cull_buffer_create(context, CULL_MEMORY_DEVICE, sizeof values, &buffer));
  begin_capture();
  assert_ok(cull_buffer_write(context, buffer, values, sizeof values, stream));
  cudaGraphExec_t graph = end_capture();
  values[0] = values[1] = 0;
  assert_ok(cull_buffer_write(context, buffer, values, sizeof values, stream));
  assert_cuda(cudaGraphLaunch(graph, stream));
  assert_ok(cull_buffer_copy(context, received, buffer, sizeof values, stream));
  assert_ok(cull_stream_wait(context, stream));
  assert_true(received[0] == 0.5 && received[1] == 140);
  assert_cuda(cudaGraphExecDestroy(graph));
  assert_ok(cull_buffer_destroy(context, buffer));
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_captured_write_keeps_its_values),
      cmocka_unit_test(a_thread_without_a_cuda_context_is_left_without),
      cmocka_unit_test(using_gpu_1_does_not_start_gpu_0),
  };
  if (argc == 2 && strcmp(argv[1], "tour") == 0) return tour_gpu_1();
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

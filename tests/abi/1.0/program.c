/* Calls every function of release 1.0, on cases small enough to work by hand. It stands for users'
 * programs, so it never changes and shares no code with other tests. Takes "cpu" or "cuda". */
#include <cullkit/cullkit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77, MOST_TENSORS = 64, MOST_BYTES = 256 };

static cull_context* context;
static void* stream;
static DLDevice place = {kDLCPU, 0};

static void expect_at(int holds, int line) {
  if (holds) return;
  printf("Line %d failed. The last error was: %s\n", line, cull_last_error());
  exit(EXIT_FAILURE);
}

#define EXPECT(condition) expect_at(condition, __LINE__)
#define OK(call) EXPECT((call) == CULL_OK)

static DLTensor tensors[MOST_TENSORS];
static int64_t shapes[MOST_TENSORS][4];
static int made;

/* A shape ends with 0. */
static const DLTensor* tensor(DLDataTypeCode code, const int64_t* shape, const void* values,
                              size_t bytes) {
  EXPECT(made < MOST_TENSORS);
  DLTensor* t = &tensors[made];
  *t = (DLTensor){.device = place, .dtype = {code, 32, 1}, .shape = shapes[made++]};
  for (; shape[t->ndim] != 0; ++t->ndim) t->shape[t->ndim] = shape[t->ndim];
  OK(cull_buffer_create(context, CULL_MEMORY_DEVICE, MOST_BYTES, &t->data));
  if (values != NULL) OK(cull_buffer_copy(context, t->data, values, bytes, stream));
  OK(cull_stream_wait(context, stream));
  return t;
}

static int holds(const DLTensor* t, const void* values, size_t bytes) {
  char found[MOST_BYTES];
  OK(cull_buffer_copy(context, found, t->data, bytes, stream));
  OK(cull_stream_wait(context, stream));
  return memcmp(found, values, bytes) == 0;
}

#define SHAPE(...) ((const int64_t[]){__VA_ARGS__, 0})
#define LIST(type, ...) (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__})
#define FLOATS(shape, ...) tensor(kDLFloat, shape, LIST(float, __VA_ARGS__))
#define FLOATS_OUT(...) tensor(kDLFloat, SHAPE(__VA_ARGS__), NULL, 0)
#define INTS_OUT(...) tensor(kDLInt, SHAPE(__VA_ARGS__), NULL, 0)
#define EXPECT_FLOATS(t, ...) EXPECT(holds(t, LIST(float, __VA_ARGS__)))
#define EXPECT_INTS(t, ...) EXPECT(holds(t, LIST(int32_t, __VA_ARGS__)))

/* Declares `o`. A later library's longer struct must not spill into the guard. */
#define DEFAULTS(name)                                       \
  struct {                                                   \
    cull_##name##_options options;                           \
    int64_t guard;                                           \
  } guarded = {.guard = -2};                                 \
  cull_##name##_options* const o = &guarded.options;         \
  OK(cull_##name##_options_init(o, sizeof guarded.options)); \
  EXPECT(guarded.guard == -2)

#define RUN_ON(name, handle, t)                                             \
  do {                                                                      \
    size_t bytes = 0;                                                       \
    void* workspace = NULL;                                                 \
    OK(cull_##name##_workspace_size(handle, &(t), &bytes));                 \
    OK(cull_buffer_create(context, CULL_MEMORY_DEVICE, bytes, &workspace)); \
    OK(cull_##name##_run(handle, &(t), workspace, bytes, stream));          \
    OK(cull_buffer_destroy(context, workspace));                            \
  } while (0)

/* Declares `handle`, and runs it on `t`. The rest is the output shape to expect. */
#define RUN(name, ...)                                      \
  cull_##name* handle = NULL;                               \
  int32_t ndim = 0;                                         \
  int64_t shape[CULL_MAX_AXES];                             \
  const int64_t expected[] = {__VA_ARGS__};                 \
  OK(cull_##name##_create(context, o, &handle));            \
  OK(cull_##name##_output_shape(handle, &t, &ndim, shape)); \
  EXPECT(ndim * sizeof *shape == sizeof expected &&         \
         memcmp(shape, expected, sizeof expected) == 0);    \
  RUN_ON(name, handle, t)

/* The second box is three quarters of the first, and the third is apart. */
#define THREE_BOXES 0, 0, 8, 8, 0, 0, 8, 6, 20, 0, 28, 8
#define THREE_SCORES 1, 0.75, 0.5
#define THREE_ROWS 0, 1, 0, 0, 8, 8, 0, 0.75, 0, 0, 8, 6, 0, 0.5, 20, 0, 28, 8

static void nms(void) {
  DEFAULTS(nms);
  EXPECT(o->iou_threshold == 0.5 && o->score_threshold == -INFINITY);
  cull_nms_tensors t = {sizeof t,
                        FLOATS(SHAPE(3, 4), THREE_BOXES),
                        FLOATS(SHAPE(3), THREE_SCORES),
                        .indices = INTS_OUT(3),
                        .counts = INTS_OUT(1),
                        .suppressors = INTS_OUT(3)};
  RUN(nms, 3);
  EXPECT_INTS(t.indices, 0, 2, -1);
  EXPECT_INTS(t.counts, 2);
  EXPECT_INTS(t.suppressors, 0, 0, 2);
  t.scores = NULL;
  const cull_status status = cull_nms_run(handle, &t, NULL, 0, stream);
  EXPECT(status == CULL_INVALID_ARGUMENT && strstr(cull_last_error(), "scores") != NULL);
  EXPECT(strcmp(cull_status_name(status), "CULL_INVALID_ARGUMENT") == 0);
  cull_nms_destroy(handle);
}

static void soft_nms(void) {
  DEFAULTS(soft_nms);
  EXPECT(o->iou_threshold == 0.3 && o->sigma == 0.5 && o->score_threshold == 0.001);
  EXPECT(o->decay == CULL_DECAY_GAUSSIAN);
  o->decay = CULL_DECAY_LINEAR;
  const cull_soft_nms_tensors t = {sizeof t,
                                   FLOATS(SHAPE(3, 4), THREE_BOXES),
                                   FLOATS(SHAPE(3), THREE_SCORES),
                                   .indices = INTS_OUT(3),
                                   .counts = INTS_OUT(1),
                                   .out_scores = FLOATS_OUT(3)};
  RUN(soft_nms, 3);
  EXPECT_INTS(t.indices, 0, 2, 1);
  EXPECT_FLOATS(t.out_scores, 1, 0.5, 0.1875);
  cull_soft_nms_destroy(handle);
}

static void overlap(void) {
  DEFAULTS(overlap);
  const cull_overlap_tensors t = {sizeof t, FLOATS(SHAPE(1, 4), 0, 0, 8, 8),
                                  FLOATS(SHAPE(3, 4), THREE_BOXES), FLOATS_OUT(1, 3)};
  RUN(overlap, 1, 3);
  EXPECT_FLOATS(t.overlaps, 1, 0.75, 0);
  cull_overlap_destroy(handle);
}

static void detect(void) {
  DEFAULTS(detect);
  EXPECT(o->iou_threshold == 0.45 && o->score_threshold == 0.25 && o->max_detections == 300);
  const cull_detect_tensors t = {
      sizeof t,
      FLOATS(SHAPE(1, 6, 3), 4, 4, 24, 4, 3, 4, 8, 8, 8, 8, 6, 8, 1, 0.75, 0, 0, 0, 0.5),
      .scale = FLOATS(SHAPE(1), 2),
      .out_boxes = FLOATS_OUT(1, 3, 4),
      .out_scores = FLOATS_OUT(1, 3),
      .out_classes = INTS_OUT(1, 3),
      .out_indices = INTS_OUT(1, 3),
      .counts = INTS_OUT(1)};
  RUN(detect, 1, 3);
  EXPECT_FLOATS(t.out_boxes, 0, 0, 4, 4, 10, 0, 14, 4, 0, 0, 0, 0);
  EXPECT_FLOATS(t.out_scores, 1, 0.5, 0);
  EXPECT_INTS(t.out_classes, 0, 1, -1);
  EXPECT_INTS(t.out_indices, 0, 2, -1);
  EXPECT_INTS(t.counts, 2);
  cull_detect_destroy(handle);
}

static void class_nms(void) {
  DEFAULTS(class_nms);
  EXPECT(o->iou_threshold == 0 && o->max_output_per_class == 0);
  o->iou_threshold = 0.75;
  o->max_output_per_class = 2;
  const cull_class_nms_tensors t = {sizeof t, FLOATS(SHAPE(1, 3, 4), THREE_BOXES),
                                    FLOATS(SHAPE(1, 1, 3), THREE_SCORES),
                                    .selected = INTS_OUT(2, 3), .counts = INTS_OUT(1)};
  RUN(class_nms, 2, 3);
  EXPECT_INTS(t.selected, 0, 0, 0, 0, 0, 1);
  cull_class_nms_destroy(handle);
}

static void tvm_filter(void) {
  DEFAULTS(tvm_filter);
  EXPECT(o->score_threshold == 0);
  o->score_threshold = 0.5;
  const cull_tvm_filter_tensors t = {sizeof t, FLOATS(SHAPE(1, 3, 6), THREE_ROWS),
                                     .out_indices = INTS_OUT(1, 3), .counts = INTS_OUT(1)};
  RUN(tvm_filter, 1, 3, 6);
  EXPECT_INTS(t.out_indices, 0, 1, -1);
  cull_tvm_filter_destroy(handle);
}

static void tvm_nms(void) {
  DEFAULTS(tvm_nms);
  EXPECT(o->iou_threshold == 0.5);
  const cull_tvm_nms_tensors t = {sizeof t, FLOATS(SHAPE(1, 3, 6), THREE_ROWS),
                                  .out_indices = INTS_OUT(1, 3), .out_scores = FLOATS_OUT(1, 3),
                                  .counts = INTS_OUT(1)};
  RUN(tvm_nms, 1, 3, 6);
  EXPECT_INTS(t.out_indices, 0, 2, -1);
  EXPECT_FLOATS(t.out_scores, 1, -1, 0.5);
  cull_tvm_nms_destroy(handle);
}

static void sort(void) {
  DEFAULTS(sort);
  EXPECT(o->k == CULL_NO_LIMIT && o->axis == -1 && o->descending == 0);
  o->k = 3;
  o->descending = 1;
  const cull_sort_tensors t = {sizeof t, FLOATS(SHAPE(4), 2, 7, 1, 7), .values = FLOATS_OUT(3),
                               .indices = INTS_OUT(3)};
  RUN(sort, 3);
  EXPECT_FLOATS(t.values, 7, 7, 2);
  EXPECT_INTS(t.indices, 1, 3, 0);
  cull_sort_destroy(handle);
}

static void pool(void) {
  DEFAULTS(pool);
  EXPECT(o->count_include_pad == 1);
  o->kernel[1] = 2;
  const cull_pool_tensors t = {sizeof t, FLOATS(SHAPE(1, 1, 1, 4), 2, 7, 5, 1),
                               FLOATS_OUT(1, 1, 1, 2), INTS_OUT(1, 1, 1, 2)};
  RUN(pool, 1, 1, 1, 2);
  EXPECT_FLOATS(t.output, 7, 5);
  EXPECT_INTS(t.indices, 1, 2);
  const cull_pool_backward_tensors back = {sizeof back, t.output, t.indices,
                                           FLOATS_OUT(1, 1, 1, 4)};
  RUN_ON(pool_backward, handle, back);
  EXPECT_FLOATS(back.grad_input, 0, 7, 5, 0);
  cull_pool_destroy(handle);
}

static void unpool(void) {
  DEFAULTS(unpool);
  o->output_size[0] = 4;
  const cull_unpool_tensors t = {sizeof t, FLOATS(SHAPE(1, 1, 2), 7, 5),
                                 tensor(kDLInt, SHAPE(1, 1, 2), LIST(int32_t, 3, 0)),
                                 FLOATS_OUT(1, 1, 4)};
  RUN(unpool, 1, 1, 4);
  EXPECT_FLOATS(t.output, 5, 0, 0, 7);
  const cull_pool_backward_tensors back = {sizeof back, t.output, t.indices, FLOATS_OUT(1, 1, 2)};
  RUN_ON(unpool_backward, handle, back);
  EXPECT_FLOATS(back.grad_input, 7, 5);
  cull_unpool_destroy(handle);
}

int main(int argc, char** argv) {
  EXPECT(cull_version() / 10000 == 1);
  DEFAULTS(context);
  if (argc > 1 && strcmp(argv[1], "cuda") == 0) {
    int32_t gpus = 0;
    if (cull_cuda_device_count(&gpus) != CULL_OK) {
      puts(cull_last_error());
      const char* required = getenv("CULLKIT_REQUIRE_GPU");
      return required != NULL && strcmp(required, "1") == 0 ? EXIT_FAILURE : SKIPPED;
    }
    o->device_type = place.device_type = kDLCUDA;
  }
  OK(cull_context_create(o, &context));
  OK(cull_stream_create(context, &stream));

  nms();
  soft_nms();
  overlap();
  detect();
  class_nms();
  tvm_filter();
  tvm_nms();
  sort();
  pool();
  unpool();

  DLManagedTensor* managed = NULL;
  OK(cull_tensor_create(context, &tensors[0], &managed));
  EXPECT(managed->dl_tensor.ndim == 2 && managed->dl_tensor.shape[1] == 4);
  managed->deleter(managed);

  printf("A program for release 1.0 passed on %s\n", cull_context_name(context));
  while (made > 0) OK(cull_buffer_destroy(context, tensors[--made].data));
  OK(cull_stream_destroy(context, stream));
  cull_context_destroy(context);
  return EXIT_SUCCESS;
}

/* Calls every function that release 1.1 adds, on cases small enough to work by hand. It stands for
 * users' programs, so it never changes and shares no code with other tests. Takes "cpu" or "cuda".
 */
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

/* Each box overlaps only the next by more than half. */
static void fast_nms(void) {
  DEFAULTS(nms);
  EXPECT(o->suppression == CULL_SUPPRESSION_GREEDY);
  o->suppression = CULL_SUPPRESSION_FAST;
  const cull_nms_tensors t = {sizeof t, FLOATS(SHAPE(3, 4), 0, 0, 8, 8, 2, 0, 10, 8, 4, 0, 12, 8),
                              FLOATS(SHAPE(3), 3, 2, 1), .indices = INTS_OUT(3),
                              .counts = INTS_OUT(1)};
  RUN(nms, 3);
  EXPECT_INTS(t.indices, 0, -1, -1);
  cull_nms_destroy(handle);
}

/* Two cells, each with a box of its own size, one class and one extra. */
static void detect_levels(void) {
  double scale[2];
  double offset[2];
  double clip[2];
  OK(cull_letterbox(8, 16, 2, 8, scale, offset, clip));
  EXPECT(scale[0] == 2 && scale[1] == 2 && offset[0] == 0 && offset[1] == 2 && clip[1] == 2);

  DEFAULTS(detect);
  EXPECT(o->decode == CULL_DECODE_PLAIN && o->strides[0] == 0 && o->zero_points[31] == 0);
  o->decode = CULL_DECODE_DISTANCES;
  o->strides[0] = 8;
  o->num_classes = 1;
  const cull_detect_tensors t = {
      sizeof t,
      .scale = FLOATS_OUT(1),
      .out_boxes = FLOATS_OUT(1, 2, 4),
      .out_extras = FLOATS_OUT(1, 2, 1),
      .counts = INTS_OUT(1),
      .levels = {FLOATS(SHAPE(1, 6, 1, 2), 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.125, 1, 3, 4)},
      .score_thresholds = FLOATS(SHAPE(1), 0.0625)};
  OK(cull_buffer_write(context, t.scale->data, LIST(float, 2), stream));
  RUN(detect, 1, 2);
  EXPECT_FLOATS(t.out_boxes, 4, 0, 8, 4, 0, 0, 4, 4);
  EXPECT_FLOATS(t.out_extras, 4, 3);
  OK(cull_detect_head_sizes(handle, &t, &shape[0], &shape[1], &shape[2]));
  EXPECT(shape[0] == 1 && shape[1] == 4 && shape[2] == 1);
  cull_detect_destroy(handle);
}

static void peaks(void) {
  DEFAULTS(peaks);
  EXPECT(o->k == 100 && o->kernel == 3 && o->score_threshold == -INFINITY);
  o->k = 2;
  const cull_peaks_tensors t = {sizeof t, FLOATS(SHAPE(1, 1, 1, 4), 1, 0, 2, 3), FLOATS_OUT(1, 2),
                                INTS_OUT(1, 2), INTS_OUT(1)};
  RUN(peaks, 1, 2);
  EXPECT_FLOATS(t.out_scores, 3, 1);
  EXPECT_INTS(t.indices, 3, 0);
  cull_peaks_destroy(handle);
}

static void onnx_unpool(void) {
  DEFAULTS(onnx_unpool);
  EXPECT(o->spatial_axes == 2 && o->indices_in_output == 0);
  o->spatial_axes = 1;
  o->kernel[0] = o->stride[0] = 2;
  const cull_onnx_unpool_tensors t = {sizeof t, FLOATS(SHAPE(1, 2, 1), 7, 5),
                                      tensor(kDLInt, SHAPE(1, 2, 1), LIST(int32_t, 1, 2)),
                                      FLOATS_OUT(1, 2, 2)};
  RUN(onnx_unpool, 1, 2, 2);
  EXPECT_FLOATS(t.output, 0, 7, 5, 0);
  cull_onnx_unpool_destroy(handle);
}

static void masks(void) {
  DEFAULTS(masks);
  EXPECT(o->threshold == 0 && o->format == CULL_MASKS_DENSE);
  o->height = 1;
  o->width = 4;
  o->format = CULL_MASKS_LABELS;
  const cull_masks_tensors t = {
      sizeof t, FLOATS(SHAPE(1, 1, 4), 1, 1, -1, 1), FLOATS(SHAPE(2, 1), 1, -1),
      FLOATS(SHAPE(2, 4), 0, 0, 3, 1, 0, 0, 4, 1), .out_masks = INTS_OUT(1, 4)};
  RUN(masks, 1, 4);
  EXPECT_INTS(t.out_masks, 0, 0, 1, -1);
  cull_masks_destroy(handle);
}

/* With its border, the mask is resized to 0, 0.7, 1, 0.7, 0 on each axis, from (0, -1). */
static void paste(void) {
  DEFAULTS(paste);
  EXPECT(o->threshold == 0.5);
  o->height = 2;
  o->width = 5;
  o->format = CULL_MASKS_LABELS;
  const cull_paste_tensors t = {sizeof t, FLOATS(SHAPE(1, 2, 2), 1, 1, 1, 1),
                                FLOATS(SHAPE(1, 4), 1, 0, 3, 2), .out_masks = INTS_OUT(2, 5)};
  RUN(paste, 2, 5);
  EXPECT_INTS(t.out_masks, -1, -1, 0, -1, -1, -1, 0, 0, 0, -1);
  cull_paste_destroy(handle);
}

static void roi_align(void) {
  DEFAULTS(roi_align);
  EXPECT(o->spatial_scales[0] == 1 && o->canonical_size == 224 && o->canonical_level == 4);
  EXPECT(o->aligned == 0 && o->reduction == CULL_POOL_AVERAGE);
  o->aligned = 1;
  const cull_roi_align_tensors t = {sizeof t, FLOATS(SHAPE(1, 1, 2, 2), 1, 2, 3, 4),
                                    .rois = FLOATS(SHAPE(1, 5), 0, 0, 0, 2, 2),
                                    .output = FLOATS_OUT(1, 1, 1, 1)};
  RUN(roi_align, 1, 1, 1, 1);
  EXPECT_FLOATS(t.output, 2.5);
  const cull_roi_align_backward_tensors back = {sizeof back, t.output, t.rois,
                                                .grad_input = FLOATS_OUT(1, 1, 2, 2)};
  RUN_ON(roi_align_backward, handle, back);
  EXPECT_FLOATS(back.grad_input, 0.625, 0.625, 0.625, 0.625);
  cull_roi_align_destroy(handle);
}

int main(int argc, char** argv) {
  EXPECT(cull_version() / 10000 == 1 && cull_version() >= 10100);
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
  o->cpu_threads = 3;
  OK(cull_context_create(o, &context));
  OK(cull_stream_create(context, &stream));

  const int on_gpu = place.device_type == kDLCUDA;
  EXPECT(cull_context_cpu_threads(context) == (on_gpu ? 0 : 3));
  EXPECT(on_gpu ? strstr(cull_cuda_build(), "CUDA") != NULL : !cull_context_compiles_ptx(context));
  EXPECT(cull_xla_handler(place.device_type) != NULL && cull_xla_handler(0) == NULL);

  fast_nms();
  detect_levels();
  peaks();
  onnx_unpool();
  masks();
  paste();
  roi_align();

  printf("A program for release 1.1 passed on %s\n", cull_context_name(context));
  while (made > 0) OK(cull_buffer_destroy(context, tensors[--made].data));
  OK(cull_stream_destroy(context, stream));
  cull_context_destroy(context);
  return EXIT_SUCCESS;
}

/* ONNX's MaxUnpool against a plain loop, and bad input. */
#include <math.h>

#include "stress/cases.h"
#include "support/held.h"
#include "support/random.h"

typedef struct {
  cull_onnx_unpool_options options;
  int ndim;
  int64_t input[MAX_AXES], indexed[MAX_AXES], output[MAX_AXES];
} Scene;

static int64_t count_of(const Scene* s, const int64_t* shape) {
  int64_t count = 1;
  for (int axis = 0; axis < s->ndim; ++axis) count *= shape[axis];
  return count;
}

/* Gives -1 for an index that has no place in the output. */
static int64_t place_of(const Scene* s, int64_t index) {
  if (index < 0 || index >= count_of(s, s->indexed)) return -1;
  int64_t place = 0, step = 1;
  for (int axis = MAX_AXES - 1; axis >= 0; --axis) {
    if (axis >= s->ndim) continue;
    const int64_t along = index % s->indexed[axis];
    index /= s->indexed[axis];
    if (along >= s->output[axis]) return -1;
    place += along * step;
    step *= s->output[axis];
  }
  return place;
}

static Scene random_scene(Random* random, int axes, int longest) {
  Scene s = {.ndim = 2 + axes};
  cull_onnx_unpool_options* o = &s.options;
  assert_ok(cull_onnx_unpool_options_init(o, sizeof *o));
  o->spatial_axes = axes;
  o->indices_in_output = below(random, 2);
  const int sized = below(random, 2);
  s.input[0] = s.indexed[0] = s.output[0] = below(random, 12) ? 1 + below(random, 2) : 0;
  s.input[1] = s.indexed[1] = s.output[1] = 1 + below(random, 3);
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t length = s.input[2 + axis] = 1 + below(random, longest);
    o->pad_begin[axis] = below(random, 2);
    o->pad_end[axis] = below(random, 2);
    o->kernel[axis] = 3 + below(random, 2);
    o->stride[axis] = 1 + below(random, 2);
    const int64_t by_default =
        (length - 1) * o->stride[axis] + o->kernel[axis] - o->pad_begin[axis] - o->pad_end[axis];
    if (sized) o->output_size[axis] = by_default + below(random, 3) - (by_default > 1);
    s.output[2 + axis] = sized ? o->output_size[axis] : by_default;
    s.indexed[2 + axis] = o->indices_in_output ? s.output[2 + axis] : by_default;
  }
  return s;
}

static void check_random(Random* random, int axes, int longest) {
  const Scene s = random_scene(random, axes, longest);
  const int64_t inputs = count_of(&s, s.input), outputs = count_of(&s, s.output);
  double *values = held_doubles(inputs), *indices = held_doubles(inputs);
  double* expected = held_doubles(outputs);
  for (int64_t i = 0; i < inputs; ++i) {
    values[i] = 1 + below(random, 100);
    indices[i] = below(random, (int)count_of(&s, s.indexed) + 2) - 1;
    const int64_t place = place_of(&s, (int64_t)indices[i]);
    if (place >= 0) expected[place] = values[i];
  }

  const DLDataType dtypes[] = {INT8, FLOAT16, FLOAT32, FLOAT64};
  const Layout layouts[] = {DENSE, DENSE, DENSE, DENSE, CHANNELS_LAST, SCATTERED};
  const DLDataType dtype = PICK(random, dtypes), index_type = below(random, 2) ? INT32 : INT64;
  const Tensor* output = held(dtype, s.ndim, s.output, PICK(random, layouts), NULL);
  cull_onnx_unpool_tensors t = {.struct_size = sizeof t, .output = &output->dl};
  t.input = &held(dtype, s.ndim, s.input, PICK(random, layouts), values)->dl;
  t.indices = &held(index_type, s.ndim, s.input, PICK(random, layouts), indices)->dl;
  cull_onnx_unpool* unpool = NULL;
  int32_t ndim = 0;
  int64_t shape[MAX_AXES] = {0};
  size_t bytes = 0;
  assert_ok(cull_onnx_unpool_create(context, &s.options, &unpool));
  assert_ok(cull_onnx_unpool_output_shape(unpool, &t, &ndim, shape));
  assert_int_equal(ndim, s.ndim);
  assert_memory_equal(shape, s.output, sizeof shape);
  assert_ok(cull_onnx_unpool_workspace_size(unpool, &t, &bytes));
  const Tensor* workspace = held_workspace(bytes, 0x1p20 + 4 * (double)outputs);
  assert_ok(cull_onnx_unpool_run(unpool, &t, workspace_data(workspace), bytes, stream));
  assert_holds(output, expected);
  cull_onnx_unpool_destroy(unpool);
  release_all();
}

void random_onnx_unpool_case(Random* random, int most) {
  const int axes = 1 + below(random, 3);
  check_random(random, axes, (int)pow(most / 2.0, 1.0 / axes));
}

TEST(each_path_once) {
  const int longest[] = {9000, 24, 6};
  Random random = {1};
  for (int i = 0; i < 120; ++i) check_random(&random, 1 + i % 3, longest[i % 3]);
}

/* Large enough for a GPU to cut the output into tiles. Indices near their own places, as pooling's
 * are, go another way than those that point anywhere. */
TEST(each_path_once_from_channels_last) {
  enum { CHANNELS = 3, SIDE = 160, STRIDE = 4, FULL_SIDE = SIDE * STRIDE };
  enum { INPUTS = CHANNELS * SIDE * SIDE, OUTPUTS = INPUTS * STRIDE * STRIDE };
  const cull_onnx_unpool_options options = {.struct_size = sizeof options,
                                            .kernel = {STRIDE, STRIDE},
                                            .stride = {STRIDE, STRIDE},
                                            .spatial_axes = 2};
  Random random = {2};
  cull_onnx_unpool* unpool = NULL;
  assert_ok(cull_onnx_unpool_create(context, &options, &unpool));
  const DLDataType dtypes[] = {INT8, FLOAT16, FLOAT32, FLOAT64};
  for (int type = 0; type < LENGTH(dtypes); ++type) {
    const int near = type > 0;
    double *values = held_doubles(INPUTS), *indices = held_doubles(INPUTS);
    double* expected = held_doubles(OUTPUTS);
    for (int i = 0; i < INPUTS; ++i) {
      const int index = near ? i * STRIDE * STRIDE + below(&random, 40) : below(&random, OUTPUTS);
      values[i] = 1 + below(&random, 100);
      indices[i] = index;
      if (index < OUTPUTS) expected[index] = values[i];
    }
    const Tensor* full = held(dtypes[type], SHAPE(1, CHANNELS, FULL_SIDE, FULL_SIDE), DENSE, NULL);
    const cull_onnx_unpool_tensors t = {
        sizeof t, &held(dtypes[type], SHAPE(1, CHANNELS, SIDE, SIDE), CHANNELS_LAST, values)->dl,
        &held(type % 2 ? INT64 : INT32, SHAPE(1, CHANNELS, SIDE, SIDE), CHANNELS_LAST, indices)->dl,
        &full->dl};
    assert_ok(cull_onnx_unpool_run(unpool, &t, NULL, 0, stream));
    assert_holds(full, expected);
    release_all();
  }
  cull_onnx_unpool_destroy(unpool);
}

/* A small output may be cut from a default size that takes 64 bits to count in. */
TEST(each_path_once_past_2_to_the_31) {
  const DLDataType dtypes[] = {INT8, FLOAT16, FLOAT32, FLOAT64};
  const cull_onnx_unpool_options options = {.struct_size = sizeof options,
                                            .kernel = {2, INT32_MAX},
                                            .stride = {1, 1},
                                            .output_size = {2, 2},
                                            .spatial_axes = 2};
  const double values[] = {7, 8, 9}, indices[] = {1, 2, 0x1p31 + 1};
  cull_onnx_unpool* unpool = NULL;
  assert_ok(cull_onnx_unpool_create(context, &options, &unpool));
  for (int i = 0; i < LENGTH(dtypes); ++i) {
    const Tensor* small = held(dtypes[i], SHAPE(1, 1, 2, 2), DENSE, NULL);
    const cull_onnx_unpool_tensors t = {
        sizeof t, &held(dtypes[i], SHAPE(1, 1, 1, 3), DENSE, values)->dl,
        &held(INT64, SHAPE(1, 1, 1, 3), DENSE, indices)->dl, &small->dl};
    assert_ok(cull_onnx_unpool_run(unpool, &t, NULL, 0, stream));
    assert_holds(small, ((const double[]){0, 7, 9, 0}));
  }
  cull_onnx_unpool_destroy(unpool);
  release_all();
}

static Tensor* output;

static void assert_nothing_written(void) { assert_untouched(output); }

#define assert_refused(run, field, value, status, words) \
  assert_refused_with(field, value, run, status, words, assert_nothing_written)

TEST(bad_input) {
  Tensor* input = held(FLOAT32, SHAPE(1, 2, 3, 3), DENSE, NULL);
  Tensor* indices = held(INT64, SHAPE(1, 2, 3, 3), DENSE, NULL);
  output = held(FLOAT32, SHAPE(1, 2, 1, 3), DENSE, NULL);
  indices->dl.shape = input->shape;
  cull_onnx_unpool_tensors t = {sizeof t, &input->dl, &indices->dl, &output->dl};
  cull_onnx_unpool* unpool = NULL;
  cull_onnx_unpool_options o;
  assert_ok(cull_onnx_unpool_options_init(&o, sizeof o));
#define CREATE cull_onnx_unpool_create(context, &o, &unpool)
#define RUN cull_onnx_unpool_run(unpool, &t, NULL, 0, stream)
  assert_refused(CREATE, o.spatial_axes, 4, CULL_INVALID_ARGUMENT, "spatial_axes");
  assert_refused(CREATE, o.stride[1], 0, CULL_INVALID_ARGUMENT, "stride");
  assert_refused(CREATE, o.kernel[0], INT64_MAX, CULL_UNSUPPORTED, "kernel");
  assert_refused(CREATE, o.indices_in_output, 2, CULL_INVALID_ARGUMENT, "indices_in_output");
  o.pad_end[0] = 2;
  assert_ok(CREATE);
  assert_refused(RUN, input->shape[2], 2, CULL_INVALID_ARGUMENT, "padding that leaves an element");
  assert_refused(RUN, input->shape[0], INT32_MAX, CULL_UNSUPPORTED, "under 2^32 elements");
  assert_refused(RUN, output->shape[3], 2, CULL_INVALID_ARGUMENT, "expected shape [1, 2, 1, 3]");
  assert_refused(RUN, output->dl.dtype, FLOAT16, CULL_INVALID_DTYPE, "like input");
  assert_refused(RUN, t.indices, NULL, CULL_INVALID_ARGUMENT, "indices");
  indices->dl.ndim = 3;
  assert_refused(RUN, input->dl.ndim, 3, CULL_INVALID_ARGUMENT, "N, C and 2 spatial axes");
  cull_onnx_unpool_destroy(unpool);
  release_all();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once), cmocka_unit_test(each_path_once_from_channels_last),
      cmocka_unit_test(each_path_once_past_2_to_the_31), cmocka_unit_test(bad_input)};
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Seeded random geometries against the oracle, forward and backward. */
#include <math.h>

#include "pool/oracle.h"
#include "stress/cases.h"

static int64_t between(Random* random, int least, int most) {
  return least + below(random, most - least + 1);
}

/* Everything but the geometry. */
static void vary(PoolJob* job, Random* random) {
  const DLDataType floats[] = {FLOAT32, FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  const DLDataType bytes[] = {INT8, UINT8};
  const Layout layouts[] = {DENSE, DENSE, CHANNELS_LAST, CHANNELS_LAST, SCATTERED, SHIFTED};
  cull_pool_options* o = &job->options;
  o->reduction = below(random, 3) == 0 ? CULL_POOL_AVERAGE : CULL_POOL_MAX;
  const int integers = o->reduction == CULL_POOL_MAX && below(random, 5) == 0;
  job->dtype = integers ? PICK(random, bytes) : PICK(random, floats);
  job->with_indices = below(random, 3) > 0;
  job->index_type = below(random, 2) ? INT64 : INT32;
  job->input_layout = PICK(random, layouts);
  job->output_layout = below(random, 5) ? job->input_layout : PICK(random, layouts);
  o->ceil_mode = below(random, 2);
  o->count_include_pad = below(random, 2);
  o->divisor = below(random, 6) ? 0 : between(random, -3, 7);
  o->index_scope = below(random, 4) == 0;
  o->column_major_indices = below(random, 4) == 0;
  fill_values(job, below(random, 3) == 0, random);
}

/* Also checks that exactly the geometries that the oracle refuses are refused. */
static void check_and_free(PoolJob* job, Random* random) {
  vary(job, random);
  int64_t shape[MAX_AXES];
  if (oracle_pooled_shape(job, shape)) {
    assert_pools_like_the_oracle(job);
  } else {
    cull_pool* pool = NULL;
    const DLTensor input = {.ndim = job->ndim, .dtype = job->dtype, .shape = job->shape};
    const cull_pool_tensors tensors = {.struct_size = sizeof tensors, .input = &input};
    int32_t ndim = 0;
    assert_ok(cull_pool_create(context, &job->options, &pool));
    assert_status(cull_pool_output_shape(pool, &tensors, &ndim, shape), CULL_INVALID_ARGUMENT,
                  "spatial axis");
    cull_pool_destroy(pool);
  }
  pool_job_free(job);
}

static PoolJob random_planes(Random* random, int axes, int longest) {
  const int64_t channels[] = {1, 2, 3, 4, 8, 9, 16, 36};
  int64_t shape[MAX_AXES] = {between(random, 1, 2), PICK(random, channels)};
  for (int axis = 0; axis < axes; ++axis) shape[2 + axis] = between(random, 1, longest);
  return pool_job_new(FLOAT32, axes + 2, shape, 1, 1, 0);
}

static const int LONGEST[] = {0, 300, 24, 9}; /* by the number of spatial axes */

static void check_sliding(Random* random, int axes, int longest, int round) {
  PoolJob job = random_planes(random, axes, longest);
  cull_pool_options* o = &job.options;
  o->auto_pad = below(random, 4) ? CULL_PAD_EXPLICIT : 1 + below(random, 3);
  for (int axis = 0; axis < axes; ++axis) {
    o->kernel[axis] = between(random, 1, axes == 3 ? 4 : 8);
    o->stride[axis] = below(random, 2) ? 1 : between(random, 0, 6);
    o->dilation[axis] = below(random, 4) ? 1 : between(random, 2, 4);
    if (o->auto_pad != CULL_PAD_EXPLICIT) continue;
    o->pad_begin[axis] = below(random, (int)o->kernel[axis] + (round % 7 == 0));
    o->pad_end[axis] = below(random, (int)o->kernel[axis] + (round % 7 == 1));
  }
  check_and_free(&job, random);
}

static void check_small_window(Random* random, int axes, int longest) {
  const int64_t windows[][2] = {{2, 2}, {3, 2}, {3, 1}};
  const int64_t* window = PICK(random, windows);
  PoolJob job = random_planes(random, axes, longest);
  cull_pool_options* o = &job.options;
  for (int axis = 0; axis < axes; ++axis) {
    const int own_depth = axes == 3 && axis == 0 && below(random, 2);
    o->kernel[axis] = own_depth ? between(random, 1, 4) : window[0];
    o->stride[axis] = own_depth ? between(random, 1, 3) : window[1];
    o->pad_begin[axis] = below(random, (int)o->kernel[axis]);
    o->pad_end[axis] = below(random, (int)o->kernel[axis]);
  }
  check_and_free(&job, random);
}

static void check_adaptive(Random* random, int axes, int longest) {
  PoolJob job = random_planes(random, axes, longest);
  job.options.adaptive = 1;
  const int global = below(random, 3) == 0;
  for (int axis = 0; axis < axes && !global; ++axis) {
    job.options.output_size[axis] = between(random, 1, below(random, 3) ? 4 : longest);
  }
  check_and_free(&job, random);
}

void random_pool_case(Random* random, int most) {
  const int axes = 1 + below(random, 3);
  const int longest = (int)pow(most, 1.0 / axes) + 1;
  switch (below(random, 3)) {
    case 0: check_sliding(random, axes, longest, below(random, 7)); break;
    case 1: check_small_window(random, axes, longest); break;
    default: check_adaptive(random, axes, longest);
  }
}

TEST(any_sliding_window) {
  Random random = {1};
  for (int i = 0; i < 900; ++i) check_sliding(&random, 1 + i % 3, LONGEST[1 + i % 3], i);
}

TEST(common_small_windows) {
  Random random = {2};
  for (int i = 0; i < 900; ++i) check_small_window(&random, 2 + i % 2, i % 2 ? 11 : 36);
}

TEST(adaptive_and_global) {
  Random random = {3};
  for (int i = 0; i < 600; ++i) check_adaptive(&random, 1 + i % 3, LONGEST[1 + i % 3]);
}

/* An axis of one input still counts its padding, also where overhang varies the divisor. */
TEST(padded_axes_of_one_input) {
  Random random = {22};
  for (int i = 0; i < 7 * 8; ++i) {
    int64_t shape[] = {1, 8, 6, 6, 6};
    for (int axis = 0; axis < 3; ++axis) shape[2 + axis] = (i / 8 + 1) >> axis & 1 ? 1 : 6;
    PoolJob job = pool_job_new(FLOAT32, 5, shape, 3 + i % 2, 2 + i % 2, 1);
    job.options.reduction = CULL_POOL_AVERAGE;
    job.options.ceil_mode = 1;
    job.options.count_include_pad = (i & 2) != 0;
    job.input_layout = job.output_layout = i & 4 ? CHANNELS_LAST : DENSE;
    fill_values(&job, 0, &random);
    assert_pools_like_the_oracle(&job);
    pool_job_free(&job);
  }
}

/* A stride of 0 marks adaptive pooling, to the size in `kernel`. */
static const struct {
  int ndim;
  int64_t shape[MAX_AXES], kernel, stride, padding;
} PATHS[] = {
    {4, {2, 8, 21, 19}, 3, 2, 1},     {5, {1, 8, 9, 10, 11}, 2, 2, 0},
    {5, {1, 4, 6, 9, 7}, 3, 1, 1},    {4, {1, 16, 20, 20}, 13, 1, 6},
    {4, {1, 3, 9, 700}, 5, 3, 2},     {4, {1, 40, 6, 70}, 5, 1, 2},
    {3, {1, 3, 9001}, 3, 2, 1},       {3, {1, 2, 2000}, 300, 7, 100},
    {3, {1, 4, 1000}, 700, 0, 0},     {3, {1, 4, 300}, 701, 0, 0},
    {4, {3, 100, 7, 7}, 1, 0, 0},     {4, {2, 20, 8, 8}, 1, 0, 0},
    {4, {1, 9, 27, 27}, 1, 0, 0},     {4, {1, 16, 32, 32}, 1, 0, 0},
    {4, {1, 4, 151, 149}, 1, 0, 0},   {5, {1, 1, 41, 40, 43}, 2, 0, 0},
    {4, {1, 2, 3, 9000}, 2, 0, 0},    {4, {1, 260, 5, 40}, 3, 2, 1},
    {4, {1, 8, 70, 131}, 64, 33, 10}, {5, {1, 5, 16, 30, 30}, 7, 0, 0},
};

static void check_paths(int rounds, Random* random) {
  for (int i = 0; i < rounds * LENGTH(PATHS); ++i) {
    const int at = i % LENGTH(PATHS);
    PoolJob job = pool_job_new(FLOAT32, PATHS[at].ndim, PATHS[at].shape, PATHS[at].kernel,
                               PATHS[at].stride, PATHS[at].padding);
    job.options.adaptive = PATHS[at].stride == 0;
    for (int axis = 0; axis < 3; ++axis) job.options.output_size[axis] = PATHS[at].kernel;
    check_and_free(&job, random);
  }
}

/* Rows of windows up to about a warp's length, in planes that a GPU's backward pass cuts into
 * bands. Many planes make taller bands, and many small planes share a warp. */
static void check_bands(int rounds, Random* random) {
  const DLDataType floats[] = {FLOAT32, FLOAT16, FLOAT64};
  for (int i = 0; i < rounds; ++i) {
    const int64_t stride = between(random, 1, 4);
    const int many = i % 7 >= 5;
    const int small = i % 7 >= 4 && below(random, 3) > 0;
    const int64_t rows = between(random, 1, small ? 20 : 70);
    const int64_t columns = stride * between(random, 1, small ? 20 : 45);
    const int64_t shape[] = {1 + i % 2, many ? 100000 / (rows * columns) : 3, rows, columns};
    PoolJob job = pool_job_new(PICK(random, floats), 4, shape, 4 + i % 4, stride, i % 3);
    job.options.dilation[1] = 1 + (i % 5 == 0 && shape[3] > 13);
    job.options.kernel[0] = between(random, 3, 5);
    job.options.index_scope = below(random, 2);
    job.with_indices = 1;
    fill_values(&job, below(random, 3) == 0, random);
    int64_t pooled[MAX_AXES];
    if (oracle_pooled_shape(&job, pooled)) assert_pools_like_the_oracle(&job);
    pool_job_free(&job);
  }
}

/* A window for each form of kernel. A stride near 2^31 takes those that count in 64 bits. Small
 * problems have plain kernels, which a window that is `stacked` in two slices avoids. */
static const struct {
  int axes, size, kernel, stride, padding, dilation, stacked;
} FORMS[] = {
    {2, 9, 2, 2, 0, 1, 1},   {2, 9, 3, 2, 1, 1, 1},   {2, 9, 3, 1, 1, 1, 1},
    {3, 5, 2, 2, 0, 1, 0},   {3, 5, 3, 2, 1, 1, 0},   {3, 5, 3, 1, 1, 1, 0},
    {2, 9, 5, 1, 2, 1, 1},   {2, 14, 8, 3, 0, 1, 1},  {2, 9, 4, 3, 1, 1, 1},
    {2, 12, 4, 3, 0, 2, 1},  {1, 40, 4, 3, 0, 1, 0},  {1, 40, 22, 5, 0, 1, 0},
    {1, 30, 3, 1, 0, 2, 0},  {2, 7, 7, 1, 0, 1, 0},   {2, 16, 16, 1, 0, 1, 0},
    {2, 32, 32, 1, 0, 1, 0}, {2, 34, 33, 1, 0, 1, 0}, {2, 6, 4, INT32_MAX, 1, 1, 0},
    {2, 9, 3, 2, 1, 1, 0},   {3, 5, 2, 1, 0, 1, 0},   {3, 6, 4, 1, 1, 1, 0},
    {2, 12, 5, 1, 2, 1, 0},  {2, 26, 3, 1, 1, 1, 0},  {2, 12, 4, 4, 0, 2, 0},
};

static void check_every_form(DLDataType dtype, int reduction, int with_indices, Layout layout,
                             Random* random) {
  for (int i = 0; i < LENGTH(FORMS); ++i) {
    const int64_t size = FORMS[i].size;
    const int stacked = FORMS[i].stacked;
    const int64_t shape[] = {1, 16, stacked ? 2 : size, size, size};
    PoolJob job = pool_job_new(dtype, 2 + FORMS[i].axes + stacked, shape, FORMS[i].kernel,
                               FORMS[i].stride, FORMS[i].padding);
    cull_pool_options* o = &job.options;
    if (stacked) {
      o->kernel[0] = o->stride[0] = 1;
      o->pad_begin[0] = o->pad_end[0] = 0;
    }
    o->dilation[stacked] = FORMS[i].dilation;
    o->reduction = reduction;
    job.with_indices = with_indices;
    job.input_layout = job.output_layout = layout;
    fill_values(&job, below(random, 3) == 0, random);
    assert_pools_like_the_oracle(&job);
    /* Column-major indices avoid the backward kernels that go from an index to its input. */
    o->column_major_indices = 1;
    if (with_indices && FORMS[i].axes > 1 && size < 16) assert_pools_like_the_oracle(&job);
    pool_job_free(&job);
  }
}

/* Kernels are compiled for each type, reduction and layout. */
static void check_every_type(Random* random) {
  const DLDataType dtypes[] = {FLOAT16, BFLOAT16, FLOAT32, FLOAT64, INT8, UINT8};
  for (int i = 0; i < 2 * LENGTH(dtypes); ++i) {
    const DLDataType dtype = dtypes[i / 2];
    const Layout layout = i % 2 ? CHANNELS_LAST : DENSE;
    check_every_form(dtype, CULL_POOL_MAX, 0, layout, random);
    check_every_form(dtype, CULL_POOL_MAX, 1, layout, random);
    if (dtype.bits > 8) check_every_form(dtype, CULL_POOL_AVERAGE, 0, layout, random);
  }
}

static DLDataType float_type(int which) {
  const DLDataType floats[] = {FLOAT16, BFLOAT16, FLOAT32, FLOAT64};
  return floats[which % LENGTH(floats)];
}

static void check_as_it_is(PoolJob* job, Random* random) {
  fill_values(job, below(random, 3) == 0, random);
  int64_t pooled[MAX_AXES];
  if (oracle_pooled_shape(job, pooled)) assert_pools_like_the_oracle(job);
  pool_job_free(job);
}

/* Global averages of planes so long that a GPU splits them among blocks. */
static void check_split_planes(Random* random) {
  for (int i = 0; i < 8; ++i) {
    const int64_t shape[] = {1 + i % 3, i % 4 == 1 ? 24 : 3, 65, 67};
    PoolJob job = pool_job_new(float_type(i / 2), 4, shape, 65, 1, 0);
    job.options.kernel[1] = 67;
    job.options.reduction = CULL_POOL_AVERAGE;
    job.input_layout = job.output_layout = i % 2 ? CHANNELS_LAST : DENSE;
    check_as_it_is(&job, random);
  }
}

/* Around the depth from which a GPU gives a team to each of few maxima. */
static void check_deep_windows(Random* random) {
  for (int i = 0; i < 6; ++i) {
    PoolJob job = pool_job_new(float_type(i), 5, (const int64_t[]){2, 4, 24, 7, 5}, 3, 2, 1);
    job.options.kernel[0] = 10 + i % 3;
    job.with_indices = i < 4;
    job.input_layout = job.output_layout = i % 2 ? CHANNELS_LAST : DENSE;
    check_as_it_is(&job, random);
  }
}

/* Centred windows, in planes around the sizes that a GPU holds in registers. */
static void check_small_planes(int rounds, Random* random) {
  const int64_t sides[] = {1, 2, 7, 12, 20, 23, 24, 25, 26, 39, 40, 41, 42};
  for (int i = 0; i < rounds; ++i) {
    const int64_t shape[] = {1, i % 16 == 0 ? 1700 : 5, PICK(random, sides), PICK(random, sides)};
    PoolJob job = pool_job_new(float_type(i % 3), 4, shape, 1, 1, 0);
    cull_pool_options* o = &job.options;
    for (int axis = 0; axis < 2; ++axis) {
      o->pad_begin[axis] = o->pad_end[axis] = below(random, i % 16 == 0 ? 2 : 8);
      o->kernel[axis] = 2 * o->pad_begin[axis] + 1;
    }
    job.with_indices = 0;
    job.input_layout = i % 5 == 0 ? SHIFTED : DENSE;
    check_as_it_is(&job, random);
  }
}

/* Few planes, whose inputs are in many windows or in few. A GPU's backward pass goes from each
 * index to its input, through a brick in shared memory or directly. */
static void check_indexed_inputs(int rounds, Random* random) {
  const Layout layouts[] = {DENSE, DENSE, CHANNELS_LAST, CHANNELS_LAST, SCATTERED, SHIFTED};
  for (int i = 0; i < rounds; ++i) {
    const int axes = 2 + i % 2;
    int64_t shape[MAX_AXES] = {between(random, 1, 2), between(random, 1, i % 3 ? 3 : 11)};
    for (int axis = 0; axis < axes; ++axis) shape[2 + axis] = between(random, 3, i % 2 ? 14 : 60);
    PoolJob job = pool_job_new(float_type(below(random, 4)), 2 + axes, shape, 1, 1, 0);
    cull_pool_options* o = &job.options;
    for (int axis = 0; axis < axes; ++axis) {
      o->kernel[axis] = between(random, 2, i % 2 ? 7 : i % 8 ? 12 : 30);
      o->stride[axis] = i % 5 < 3 ? 1 : between(random, 1, 5);
      o->dilation[axis] = below(random, 8) ? 1 : 2;
      o->pad_begin[axis] = o->pad_end[axis] = o->kernel[axis] / 2;
      o->output_size[axis] = between(random, 1, i % 3 ? 5 : 30);
    }
    o->adaptive = i % 7 == 0;
    o->index_scope = below(random, 2);
    job.index_type = below(random, 2) ? INT64 : INT32;
    job.input_layout = PICK(random, layouts);
    job.output_layout = below(random, 4) ? job.input_layout : PICK(random, layouts);
    check_as_it_is(&job, random);
  }
}

/* Over 256 windows hold each input. Rising values give every window an index of its own. */
static void check_large_reach(Random* random) {
  const Layout layouts[] = {DENSE, CHANNELS_LAST, SCATTERED};
  for (int i = 0; i < 12; ++i) {
    const int64_t shape[] = {1, 2, 13, 14, 15};
    PoolJob job = pool_job_new(float_type(i), 5, shape, 7, 1, i % 5 == 0 ? 3 : 0);
    job.input_layout = job.output_layout = layouts[i % LENGTH(layouts)];
    fill_values(&job, 0, random);
    const int rises = job.dtype.bits > 16 && i / 4 != 1;
    for (int at = 0; rises && at < count_elements(5, shape); ++at) job.values[at] = at;
    assert_pools_like_the_oracle(&job);
    pool_job_free(&job);
  }
}

/* Few wide planes, whose bands a GPU cuts into pieces. */
static void check_pieces(int rounds, Random* random) {
  for (int i = 0; i < rounds; ++i) {
    const int64_t stride = 1 + i % 3 / 2;
    const int64_t shape[] = {1, 2, between(random, 1, 6), stride * between(random, 100, 125)};
    PoolJob job = pool_job_new(float_type(i), 4, shape, between(random, 5, 7), stride, 2);
    job.options.kernel[0] = 3;
    job.options.index_scope = below(random, 2);
    check_as_it_is(&job, random);
  }
}

/* Volumes with few windows, and so many inputs that a GPU clears them and then adds at the indices.
 */
static void check_sparse_windows(int rounds, Random* random) {
  const Layout layouts[] = {DENSE, CHANNELS_LAST, SHIFTED};
  for (int i = 0; i < rounds; ++i) {
    const int64_t shape[] = {1, 3, 37, 38, between(random, 41, 47)};
    PoolJob job = pool_job_new(float_type(i), 5, shape, 5, 4, 1);
    job.options.adaptive = i % 3 == 1;
    for (int axis = 0; axis < 3; ++axis) job.options.output_size[axis] = 9;
    job.options.index_scope = below(random, 2);
    job.input_layout = job.output_layout = PICK(random, layouts);
    check_as_it_is(&job, random);
  }
}

/* Small enough for compute-sanitizer. */
TEST(each_path_once) {
  check_every_type(&(Random){10});
  check_paths(5, &(Random){4});
  check_bands(14, &(Random){7});
}

TEST(each_path_once_in_wide_windows) {
  check_split_planes(&(Random){11});
  check_deep_windows(&(Random){21});
  check_small_planes(15, &(Random){12});
}

TEST(each_path_once_from_indices) {
  check_sparse_windows(4, &(Random){18});
  check_pieces(8, &(Random){16});
  check_large_reach(&(Random){20});
  check_indexed_inputs(20, &(Random){13});
}

TEST(centred_windows_in_small_planes) { check_small_planes(150, &(Random){14}); }

TEST(few_planes_backward) {
  check_indexed_inputs(200, &(Random){15});
  check_pieces(40, &(Random){17});
  check_sparse_windows(12, &(Random){19});
}

TEST(overlapping_windows_in_bands) { check_bands(200, &(Random){8}); }

TEST(bands_that_fill_shared_memory) {
  Random random = {9};
  for (int i = 0; i < 2; ++i) {
    const int64_t shape[] = {1, 2100, 32, i ? 24 : 48};
    PoolJob job = pool_job_new(i ? FLOAT64 : FLOAT32, 4, shape, 4, 2, 1);
    job.with_indices = 1;
    fill_values(&job, 0, &random);
    assert_pools_like_the_oracle(&job);
    pool_job_free(&job);
  }
}

TEST(long_rows_and_large_windows) { check_paths(12, &(Random){5}); }

/* Enough windows that a GPU thread walks through several slices. */
TEST(a_large_volume) {
  Random random = {6};
  PoolJob job = pool_job_new(FLOAT32, 5, (const int64_t[]){1, 2500, 22, 2, 200}, 3, 2, 1);
  fill_values(&job, 0, &random);
  assert_pools_like_the_oracle(&job);
  pool_job_free(&job);
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_sliding_window),
      cmocka_unit_test(common_small_windows),
      cmocka_unit_test(adaptive_and_global),
      cmocka_unit_test(padded_axes_of_one_input),
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(each_path_once_in_wide_windows),
      cmocka_unit_test(each_path_once_from_indices),
      cmocka_unit_test(long_rows_and_large_windows),
      cmocka_unit_test(a_large_volume),
      cmocka_unit_test(overlapping_windows_in_bands),
      cmocka_unit_test(centred_windows_in_small_planes),
      cmocka_unit_test(few_planes_backward),
      cmocka_unit_test(bands_that_fill_shared_memory),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Seeded random jobs against the oracle. */
#include <math.h>

#include "sort/keys.h"
#include "stress/cases.h"

static DLDataType random_type(Random* random) {
  const DLDataType types[] = {FLOAT32, FLOAT32, FLOAT32, FLOAT64, FLOAT64, FLOAT16, BFLOAT16, INT8,
                              INT16,   INT32,   INT64,   UINT8,   UINT16,  UINT32,  UINT64};
  return PICK(random, types);
}

/* Takes a job with its shape, type, axis and k, and picks everything else. */
static void check(SortJob job, KeyKind kind, Random* random) {
  const DLDataType index_types[] = {INT64, INT64, INT32, FLOAT32, FLOAT64};
  const Layout layouts[] = {DENSE, DENSE, DENSE, SCATTERED};
  job.options.descending = below(random, 2);
  job.index_type = PICK(random, index_types);
  job.input_layout = PICK(random, layouts);
  job.output_layout = PICK(random, layouts);
  job.pooled = below(random, 4) == 0;
  job.without_values = below(random, 6) == 0;
  job.without_indices = !job.without_values && below(random, 8) == 0;
  const Geometry g = geometry_of(&job);
  if (below(random, 5) == 0) {
    job.valid_counts = allocate((size_t)(g.outer * g.inner), sizeof(double));
    for (int64_t row = 0; row < g.outer * g.inner; ++row) {
      job.valid_counts[row] = below(random, (int)g.length + 4) - 1;
    }
  }
  fill_keys(&job, kind, random);
  assert_sort_gives(&job, NULL);
  sort_job_free(&job);
}

static SortJob job_of(DLDataType dtype, int64_t outer, int64_t length, int64_t inner, int64_t k) {
  SortJob job = sort_job_new(dtype, 3, (const int64_t[]){outer, length, inner});
  job.options.axis = 1;
  job.options.k = k;
  return job;
}

static void check_any_keys(int64_t outer, int64_t length, int64_t inner, int64_t k,
                           Random* random) {
  const SortJob job = job_of(random_type(random), outer, length, inner, k);
  check(job, (KeyKind)below(random, KEY_KINDS), random);
}

/* Dense tensors. Indices that are floats take the kernels that are compiled for any problem. */
static void check_dense(DLDataType dtype, DLDataType index_type, const int64_t shape[4],
                        KeyKind kind, Random* random) {
  SortJob job = job_of(dtype, shape[0], shape[1], shape[2], shape[3]);
  job.index_type = index_type;
  fill_keys(&job, kind, random);
  assert_sort_gives(&job, NULL);
  sort_job_free(&job);
}

static int64_t log_uniform(Random* random, double most) {
  return (int64_t)exp(uniform(random, 0, log(most + 1)));
}

static void check_any_shape(Random* random, double elements, int with_k) {
  int64_t shape[MAX_AXES];
  const int ndim = 1 + below(random, MAX_AXES);
  for (int axis = 0; axis < ndim; ++axis) {
    shape[axis] = below(random, 40) == 0 ? 0 : log_uniform(random, pow(elements, 1.0 / ndim));
  }
  SortJob job = sort_job_new(random_type(random), ndim, shape);
  job.options.axis = below(random, 2 * ndim) - ndim;
  if (with_k) job.options.k = log_uniform(random, (double)geometry_of(&job).length + 1) - 1;
  check(job, (KeyKind)below(random, KEY_KINDS), random);
}

void random_sort_case(Random* random, int most) {
  check_any_shape(random, 40.0 * most, below(random, 2));
}

TEST(any_rank_and_axis) {
  Random random = {1};
  for (int i = 0; i < 500; ++i) check_any_shape(&random, 60000, i % 2);
}

TEST(every_short_length) {
  Random random = {2};
  for (int length = 1; length <= 200; ++length) {
    check_any_keys(length % 2 ? 300 : 3, length, length % 2 ? 1 : 90, CULL_NO_LIMIT, &random);
  }
}

/* One row, a few, and enough to fill a GPU take different paths at the same length. */
TEST(lengths_around_each_switch) {
  const int64_t switches[] = {512, 1088, 2048, 4096, 5120, 8704, 9216, 17408};
  Random random = {3};
  for (int i = 0; i < 3 * LENGTH(switches); ++i) {
    const int64_t length = switches[i / 3] - 1 + i % 3;
    check_any_keys(1, length, 1, CULL_NO_LIMIT, &random);
    check_any_keys(3, length, 3, CULL_NO_LIMIT, &random);
    if (i % 3 != 0) check_any_keys(length < 3000 ? 400 : 67, length, 1, CULL_NO_LIMIT, &random);
  }
}

TEST(long_rows) {
  const int64_t lengths[] = {33660, 33661, 120000, 749999, 750000};
  Random random = {4};
  for (int i = 0; i < LENGTH(lengths); ++i) {
    check(job_of(FLOAT32, 1, lengths[i], 1, CULL_NO_LIMIT), ANY_BITS, &random);
    check(job_of(i % 2 ? FLOAT64 : INT64, 1, lengths[i], 1, CULL_NO_LIMIT),
          i % 2 ? EXTREMES : ANY_BITS, &random);
    check(job_of(FLOAT16, 1, lengths[i], 1, lengths[i] / 2), SPREAD, &random);
  }
  check_dense(UINT32, FLOAT64, (const int64_t[]){1, 750000, 1, 9000}, ANY_BITS, &random);
  check(job_of(INT32, 1, 1500000, 2, CULL_NO_LIMIT), EXTREMES, &random);
}

TEST(more_rows_than_a_grid_axis_holds) {
  Random random = {5};
  check_any_keys(70000, 7, 1, CULL_NO_LIMIT, &random);
  check_any_keys(1, 20, 70000, 3, &random);
  check_any_keys(35000, 3, 2, CULL_NO_LIMIT, &random);
  check(job_of(INT8, 66000, 130, 1, 2), CROWDED, &random);
}

TEST(selection_on_every_kind_of_keys) {
  const int64_t shapes[][3] = {{140, 1000, 5},    {5, 16384, 600}, {5, 16385, 1},  {2, 70001, 50},
                               {1, 200000, 2000}, {70, 2600, 640}, {1, 400003, 17}};
  Random random = {6};
  for (int kind = 0; kind < KEY_KINDS; ++kind) {
    for (int i = 0; i < LENGTH(shapes); ++i) {
      const DLDataType dtype = (kind + i) % 2 ? FLOAT32 : random_type(&random);
      check(job_of(dtype, shapes[i][0], shapes[i][1], 1, shapes[i][2]), (KeyKind)kind, &random);
    }
  }
  check(job_of(FLOAT32, 20, 150000, 1, 9000), SPREAD, &random);
}

/* A k too large for one block's sort: without groups and with them, and with each way to sort what
 * is chosen. */
TEST(selection_of_thousands) {
  const int64_t shapes[][4] = {{100, 18000, 1, 4400}, {8, 81000, 1, 5000}, {1, 140000, 1, 4097}};
  Random random = {8};
  for (int i = 0; i < LENGTH(shapes); ++i) {
    check_dense(FLOAT32, INT32, shapes[i], SPREAD, &random);
    check_dense(FLOAT32, FLOAT32, shapes[i], CROWDED, &random);
    check_dense(INT64, INT64, shapes[i], ANY_BITS, &random);
  }
  for (int kind = 0; kind < KEY_KINDS; ++kind) {
    check(job_of(random_type(&random), 2, 90000, 1, 4200), (KeyKind)kind, &random);
  }
}

/* Each size of a thread's share, for whole rows and for runs. */
TEST(every_size_of_tile) {
  const int64_t shapes[][4] = {{300, 20, 1, 20},   {70, 2200, 1, 2200}, {70, 8000, 1, 8000},
                               {9, 4200, 1, 4200}, {9, 8000, 1, 8000},  {40, 16000, 1, 16000}};
  Random random = {12};
  for (int i = 0; i < LENGTH(shapes); ++i) {
    check_dense(FLOAT32, INT64, shapes[i], ANY_BITS, &random);
    check_dense(INT32, FLOAT64, shapes[i], ANY_BITS, &random);
    check_dense(FLOAT64, INT32, shapes[i], ANY_BITS, &random);
    check_dense(FLOAT16, INT32, shapes[i], ANY_BITS, &random);
  }
}

/* On both sides of each switch: to top-k at all, to minima, and to more levels of them. */
TEST(selection_by_one_block) {
  const int64_t shapes[][4] = {
      {200, 65, 1, 9},     {200, 81, 1, 9},      {200, 82, 1, 9},     {200, 91, 1, 9},
      {2112, 91, 1, 9},    {2113, 89, 1, 9},     {2113, 148, 1, 9},   {1, 177, 2113, 9},
      {140, 663, 1, 300},  {140, 664, 1, 300},   {2, 5499, 1, 300},   {2, 5500, 1, 300},
      {133, 16385, 1, 9},  {3, 24576, 1, 48},    {3, 24577, 1, 49},   {2, 1024, 70, 30},
      {2, 1025, 70, 30},   {1, 70001, 5, 3},     {2, 20001, 7, 9},    {200, 1024, 1, 1},
      {5, 32768, 1, 4096}, {5, 32769, 1, 4096},  {70, 8256, 1, 4096}, {1, 300001, 1, 3000},
      {1, 60000, 3, 341},  {1, 600000, 1, 4000}, {1, 200000, 1, 1500}};
  const DLDataType types[][4] = {{FLOAT32, FLOAT32, INT32, UINT32},
                                 {FLOAT64, FLOAT64, INT64, UINT64},
                                 {FLOAT16, BFLOAT16, INT16, UINT16},
                                 {UINT8, INT8, UINT8, INT8}};
  Random random = {9};
  for (int i = 0; i < 4 * LENGTH(shapes); ++i) {
    const int64_t* shape = shapes[i / 4];
    check(job_of(PICK(&random, types[i % 4]), shape[0], shape[1], shape[2], shape[3]),
          (KeyKind)below(&random, KEY_KINDS), &random);
  }
}

/* Keys that defeat the first guesses. Periodic ones bring all the best to a few threads, whose
 * minima then give no useful bound. Sparse ones end in ties. An outlier puts the rest in one bin.
 */
static void check_uneven_keys(DLDataType dtype, int64_t length, int64_t k, Random* random) {
  SortJob job = job_of(dtype, 6, length, 1, k);
  job.options.descending = 1;
  for (int64_t i = 0; i < length; ++i) {
    const double noise = uniform(random, 0, 1);
    const double of_rows[6] = {noise + (double)(i % 1024),
                               noise + (double)(i % 4096 < 100),
                               noise * (double)length < (double)k / 2 ? noise : 0,
                               i == 7 ? INFINITY : 1 + noise / 1000,
                               i < k / 2 ? noise : -INFINITY,
                               floor((double)i / 50)};
    for (int row = 0; row < LENGTH(of_rows); ++row) {
      job.bits[row * length + i] = bits_of(dtype, representable(dtype, of_rows[row]));
    }
  }
  assert_sort_gives(&job, NULL);
  sort_job_free(&job);
}

TEST(selection_of_uneven_keys) {
  const int64_t sizes[][2] = {{1000, 20}, {15000, 200}, {24000, 1500}, {200000, 300}};
  Random random = {10};
  for (int i = 0; i < LENGTH(sizes); ++i) {
    check_uneven_keys(FLOAT32, sizes[i][0], sizes[i][1], &random);
    check_uneven_keys(FLOAT64, sizes[i][0], sizes[i][1], &random);
  }
}

/* On chip, in one tile of digits, in a few, in many, and with transposes. */
TEST(narrow_keys) {
  const int64_t shapes[][3] = {{70, 2048, 1},  {70, 2049, 1}, {40, 4096, 1},  {40, 4097, 1},
                               {9, 17408, 1},  {9, 17409, 1}, {1, 140001, 1}, {2, 20000, 2},
                               {1, 18000, 33}, {3, 5000, 19}, {1, 1500, 200}, {1, 7000, 5},
                               {1, 7001, 5},   {200, 256, 1}, {200, 257, 1},  {1, 12000, 1},
                               {1, 12001, 1},  {2, 32768, 1}, {2, 32769, 1}};
  const DLDataType types[][4] = {{UINT8, INT8, UINT8, INT8}, {FLOAT16, BFLOAT16, INT16, UINT16}};
  Random random = {11};
  for (int i = 0; i < 4 * LENGTH(shapes); ++i) {
    const int64_t* shape = shapes[i / 4];
    const int64_t k = i % 4 < 2 ? CULL_NO_LIMIT : shape[1] / 3;
    check(job_of(PICK(&random, types[i % 2]), shape[0], shape[1], shape[2], k),
          i % 4 < 2 ? ANY_BITS : (KeyKind)below(&random, KEY_KINDS), &random);
  }
}

/* On both sides of the sizes from which they are transposed, and with several lines of rows. */
TEST(long_inner_axes) {
  const int64_t shapes[][4] = {{1, 2048, 130, 2048}, {1, 2049, 130, 2049},  {1, 6756, 37, 6756},
                               {1, 6757, 37, 6757},  {1, 18001, 17, 18001}, {1, 250000, 4, 250000},
                               {3, 30000, 7, 28000}};
  Random random = {13};
  for (int i = 0; i < LENGTH(shapes); ++i) {
    check_dense(FLOAT32, INT64, shapes[i], ANY_BITS, &random);
    check_dense(FLOAT64, FLOAT32, shapes[i], EXTREMES, &random);
    check_any_keys(shapes[i][0], shapes[i][1], shapes[i][2], shapes[i][3], &random);
  }
}

static void check_wide_keys(const int64_t shape[4], Random* random) {
  check(job_of(FLOAT32, shape[0], shape[1], shape[2], shape[3]), SPREAD, random);
  check(job_of(INT64, shape[0], shape[1], shape[2], shape[3]), CROWDED, random);
}

/* These three reach every kind of kernel, and are small enough for a race checker. */
TEST(each_path_once_of_sorting) {
  const int64_t shapes[][4] = {{300, 4, 1, 4},     {1, 40, 300, 40},   {140, 700, 1, 700},
                               {1, 3000, 1, 3000}, {4, 9000, 1, 9000}, {1, 750000, 1, 200000}};
  Random random = {7};
  for (int i = 0; i < LENGTH(shapes); ++i) check_wide_keys(shapes[i], &random);
}

TEST(each_path_once_of_selection) {
  const int64_t shapes[][4] = {{40, 1000, 1, 5}, {2, 20000, 1, 600},   {1, 270000, 1, 30},
                               {1, 3000, 5, 9},  {1, 140000, 1, 3000}, {1, 70000, 1, 4100}};
  const int64_t narrow[][4] = {{2, 40000, 1, 30}, {1, 3000, 5, 9}, {40, 1000, 1, 5}};
  Random random = {14};
  for (int i = 0; i < LENGTH(shapes); ++i) check_wide_keys(shapes[i], &random);
  for (int i = 0; i < LENGTH(narrow); ++i) {
    check_dense(FLOAT16, INT64, narrow[i], SPREAD, &random);
    check_dense(UINT8, INT32, narrow[i], ANY_BITS, &random);
  }
  check_uneven_keys(FLOAT32, 24000, 1500, &random);
}

TEST(each_path_once_of_digits_and_transposes) {
  const int64_t narrow[][4] = {{40, 800, 1, 800}, {2, 25000, 1, 25000}, {1, 43000, 7, 43000}};
  const int64_t wide[4] = {1, 2100, 120, 2100};
  Random random = {15};
  for (int i = 0; i < LENGTH(narrow); ++i) {
    check_dense(FLOAT16, INT64, narrow[i], SPREAD, &random);
    check_dense(UINT8, INT32, narrow[i], ANY_BITS, &random);
  }
  check_dense(FLOAT32, INT32, wide, SPREAD, &random);
  check_dense(INT64, INT32, wide, ANY_BITS, &random);
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_rank_and_axis),
      cmocka_unit_test(every_short_length),
      cmocka_unit_test(lengths_around_each_switch),
      cmocka_unit_test(long_rows),
      cmocka_unit_test(more_rows_than_a_grid_axis_holds),
      cmocka_unit_test(selection_on_every_kind_of_keys),
      cmocka_unit_test(selection_of_thousands),
      cmocka_unit_test(selection_by_one_block),
      cmocka_unit_test(selection_of_uneven_keys),
      cmocka_unit_test(every_size_of_tile),
      cmocka_unit_test(narrow_keys),
      cmocka_unit_test(long_inner_axes),
      cmocka_unit_test(each_path_once_of_sorting),
      cmocka_unit_test(each_path_once_of_selection),
      cmocka_unit_test(each_path_once_of_digits_and_transposes),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

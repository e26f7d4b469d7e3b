/* Seeded regions, in both passes: against the oracle, in every layout, and against the CPU. */
#include <math.h>
#include <stdlib.h>

#include "boxes/regions.h"
#include "roi_align/oracle.h"
#include "stress/cases.h"
#include "support/held.h"

static const RoiLayouts PLAIN = {DENSE, DENSE, DENSE};

static double* draw_values(int64_t count, DLDataType dtype, Random* random) {
  /* A mean of 0 would hide a wrong sum of weights, and a maximum needs maps that are negative. */
  const double means[] = {0, 0.5, 1, -1.5};
  const double mean = PICK(random, means);
  double* values = held_doubles(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = representable(dtype, mean + uniform(random, -1, 1));
  return values;
}

static double draw_image(const RoiJob* j, DLDataType dtype, int may_be_bad, Random* random) {
  const double bad[] = {-1,  (double)j->images, 100,      0x1p32, -0x1p32, 1e30,
                        NAN, INFINITY,          -INFINITY};
  return fitted_to(dtype, may_be_bad && below(random, 5) == 0 ? PICK(random, bad)
                                                              : below(random, (int)j->images));
}

static int by_value(const void* left, const void* right) {
  const double a = *(const double*)left, b = *(const double*)right;
  return (a > b) - (a < b);
}

static void draw_images(RoiJob* j, int may_be_bad, Random* random) {
  if (j->form == IN_FIRST_COLUMN) {
    for (int64_t k = 0; k < j->regions; ++k)
      j->rois[5 * k] = draw_image(j, j->roi_type, may_be_bad, random);
  } else if (j->form == BY_BATCH_INDICES) {
    j->integers = held_doubles(j->regions);
    for (int64_t k = 0; k < j->regions; ++k)
      j->integers[k] = draw_image(j, j->integer_type, may_be_bad, random);
  } else if (j->form == BY_IMAGE_ENDS) {
    j->integers = held_doubles(j->images);
    for (int64_t i = 0; i < j->images; ++i) {
      j->integers[i] = i == 0 && !may_be_bad ? fitted_to(j->integer_type, (double)j->regions)
                                             : draw_count(j->regions, j->integer_type, random);
    }
    qsort(j->integers, (size_t)j->images, sizeof(double), by_value);
  } else if (j->form == PADDED && may_be_bad) {
    j->integers = held_doubles(j->images);
    for (int64_t i = 0; i < j->images; ++i)
      j->integers[i] = draw_count(j->regions / j->images, j->integer_type, random);
  }
}

/* Rounding may put such a region on either of two levels. */
static int is_between_levels(const RoiJob* j, const double* corners) {
  for (int level = 1; level < j->level_count; ++level) {
    const double size = size_for_level(j, corners, level);
    if (size != 1 && fabs(size - 1) < 1e-5) return 1;
  }
  return 0;
}

static void draw_inputs(RoiJob* j, RegionKind kind, Random* random) {
  for (int i = 0; i < j->level_count; ++i)
    j->levels[i].values = draw_values(roi_map_elements(j, i), j->dtype, random);
  j->gradients = draw_values(roi_bin_elements(j), j->dtype, random);
  j->rois = held_doubles(5 * j->regions);
  const double scale = j->options.spatial_scales[0];
  for (int64_t k = 0; k < j->regions; ++k) {
    double* corners = roi_corners(j, k);
    draw_region(kind, (double)j->levels[0].columns / scale, (double)j->levels[0].rows / scale,
                j->roi_type, random, corners);
    /* Digits that float32 lacks, which only a float64 map may see. */
    if (j->dtype.bits == 64 && j->roi_type.code == kDLFloat && j->roi_type.bits == 64 && k % 2) {
      for (int i = 0; i < 4; ++i) corners[i] *= 1 + 0x1p-30;
    }
    if (is_between_levels(j, corners)) corners[2] = corners[0];
  }
  draw_images(j, kind == ODD_REGIONS, random);
}

/* Each level is half the one before, and the middle ones suit regions of a few cells. */
static void add_levels(RoiJob* j, int count) {
  j->is_list = 1, j->level_count = count;
  j->options.canonical_size = 12, j->options.canonical_level = 3;
  for (int i = 1; i < count; ++i) {
    j->levels[i] =
        (RoiLevel){(j->levels[i - 1].rows + 1) / 2, (j->levels[i - 1].columns + 1) / 2, NULL};
    j->options.spatial_scales[i] = j->options.spatial_scales[i - 1] / 2;
  }
}

/* The first layouts run first, since the stress run repeats a pass's first call. */
static void check_pass(const RoiJob* job, Pass pass, const RoiLayouts* layouts, int count) {
  const double* first = run_roi_job(job, pass, layouts[0], 2);
  assert_roi_result_follows_the_header(job, pass, first);
  for (int i = 1; i < count; ++i) {
    assert_same_roi_result(job, pass, run_roi_job(job, pass, layouts[i], 1), first,
                           "another layout");
  }
  if (device.device_type == kDLCPU) return;
  switch_to_cpu();
  const double* on_cpu = run_roi_job(job, pass, PLAIN, 1);
  switch_back();
  assert_same_roi_result(job, pass, first, on_cpu, "the GPU");
}

static void check_all_passes(RoiJob* job, const RoiLayouts* layouts, int count) {
  check_pass(job, FORWARD, layouts, count);
  check_pass(job, BACKWARD, layouts, count);
  job->options.reduction = CULL_POOL_MAX;
  check_pass(job, FORWARD, layouts, count);
  release_all();
}

static void plant_oddities(double* values, int64_t count, Random* random) {
  const double oddities[] = {NAN, NAN, INFINITY, -INFINITY, 0, -0.0};
  for (int64_t left = count == 0 ? 0 : 1 + count / 60; left > 0; --left) {
    const int at = below(random, (int)count);
    values[at] = PICK(random, oddities);
  }
}

static void choose_options(cull_roi_align_options* options, int most, Random* random) {
  const int64_t ratios[] = {0, 0, 0, -1, INT64_MIN, 1, 2, 2, 2, 3, 4, 7};
  const double scales[] = {1, 1, 0.5, 0.25, 0.0625, 0.3, 2};
  options->output_height = 1 + below(random, most > 50 ? 8 : 4);
  options->output_width =
      below(random, 2) ? options->output_height : 1 + below(random, most > 50 ? 17 : 5);
  options->sampling_ratio = PICK(random, ratios);
  options->spatial_scales[0] = PICK(random, scales);
  options->aligned = below(random, 2);
  options->reduction = below(random, 4) ? CULL_POOL_AVERAGE : CULL_POOL_MAX;
}

static RoiJob any_job(int most, Random* random) {
  const int64_t many_channels[] = {0, 8, 8, 16, 17, 24, 36};
  const int side = 2 * (int)sqrt(most < 400 ? most : 400);
  RoiJob j = roi_job_new(below(random, 30) ? 1 + below(random, 3) : 0, 0, 0, 0, 0);
  j.channels = below(random, 4) ? 1 + below(random, 5) : PICK(random, many_channels);
  j.levels[0].rows = below(random, 50) ? 1 + below(random, side) : 0;
  j.levels[0].columns = below(random, 50) ? 1 + below(random, side) : 0;
  j.regions = below(random, below(random, 8) ? 9 : 10 + most / 20);
  j.form = (RoiForm)below(random, ROI_FORMS);
  if (j.form == ONE_IMAGE) j.images = 1;
  if (j.form == PADDED) j.regions = (j.regions + 1) / 2 * j.images;
  j.dtype = any_float_type(random);
  j.roi_type = below(random, 2) ? j.dtype : any_real_type(random);
  j.integer_type = any_integer_type(random);
  choose_options(&j.options, most, random);
  if (below(random, 3) == 0)
    add_levels(&j, 1 + below(random, below(random, 4) ? 4 : CULL_MAX_LEVELS));
  const RegionKind kind = below(random, 3) ? (RegionKind)below(random, REGION_KINDS) : ODD_REGIONS;
  draw_inputs(&j, kind, random);
  if (below(random, 5) == 0) {
    for (int i = 0; i < j.level_count; ++i)
      plant_oddities(j.levels[i].values, roi_map_elements(&j, i), random);
    plant_oddities(j.gradients, roi_bin_elements(&j), random);
  }
  return j;
}

void random_roi_align_case(Random* random, int most) {
  const Layout choices[] = {
      DENSE,     DENSE,  DENSE,   CHANNELS_LAST, CHANNELS_LAST,         CHANNELS_LAST,
      SCATTERED, PINNED, SHIFTED, CROPPED,       CHANNELS_LAST_SHIFTED, CHANNELS_LAST_CROPPED};
  const RoiJob job = any_job(most, random);
  RoiLayouts layouts[] = {PLAIN, PLAIN};
  layouts[0].maps = PICK(random, choices);
  layouts[0].bins = below(random, 2) ? layouts[0].maps : PICK(random, choices);
  layouts[0].others = below(random, 4) ? DENSE : SCATTERED;
  check_pass(&job, FORWARD, layouts, LENGTH(layouts));
  if (job.options.reduction == CULL_POOL_AVERAGE)
    check_pass(&job, BACKWARD, layouts, LENGTH(layouts));
  release_all();
}

TEST(random_regions) {
  Random random = {1};
  for (int i = 0; i < 1000; ++i) random_roi_align_case(&random, i % 16 ? 24 + i % 2 * 46 : 1000);
}

typedef struct {
  int64_t channels, rows, columns, regions, output_height, output_width, sampling_ratio;
  int levels;
  RegionKind kind;
} Size;

static void check_size(const Size* s, DLDataType dtype, const RoiLayouts* layouts, int count,
                       Random* random) {
  RoiJob job = roi_job_new(s->regions > 3 ? 2 : 1, s->channels, s->rows, s->columns, s->regions);
  job.dtype = dtype;
  job.options.output_height = s->output_height, job.options.output_width = s->output_width;
  job.options.sampling_ratio = s->sampling_ratio;
  job.options.spatial_scales[0] = 0.25;
  job.options.aligned = below(random, 2);
  job.form = (RoiForm)below(random, ROI_FORMS);
  if (job.form == ONE_IMAGE && job.images > 1) job.form = IN_FIRST_COLUMN;
  if (job.form == PADDED && job.regions % job.images != 0) job.form = BY_IMAGE_ENDS;
  if (s->levels > 1) add_levels(&job, s->levels);
  draw_inputs(&job, s->kind, random);
  check_all_passes(&job, layouts, count);
}

static const RoiLayouts EVERY_LAYOUT[] = {{DENSE, DENSE, DENSE},
                                          {CHANNELS_LAST, CHANNELS_LAST, DENSE},
                                          {CHANNELS_LAST, DENSE, DENSE},
                                          {DENSE, CHANNELS_LAST, DENSE},
                                          {SCATTERED, SCATTERED, SCATTERED},
                                          {CHANNELS_LAST_SHIFTED, CHANNELS_LAST_SHIFTED, SHIFTED},
                                          {CHANNELS_LAST_CROPPED, CROPPED, DENSE},
                                          {SHIFTED, SHIFTED, DENSE}};
enum { MAIN_LAYOUTS = 2 };

TEST(each_path_once) {
  const Size sizes[] = {
      {1, 13, 17, 30, 7, 7, 2, 1, ODD_REGIONS},    {3, 20, 24, 4, 14, 14, 0, 1, PLAIN_REGIONS},
      {4, 16, 16, 12, 7, 7, 2, 4, PLAIN_REGIONS},  {6, 9, 11, 2, 3, 40, 3, 1, LARGE_REGIONS},
      {8, 12, 7, 1, 70, 5, 1, 1, FILLING_REGIONS}, {40, 8, 9, 4, 7, 7, 0, 2, LARGE_REGIONS},
      {72, 6, 8, 2, 7, 7, 2, 1, PLAIN_REGIONS},    {260, 4, 5, 4, 1, 1, 5, 1, PLAIN_REGIONS},
      {1, 2, 9, 1, 1, 7500, 1, 1, FILLING_REGIONS}};
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  Random random = {2};
  for (int i = 0; i < LENGTH(sizes) * LENGTH(dtypes); ++i) {
    check_size(&sizes[i / LENGTH(dtypes)], dtypes[i % LENGTH(dtypes)], EVERY_LAYOUT,
               LENGTH(EVERY_LAYOUT), &random);
  }
}

static void check_sizes(const Size* sizes, int count, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, FLOAT32, BFLOAT16, FLOAT32, FLOAT64};
  for (int i = 0; i < count; ++i)
    check_size(&sizes[i], dtypes[i % LENGTH(dtypes)], EVERY_LAYOUT, MAIN_LAYOUTS, random);
}

TEST(each_path_once_with_many_samples) {
  const Size sizes[] = {
      {2, 2, 40000, 2, 2, 3, 0, 1, FILLING_REGIONS}, {8, 24, 300, 3, 7, 7, 0, 1, LARGE_REGIONS},
      {1, 5, 6, 1, 1, 1, 3000, 1, LARGE_REGIONS},    {8, 260, 20, 3, 7, 7, 2, 1, FILLING_REGIONS},
      {4, 120, 130, 2, 1, 1, 0, 1, FILLING_REGIONS}, {2, 9000, 2, 1, 2, 1, 0, 1, FILLING_REGIONS},
      {4, 3, 50, 2, 1, 2000, 2, 1, FILLING_REGIONS}, {4, 50, 3, 2, 2000, 1, 0, 1, FILLING_REGIONS},
      {8, 10, 10, 2, 2, 2, 40, 1, PLAIN_REGIONS}};
  check_sizes(sizes, LENGTH(sizes), &(Random){3});
}

TEST(each_path_once_with_many_regions) {
  const Size sizes[] = {{8, 40, 48, 3000, 2, 2, 2, 1, SMALL_REGIONS},
                        {8, 20, 20, 400, 3, 3, 2, 1, PILED_REGIONS},
                        {1, 30, 30, 21000, 1, 1, 0, 3, SMALL_REGIONS},
                        {3, 20, 20, 300, 7, 7, 0, 1, PILED_REGIONS},
                        {16, 30, 40, 8200, 1, 2, 1, 4, ODD_REGIONS}};
  check_sizes(sizes, LENGTH(sizes), &(Random){4});
}

/* In a large map with gaps, a GPU's backward pass takes columns of cells, or for one quad of
 * channels, large tiles. */
TEST(each_path_once_with_large_maps) {
  const Size sizes[] = {{5, 283, 285, 12, 7, 7, 2, 1, ODD_REGIONS},
                        {250, 50, 52, 6, 7, 7, 0, 1, PLAIN_REGIONS}};
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  const RoiLayouts with_gaps[] = {{CROPPED, DENSE, DENSE}, {CHANNELS_LAST_CROPPED, DENSE, DENSE}};
  Random random = {8};
  for (int i = 0; i < LENGTH(sizes) * LENGTH(dtypes); ++i) {
    check_size(&sizes[i / LENGTH(dtypes)], dtypes[i % LENGTH(dtypes)], with_gaps + i % 2, 1,
               &random);
  }
  const Size flat = {1, 401, 403, 12, 7, 7, 2, 1, ODD_REGIONS};
  check_size(&flat, FLOAT32, with_gaps, 1, &random);
}

/* A GPU's backward pass clears the first three maps, and marks the regions of the last two. */
TEST(each_path_once_in_stages) {
  const Size sizes[] = {
      {37, 61, 63, 24, 7, 7, 0, 3, PLAIN_REGIONS}, {1, 341, 343, 3, 9, 30, 1, 1, LARGE_REGIONS},
      {16, 40, 42, 14, 14, 14, 2, 1, ODD_REGIONS}, {9, 20, 22, 30, 5, 5, 2, 2, ODD_REGIONS},
      {5, 20, 22, 300, 3, 3, 1, 1, PILED_REGIONS}, {2, 9, 140, 290, 2, 2, 1, 2, ODD_REGIONS}};
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, FLOAT64, BFLOAT16, FLOAT32, FLOAT64};
  Random random = {9};
  for (int i = 0; i < LENGTH(sizes); ++i)
    check_size(&sizes[i], dtypes[i], EVERY_LAYOUT + i % 2, 1, &random);
}

TEST(each_path_once_with_nothing_to_read) {
  const Size sizes[] = {{8, 5, 6, 0, 2, 2, 2, 1, PLAIN_REGIONS},
                        {3, 5, 6, 0, 2, 2, 0, 3, PLAIN_REGIONS},
                        {0, 5, 6, 4, 2, 2, 2, 1, PLAIN_REGIONS},
                        {8, 0, 6, 4, 2, 2, 2, 1, PLAIN_REGIONS}};
  check_sizes(sizes, LENGTH(sizes), &(Random){5});
}

TEST(large_problems) {
  const Size sizes[] = {{64, 25, 38, 100, 7, 7, 2, 4, PLAIN_REGIONS},
                        {32, 50, 68, 30, 14, 14, 0, 1, PLAIN_REGIONS},
                        {70000, 2, 2, 2, 1, 1, 2, 1, PLAIN_REGIONS},
                        {1, 9, 9, 70000, 1, 1, 1, 1, PLAIN_REGIONS},
                        {1, 4, 9, 1, 1, 32768, 1, 1, FILLING_REGIONS},
                        {64, 90, 100, 2100, 2, 2, 2, 3, SMALL_REGIONS},
                        {132, 70, 67, 200, 3, 3, 1, 1, PILED_REGIONS},
                        {18, 150, 170, 40, 5, 9, 2, 4, ODD_REGIONS},
                        {7, 270, 290, 600, 3, 2, 2, 2, SMALL_REGIONS},
                        {3, 390, 400, 8, 112, 112, 1, 1, PLAIN_REGIONS},
                        {20, 30, 30, 1300, 7, 7, 2, 1, PLAIN_REGIONS},
                        {20, 40, 40, 600, 7, 7, 2, 1, PLAIN_REGIONS},
                        {24, 90, 90, 28, 5, 5, 2, 1, ODD_REGIONS},
                        {24, 90, 90, 30, 5, 5, 2, 1, ODD_REGIONS},
                        {2, 300, 300, 256, 5, 5, 2, 2, ODD_REGIONS},
                        {2, 300, 300, 258, 5, 5, 2, 2, ODD_REGIONS},
                        {1, 20, 20, 230, 300, 2, 0, 1, FILLING_REGIONS},
                        {130, 70, 72, 0, 2, 2, 2, 1, PLAIN_REGIONS}};
  check_sizes(sizes, LENGTH(sizes), &(Random){6});
}

/* A GPU's backward pass finds regions by 64 stripes a side, and by 32 groups of maps. */
TEST(many_regions_in_long_maps_and_many_images) {
  const struct {
    int images, rows, columns, regions, levels;
  } sizes[] = {
      {1, 700, 9, 257, 1}, {2, 9, 1100, 8193, 1}, {70, 6, 7, 900, 1}, {13, 129, 24, 700, 3}};
  Random random = {10};
  for (int i = 0; i < 2 * LENGTH(sizes); ++i) {
    RoiJob job = roi_job_new(sizes[i / 2].images, 2, sizes[i / 2].rows, sizes[i / 2].columns,
                             sizes[i / 2].regions);
    job.options.output_height = 2, job.options.output_width = 3;
    job.options.sampling_ratio = 1;
    job.form = IN_FIRST_COLUMN;
    if (sizes[i / 2].levels > 1) add_levels(&job, sizes[i / 2].levels);
    draw_inputs(&job, i % 2 ? ODD_REGIONS : SMALL_REGIONS, &random);
    check_pass(&job, BACKWARD, EVERY_LAYOUT, 1);
    release_all();
  }
}

static double dot(const double* a, const double* b, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

/* This needs no oracle: <forward(maps), gradients> = <maps, backward(gradients)>. */
TEST(backward_is_the_adjoint_of_forward) {
  Random random = {7};
  for (int i = 0; i < 100; ++i) {
    RoiJob job = roi_job_new(2, 3, 14, 19, 10);
    job.dtype = FLOAT64;
    choose_options(&job.options, 70, &random);
    job.options.reduction = CULL_POOL_AVERAGE;
    add_levels(&job, 1 + i % 4);
    draw_inputs(&job, (RegionKind)(i % REGION_KINDS), &random);
    double difference =
        dot(run_roi_job(&job, FORWARD, PLAIN, 1), job.gradients, roi_bin_elements(&job));
    const double* gradients = run_roi_job(&job, BACKWARD, PLAIN, 1);
    for (int level = 0; level < job.level_count; gradients += roi_map_elements(&job, level++)) {
      difference -= dot(job.levels[level].values, gradients, roi_map_elements(&job, level));
    }
    assert_true(fabs(difference) < 1e-12 * (double)roi_bin_elements(&job));
    release_all();
  }
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(each_path_once_with_many_samples),
      cmocka_unit_test(each_path_once_with_many_regions),
      cmocka_unit_test(each_path_once_with_large_maps),
      cmocka_unit_test(each_path_once_in_stages),
      cmocka_unit_test(each_path_once_with_nothing_to_read),
      cmocka_unit_test(random_regions),
      cmocka_unit_test(large_problems),
      cmocka_unit_test(many_regions_in_long_maps_and_many_images),
      cmocka_unit_test(backward_is_the_adjoint_of_forward),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

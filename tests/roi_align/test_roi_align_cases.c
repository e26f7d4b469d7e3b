/* Regions whose results are known. */
#include <math.h>
#include <string.h>

#include "roi_align/job.h"
#include "support/held.h"

static void assert_gives(const RoiJob* job, Pass pass, const double* expected) {
  for (int i = 0; i < 2; ++i) {
    const Layout layout = i == 0 ? DENSE : CHANNELS_LAST;
    const double* got = run_roi_job(job, pass, (RoiLayouts){layout, layout, DENSE}, 1);
    assert_same_roi_result(job, pass, got, expected, "the library");
  }
}

/* One aligned region of a 4 x 4 map of 10 * row + column. */
static RoiJob ramp_job(int64_t sampling_ratio) {
  RoiJob job = roi_job_new(1, 1, 4, 4, 1);
  job.form = ONE_IMAGE;
  job.options.sampling_ratio = sampling_ratio, job.options.aligned = 1;
  double* next = job.levels[0].values = held_doubles(16);
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) *next++ = 10 * row + column;
  }
  return job;
}

static void assert_region_gives(RoiJob job, double* corners, double expected) {
  job.rois = corners;
  assert_gives(&job, FORWARD, &expected);
}

TEST(a_small_region_is_widened_only_if_not_aligned) {
  RoiJob job = ramp_job(2);
  assert_region_gives(job, VALUES(1, 1, 1.5, 1.5), 8.25);
  job.options.aligned = 0;
  assert_region_gives(job, VALUES(1, 1, 1.5, 1.5), 16.5);
  assert_region_gives(job, VALUES(1, 1, 0, 0), 16.5);
  release_all();
}

TEST(an_empty_or_flipped_region_has_samples_only_if_their_number_is_fixed) {
  assert_region_gives(ramp_job(2), VALUES(2, 2, 2, 2), 16.5);
  assert_region_gives(ramp_job(2), VALUES(3, 3, 1, 1), 16.5);
  assert_region_gives(ramp_job(0), VALUES(2, 2, 2, 2), 0);
  assert_region_gives(ramp_job(0), VALUES(3, 3, 1, 1), 0);
  release_all();
}

TEST(samples_reach_one_cell_past_the_centres) {
  const RoiJob job = ramp_job(1);
  assert_region_gives(job, VALUES(-0.5, 1.5, -0.5, 1.5), 10);
  assert_region_gives(job, VALUES(-0.501, 1.5, -0.501, 1.5), 0);
  assert_region_gives(job, VALUES(4.5, 4.5, 4.5, 4.5), 33);
  assert_region_gives(job, VALUES(4.5, 4.501, 4.5, 4.501), 0);
  release_all();
}

TEST(a_corner_too_far_away_gives_zeros) {
  RoiJob job = ramp_job(1);
  job.options.aligned = 0;
  assert_region_gives(job, VALUES(-0x1p22, 0, 0x1p22, 2), 10);
  assert_region_gives(job, VALUES(-0x1p22 - 2, 0, 0x1p22 + 2, 2), 0);
  assert_region_gives(job, VALUES(0, 0, 2, NAN), 0);
  assert_region_gives(job, VALUES(0, 0, -INFINITY, 2), 0);
  job.options.spatial_scales[0] = 0.25;
  assert_region_gives(job, VALUES(-0x1p24, 0, 0x1p24, 8), 10);
  release_all();
}

/* Of 2^44 samples, 16 lie on the map, each on a cell's centre. */
TEST(a_vast_region_costs_no_more_than_the_map) {
  RoiJob job = ramp_job(0);
  double corners[] = {-0x1p21, -0x1p21, 0x1p21, 0x1p21};
  /* The samples at -1 and 4 repeat the edges. */
  assert_region_gives(job, corners, 36 * 16.5 * 0x1p-44);
  job.options.reduction = CULL_POOL_MAX;
  assert_region_gives(job, corners, 33);
  release_all();
}

TEST(a_maximum_is_of_weighted_corners) {
  RoiJob job = ramp_job(1);
  job.options.reduction = CULL_POOL_MAX;
  assert_region_gives(job, VALUES(1, 1, 3, 3), 22 * 0.25);
  job.levels[0].values[2 * 4 + 2] = NAN;
  assert_region_gives(job, VALUES(1, 1, 3, 3), 21 * 0.25);
  fill(job.levels[0].values, 16, -8);
  assert_region_gives(job, VALUES(1, 1, 3, 3), -2);
  assert_region_gives(job, VALUES(1, 1, 2, 2), 0);
  release_all();
}

TEST(a_cell_of_no_weight_is_never_reached) {
  RoiJob job = ramp_job(1);
  fill(job.levels[0].values, 16, NAN);
  job.levels[0].values[4 + 2] = 7;
  job.rois = VALUES(2, 1, 3, 2);
  assert_gives(&job, FORWARD, VALUES(7));
  job.gradients = VALUES(INFINITY);
  assert_gives(&job, BACKWARD, VALUES(0, 0, 0, 0, 0, 0, INFINITY, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  release_all();
}

/* In the other order, or in pairs, the small gradients would not be lost. */
TEST(a_cell_adds_its_gradients_in_the_order_of_the_regions) {
  enum { REGIONS = 3000 };
  RoiJob job = roi_job_new(1, 1, 1, 1, REGIONS);
  job.form = ONE_IMAGE;
  job.rois = held_doubles(4 * (int64_t)REGIONS);
  job.gradients = held_doubles(REGIONS);
  fill(job.gradients, REGIONS, 0.5);
  job.gradients[0] = 0x1p24;
  assert_gives(&job, BACKWARD, VALUES(0x1p24));
  release_all();
}

TEST(a_region_takes_the_level_of_its_size) {
  const double sizes[][3] = {{1, 1, 1},        {111.99, 112, 1}, {112, 112, 2}, {56, 224, 2},
                             {223.99, 224, 2}, {224, 224, 3},    {448, 112, 3}, {447.9, 448, 3},
                             {448, 448, 4},    {2000, 2000, 4},  {0, 500, 1},   {-224, -224, 3},
                             {-224, 224, 0}};
  RoiJob job = roi_job_new(1, 1, 1, 1, LENGTH(sizes));
  job.form = ONE_IMAGE, job.is_list = 1, job.level_count = 4;
  job.options.sampling_ratio = 1, job.options.aligned = 1;
  for (int i = 0; i < job.level_count; ++i) {
    job.levels[i] = (RoiLevel){1, 1, held_doubles(1)};
    job.levels[i].values[0] = i + 1;
    job.options.spatial_scales[i] = ldexp(0.25, -i);
  }
  job.rois = held_doubles(4 * job.regions);
  double* expected = held_doubles(job.regions);
  for (int k = 0; k < job.regions; ++k) {
    const double x = sizes[k][0] / 2, y = sizes[k][1] / 2;
    memcpy(roi_corners(&job, k), VALUES(-x, -y, x, y), 4 * sizeof(double));
    expected[k] = sizes[k][2];
  }
  assert_gives(&job, FORWARD, expected);
  job.dtype = job.roi_type = FLOAT64;
  assert_gives(&job, FORWARD, expected);
  release_all();
}

/* Three images of one cell, which hold 1, 2 and 3, and six regions. */
static RoiJob images_job(RoiForm form, double* integers) {
  RoiJob job = roi_job_new(3, 1, 1, 1, 6);
  job.form = form, job.integers = integers;
  job.levels[0].values = held_doubles(3);
  for (int i = 0; i < 3; ++i) job.levels[0].values[i] = i + 1;
  job.rois = held_doubles(5 * job.regions);
  return job;
}

TEST(each_form_names_the_image) {
  RoiJob job = images_job(IN_FIRST_COLUMN, NULL);
  const double images[] = {2, -1, 0, 3, NAN, 1};
  for (int64_t k = 0; k < job.regions; ++k) job.rois[5 * k] = images[k];
  assert_gives(&job, FORWARD, VALUES(3, 0, 1, 0, 0, 2));
  job = images_job(BY_BATCH_INDICES, VALUES(2, -1, 0, 3, 0x1p32, 1));
  assert_gives(&job, FORWARD, VALUES(3, 0, 1, 0, 0, 2));
  job = images_job(BY_IMAGE_ENDS, VALUES(2, 2, 5));
  assert_gives(&job, FORWARD, VALUES(1, 1, 3, 3, 3, 0));
  job = images_job(PADDED, NULL);
  assert_gives(&job, FORWARD, VALUES(1, 1, 2, 2, 3, 3));
  job = images_job(PADDED, VALUES(1, -4, 0x1p32));
  assert_gives(&job, FORWARD, VALUES(1, 0, 0, 0, 3, 3));
  release_all();
}

/* The header does not say which image a region then gets, but both passes and devices agree. */
TEST(image_ends_that_fall_are_harmless) {
  double junk[][3] = {{5, 1, 3}, {6, 0, 0}, {0x1p40, -0x1p40, 4}, {2, 9, -1}, {-1, -2, -3}};
  for (int i = 0; i < LENGTH(junk); ++i) {
    RoiJob job = images_job(BY_IMAGE_ENDS, junk[i]);
    job.gradients = VALUES(1, 2, 4, 8, 16, 32);
    switch_to_cpu();
    const double* images = run_roi_job(&job, FORWARD, (RoiLayouts){DENSE, DENSE, DENSE}, 1);
    switch_back();
    double sums[4] = {0};
    for (int k = 0; k < job.regions; ++k) {
      assert_true(images[k] == 0 || images[k] == 1 || images[k] == 2 || images[k] == 3);
      sums[(int)images[k]] += job.gradients[k];
    }
    assert_gives(&job, FORWARD, images);
    assert_gives(&job, BACKWARD, &sums[1]);
  }
  release_all();
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_small_region_is_widened_only_if_not_aligned),
      cmocka_unit_test(an_empty_or_flipped_region_has_samples_only_if_their_number_is_fixed),
      cmocka_unit_test(samples_reach_one_cell_past_the_centres),
      cmocka_unit_test(a_corner_too_far_away_gives_zeros),
      cmocka_unit_test(a_vast_region_costs_no_more_than_the_map),
      cmocka_unit_test(a_maximum_is_of_weighted_corners),
      cmocka_unit_test(a_cell_of_no_weight_is_never_reached),
      cmocka_unit_test(a_cell_adds_its_gradients_in_the_order_of_the_regions),
      cmocka_unit_test(a_region_takes_the_level_of_its_size),
      cmocka_unit_test(each_form_names_the_image),
      cmocka_unit_test(image_ends_that_fall_are_harmless),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

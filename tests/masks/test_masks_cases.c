/* Masks whose pixels are known, drawn with # for a pixel that is set. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "masks/oracle.h"
#include "support/held.h"

/* One detection on a 4 x 4 image, whose one source has this value everywhere. */
static MaskJob constant_job(int is_paste, int64_t side, double value) {
  const MaskJob job = {is_paste,
                       1,
                       1,
                       4,
                       4,
                       1,
                       side,
                       side,
                       .threshold = is_paste ? 0.5 : 0,
                       .dtype = FLOAT32,
                       .coefficient_type = FLOAT32,
                       .box_type = FLOAT32,
                       .count_type = INT32,
                       .frame_type = FLOAT32,
                       .sources = held_doubles(side * side),
                       .coefficients = held_doubles(1),
                       .boxes = held_doubles(4)};
  fill(job.sources, side * side, value);
  job.coefficients[0] = 1;
  job.boxes[2] = job.boxes[3] = 4;
  return job;
}

/* Spaces part the rows. Every format is checked. */
static void assert_draws(const MaskJob* job, const char* picture) {
  uint64_t* dense = allocate(strlen(picture), sizeof *dense);
  int64_t pixels = 0;
  for (; *picture; ++picture) {
    if (*picture != ' ') dense[pixels++] = *picture == '#';
  }
  assert_int_equal(pixels, job->images * job->detections * job->height * job->width);
  for (MaskForm form = {0}; form.format <= CULL_MASKS_LABELS; ++form.format) {
    uint64_t* got = run_mask_job(job, &form);
    assert_same_masks(job, form.format, got, dense);
    free(got);
  }
  free(dense);
}

static void assert_box_draws(MaskJob job, double* box, const char* picture) {
  job.boxes = box;
  assert_draws(&job, picture);
}

static const char* const NONE = ".... .... .... ....";
static const char* const ALL = "#### #### #### ####";

TEST(a_box_past_the_edge_is_cut) {
  MaskJob job = constant_job(0, 4, 2);
  job.threshold = -0.8;
  assert_box_draws(job, VALUES(-1, -1, 2, 2), "##.. ##.. .... ....");
  assert_box_draws(job, VALUES(3, 2, 9, 9), ".... .... ...# ...#");
  assert_box_draws(job, VALUES(1, -INFINITY, INFINITY, 1), ".### .... .... ....");
  assert_box_draws(job, VALUES(-3e38, -3e38, 3e38, 3e38), ALL);
  release_all();
}

TEST(a_box_holds_its_first_edge_and_not_its_last) {
  const MaskJob job = constant_job(0, 2, 1);
  assert_box_draws(job, VALUES(1, 1, 3, 2), ".... .##. .... ....");
  assert_box_draws(job, VALUES(1.001, 0.999, 3.001, 2.001), ".... ..## ..## ....");
  assert_box_draws(job, VALUES(1.1, 0, 1.9, 4), NONE);
  assert_box_draws(job, VALUES(2, 0, 2, 4), NONE);
  assert_box_draws(job, VALUES(3, 3, 1, 1), NONE);
  assert_box_draws(job, VALUES(4, 0, 8, 4), NONE);
  for (int i = 0; i < 4; ++i) {
    double box[] = {0, 0, 4, 4};
    box[i] = NAN;
    assert_box_draws(job, box, NONE);
  }
  release_all();
}

TEST(a_float64_edge_is_not_rounded_across_a_pixel) {
  MaskJob job = constant_job(0, 2, 1);
  job.box_type = FLOAT64;
  assert_box_draws(job, VALUES(1 + 1e-12, 0, 3 + 1e-12, 1e-300), "..## .... .... ....");
  release_all();
}

TEST(a_mix_at_the_threshold_is_not_set) {
  MaskJob job = constant_job(0, 4, 0.5);
  job.threshold = 0.5;
  assert_draws(&job, NONE);
  job.threshold = 0.5 - 0x1p-20;
  assert_draws(&job, ALL);
  job.prototypes = 0, job.threshold = 0;
  assert_draws(&job, NONE);
  job.threshold = -0x1p-20;
  assert_draws(&job, ALL);
  release_all();
}

TEST(a_nan_or_an_infinite_frame_sets_nothing) {
  MaskJob job = constant_job(0, 2, NAN);
  job.threshold = -INFINITY;
  assert_draws(&job, NONE);
  job = constant_job(0, 2, 1);
  job.scale = VALUES(1, NAN);
  assert_draws(&job, NONE);
  job.scale = NULL, job.offset = VALUES(NAN, 0);
  assert_draws(&job, NONE);
  job.offset = VALUES(0, INFINITY);
  assert_draws(&job, NONE);
  job.offset = NULL, job.coefficients[0] = NAN;
  assert_draws(&job, NONE);
  release_all();
}

/* The mix is 0, 1, 3 and 4 along a row, as half-pixel centres and clamped edges give it. */
TEST(prototypes_are_sampled_where_the_frame_says) {
  MaskJob job = constant_job(0, 2, 0);
  job.sources = VALUES(0, 4, 0, 4);
  job.threshold = 0.9;
  assert_draws(&job, ".### .### .### .###");
  job.threshold = 3.9;
  assert_draws(&job, "...# ...# ...# ...#");
  job.offset = VALUES(1, 0);
  assert_draws(&job, "..## ..## ..## ..##");
  job.scale = VALUES(-1, 1), job.offset = VALUES(4, 0);
  assert_draws(&job, "#... #... #... #...");
  job.scale = VALUES(8, 1), job.offset = NULL, job.network_width = 16;
  assert_draws(&job, ".### .### .### .###");
  job.clip = VALUES(3, 1.5);
  assert_draws(&job, ".##. .##. .... ....");
  release_all();
}

TEST(the_formats_have_these_bytes) {
  MaskJob job = constant_job(0, 1, 1);
  job.detections = 3, job.height = 1, job.width = 10;
  job.coefficients = VALUES(1, 1, 1);
  job.boxes = VALUES(1, 0, 3, 1, 2, 0, 9, 1, 0, 0, 10, 1);
  job.counts = VALUES(2);
  MaskCall* bits = mask_call_new(&job, &(MaskForm){.format = CULL_MASKS_BITS});
  MaskCall* labels = mask_call_new(&job, &(MaskForm){.format = CULL_MASKS_LABELS});
  assert_ok(mask_call_run(bits));
  assert_ok(mask_call_run(labels));
  assert_holds(bits->tensors[OUT_MASKS], VALUES(0x60, 0, 0x3f, 0x80, 0, 0));
  assert_holds(labels->tensors[OUT_MASKS], VALUES(-1, 0, 0, 1, 1, 1, 1, 1, 1, -1));
  mask_call_free(bits);
  mask_call_free(labels);
  release_all();
}

/* A 2 x 2 mask doubles its box, so that (1, 1, 2, 2) covers the pixels from 0 to 2. */
TEST(a_small_mask_fades_into_its_border) {
  MaskJob job = constant_job(1, 2, 1);
  assert_box_draws(job, VALUES(1, 1, 2, 2), ".... .#.. .... ....");
  job.threshold = 0.1;
  assert_box_draws(job, VALUES(1, 1, 2, 2), ".#.. ###. .#.. ....");
  job.threshold = 0.01;
  assert_box_draws(job, VALUES(1, 1, 2, 2), "###. ###. ###. ....");
  release_all();
}

TEST(pasted_corners_are_rounded_toward_zero) {
  const MaskJob job = constant_job(1, 2, 1);
  assert_box_draws(job, VALUES(2, 1, 2, 1), ".... ..#. .... ....");
  assert_box_draws(job, VALUES(-0.5, -0.5, -0.5, -0.5), "#... .... .... ....");
  assert_box_draws(job, VALUES(2.6, 1.6, 2.5, 1.5), ".... ..#. .... ....");
  assert_box_draws(job, VALUES(-1e30, -1e30, 1e30, 1e30), ALL);
  release_all();
}

TEST(a_negative_threshold_sets_the_pixels_around_a_pasted_mask) {
  MaskJob job = constant_job(1, 2, -1);
  job.threshold = -0.5;
  assert_box_draws(job, VALUES(2, 1, 2, 1), "#### ##.# #### ####");
  assert_box_draws(job, VALUES(20, 20, 30, 30), ALL);
  assert_box_draws(job, VALUES(3, 0, 1, 4), NONE);
  assert_box_draws(job, VALUES(0, 0, NAN, 4), NONE);
  assert_box_draws(job, VALUES(0, 0, 4, INFINITY), NONE);
  job.counts = VALUES(0);
  assert_box_draws(job, VALUES(2, 1, 2, 1), NONE);
  release_all();
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_box_past_the_edge_is_cut),
      cmocka_unit_test(a_box_holds_its_first_edge_and_not_its_last),
      cmocka_unit_test(a_float64_edge_is_not_rounded_across_a_pixel),
      cmocka_unit_test(a_mix_at_the_threshold_is_not_set),
      cmocka_unit_test(a_nan_or_an_infinite_frame_sets_nothing),
      cmocka_unit_test(prototypes_are_sampled_where_the_frame_says),
      cmocka_unit_test(the_formats_have_these_bytes),
      cmocka_unit_test(a_small_mask_fades_into_its_border),
      cmocka_unit_test(pasted_corners_are_rounded_toward_zero),
      cmocka_unit_test(a_negative_threshold_sets_the_pixels_around_a_pasted_mask),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

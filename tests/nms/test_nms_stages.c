/* Images so long that a GPU takes them in stages. The oracle would be slow on one, so it solves a
 * batch, whose images then become the classes of one long image. */
#include <stdlib.h>

#include "boxes/scenes.h"
#include "nms/job.h"
#include "nms/oracle.h"

enum { PART = 1000, LEAST_STAGED = 1 << 18, FIRST_STAGE = 96 << 10 };

typedef struct {
  double score;
  int64_t index;
} Kept;

static int best_first(const void* left, const void* right) {
  const Kept* a = left;
  const Kept* b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return a->index < b->index ? -1 : 1;
}

/* A CPU has no stages. */
static Job batch_of(int parts) {
  return job_new(device.device_type == kDLCUDA ? parts : parts / 50, PART);
}

/* Makes `images` long images of the batch's. The first has only `first_parts` valid parts. */
static void check_joined(Job* job, int images, int first_parts, int64_t max_output) {
  Call rounding = call_new(job);
  call_free(&rounding);
  int64_t* of_parts = oracle_nms(job);
  const int parts = job->images / images;
  if (first_parts > parts) first_parts = parts;
  job->images = images;
  job->slots = job->boxes_per_image = parts * PART;
  job->options.max_output = max_output;
  job->classes = allocate((size_t)(images * job->slots), sizeof(double));
  job->valid_counts = allocate((size_t)images, sizeof(double));
  int64_t* expected = allocate((size_t)(images * job->slots), sizeof *expected);
  Kept* kept = allocate((size_t)job->slots, sizeof *kept);
  for (int image = 0; image < images; ++image) {
    const int64_t first = image * job->slots;
    const int64_t valid = (int64_t)(image == 0 ? first_parts : parts) * PART;
    job->valid_counts[image] = (double)valid;
    int64_t count = 0;
    for (int64_t i = 0; i < valid; ++i) {
      const int64_t part = i / PART, index = part * PART + of_parts[first + i];
      job->classes[first + i] = (double)part;
      if (of_parts[first + i] >= 0) kept[count++] = (Kept){job->scores[first + index], index};
    }
    qsort(kept, (size_t)count, sizeof *kept, best_first);
    if (max_output != CULL_NO_LIMIT && count > max_output) count = max_output;
    for (int64_t slot = 0; slot < job->slots; ++slot) {
      expected[first + slot] = slot < count ? kept[slot].index : -1;
    }
  }
  assert_job_gives(job, expected);
  free(kept);
  free(expected);
  free(of_parts);
  job_free(job);
}

TEST(every_shape_and_precision) {
  const int32_t formats[] = {CULL_BOX_XYXY, CULL_BOX_XYZXYZ, CULL_BOX_CXCYWHR};
  Random random = {1};
  for (int i = 0; i < 2 * LENGTH(formats); ++i) {
    Job job = batch_of(LEAST_STAGED / PART + 1);
    job.options.box_format = formats[i / 2];
    job.options.iou_threshold = 0.3;
    job.box_type = i % 2 ? FLOAT64 : FLOAT32;
    fill_scene(&job, CLUSTERS, &random);
    check_joined(&job, 1, job.images, CULL_NO_LIMIT);
  }
}

/* Sparse scenes skip the search between stages. A cap may be reached in any stage. */
TEST(scenes_and_caps) {
  const struct {
    SceneKind kind;
    int parts;
    int64_t cap;
  } scenes[] = {{SPARSE, 600, CULL_NO_LIMIT},  {SPARSE, 400, FIRST_STAGE + 5000},
                {HOSTILE, 400, CULL_NO_LIMIT}, {LATTICE, 600, FIRST_STAGE + 1},
                {CHAIN, 300, CULL_NO_LIMIT},   {SIX_DECADES, 300, CULL_NO_LIMIT}};
  Random random = {2};
  for (int i = 0; i < LENGTH(scenes); ++i) {
    Job job = batch_of(scenes[i].parts);
    fill_scene(&job, scenes[i].kind, &random);
    check_joined(&job, 1, job.images, scenes[i].cap);
  }
}

TEST(an_image_that_ends_early) {
  const int first_parts[] = {0, 50, FIRST_STAGE / PART + 1};
  Random random = {3};
  for (int i = 0; i < LENGTH(first_parts); ++i) {
    Job job = batch_of(600);
    fill_scene(&job, CLUSTERS, &random);
    check_joined(&job, 2, first_parts[i], CULL_NO_LIMIT);
  }
}

/* The oracle is quick where few are kept. */
static void check_few_objects(int valid, uint64_t seed) {
  Job job = job_new(1, LEAST_STAGED);
  job.valid_counts = allocate(1, sizeof(double));
  job.valid_counts[0] = valid;
  fill_scene(&job, FEW_CLUSTERS, &(Random){seed});
  assert_job_matches_oracle(&job);
  job_free(&job);
}

TEST(lengths_around_the_first_stage) {
  for (int valid = FIRST_STAGE - 1; valid <= FIRST_STAGE + 1; ++valid) check_few_objects(valid, 4);
  check_few_objects(LEAST_STAGED, 5);
}

TEST(each_path_once) { check_few_objects(FIRST_STAGE + 2000, 6); }

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_shape_and_precision),
      cmocka_unit_test(scenes_and_caps),
      cmocka_unit_test(an_image_that_ends_early),
      cmocka_unit_test(lengths_around_the_first_stage),
      cmocka_unit_test(each_path_once),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

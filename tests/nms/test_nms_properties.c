/* Seeded random jobs against the oracle. */
#include <math.h>
#include <stdlib.h>

#include "boxes/scenes.h"
#include "nms/job.h"
#include "stress/cases.h"

static const double THRESHOLDS[] = {0, 1e-4, 0.05, 0.25, 0.3, 1 / 3.0, 0.45, 0.5, 0.6, 0.7, 0.9, 1};

static double* random_whole_numbers(Random* random, int64_t count, int low, int high) {
  double* values = allocate((size_t)count, sizeof *values);
  for (int64_t i = 0; i < count; ++i) values[i] = low + below(random, high - low + 1);
  return values;
}

static void add_classes(Job* job, Random* random, int classes) {
  job->classes =
      random_whole_numbers(random, (int64_t)job->images * job->boxes_per_image, 0, classes - 1);
}

static void check_scene(Job* job, SceneKind kind, Random* random) {
  fill_scene(job, kind, random);
  assert_job_matches_oracle(job);
  job_free(job);
}

/* Every option, type and layout, in any combination. */
static void check_random_job(Random* random, int images, int n) {
  const DLDataType floats[] = {FLOAT32, FLOAT32, FLOAT32, FLOAT64, FLOAT16, BFLOAT16};
  const DLDataType ids[] = {INT8,   INT16,  INT32,   INT64,    UINT8,   UINT16,
                            UINT32, UINT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64};
  const DLDataType masks[] = {BOOL8, UINT8, INT64};
  const Layout layouts[] = {DENSE, DENSE, SCATTERED, PINNED};

  Job job = job_new(images, n);
  job.box_type = PICK(random, floats);
  job.score_type = PICK(random, floats);
  job.class_type = PICK(random, ids);
  job.mask_type = PICK(random, masks);
  job.count_type = below(random, 2) ? INT32 : INT64;
  job.index_type = below(random, 2) ? INT32 : INT64;
  job.layout = PICK(random, layouts);
  job.pooled = below(random, 4) == 0;
  job.unbatched = images == 1 && below(random, 2);
  job.options.iou_threshold = PICK(random, THRESHOLDS);
  job.options.iou_inclusive = below(random, 2);
  job.options.score_inclusive = below(random, 2);
  job.options.box_format = below(random, 3);
  if (below(random, 2)) pick_geometry(&job.options, random);
  job.with_suppressors = below(random, 4) == 0;
  if (!job.with_suppressors && below(random, 3) == 0)
    job.options.suppression = CULL_SUPPRESSION_FAST;
  if (below(random, 3) == 0) job.options.score_threshold = below(random, 8) / 8.0;
  if (below(random, 4) == 0) job.options.max_candidates = below(random, n + 2);
  if (below(random, 4) == 0) job.options.max_output = below(random, n / 4 + 2);
  if (below(random, 4) == 0) job.slots = below(random, n + 70);
  if (below(random, 3) == 0) add_classes(&job, random, 1 + below(random, 5));
  if (below(random, 4) == 0) job.valid_counts = random_whole_numbers(random, images, -1, n + 1);
  if (below(random, 4) == 0) {
    job.valid_mask = random_whole_numbers(random, (int64_t)images * n, 0, 2);
  }
  check_scene(&job, (SceneKind)below(random, SCENE_KINDS), random);
}

void random_nms_case(Random* random, int most) {
  const int images = below(random, 4);
  check_random_job(random, images, below(random, most));
}

TEST(small_jobs) {
  Random random = {1};
  for (int i = 0; i < 800; ++i) {
    const int images = below(&random, 5);
    check_random_job(&random, images, below(&random, i % 2 ? 400 : 70));
  }
}

TEST(lengths_around_each_switch) {
  const int lengths[] = {1, 32, 48, 64, 128, 256, 512, 1024, 2048, 4096, 8256};
  Random random = {2};
  for (int i = 0; i < LENGTH(lengths); ++i) {
    for (int n = lengths[i] - 1; n <= lengths[i] + 1; ++n) check_random_job(&random, 1, n);
  }
}

/* Teams of every size, down to one small block for each image. */
TEST(batches) {
  const int shapes[][2] = {{2, 5000}, {2, 17000}, {30, 2048}, {30, 2049}, {140, 1100}, {1100, 1030},
                           {7, 2500}, {32, 1500}, {100, 700}, {300, 257}, {1100, 400}, {70000, 3}};
  Random random = {10};
  for (int i = 0; i < LENGTH(shapes); ++i) {
    check_random_job(&random, shapes[i][0], shapes[i][1]);
    Job job = job_new(shapes[i][0], shapes[i][1]);
    job.options.iou_threshold = 0.7;
    check_scene(&job, CLUSTERS, &random);
  }
}

/* The empty images make a GPU's teams small, so that its search moves to the grid early. */
static Job last_of_a_batch(int images, int boxes) {
  Job job = job_new(device.device_type == kDLCUDA ? images : 1, boxes);
  job.valid_counts = allocate((size_t)job.images, sizeof(double));
  job.valid_counts[job.images - 1] = boxes;
  return job;
}

static void vary(Job* job, double threshold, Random* random) {
  job->options.iou_threshold = threshold;
  job->options.iou_inclusive = below(random, 2);
  if (below(random, 4) == 0) job->box_type = FLOAT64;
  if (below(random, 4) == 0) add_classes(job, random, 2);
}

TEST(every_scene_in_the_grid) {
  Random random = {4};
  for (int kind = 0; kind < SCENE_KINDS; ++kind) {
    for (int i = 0; i < LENGTH(THRESHOLDS); ++i) {
      Job job = last_of_a_batch(100, 3600);
      vary(&job, THRESHOLDS[i], &random);
      check_scene(&job, (SceneKind)kind, &random);
    }
  }
}

TEST(every_shape_in_the_grid) {
  const int32_t geometries[][2] = {
      {CULL_BOX_XYXY, CULL_METRIC_IOU},       {CULL_BOX_XYXY, CULL_METRIC_IOS},
      {CULL_BOX_XYXY, CULL_METRIC_DIOU},      {CULL_BOX_XYZXYZ, CULL_METRIC_IOU},
      {CULL_BOX_CXCYWHR, CULL_METRIC_IOU},    {CULL_BOX_LIDAR, CULL_METRIC_IOS},
      {CULL_BOX_CXCYWHR, CULL_METRIC_PROBIOU}};
  Random random = {8};
  for (int kind = 0; kind < SCENE_KINDS; ++kind) {
    for (int i = 0; i < LENGTH(geometries); ++i) {
      /* The oracle clips polygons for every pair of long rotated boxes. */
      const int is_slow = is_rotated(geometries[i][0]) && kind == THIN_CROSSING;
      Job job = last_of_a_batch(100, is_slow ? 1200 : 3600);
      job.options.box_format = geometries[i][0];
      job.options.metric = geometries[i][1];
      job.with_suppressors = 1;
      vary(&job, PICK(&random, THRESHOLDS), &random);
      check_scene(&job, (SceneKind)kind, &random);
    }
  }
}

/* One block orders boxes by class and place, and gives that up where they are crowded. */
static void check_classes_in_a_block(int boxes, int classes, SceneKind kind, Random* random) {
  Job job = job_new(2, boxes);
  job.options.iou_threshold = PICK(random, THRESHOLDS);
  if (below(random, 4) == 0) job.options.max_output = 200;
  add_classes(&job, random, classes);
  check_scene(&job, kind, random);
}

TEST(classes_in_a_block) {
  const int classes[] = {1, 20, 80, 3000};
  Random random = {11};
  for (int i = 0; i < 2 * SCENE_KINDS * LENGTH(classes); ++i) {
    const SceneKind kind = (SceneKind)(i / LENGTH(classes) % SCENE_KINDS);
    check_classes_in_a_block(129 + below(&random, 896), classes[i % LENGTH(classes)], kind,
                             &random);
  }
}

/* Float32 cannot tell these boxes apart, so the search is measured from one of them. */
TEST(float64_far_from_the_origin) {
  const int32_t formats[] = {CULL_BOX_CXCYWH, CULL_BOX_CXCYWHR, CULL_BOX_LIDAR};
  Random random = {12};
  for (int i = 0; i < 4 * LENGTH(formats); ++i) {
    Job job = last_of_a_batch(100, i % 2 ? 3600 : 700);
    job.options.box_format = formats[i / 4];
    job.box_type = FLOAT64;
    job.with_suppressors = i % 4 == 3;
    fill_scene(&job, CLUSTERS, &random);
    for (int64_t box = 0; box < (int64_t)job.images * job.boxes_per_image; ++box) {
      double* centre = &job.boxes[box * columns_of(job.options.box_format)];
      centre[0] += 3e11;
      if (i % 4 != 2 || centre[1] > 0) centre[1] -= 7e9;
    }
    assert_job_matches_oracle(&job);
    job_free(&job);
  }
}

/* Long boxes in about one direction, as lines of text are, turn the search's axes. */
static void check_slanted_lines(int boxes, Random* random) {
  Job job = last_of_a_batch(100, boxes);
  job.options.box_format = CULL_BOX_CXCYWHR;
  job.options.metric = pick_metric(CULL_BOX_CXCYWHR, random);
  job.with_suppressors = below(random, 3) == 0;
  vary(&job, PICK(random, THRESHOLDS), random);
  fill_scene(&job, CLUSTERS, random);
  const double slant = uniform(random, 0.3, 1.2), stretch = 10 + below(random, 60);
  double* box = &job.boxes[5L * (job.images - 1) * boxes];
  for (int i = 0; i < boxes; ++i, box += 5) {
    const double along = box[0] * stretch, across = box[1];
    box[0] = along * cos(slant) - across * sin(slant);
    box[1] = along * sin(slant) + across * cos(slant);
    box[2] *= stretch;
    box[4] = slant + (below(random, 50) ? uniform(random, -0.3, 0.3) / stretch : i);
  }
  assert_job_matches_oracle(&job);
  job_free(&job);
}

TEST(slanted_lines) {
  Random random = {13};
  for (int i = 0; i < 12; ++i) check_slanted_lines(i % 2 ? 2800 : 500, &random);
}

/* More images than multiprocessors, with caps that give each size of sort after a selection. */
TEST(candidate_caps_in_a_large_batch) {
  const int64_t sizes[][2] = {{4000, 200}, {18000, 2800}, {18000, 4400}, {18000, CULL_NO_LIMIT}};
  Random random = {9};
  for (int i = 0; i < LENGTH(sizes); ++i) {
    Job job = last_of_a_batch(140, (int)sizes[i][0]);
    job.options.max_candidates = sizes[i][1];
    check_scene(&job, CLUSTERS, &random);
  }
}

/* Reaches every kind of kernel and every step of one, and is small enough for a race checker. */
TEST(each_path_once) {
  const struct {
    int images, n;
    SceneKind kind;
  } paths[] = {{1, 150, CLUSTERS}, {2, 1000, HOSTILE},    {1, 3000, FEW_CLUSTERS},
               {1, 1100, CHAIN},   {140, 2500, CLUSTERS}, {140, 2500, HOSTILE}};
  Random random = {7};
  for (int i = 0; i < LENGTH(paths); ++i) {
    Job job = job_new(paths[i].images, paths[i].n);
    job.options.iou_threshold = i == 4 ? 0.7 : 0.45;
    job.valid_counts = allocate((size_t)job.images, sizeof(double));
    job.valid_counts[job.images - 1] = job.boxes_per_image;
    if (paths[i].kind == HOSTILE) add_classes(&job, &random, 2);
    check_scene(&job, paths[i].kind, &random);
  }
  for (int i = 0; i < 4; ++i) {
    Job job = job_new(2, i % 2 ? 2500 : 150);
    job.options.box_format = i < 2 ? CULL_BOX_CXCYWHR : CULL_BOX_XYZXYZ;
    job.with_suppressors = i % 2;
    check_scene(&job, CLUSTERS, &random);
  }
  for (int i = 0; i < 2; ++i) {
    Job job = job_new(2, i ? 1300 : 150);
    job.options.box_format = CULL_BOX_CXCYWHR;
    job.options.metric = CULL_METRIC_PROBIOU;
    check_scene(&job, CLUSTERS, &random);
  }
  for (int boxes = 200; boxes <= 1000; boxes += 800) {
    Job job = job_new(1, boxes);
    check_scene(&job, CLUSTERS, &random);
    check_classes_in_a_block(boxes, 80, CLUSTERS, &random);
  }
  check_slanted_lines(200, &random);
}

TEST(large_scenes) {
  Random random = {5};
  for (int kind = 0; kind < SCENE_KINDS; ++kind) {
    Job job = job_new(1, 18000);
    job.options.iou_threshold = uniform(&random, 0.3, 0.75);
    check_scene(&job, (SceneKind)kind, &random);
  }
}

TEST(large_scenes_with_caps) {
  const int caps[] = {1, 64, 300, 2000};
  Random random = {6};
  for (int i = 0; i < 2 * LENGTH(caps); ++i) {
    Job job = job_new(1 + i % 2, 70000);
    job.options.max_output = caps[i / 2];
    job.options.iou_threshold = 0.45;
    if (i % 4 == 2) job.options.max_candidates = 3L * caps[i / 2];
    if (i % 3 == 0) job.score_type = FLOAT64;
    if (i % 2) add_classes(&job, &random, 80);
    check_scene(&job, i % 2 ? FEW_CLUSTERS : LATTICE, &random);
  }
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(small_jobs),
      cmocka_unit_test(lengths_around_each_switch),
      cmocka_unit_test(batches),
      cmocka_unit_test(every_scene_in_the_grid),
      cmocka_unit_test(every_shape_in_the_grid),
      cmocka_unit_test(classes_in_a_block),
      cmocka_unit_test(float64_far_from_the_origin),
      cmocka_unit_test(slanted_lines),
      cmocka_unit_test(candidate_caps_in_a_large_batch),
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(large_scenes),
      cmocka_unit_test(large_scenes_with_caps),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Fast suppression, in which a dropped box still drops others. */
#include <stdlib.h>

#include "nms/job.h"

static Job fast_job(int images, int boxes) {
  Job job = job_new(images, boxes);
  job.options.suppression = CULL_SUPPRESSION_FAST;
  return job;
}

TEST(a_dropped_box_drops_others) {
  Job job = fast_job(1, 4);
  for (int i = 0; i < 4; ++i)
    job_set_box(&job, i, i < 3 ? 2 * i : 50, 0, i < 3 ? 2 * i + 8 : 58, 8);
  assert_job_gives(&job, (const int64_t[]){0, 3, -1, -1});
  job.valid_mask = allocate(4, sizeof(double));
  job.valid_mask[0] = job.valid_mask[2] = 1;
  assert_job_gives(&job, (const int64_t[]){0, 2, -1, -1});
  job_free(&job);
}

TEST(suppressors_are_refused) {
  Job job = fast_job(1, 4);
  job.with_suppressors = job.pooled = 1;
  Call call = call_new(&job);
  assert_status(call_run(&call), CULL_INVALID_ARGUMENT, "suppressors: expected greedy");
  assert_untouched(call.indices);
  assert_untouched(call.counts);
  assert_untouched(call.suppressors);
  call_free(&call);
  job_free(&job);
}

typedef struct {
  int images, boxes;
  SceneKind kind;
  int classes;
  int64_t max_candidates, max_output; /* 0 for none */
} Scene;

static void check_job(Job* job, const Scene* scene, Random* random) {
  const size_t total = (size_t)scene->images * (size_t)scene->boxes;
  if (scene->max_candidates) job->options.max_candidates = scene->max_candidates;
  if (scene->max_output) job->options.max_output = scene->max_output;
  if (scene->classes > 1) job->classes = allocate(total, sizeof(double));
  for (size_t i = 0; job->classes && i < total; ++i)
    job->classes[i] = below(random, scene->classes);
  fill_scene(job, scene->kind, random);
  assert_job_matches_oracle(job);
  job_free(job);
}

static void check_upright(const Scene* scenes, int count, Random* random) {
  for (int i = 0; i < count; ++i) {
    Job job = fast_job(scenes[i].images, scenes[i].boxes);
    check_job(&job, &scenes[i], random);
  }
}

static void check_any_geometry(const Scene* scene, Random* random) {
  const double thresholds[] = {0, 0.05, 0.3, 0.5, 0.7, 0.9, 1};
  Job job = fast_job(scene->images, scene->boxes);
  pick_geometry(&job.options, random);
  job.options.iou_threshold = PICK(random, thresholds);
  job.options.iou_inclusive = below(random, 2);
  if (below(random, 4) == 0) job.box_type = FLOAT64;
  if (below(random, 4) == 0) job.score_type = FLOAT64;
  check_job(&job, scene, random);
}

TEST(each_path_once) {
  const Scene scenes[] = {{2, 150, CLUSTERS, 1, 0, 0},      {1, 1000, HOSTILE, 2, 0, 0},
                          {1, 1100, CHAIN, 1, 0, 0},        {1, 2500, CLUSTERS, 3, 0, 100},
                          {1, 2500, FEW_CLUSTERS, 1, 0, 0}, {1, 5000, SPARSE, 1, 0, 0},
                          {2, 2500, LATTICE, 1, 300, 0},    {140, 40, CLUSTERS, 2, 0, 0}};
  Random random = {1};
  check_upright(scenes, LENGTH(scenes), &random);
  const int32_t geometries[][2] = {{CULL_BOX_XYXY, CULL_METRIC_IOU},
                                   {CULL_BOX_XYZXYZ, CULL_METRIC_DIOU},
                                   {CULL_BOX_CXCYWHR, CULL_METRIC_PROBIOU}};
  for (int i = 0; i < 4 * LENGTH(geometries); ++i) {
    const Scene scene = {1, i & 1 ? 1100 : 150, CLUSTERS, 2, 0, 0};
    Job job = fast_job(scene.images, scene.boxes);
    job.options.box_format = geometries[i / 4][0];
    job.options.metric = geometries[i / 4][1];
    if (i & 2) job.box_type = FLOAT64;
    check_job(&job, &scene, &random);
  }
}

TEST(every_scene_around_each_switch) {
  const int lengths[] = {63, 64, 65, 1024, 1025, 2100};
  Random random = {2};
  for (int i = 0; i < SCENE_KINDS * LENGTH(lengths); ++i) {
    Scene scene = {1 + i % 2, lengths[i / SCENE_KINDS], (SceneKind)(i % SCENE_KINDS), 1 + i % 3, 0,
                   0};
    if (below(&random, 4) == 0) scene.max_output = 1 + below(&random, scene.boxes / 4);
    if (below(&random, 4) == 0) scene.max_candidates = 1 + below(&random, scene.boxes);
    check_any_geometry(&scene, &random);
  }
}

TEST(large_scenes) {
  const Scene scenes[] = {{1, 20000, SPARSE, 1, 0, 0},       {1, 20000, CLUSTERS, 1, 0, 0},
                          {1, 70000, FEW_CLUSTERS, 1, 0, 0}, {1, 40000, FEW_CLUSTERS, 80, 0, 0},
                          {1, 12000, LATTICE, 3, 0, 0},      {1, 70000, CHAIN, 1, 10000, 0},
                          {1, 10000, SIX_DECADES, 1, 0, 0},  {1, 10000, HOSTILE, 2, 0, 0},
                          {2, 70000, CLUSTERS, 80, 0, 300},  {2, 70000, CLUSTERS, 1, 5000, 2000},
                          {1, 8000, BORDERLINE, 1, 0, 0},    {1, 8000, FAR_AWAY, 1, 0, 0},
                          {1, 5000, THIN_CROSSING, 1, 0, 0}, {4, 5000, CLUSTERS, 2, 0, 0},
                          {140, 1100, CLUSTERS, 1, 0, 0},    {70000, 3, FEW_CLUSTERS, 1, 0, 0}};
  Random random = {3};
  check_upright(scenes, LENGTH(scenes), &random);
}

TEST(one_crowd_of_equal_boxes) {
  Job job = fast_job(1, 50000);
  job.slots = 3;
  for (int i = 0; i < job.boxes_per_image; ++i) {
    job_set_box(&job, i, 0, 0, 8, 8);
    job.scores[i] = i < 777 ? 0.25 : 0.5;
  }
  assert_job_gives(&job, (const int64_t[]){777, -1, -1});
  job_free(&job);
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_dropped_box_drops_others),
      cmocka_unit_test(suppressors_are_refused),
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(every_scene_around_each_switch),
      cmocka_unit_test(large_scenes),
      cmocka_unit_test(one_crowd_of_equal_boxes),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

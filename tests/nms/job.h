/* An NMS problem as plain host data, and the ways to solve and check it. */
#ifndef TESTS_NMS_JOB_H
#define TESTS_NMS_JOB_H

#include "boxes/scenes.h"

typedef struct {
  int images;
  int boxes_per_image;
  int64_t slots;
  cull_nms_options options;

  /* Row-major. The last three may be NULL. job_free frees them all. */
  double* boxes;
  double* scores;
  double* classes;
  double* valid_counts;
  double* valid_mask;

  DLDataType box_type, score_type, class_type, count_type, mask_type, index_type;
  Layout layout;
  int unbatched; /* leaves out the B axis */
  int with_suppressors;
  int pooled; /* passes no workspace; otherwise the workspace is dirty and misaligned */
} Job;

/* Zero boxes, falling scores, float32 and int64, default options, room for every box. */
Job job_new(int images, int boxes_per_image);
void job_free(Job* job);
void job_set_box(Job* job, int64_t index, double x1, double y1, double x2, double y2);

/* Fills the boxes and scores of every image whose valid count is not 0. */
void fill_scene(Job* job, SceneKind kind, Random* random);

/* A job's arguments on the device. */
typedef struct {
  cull_nms* nms;
  Tensor *boxes, *scores, *classes, *valid_counts, *valid_mask, *indices, *counts, *suppressors,
      *workspace;
  cull_nms_tensors tensors;
} Call;

/* Puts a job on the device, and rounds the job's values to their types. */
Call call_new(Job* job);
void call_free(Call* call);
cull_status call_run(const Call* call);

/* Checks the outputs. `expected` is [images, slots], padded with -1, and then any suppressors. */
void assert_outputs(const Call* call, const Job* job, const int64_t* expected);

/* Runs the job and checks it against `expected`, or the oracle. */
void assert_job_gives(Job* job, const int64_t* expected);
void assert_job_matches_oracle(Job* job);

#endif

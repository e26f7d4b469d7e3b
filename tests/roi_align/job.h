/* One problem for cull_roi_align, and the tensors that run either pass of it. */
#ifndef TESTS_ROI_ALIGN_JOB_H
#define TESTS_ROI_ALIGN_JOB_H

#include "support/tensors.h"

/* How regions name their images. */
typedef enum {
  IN_FIRST_COLUMN,
  BY_BATCH_INDICES,
  BY_IMAGE_ENDS,
  ONE_IMAGE,
  PADDED,
  ROI_FORMS
} RoiForm;

typedef enum { FORWARD, BACKWARD } Pass;

typedef struct {
  int64_t rows, columns;
  double* values;
} RoiLevel;

typedef struct {
  cull_roi_align_options options;
  int64_t images, channels, regions;
  int level_count;
  int is_list; /* the maps are given as levels, even if there is only one */
  RoiLevel levels[CULL_MAX_LEVELS];
  DLDataType dtype, roi_type, integer_type;
  RoiForm form;
  double* rois;
  double* integers;  /* the batch indices, image ends or counts; NULL if there are none */
  double* gradients; /* of the output, for the backward pass */
} RoiJob;

typedef struct {
  Layout maps, bins, others;
} RoiLayouts;

/* The backward pass reads `bins` and writes `maps`. Outputs start dirty. */
typedef struct {
  Pass pass;
  cull_roi_align* op;
  Tensor* maps[CULL_MAX_LEVELS];
  Tensor *bins, *rois, *integers;
  cull_roi_align_tensors forward;
  cull_roi_align_backward_tensors backward;
} RoiCall;

/* The default options, and float32. */
RoiJob roi_job_new(int64_t images, int64_t channels, int64_t rows, int64_t columns,
                   int64_t regions);

int64_t roi_map_elements(const RoiJob* job, int level);
int64_t roi_bin_elements(const RoiJob* job);
/* Of the output, or of all levels' gradients one after another. */
int64_t roi_result_elements(const RoiJob* job, Pass pass);
double* roi_corners(const RoiJob* job, int64_t region);

/* The most that the header lets either pass ask for on the test's device. */
size_t roi_workspace_bound(int64_t regions);

RoiCall* roi_call_new(const RoiJob* job, Pass pass, RoiLayouts layouts);
cull_status roi_call_workspace_size(const RoiCall* call, size_t* bytes);
cull_status roi_call_run(const RoiCall* call, void* workspace, size_t bytes);
void roi_call_free(RoiCall* call);

/* Runs one pass so many times in one workspace, and checks the queries and that the runs agree.
 * The row-major result lasts until release_all. */
double* run_roi_job(const RoiJob* job, Pass pass, RoiLayouts layouts, int runs);

/* Demands the same bits, but for what the header excuses. `what` names the difference. */
void assert_same_roi_result(const RoiJob* job, Pass pass, const double* got, const double* expected,
                            const char* what);

#endif

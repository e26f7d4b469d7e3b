/* One problem for cull_masks or cull_paste, and the tensors that run it. */
#ifndef TESTS_MASKS_JOB_H
#define TESTS_MASKS_JOB_H

#include "support/tensors.h"

typedef struct {
  int is_paste;
  int64_t images, detections, height, width;
  int64_t prototypes;    /* unused by pasting */
  int64_t rows, columns; /* of a prototype or a small mask */
  int64_t network_height, network_width;
  double threshold;
  DLDataType dtype, coefficient_type, box_type, count_type, frame_type;
  double* sources; /* the prototypes or the small masks */
  double *coefficients, *boxes;
  double *counts, *scale, *offset, *clip; /* each may be NULL */
  int is_frame_square;                    /* the last three are [B] and not [B, 2] */
} MaskJob;

/* How a job is handed over. Only the format may change the result. */
typedef struct {
  int64_t format;
  Layout sources, others, output;
  int lacks_batch_axis; /* for one image */
  int has_channel_axis; /* small masks are [B, M, 1, h, w] */
  int is_uint8;         /* dense masks are not bool */
} MaskForm;

enum { SOURCES, COEFFICIENTS, BOXES, COUNTS, SCALE, OFFSET, CLIP, OUT_MASKS, MASK_TENSORS };

typedef struct {
  Tensor* tensors[MASK_TENSORS];
  DLTensor given[MASK_TENSORS]; /* the same, but for any batch axis that is left out */
  cull_masks* masks;            /* one of the two is NULL */
  cull_paste* paste;
  cull_masks_tensors masks_tensors;
  cull_paste_tensors paste_tensors;
} MaskCall;

/* Its output is dirty. */
MaskCall* mask_call_new(const MaskJob* job, const MaskForm* form);
cull_status mask_call_run(const MaskCall* call);
void mask_call_free(MaskCall* call);

/* Runs the job, and checks the queries. The caller frees the row-major result. */
uint64_t* run_mask_job(const MaskJob* job, const MaskForm* form);

int64_t mask_source_count(const MaskJob* job);

#endif

/* cullkit: exact, fast post-processing for object detectors. This header is the whole ABI.
 *
 * Errors    A function that returns cull_status gives CULL_OK, or a code and a message in
 *           cull_last_error(). After bad input nothing has been launched or written.
 * Structs   Each starts with its size in bytes. Fields are only ever appended, and those beyond
 *           struct_size take their defaults. Bytes that this library does not know must be zero.
 *           Always fill options with their _init function first. A field left at 0 is 0, and not
 *           its default: {.struct_size = sizeof o, .iou_threshold = 0.5} has caps that keep
 *           nothing.
 * Tensors   Borrowed for the call; NULL means absent. Any strides and byte_offset work, NULL
 *           strides mean row-major, and elements must be aligned to their own size. An empty
 *           tensor may have NULL data. The address range of an output may not meet that of
 *           another argument. Each field's comment opens with the field's role: in, optional in,
 *           out or optional out. A field's position says nothing of its role.
 * Shapes    The inputs that go with boxes, and all counts, may have or lack axes of size 1, as in
 *           scores of [N, 1], boxes of [B, N, 1, K], or a head with no batch axis. [0] is no boxes.
 * Types     "Float" is float16, bfloat16, float32 or float64. "Real" is that, or any integer type,
 *           which is computed in float64. Each tensor chooses its own.
 * Streams   A cudaStream_t of any origin, or NULL for the legacy default stream. A CPU context
 *           ignores it and finishes its work before returning.
 * Floats    The caller's rounding and flush-to-zero modes change no result, and are left as found.
 * Threads   Contexts and operators never change and may be shared. Concurrent runs need their own
 *           outputs and workspaces. A handle may not be destroyed during a call that takes it.
 */
#ifndef CULLKIT_CULLKIT_H
#define CULLKIT_CULLKIT_H

/* All copies of DLPack share one include guard, and PyTorch's headers need their own copy. */
#if defined(__has_include) && !defined(TORCH_STABLE_ONLY) && !defined(TORCH_TARGET_VERSION)
#if __has_include(<ATen/dlpack.h>)
#include <ATen/dlpack.h>
#endif
#endif
#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Version and errors ---------------------------------------------------------------------- */

enum { CULL_VERSION_MAJOR = 1, CULL_VERSION_MINOR = 1, CULL_VERSION_PATCH = 0 };

/* The loaded library's version: major * 10000 + minor * 100 + patch. */
int32_t cull_version(void);

typedef int32_t cull_status;
enum {
  CULL_OK = 0,
  CULL_INVALID_ARGUMENT = 1,    /* a bad value, shape, address or device */
  CULL_INVALID_DTYPE = 2,       /* a tensor's element type is not one that the argument takes */
  CULL_UNSUPPORTED = 3,         /* past a documented limit, not offered, or a newer struct */
  CULL_WORKSPACE_TOO_SMALL = 4, /* the message gives the size needed */
  CULL_OUT_OF_MEMORY = 5,       /* host or device memory */
  CULL_NO_DEVICE = 6,           /* no such GPU, or none that this build and driver can use */
  CULL_CUDA_ERROR = 7,          /* may stem from earlier asynchronous work */
  CULL_INTERNAL_ERROR = 8
};

/* The constant's name, such as "CULL_OK". Static text, never NULL. */
const char* cull_status_name(cull_status status);

/* Why this thread's latest failed call failed. Never NULL; changes only on another failure. */
const char* cull_last_error(void);

/* For an option that is a cap or a count. */
enum { CULL_NO_LIMIT = -1 };

/* The most axes of any tensor, and so the most entries that an output_shape function writes. */
enum { CULL_MAX_AXES = 64 };

/* The DLPack codes of 8-bit types that older DLPack headers lack. */
enum { CULL_DL_BOOL = 6, CULL_DL_FLOAT8_E4M3FN = 10, CULL_DL_FLOAT8_E5M2 = 12 };

/* ---- Contexts -------------------------------------------------------------------------------- */

/* One device, with its memory pool or its threads. Those start on first need, sleep between runs,
 * and end with the context and its operators. A process may fork at any time. */
typedef struct cull_context cull_context;

typedef struct cull_context_options {
  size_t struct_size;
  int32_t device_type; /* kDLCPU (default) or kDLCUDA */
  int32_t device_id;   /* the GPU's number; default 0 */
  int64_t cpu_threads; /* most threads in one CPU run: 1 starts none, 0 (default) is one a core */
} cull_context_options;

/* Counts the GPUs. With none, writes 0 and returns CULL_NO_DEVICE; the error text says why. */
cull_status cull_cuda_device_count(int32_t* count);

/* What this build has for GPUs, such as "CUDA 12.9, code for sm_80 sm_90, PTX for sm_90". Static
 * text, never NULL, and empty in a build without CUDA. It needs no driver. */
const char* cull_cuda_build(void);

/* Writes the defaults. Pass sizeof *options. */
cull_status cull_context_options_init(cull_context_options* options, size_t struct_size);

/* NULL options mean the defaults. Writes NULL on failure. A CPU context never touches CUDA. A card
 * or driver that this build cannot serve gets CULL_NO_DEVICE, and a text that says what to do. */
cull_status cull_context_create(const cull_context_options* options, cull_context** context);

/* Operators keep what they need of a context, so it may be destroyed first. NULL does nothing. */
void cull_context_destroy(cull_context* context);

/* Names the device, such as "NVIDIA H200" or "CPU (avx2)". The context owns the text. */
const char* cull_context_name(const cull_context* context);

/* 1 if this build has no code for the context's GPU, so that the driver compiles its PTX: the first
 * run of each operator then takes seconds. Otherwise 0, as for a CPU context and for NULL. */
int32_t cull_context_compiles_ptx(const cull_context* context);

/* The most threads in one run, the caller's included: cpu_threads up to 1024, or by default the
 * cores that the affinity mask and a container's CPU quota allow. 0 for a GPU context and NULL. */
int64_t cull_context_cpu_threads(const cull_context* context);

/* ---- Streams and buffers --------------------------------------------------------------------- */
/* These functions spare a program a second CUDA binding. They work on CPU contexts too, so that one
 * code path serves both devices. */

/* Makes a stream that does not synchronise with the default one. A CPU context writes NULL. */
cull_status cull_stream_create(const cull_context* context, void** stream);

/* Blocks until the work queued on the stream has finished. */
cull_status cull_stream_wait(const cull_context* context, void* stream);

/* Queued work still finishes. NULL does nothing. */
cull_status cull_stream_destroy(const cull_context* context, void* stream);

enum {
  CULL_MEMORY_DEVICE = 0, /* the context's own kind: kDLCUDA or kDLCPU */
  CULL_MEMORY_PINNED = 1  /* host memory that the context's device can use too: kDLCUDAHost */
};

/* Allocates uninitialised memory, aligned to 256 bytes. Writes NULL for 0 bytes or on failure. */
cull_status cull_buffer_create(const cull_context* context, int32_t memory, size_t bytes,
                               void** buffer);

/* Frees a buffer from cull_buffer_create, first waiting for the device. NULL does nothing. */
cull_status cull_buffer_destroy(const cull_context* context, void* buffer);

/* Queues a copy between any two of host, pinned and device memory, which may not overlap.
 * Keep both alive, and read the target only after cull_stream_wait. With ordinary host memory the
 * call may block. */
cull_status cull_buffer_copy(const cull_context* context, void* target, const void* source,
                             size_t bytes, void* stream);

/* Queues a write of a few values from any host memory, which is read before the call returns. It
 * never waits, and a CUDA graph that captures it keeps the values. Each 4 KB is a kernel launch.
 * The target is device or pinned memory. */
cull_status cull_buffer_write(const cull_context* context, void* target, const void* source,
                              size_t bytes, void* stream);

struct DLManagedTensor; /* which a later DLPack header may lack */

/* Allocates an uninitialised row-major tensor on the context's device, for a framework to take
 * over. Only the dtype and shape of `like` are read, and even an empty tensor gets an address. Call
 * its deleter once, from any thread and even after the context is destroyed; that waits for the
 * device. Writes NULL on failure. */
cull_status cull_tensor_create(const cull_context* context, const DLTensor* like,
                               struct DLManagedTensor** tensor);

/* ---- Boxes and their overlaps ---------------------------------------------------------------- */
/* Overlaps are computed without fused multiply-add, in float64 for float64 or integer boxes and
 * otherwise in float32, and have the same bits on every device. Corners and sizes may be in either
 * order or of either sign. A volume is (dx * dy) * dz. A pair with a non-finite coordinate, area or
 * sum of areas has overlap 0. Rotated overlaps are within 1e-4 of the truth for sides in ratios up
 * to 1:100, and may change that much between releases. */

/* How a box is written, in K numbers. */
enum {
  CULL_BOX_XYXY = 0,    /* 4: two opposite corners */
  CULL_BOX_XYWH = 1,    /* 4: a corner and the size; the other corner is x + w */
  CULL_BOX_CXCYWH = 2,  /* 4: the centre and the size; the corners are c - w / 2 and c + w / 2 */
  CULL_BOX_CXCYWHR = 3, /* 5: cx, cy, w, h, and an angle in radians that turns +x toward +y */
  CULL_BOX_XYZXYZ = 4,  /* 6: two opposite corners in three dimensions */
  CULL_BOX_LIDAR = 5    /* 7 or more: x, y, z, dx, dy, dz, yaw. The box is seen from above, as the
                           rotated box (x, y, dx, dy, yaw), and the rest is ignored. */
};

enum {
  CULL_METRIC_IOU = 0, /* inter / ((area_a + area_b) - inter) */
  CULL_METRIC_IOS = 1, /* inter / min(area_a, area_b) */
  /* IoU, less the squared distance of the centres over the squared diagonal of the box around both,
   * unless that is NaN. Not for rotated boxes. */
  CULL_METRIC_DIOU = 2,
  /* 1 less the Hellinger distance of two Gaussians, whose variances are w * w / 12 and h * h / 12.
   * Only for rotated boxes. It can be above 0 for boxes that do not meet. */
  CULL_METRIC_PROBIOU = 3
};

/* ---- Non-maximum suppression ----------------------------------------------------------------- */
/* Greedy NMS of each image in a batch. Boxes are visited by falling score, the lower index first
 * among equals, and one is dropped when a kept box of its class overlaps it by more than the
 * threshold. Every device gives the same indices on every run.
 *
 * The threshold is rounded to the type that overlaps are computed in, and the score threshold
 * likewise by the scores' type. A pair with no overlap, or with a non-finite coordinate, area or
 * union, never drops. A NaN score is never selected. */

typedef struct cull_nms cull_nms;

enum {
  CULL_SUPPRESSION_GREEDY = 0, /* only a kept box drops others */
  CULL_SUPPRESSION_FAST = 1,   /* any better candidate drops others, whether it is kept or not */
  CULL_SUPPRESSION_NONE = 2    /* only for cull_detect: the best candidates are all kept */
};

typedef struct cull_nms_options {
  size_t struct_size;
  double iou_threshold;    /* of the metric, in [0, 1]; default 0.5 */
  double score_threshold;  /* a score passes above it; -INFINITY (default) passes -inf too */
  int64_t max_candidates;  /* only this many best passing boxes go in; default CULL_NO_LIMIT */
  int64_t max_output;      /* most boxes kept in an image; default CULL_NO_LIMIT */
  int32_t box_format;      /* default CULL_BOX_XYXY */
  int32_t metric;          /* default CULL_METRIC_IOU */
  int32_t iou_inclusive;   /* 1: an overlap equal to the threshold drops; default 0 */
  int32_t score_inclusive; /* 1: a score equal to the threshold passes; default 0 */
  int64_t suppression;     /* default CULL_SUPPRESSION_GREEDY, which suppressors needs */
} cull_nms_options;

/* B images of N boxes. For one image, leave the B axis out of every tensor. Limits: B and N at most
 * 2^31 - 1, and B * N at most 2^34. */
typedef struct cull_nms_tensors {
  size_t struct_size;
  const DLTensor* boxes;        /* in [B, N, K] real */
  const DLTensor* scores;       /* in [B, N] real */
  const DLTensor* classes;      /* optional in [B, N] integer or float ids, compared by value */
  const DLTensor* valid_counts; /* optional in [B] integer: only that prefix counts; clamped */
  const DLTensor* valid_mask;   /* optional in [B, N] bool or integer: 0 leaves a box out */
  const DLTensor* indices;      /* out [B, M] int32 or int64: the kept boxes, best first, then -1.
                                   Any M works, and caps the result as max_output does. */
  const DLTensor* counts;       /* out [B] int32: how many were kept */
  const DLTensor* suppressors;  /* optional out [B, N] int32 or int64: the first kept box that drops
                                    each candidate, its own index if it is kept, and otherwise -1 */
} cull_nms_tensors;

/* Writes the defaults. Pass sizeof *options. */
cull_status cull_nms_options_init(cull_nms_options* options, size_t struct_size);

/* NULL options mean the defaults. Cheap. Writes NULL on failure. */
cull_status cull_nms_create(const cull_context* context, const cull_nms_options* options,
                            cull_nms** nms);

/* Queued runs still finish. NULL does nothing. */
void cull_nms_destroy(cull_nms* nms);

/* The smallest shape of indices that holds any result: M is the least of N and the two caps.
 * Writes *ndim (1 or 2) and as many entries of shape. Reads no data and ignores the outputs. */
cull_status cull_nms_output_shape(const cull_nms* nms, const cull_nms_tensors* tensors,
                                  int32_t* ndim, int64_t* shape);

/* The workspace that a run needs, which also suffices for any smaller B or N with the same dtypes.
 * At most 128 bytes a box + 1 MB; 0 on the CPU, which takes its scratch from the
 * heap. Reads no data, and of the outputs only whether suppressors is given. */
cull_status cull_nms_workspace_size(const cull_nms* nms, const cull_nms_tensors* tensors,
                                    size_t* bytes);

/* Tensors must be on the context's device, or in pinned or managed memory.
 *
 * On a GPU this only queues work on the stream. The workspace is device memory of any alignment
 * and content. Given one, a run allocates nothing, never waits, and can be captured in a CUDA
 * graph, even as the first call. With NULL it borrows from the context's stream-ordered pool,
 * which is refused during capture, and on a GPU that has no such pools. */
cull_status cull_nms_run(const cull_nms* nms, const cull_nms_tensors* tensors, void* workspace,
                         size_t workspace_bytes, void* stream);

/* ---- Soft-NMS -------------------------------------------------------------------------------- */
/* Keeps the box with the highest score, the lower index first among equals; multiplies the score of
 * every other box of its class by a weight; and repeats while any score passes. A weight is
 * computed like an overlap and then rounded to the type of the scores, float32 at least. Every
 * device gives the same bits. */

typedef struct cull_soft_nms cull_soft_nms;

enum {
  CULL_DECAY_GAUSSIAN = 0, /* exp(-(overlap * overlap) / sigma), for any overlap above 0 */
  CULL_DECAY_LINEAR = 1    /* 1 - overlap, for one above iou_threshold */
};

typedef struct cull_soft_nms_options {
  size_t struct_size;
  double iou_threshold;    /* in [0, 1]; default 0.3 */
  double sigma;            /* from 1e-30 to 1e30; default 0.5 */
  double score_threshold;  /* the floor, 0 or more: a score passes above it; default 0.001 */
  int64_t max_output;      /* most boxes kept in an image; default CULL_NO_LIMIT */
  int32_t decay;           /* default CULL_DECAY_GAUSSIAN */
  int32_t box_format;      /* default CULL_BOX_XYXY */
  int32_t metric;          /* default CULL_METRIC_IOU */
  int32_t score_inclusive; /* 1: a score equal to the floor passes; default 0 */
} cull_soft_nms_options;

/* All but the last are as in cull_nms_tensors. */
typedef struct cull_soft_nms_tensors {
  size_t struct_size;
  const DLTensor* boxes;        /* in */
  const DLTensor* scores;       /* in */
  const DLTensor* classes;      /* optional in */
  const DLTensor* valid_counts; /* optional in */
  const DLTensor* valid_mask;   /* optional in */
  const DLTensor* indices;      /* out */
  const DLTensor* counts;       /* out */
  const DLTensor* out_scores;   /* optional out [B, M] float: the decayed scores, then 0 */
} cull_soft_nms_tensors;

/* These functions behave as their cull_nms_ namesakes do. The workspace is at most 64 bytes a box +
 * 1 KB. */
cull_status cull_soft_nms_options_init(cull_soft_nms_options* options, size_t struct_size);

cull_status cull_soft_nms_create(const cull_context* context, const cull_soft_nms_options* options,
                                 cull_soft_nms** soft_nms);

void cull_soft_nms_destroy(cull_soft_nms* soft_nms);

cull_status cull_soft_nms_output_shape(const cull_soft_nms* soft_nms,
                                       const cull_soft_nms_tensors* tensors, int32_t* ndim,
                                       int64_t* shape);

cull_status cull_soft_nms_workspace_size(const cull_soft_nms* soft_nms,
                                         const cull_soft_nms_tensors* tensors, size_t* bytes);

cull_status cull_soft_nms_run(const cull_soft_nms* soft_nms, const cull_soft_nms_tensors* tensors,
                              void* workspace, size_t workspace_bytes, void* stream);

/* ---- Pairwise overlaps ----------------------------------------------------------------------- */

typedef struct cull_overlap cull_overlap;

typedef struct cull_overlap_options {
  size_t struct_size;
  int32_t box_format; /* default CULL_BOX_XYXY */
  int32_t metric;     /* default CULL_METRIC_IOU */
} cull_overlap_options;

/* For one image, leave the B axis out of all three. Overlaps are in float64 if either input
 * is computed in it. Limits: cull_nms's for each input, and at most 2^40 pairs. */
typedef struct cull_overlap_tensors {
  size_t struct_size;
  const DLTensor* boxes;    /* in [B, N, K] real */
  const DLTensor* others;   /* in [B, M, K] real */
  const DLTensor* overlaps; /* out [B, N, M] float */
} cull_overlap_tensors;

/* These functions behave as their cull_nms_ namesakes do. The workspace is 0 in this
 * version. */
cull_status cull_overlap_options_init(cull_overlap_options* options, size_t struct_size);

cull_status cull_overlap_create(const cull_context* context, const cull_overlap_options* options,
                                cull_overlap** overlap);

void cull_overlap_destroy(cull_overlap* overlap);

cull_status cull_overlap_output_shape(const cull_overlap* overlap,
                                      const cull_overlap_tensors* tensors, int32_t* ndim,
                                      int64_t* shape);

cull_status cull_overlap_workspace_size(const cull_overlap* overlap,
                                        const cull_overlap_tensors* tensors, size_t* bytes);

cull_status cull_overlap_run(const cull_overlap* overlap, const cull_overlap_tensors* tensors,
                             void* workspace, size_t workspace_bytes, void* stream);

/* ---- Detection ------------------------------------------------------------------------------- */
/* A detector's raw output in, and each image's detections out: best first, ties by box and then by
 * class. Overlaps and thresholds follow cull_nms.
 *
 * A score is objectness times class, after any sigmoid or softmax, in float64 for float64 classes
 * and otherwise in float32. That value is compared, thresholded and sorted, and has the same bits
 * on every device. The background class and NaN scores are removed before a box's best class is
 * chosen, the lowest winning a tie. The class filter and a class's own threshold apply after that.
 * Then come min_size, the cap of each level or class, max_candidates and suppression, in order. */

typedef struct cull_detect cull_detect;

enum {
  CULL_CHANNELS_FIRST = 0, /* a head is [B, channels, N], and scores are [B, C, N] */
  CULL_CHANNELS_LAST = 1   /* a head is [B, N, channels], and scores are [B, N, C] */
};

/* The most levels of a head, and the most arrays that hold one: four lists of levels. */
enum { CULL_MAX_LEVELS = 8, CULL_MAX_HEAD_ARRAYS = 32 };

/* What a head's numbers say of a box. A cell is (column, row), and a stride is its level's. */
enum {
  /* They are the box, in box_format. */
  CULL_DECODE_PLAIN = 0,
  /* Left, top, right and bottom of cell + 0.5, in strides. With bins, each side has that many
   * channels, and is the mean bin under their softmax. A rotated box has them along its own axes.
   */
  CULL_DECODE_DISTANCES = 1,
  /* The centre is (cell + xy) * stride, and the size exp(wh) * stride. */
  CULL_DECODE_GRID = 2,
  /* The centre is (cell + 2 * sigmoid(xy) - 0.5) * stride, and the size is the anchor's times the
   * square of 2 * sigmoid(wh). */
  CULL_DECODE_ANCHORS = 3,
  /* After division by delta_weights, the centre is the anchor's plus xy times its size, and the
   * size is the anchor's times exp(wh), at most 62.5 times. Not for rotated boxes. */
  CULL_DECODE_DELTAS = 4,
  /* The head is [B, N, 6 + E] rows of x1, y1, x2, y2, score, class and extras, whatever layout and
   * box_format say. The class is rounded to a whole number. A row whose class is negative, or past
   * num_classes or the end of class_filter or score_thresholds, is left out. */
  CULL_DECODE_ROWS = 5,
  /* The same for [B, N, 7 + E] rows of cx, cy, w, h, score, class, extras and angle. */
  CULL_DECODE_ROTATED_ROWS = 6
};

/* What a rotated head's channel a says of the angle. */
enum {
  CULL_ANGLE_RADIANS = 0, /* it is the angle */
  CULL_ANGLE_YOLOV8 = 1   /* the angle is (sigmoid(a) - 0.25) * pi */
};

/* What a head's channels xy and c say of a keypoint. The last two need strides. */
enum {
  CULL_KEYPOINTS_PIXELS = 0, /* they are its place and confidence */
  CULL_KEYPOINTS_YOLOV8 = 1, /* it is at (cell + 2 * xy) * stride, with sigmoid(c) */
  CULL_KEYPOINTS_YOLO26 = 2  /* it is at (cell + 0.5 + xy) * stride, with sigmoid(c) */
};

typedef struct cull_detect_options {
  size_t struct_size;
  double iou_threshold;     /* in [0, 1]; default 0.45 */
  double score_threshold;   /* default 0.25; -INFINITY for none */
  int64_t max_candidates;   /* only this many best passing scores go in; default CULL_NO_LIMIT */
  int64_t max_detections;   /* of an image; default 300, or CULL_NO_LIMIT */
  int64_t num_classes;      /* default CULL_NO_LIMIT: every channel after the box and objectness */
  int64_t background_class; /* never detected; default -1, for none */
  int32_t layout;           /* default CULL_CHANNELS_FIRST */
  int32_t box_format;       /* of the input, with K of 4 or 5; default CULL_BOX_CXCYWH */
  int32_t has_objectness;   /* 1: a head has that channel after the box; default 0 */
  int32_t sigmoid;          /* 1: classes and objectness are logits; default 0 */
  int32_t multi_label;      /* 1: every class of a box is a candidate, not only its best */
  int32_t class_agnostic;   /* 1: boxes of different classes drop each other too */
  int32_t iou_inclusive;    /* as for cull_nms */
  int32_t score_inclusive;
  int32_t metric;          /* default CULL_METRIC_IOU */
  int32_t angle_after_box; /* 1: a rotated head has its angle fifth; 0 (default): last */

  /* Every field from here on is 0 by default, which turns it off. */
  int32_t suppression;   /* a CULL_SUPPRESSION_ constant */
  int32_t within_levels; /* 1: only boxes of one level drop each other */
  int32_t clip_first;    /* 1: the output boxes, after clip, are the ones that are suppressed */
  int32_t softmax;       /* 1: classes are logits of a softmax over all, the background too */
  int32_t background_is_last; /* 1: the last class is background_class */
  int32_t finite_only;        /* 1: a candidate with a coordinate that is not finite is removed */
  double min_size;       /* implies finite_only, and removes output boxes with a shorter side */
  int64_t max_per_level; /* only this many best candidates of each level go on */
  int64_t max_per_class; /* or this many of each class */
  int32_t caps_first;    /* 1: that cap comes before min_size and finite_only */

  int32_t decode;                  /* a CULL_DECODE_ constant */
  double strides[CULL_MAX_LEVELS]; /* in pixels: one for each level, and then zeros */
  /* The size of the network's input, which gives a head without rows and columns its cells: a side
   * has size / stride of them, rounded up, or else down. */
  int64_t network_height;
  int64_t network_width;
  double delta_weights[4]; /* of x, y, w and h; four zeros mean four ones */
  int32_t bins;            /* of each distance; 0 means 1 */
  int32_t anchors_last;    /* 1: a level's boxes are numbered by row, column and then anchor */
  int32_t angle_coding;    /* a CULL_ANGLE_ constant */
  int32_t keypoint_coding; /* a CULL_KEYPOINTS_ constant */
  int32_t keypoint_count;  /* the extras are this many keypoints */
  int32_t keypoint_size;   /* of 2 channels each, or 3 with a confidence */

  /* An int8 or uint8 q stands for (q - zero point) * scale, in float32. Give one pair for all such
   * arrays, or one for each, or one for every array; then zeros. The arrays' order is the head's or
   * the scores' levels, the boxes', the objectness's and the extras'. */
  double quantization_scales[CULL_MAX_HEAD_ARRAYS];
  int32_t zero_points[CULL_MAX_HEAD_ARRAYS];
} cull_detect_options;

/* Give a head, or else boxes and scores. The outputs share M, which may be any number and caps the
 * result as max_detections does. Unused classes and indices are -1, and the rest 0. Limits: B, C
 * and the candidates of an image (N, or N * C if multi_label) each at most 2^31 - 1, and 2^34
 * candidates in all.
 *
 * A list of levels fills the start of its array. A level is [B, channels, H, W] or [B, channels,
 * N], or the same with channels last. With A anchors it has A groups of channels, or an axis of A
 * after B, or A times the boxes. Boxes are numbered by level, anchor, row and column. Where the
 * scores have several levels, another input may still be one array of all N boxes. */
typedef struct cull_detect_tensors {
  size_t struct_size;
  const DLTensor* head;   /* optional in, float: the box, any objectness, C, and E extras */
  const DLTensor* boxes;  /* optional in [B, N, K] real, or [B, N, C, K]: a box for each class */
  const DLTensor* scores; /* optional in, float */
  const DLTensor* class_filter; /* optional in [C] bool or integer: 0 leaves a class out */
  /* The next three undo letterboxing: a corner becomes (corner - offset) / scale, and is then
   * clamped from 0 to clip. Each is [B, 2], x and then y, or [B] for both. A rotated box has its
   * centre moved, its width divided as x is and its height as y is, and takes no clip. A scale
   * should be positive: like all data, it is not checked. */
  const DLTensor* scale;       /* optional in, real */
  const DLTensor* offset;      /* optional in, real */
  const DLTensor* clip;        /* optional in, real */
  const DLTensor* out_boxes;   /* optional out [B, M, K] float: ordered corners, or if rotated
                                    cx, cy, w, h, angle */
  const DLTensor* out_scores;  /* optional out [B, M] float */
  const DLTensor* out_classes; /* optional out [B, M] int32 or int64 */
  const DLTensor* out_indices; /* optional out [B, M] int32 or int64: which of the N boxes */
  const DLTensor* out_extras;  /* optional out [B, M, E] float: the detections' extra channels */
  const DLTensor* counts;      /* out [B] int32 */

  const DLTensor* levels[CULL_MAX_LEVELS];     /* optional in: in place of head or scores */
  const DLTensor* box_levels[CULL_MAX_LEVELS]; /* optional in: in place of boxes. One of three axes
                                                  is [B, N, K], whatever layout says. */
  const DLTensor* objectness[CULL_MAX_LEVELS]; /* optional in: levels of one channel, or [B, N] */
  const DLTensor* extras[CULL_MAX_LEVELS]; /* optional in: levels of what a head would hold after
                                              its classes, any angle too */
  const DLTensor* anchors; /* optional in, real: [levels, A, 2] sizes, or for deltas the corners of
                              each box's anchor, [N, 4] or [B, N, 4] */
  const DLTensor* score_thresholds; /* optional in [C] real: in place of score_threshold */
  const DLTensor* out_keypoints;    /* optional out [B, M, keypoint_count, keypoint_size] float: x
                                       and y go through scale, offset and clip */
} cull_detect_tensors;

/* These functions behave as their cull_nms_ namesakes do. */
cull_status cull_detect_options_init(cull_detect_options* options, size_t struct_size);

cull_status cull_detect_create(const cull_context* context, const cull_detect_options* options,
                               cull_detect** detect);

void cull_detect_destroy(cull_detect* detect);

/* A [B, M] that holds any result: M is the least of the candidates, max_candidates and
 * max_detections. */
cull_status cull_detect_output_shape(const cull_detect* detect, const cull_detect_tensors* tensors,
                                     int32_t* ndim, int64_t* shape);

/* B, K and E, as the library finds them in the head. Reads no data, and ignores the outputs, scale,
 * offset and clip, so that it can size those too. Keypoints count among the extras. */
cull_status cull_detect_head_sizes(const cull_detect* detect, const cull_detect_tensors* tensors,
                                   int64_t* images, int64_t* box_columns, int64_t* extras);

/* At most 160 bytes a box + 1 MB, or if multi_label 28 bytes a score + 1 MB. With any of the
 * options from suppression on, levels or score_thresholds, 320 bytes a candidate + 2 MB. 0
 * on the CPU. */
cull_status cull_detect_workspace_size(const cull_detect* detect,
                                       const cull_detect_tensors* tensors, size_t* bytes);

cull_status cull_detect_run(const cull_detect* detect, const cull_detect_tensors* tensors,
                            void* workspace, size_t workspace_bytes, void* stream);

/* The scale, offset and clip that undo a letterbox, which scales an image by the smaller ratio,
 * rounds each side to the nearest, ties to even, and centres it, with any odd pixel below or to the
 * right. Each of the three gets two numbers, x and then y. Sides are from 1 to 2^31 - 1. */
cull_status cull_letterbox(int64_t network_height, int64_t network_width, int64_t image_height,
                           int64_t image_width, double* scale, double* offset, double* clip);

/* ---- Peaks of heat maps ---------------------------------------------------------------------- */
/* A peak is a cell that equals the maximum of the window around it in its own channel, so a window
 * that holds a NaN has none. Each image gets its best k, the lower index first among equals. */

typedef struct cull_peaks cull_peaks;

typedef struct cull_peaks_options {
  size_t struct_size;
  double score_threshold; /* a peak passes above it; -INFINITY (default) passes -inf too */
  int64_t k;              /* default 100, or CULL_NO_LIMIT */
  int64_t kernel;         /* the window's side, which is odd; default 3 */
} cull_peaks_options;

/* The outputs share M, which may be any number and caps the result as k does. Unused scores are 0,
 * and indices -1. Limits: B and C * H * W at most 2^31 - 1, and 2^34 cells in all. */
typedef struct cull_peaks_tensors {
  size_t struct_size;
  const DLTensor* heat;       /* in [B, C, H, W] float */
  const DLTensor* out_scores; /* optional out [B, M] float */
  const DLTensor* indices;    /* out [B, M] int32 or int64, which count over C, H and W */
  const DLTensor* counts;     /* out [B] int32 */
} cull_peaks_tensors;

/* These functions behave as their cull_nms_ namesakes do. The workspace is at most 64 bytes a cell
 * + 1 MB, and for k up to 1024 of any type but float64, 4 bytes a cell + 32 KB an image. */
cull_status cull_peaks_options_init(cull_peaks_options* options, size_t struct_size);

cull_status cull_peaks_create(const cull_context* context, const cull_peaks_options* options,
                              cull_peaks** peaks);

void cull_peaks_destroy(cull_peaks* peaks);

cull_status cull_peaks_output_shape(const cull_peaks* peaks, const cull_peaks_tensors* tensors,
                                    int32_t* ndim, int64_t* shape);

cull_status cull_peaks_workspace_size(const cull_peaks* peaks, const cull_peaks_tensors* tensors,
                                      size_t* bytes);

cull_status cull_peaks_run(const cull_peaks* peaks, const cull_peaks_tensors* tensors,
                           void* workspace, size_t workspace_bytes, void* stream);

/* ---- NMS of each class, as in ONNX and TVM --------------------------------------------------- */
/* ONNX's NonMaxSuppression, or TVM's all_class_non_max_suppression: cull_nms of every class of
 * every image, with a cap for each. Results are ordered by image, class and falling score. */

typedef struct cull_class_nms cull_class_nms;

enum {
  /* An overlap equal to the threshold is kept. A cap of 0 or less selects nothing. */
  CULL_DIALECT_ONNX = 0,
  /* An overlap equal to the threshold is dropped. A cap of 0 or less is none. A threshold of 0 or
   * less selects nothing, and one over 1 drops nothing. */
  CULL_DIALECT_TVM = 1
};

typedef struct cull_class_nms_options {
  size_t struct_size;
  double iou_threshold;         /* default 0; for ONNX in [0, 1] */
  double score_threshold;       /* a score passes above it; -INFINITY (default) passes -inf too */
  int64_t max_output_per_class; /* default 0 */
  int32_t box_format; /* with K of 4; default CULL_BOX_XYXY, which serves y1, x1, y2, x2 as well */
  int32_t dialect;    /* default CULL_DIALECT_ONNX */
  /* 1: rows past the count stay as they are, and the output may have any number of rows. Those that
   * do not fit are left out, but counted. Default 0. */
  int64_t skip_padding;
} cull_class_nms_options;

/* Reals may also be float8 e4m3fn or e5m2. With K the lesser of N and the cap, the output must
 * have room for K rows a class; further rows, and their scores, are -1. Limits: B * C and N at most
 * 2^31 - 1, B * C * N at most 2^34, and counts that fit their type. */
typedef struct cull_class_nms_tensors {
  size_t struct_size;
  const DLTensor* boxes;  /* in [B, N, 4] real */
  const DLTensor* scores; /* in [B, C, N] real */
  /* The next three have one element, and replace their options. They are read on the device at
   * every run, and an invalid value selects nothing. With a cap here, K is N, unless the option is
   * positive: the option then stays as a bound. */
  const DLTensor* max_output_per_class; /* optional in, integer */
  const DLTensor* iou_threshold;        /* optional in, real */
  const DLTensor* score_threshold;      /* optional in, real */
  const DLTensor* selected; /* out int32 or int64: [B * C * K, 3] rows of (image, class, box),
                               or [B, C * K, 2] rows of (class, box) for each image */
  const DLTensor* selected_scores; /* optional out float, not float8: one for each row */
  const DLTensor* counts; /* out int32 or int64: [1] or [], or [B] for rows of each image */
} cull_class_nms_tensors;

/* These functions behave as their cull_nms_ namesakes do. */
cull_status cull_class_nms_options_init(cull_class_nms_options* options, size_t struct_size);

cull_status cull_class_nms_create(const cull_context* context,
                                  const cull_class_nms_options* options,
                                  cull_class_nms** class_nms);

void cull_class_nms_destroy(cull_class_nms* class_nms);

/* Gives [B * C * K, 3]. */
cull_status cull_class_nms_output_shape(const cull_class_nms* class_nms,
                                        const cull_class_nms_tensors* tensors, int32_t* ndim,
                                        int64_t* shape);

/* At most 128 bytes a box + 12 bytes a score + 12 bytes a class + 1 MB; 0 on the CPU. */
cull_status cull_class_nms_workspace_size(const cull_class_nms* class_nms,
                                          const cull_class_nms_tensors* tensors, size_t* bytes);

cull_status cull_class_nms_run(const cull_class_nms* class_nms,
                               const cull_class_nms_tensors* tensors, void* workspace,
                               size_t workspace_bytes, void* stream);

/* ---- TVM's get_valid_counts ------------------------------------------------------------------ */
/* Moves the rows that pass to the front of each image, in their order. */

typedef struct cull_tvm_filter cull_tvm_filter;

typedef struct cull_tvm_filter_options {
  size_t struct_size;
  double score_threshold; /* a row passes if its score is above this; default 0 */
  int32_t id_index;       /* and, unless this is negative, that column is 0 or more; default 0 */
  int32_t score_index;    /* default 1 */
} cull_tvm_filter_options;

/* Unused slots are -1. Limits: B, N and K at most 2^31 - 1, and B * N at most 2^34. */
typedef struct cull_tvm_filter_tensors {
  size_t struct_size;
  const DLTensor* data;            /* in [B, N, K] float */
  const DLTensor* score_threshold; /* optional in: one real that replaces the option at each run */
  const DLTensor* out_data;        /* optional out [B, N, K], of data's dtype */
  const DLTensor* out_indices;     /* optional out [B, N] int32 or int64: where each row was */
  const DLTensor* counts;          /* out [B] int32 */
} cull_tvm_filter_tensors;

/* These functions behave as their cull_nms_ namesakes do. */
cull_status cull_tvm_filter_options_init(cull_tvm_filter_options* options, size_t struct_size);

cull_status cull_tvm_filter_create(const cull_context* context,
                                   const cull_tvm_filter_options* options,
                                   cull_tvm_filter** filter);

void cull_tvm_filter_destroy(cull_tvm_filter* filter);

/* Gives [B, N, K]. */
cull_status cull_tvm_filter_output_shape(const cull_tvm_filter* filter,
                                         const cull_tvm_filter_tensors* tensors, int32_t* ndim,
                                         int64_t* shape);

/* At most 4 bytes a row + 4 bytes an image + 1 KB; 0 on the CPU. */
cull_status cull_tvm_filter_workspace_size(const cull_tvm_filter* filter,
                                           const cull_tvm_filter_tensors* tensors, size_t* bytes);

cull_status cull_tvm_filter_run(const cull_tvm_filter* filter,
                                const cull_tvm_filter_tensors* tensors, void* workspace,
                                size_t workspace_bytes, void* stream);

/* ---- TVM's non_max_suppression --------------------------------------------------------------- */
/* cull_nms of packed rows, in which an overlap equal to the threshold drops, and so does a score of
 * 0 or less. An IoU threshold of 0 or less passes all valid rows through in their order, uncapped.
 */

typedef struct cull_tvm_nms cull_tvm_nms;

typedef struct cull_tvm_nms_options {
  size_t struct_size;
  double iou_threshold;      /* default 0.5 */
  int64_t max_output_size;   /* of an image; 0 or less is no limit; default -1 */
  int64_t top_k;             /* only this many best rows go in; 0 or less is no limit; default -1 */
  int64_t coord_start;       /* the first of the box's four columns; default 2 */
  int32_t score_index;       /* default 1 */
  int32_t id_index;          /* negative if rows have no class; default 0 */
  int32_t force_suppress;    /* 1: rows of different classes drop each other too; default 0 */
  int32_t invalid_to_bottom; /* 0 (default): a kept row is at its rank by score, between rows of -1.
                                1: kept rows come first. out_indices always has them first. */
  /* With a sigma above 0 (default 0), a kept row also multiplies the score of each row of its class
   * that it does not drop by exp(-iou * iou / (2 * sigma)), as cull_soft_nms does. Kept rows then
   * come first, with those scores, and the IoU threshold may not be a tensor. */
  double soft_nms_sigma;
  double score_threshold; /* read only with a sigma: a row stays above it. 0 (default) or more. */
} cull_tvm_nms_options;

/* Unused slots are -1. Limits: as for cull_tvm_filter. */
typedef struct cull_tvm_nms_tensors {
  size_t struct_size;
  const DLTensor* data;         /* in [B, N, K] float */
  const DLTensor* valid_counts; /* optional in [B] integer: only that prefix counts; clamped */
  const DLTensor* indices;      /* optional in [B, N] integer: what out_indices gives for a row */
  /* The next two have one element, and replace their options. They are read on the device at every
   * run, and NaN selects nothing. */
  const DLTensor* max_output_size; /* optional in, integer */
  const DLTensor* iou_threshold;   /* optional in, real */
  const DLTensor* out_indices;     /* optional out [B, N] int32 or int64 */
  const DLTensor* out_data;        /* optional out [B, N, K], of data's dtype like the next three */
  const DLTensor* out_boxes;       /* optional out [B, N, 4]: the box's columns of out_data */
  const DLTensor* out_scores;      /* optional out [B, N] */
  const DLTensor* out_classes;     /* optional out [B, N]; 0 for a kept row if rows have no class */
  const DLTensor* counts;          /* out [B] int32 */
} cull_tvm_nms_tensors;

/* These functions behave as their cull_nms_ namesakes do. */
cull_status cull_tvm_nms_options_init(cull_tvm_nms_options* options, size_t struct_size);

cull_status cull_tvm_nms_create(const cull_context* context, const cull_tvm_nms_options* options,
                                cull_tvm_nms** nms);

void cull_tvm_nms_destroy(cull_tvm_nms* nms);

/* Gives [B, N, K]. */
cull_status cull_tvm_nms_output_shape(const cull_tvm_nms* nms, const cull_tvm_nms_tensors* tensors,
                                      int32_t* ndim, int64_t* shape);

/* At most 160 bytes a row + 1 MB; 0 on the CPU. */
cull_status cull_tvm_nms_workspace_size(const cull_tvm_nms* nms,
                                        const cull_tvm_nms_tensors* tensors, size_t* bytes);

cull_status cull_tvm_nms_run(const cull_tvm_nms* nms, const cull_tvm_nms_tensors* tensors,
                             void* workspace, size_t workspace_bytes, void* stream);

/* ---- Sort, argsort and top-k ----------------------------------------------------------------- */
/* Sorts every row: the elements along one axis. The sort is stable in both directions. -0 equals
 * +0, all NaNs are equal and above +inf, and values keep their bits. Top-k is the first k of that
 * sort: set descending for the largest. Every device gives the same result on every run. */

typedef struct cull_sort cull_sort;

typedef struct cull_sort_options {
  size_t struct_size;
  int64_t k;          /* at most the row's length; default CULL_NO_LIMIT, the whole row */
  int32_t axis;       /* a negative one counts from the end; default -1 */
  int32_t descending; /* 0 (default) or 1 */
} cull_sort_options;

/* An output has the input's shape, with k along the axis. Give one output or both.
 * Limits: at most 2^31 - 1 rows, as many elements in a row, and 2^34 in all. */
typedef struct cull_sort_tensors {
  size_t struct_size;
  const DLTensor* input;        /* in: float16, bfloat16, float32, float64, bool, or any integer */
  const DLTensor* valid_counts; /* optional in: integers, of the input's shape without the axis.
                                   Only that prefix of a row is sorted; the rest stays. Clamped. */
  const DLTensor* values;       /* optional out, of the input's dtype */
  const DLTensor* indices;      /* optional out: each value's place in its row. int32, int64,
                                   float64, or float32 for rows of at most 2^24 + 1 */
} cull_sort_tensors;

/* These functions behave as their cull_nms_ namesakes do. */
cull_status cull_sort_options_init(cull_sort_options* options, size_t struct_size);

cull_status cull_sort_create(const cull_context* context, const cull_sort_options* options,
                             cull_sort** sort);

void cull_sort_destroy(cull_sort* sort);

/* Writes as many entries of shape as the input has axes. */
cull_status cull_sort_output_shape(const cull_sort* sort, const cull_sort_tensors* tensors,
                                   int32_t* ndim, int64_t* shape);

/* Also suffices for any input of the same dtype that is no larger on any axis. At most 1 MB + 24
 * bytes an element, or 48 for 64-bit types; far less for a small k, and 0 on the CPU. */
cull_status cull_sort_workspace_size(const cull_sort* sort, const cull_sort_tensors* tensors,
                                     size_t* bytes);

cull_status cull_sort_run(const cull_sort* sort, const cull_sort_tensors* tensors, void* workspace,
                          size_t workspace_bytes, void* stream);

/* ---- Pooling --------------------------------------------------------------------------------- */
/* Max or average pooling of [N, C, 1 to 3 spatial axes], by PyTorch's rules with ONNX's extras.
 * Channels-last is that shape with other strides.
 *
 * The first maximum in row-major order wins. A NaN wins over any number, and the last NaN gives the
 * index. Without indices, the sign of a zero maximum and a NaN's payload are unspecified; otherwise
 * every device gives the same bits. Sums are in float64 for float64 and otherwise in float32, in an
 * order that the device, shapes and layout fix: every run gives the same bits. */

typedef struct cull_pool cull_pool;

enum { CULL_POOL_MAX = 0, CULL_POOL_AVERAGE = 1 };

enum {
  CULL_PAD_EXPLICIT = 0,   /* pad_begin and pad_end. With the others, ceil_mode does nothing. */
  CULL_PAD_SAME_UPPER = 1, /* the least that gives ceil(size / stride) windows; more at the end */
  CULL_PAD_SAME_LOWER = 2, /* the same, with more at the beginning */
  CULL_PAD_VALID = 3       /* none */
};

enum {
  CULL_INDEX_IN_PLANE = 0, /* a position among the spatial axes of its own (n, c) */
  CULL_INDEX_IN_TENSOR = 1 /* that, plus (n * C + c) times the size of a plane */
};

/* Each array has an entry for each spatial axis, the outermost first, of at most 2^31 - 1. Later
 * entries are ignored. So are the options that do not apply: output_size unless adaptive, all that
 * shape a window if adaptive, and those of the other reduction. */
typedef struct cull_pool_options {
  size_t struct_size;
  int64_t kernel[3];            /* default 1 */
  int64_t stride[3];            /* default 0, which means the kernel's size */
  int64_t dilation[3];          /* default 1 */
  int64_t pad_begin[3];         /* default 0. Padding is never a maximum, and adds 0 to a sum. */
  int64_t pad_end[3];           /* default 0 */
  int64_t output_size[3];       /* if adaptive; default 1, which is global pooling */
  int64_t divisor;              /* of every average; default 0, which means the window's size */
  int32_t spatial_axes;         /* 1 to 3; default 2 */
  int32_t reduction;            /* default CULL_POOL_MAX */
  int32_t adaptive;             /* 1: window i is from floor(i * size / output_size) up to
                                   ceil((i + 1) * size / output_size); default 0 */
  int32_t auto_pad;             /* default CULL_PAD_EXPLICIT */
  int32_t ceil_mode;            /* 1: a last window may overhang, unless it would start past the
                                   input; default 0 */
  int32_t count_include_pad;    /* 1 (default): a window's size counts padding, but no overhang */
  int32_t index_scope;          /* default CULL_INDEX_IN_PLANE */
  int32_t column_major_indices; /* 1: in a position the first spatial axis is fastest; default 0 */
} cull_pool_options;

/* An axis that gives no window, or a window without input, is refused. Limit: 2^40 elements in a
 * tensor. */
typedef struct cull_pool_tensors {
  size_t struct_size;
  const DLTensor* input;   /* in: float16, bfloat16, float32, float64; for max also int8 or uint8 */
  const DLTensor* output;  /* out, of the input's dtype */
  const DLTensor* indices; /* optional out for max, of the output's shape: where each maximum is.
                              int64, or int32 if every index fits */
} cull_pool_tensors;

/* These functions behave as their cull_nms_ namesakes do. */
cull_status cull_pool_options_init(cull_pool_options* options, size_t struct_size);

cull_status cull_pool_create(const cull_context* context, const cull_pool_options* options,
                             cull_pool** pool);

void cull_pool_destroy(cull_pool* pool);

/* Writes spatial_axes + 2 entries of shape. */
cull_status cull_pool_output_shape(const cull_pool* pool, const cull_pool_tensors* tensors,
                                   int32_t* ndim, int64_t* shape);

/* Also suffices for any input that is no larger on any axis. At most 1 MB; 0 for windows of under
 * 4096 elements, and on the CPU. */
cull_status cull_pool_workspace_size(const cull_pool* pool, const cull_pool_tensors* tensors,
                                     size_t* bytes);

cull_status cull_pool_run(const cull_pool* pool, const cull_pool_tensors* tensors, void* workspace,
                          size_t workspace_bytes, void* stream);

/* For the backward pass of pooling or unpooling. The gradients are floats of one dtype. */
typedef struct cull_pool_backward_tensors {
  size_t struct_size;
  const DLTensor* grad_output; /* in, of the forward output's shape */
  const DLTensor* indices;     /* optional in: the forward run's, which all but averages need */
  const DLTensor* grad_input;  /* out, of the forward input's shape; every element is written */
} cull_pool_backward_tensors;

/* Reads the shape of grad_input. 0 in this version. */
cull_status cull_pool_backward_workspace_size(const cull_pool* pool,
                                              const cull_pool_backward_tensors* tensors,
                                              size_t* bytes);

/* Adds each gradient at its index, or shares it over its window, in a fixed order. The gradient of
 * an index outside its own window may be lost or misplaced, but only within grad_input. */
cull_status cull_pool_backward_run(const cull_pool* pool, const cull_pool_backward_tensors* tensors,
                                   void* workspace, size_t workspace_bytes, void* stream);

/* ---- Max unpooling --------------------------------------------------------------------------- */
/* Puts each value at its index, a row-major position in its own (n, c) plane of the output, and 0
 * everywhere else. Among repeated indices the last in row-major order wins. One outside the plane
 * is skipped. */

typedef struct cull_unpool cull_unpool;

typedef struct cull_unpool_options {
  size_t struct_size;
  int64_t output_size[3]; /* for each spatial axis of the input; default 0, which is refused */
} cull_unpool_options;

/* Limits: 2^40 elements in a tensor, and 2^32 - 1 in a plane of the input. */
typedef struct cull_unpool_tensors {
  size_t struct_size;
  const DLTensor* input;   /* in [N, C, 1 to 3 spatial axes], of a dtype that max pooling takes */
  const DLTensor* indices; /* in: int32 or int64, of the input's shape */
  const DLTensor* output;  /* out [N, C, output_size], of the input's dtype */
} cull_unpool_tensors;

/* These functions behave as their cull_pool_ namesakes do. */
cull_status cull_unpool_options_init(cull_unpool_options* options, size_t struct_size);

cull_status cull_unpool_create(const cull_context* context, const cull_unpool_options* options,
                               cull_unpool** unpool);

void cull_unpool_destroy(cull_unpool* unpool);

cull_status cull_unpool_output_shape(const cull_unpool* unpool, const cull_unpool_tensors* tensors,
                                     int32_t* ndim, int64_t* shape);

/* At most 1 MB + 4 bytes an element of the output; 0 on the CPU. */
cull_status cull_unpool_workspace_size(const cull_unpool* unpool,
                                       const cull_unpool_tensors* tensors, size_t* bytes);

cull_status cull_unpool_run(const cull_unpool* unpool, const cull_unpool_tensors* tensors,
                            void* workspace, size_t workspace_bytes, void* stream);

cull_status cull_unpool_backward_workspace_size(const cull_unpool* unpool,
                                                const cull_pool_backward_tensors* tensors,
                                                size_t* bytes);

/* Gives each input the gradient at its index, as PyTorch does even if another won that place, or 0
 * if it was skipped. */
cull_status cull_unpool_backward_run(const cull_unpool* unpool,
                                     const cull_pool_backward_tensors* tensors, void* workspace,
                                     size_t workspace_bytes, void* stream);

/* ---- ONNX's MaxUnpool ------------------------------------------------------------------------ */
/* Puts each value at its index, a row-major position in a whole tensor, and 0 everywhere else.
 * Among repeated indices the last wins. One that has no place in the output is skipped. */

typedef struct cull_onnx_unpool cull_onnx_unpool;

/* Each array has an entry for each spatial axis, of at most 2^31 - 1. The default size
 * of an axis is (input - 1) * stride + kernel - pad_begin - pad_end. */
typedef struct cull_onnx_unpool_options {
  size_t struct_size;
  int64_t kernel[3];         /* default 1 */
  int64_t stride[3];         /* default 1 */
  int64_t pad_begin[3];      /* default 0 */
  int64_t pad_end[3];        /* default 0 */
  int64_t output_size[3];    /* default 0, which means the default size */
  int32_t spatial_axes;      /* 1 to 3; default 2 */
  int32_t indices_in_output; /* 0 (default): indices count in a tensor of the default size, which is
                                then padded or cut at its ends, as in ONNX's reference. 1: they
                                count in the output, as in onnxruntime. */
} cull_onnx_unpool_options;

/* Limits: 2^32 - 1 elements in the input, and 2^40 in the output and at the default size. */
typedef struct cull_onnx_unpool_tensors {
  size_t struct_size;
  const DLTensor* input;   /* in [N, C, 1 to 3 spatial axes], of a dtype that max pooling takes */
  const DLTensor* indices; /* in: int32 or int64, of the input's shape */
  const DLTensor* output;  /* out [N, C, output_size], of the input's dtype */
} cull_onnx_unpool_tensors;

/* These functions behave as their cull_unpool_ namesakes do. */
cull_status cull_onnx_unpool_options_init(cull_onnx_unpool_options* options, size_t struct_size);

cull_status cull_onnx_unpool_create(const cull_context* context,
                                    const cull_onnx_unpool_options* options,
                                    cull_onnx_unpool** unpool);

void cull_onnx_unpool_destroy(cull_onnx_unpool* unpool);

cull_status cull_onnx_unpool_output_shape(const cull_onnx_unpool* unpool,
                                          const cull_onnx_unpool_tensors* tensors, int32_t* ndim,
                                          int64_t* shape);

cull_status cull_onnx_unpool_workspace_size(const cull_onnx_unpool* unpool,
                                            const cull_onnx_unpool_tensors* tensors, size_t* bytes);

cull_status cull_onnx_unpool_run(const cull_onnx_unpool* unpool,
                                 const cull_onnx_unpool_tensors* tensors, void* workspace,
                                 size_t workspace_bytes, void* stream);

/* ---- Masks from prototypes ------------------------------------------------------------------- */
/* The instance masks of YOLO and YOLACT. A detection's mask is a mix of the prototypes, with its
 * coefficients as the weights. The output's pixel (x, y) lies in the network's input at
 * (x + 0.5) * scale + offset, and likewise for y. The prototypes cover that input, and the mix is
 * sampled there bilinearly, with half-pixel centres and clamped edges. The pixel is set if the mix
 * is above the threshold, x1 <= x < x2 and y1 <= y < y2. A NaN sets nothing, and nor does an
 * infinite scale or offset.
 *
 * Values are computed in float32, and every device sets the same pixels. */

typedef struct cull_masks cull_masks;

enum {
  CULL_MASKS_DENSE = 0, /* [B, M, H, W] bool or uint8: 1 where a mask is set, and otherwise 0 */
  CULL_MASKS_BITS = 1,  /* [B, M, H, ceil(W / 8)] uint8: the same in bits, the first the highest */
  CULL_MASKS_LABELS = 2 /* [B, H, W] int32: the first mask that is set at each pixel, or -1 */
};

typedef struct cull_masks_options {
  size_t struct_size;
  double threshold;       /* default 0, which is 0.5 after a sigmoid */
  int64_t height;         /* H; default 0 */
  int64_t width;          /* W; default 0 */
  int64_t network_height; /* of the network's input; default 0, which means H */
  int64_t network_width;  /* default 0, which means W */
  int64_t format;         /* default CULL_MASKS_DENSE */
} cull_masks_options;

/* B images of M detections, as cull_detect gives them. For one image, leave the B axis out of every
 * tensor. Limits: h and w from 1 to 2^20, H and W at most 2^20, E at most 4096, and B * M * H at
 * most 2^31 - 1. */
typedef struct cull_masks_tensors {
  size_t struct_size;
  const DLTensor* prototypes;   /* in [B, E, h, w] float */
  const DLTensor* coefficients; /* in [B, M, E] float */
  const DLTensor* boxes;        /* in [B, M, 4] real: x1, y1, x2, y2 in the output's pixels */
  const DLTensor* counts;       /* optional in [B] integer: later masks are empty; clamped */
  /* The next three are cull_detect's: [B, 2], x and then y, or [B] for both. */
  const DLTensor* scale;     /* optional in, real; 1 if absent */
  const DLTensor* offset;    /* optional in, real; 0 if absent */
  const DLTensor* clip;      /* optional in, real: only pixels below it are set */
  const DLTensor* out_masks; /* out, as the format says; every element is written */
} cull_masks_tensors;

/* These functions behave as their cull_nms_ namesakes do. The workspace is 0 in this version. */
cull_status cull_masks_options_init(cull_masks_options* options, size_t struct_size);

cull_status cull_masks_create(const cull_context* context, const cull_masks_options* options,
                              cull_masks** masks);

void cull_masks_destroy(cull_masks* masks);

cull_status cull_masks_output_shape(const cull_masks* masks, const cull_masks_tensors* tensors,
                                    int32_t* ndim, int64_t* shape);

cull_status cull_masks_workspace_size(const cull_masks* masks, const cull_masks_tensors* tensors,
                                      size_t* bytes);

cull_status cull_masks_run(const cull_masks* masks, const cull_masks_tensors* tensors,
                           void* workspace, size_t workspace_bytes, void* stream);

/* ---- Pasting small masks --------------------------------------------------------------------- */
/* Mask R-CNN's masks at the image's size, as torchvision's paste_masks_in_image and a threshold
 * give them. A small mask gets a border of one zero. Its box grows about its centre by (w + 2) / w
 * on both axes, and the corners are rounded toward zero. The bordered mask is resized bilinearly to
 * the pixels from x1 to x2 and from y1 to y2, both ends included, and all other pixels are 0. A
 * pixel is set if it is above the threshold. A box that is not finite, or is flipped once rounded,
 * sets nothing.
 *
 * Boxes and values are computed in float32, and every device sets the same pixels. */

typedef struct cull_paste cull_paste;

typedef struct cull_paste_options {
  size_t struct_size;
  double threshold; /* default 0.5 */
  int64_t height;   /* H; default 0 */
  int64_t width;    /* W; default 0 */
  int64_t format;   /* default CULL_MASKS_DENSE */
} cull_paste_options;

/* All but the first, and the limits, are as in cull_masks_tensors. */
typedef struct cull_paste_tensors {
  size_t struct_size;
  const DLTensor* masks;     /* in [B, M, h, w] or [B, M, 1, h, w] float */
  const DLTensor* boxes;     /* in */
  const DLTensor* counts;    /* optional in */
  const DLTensor* out_masks; /* out */
} cull_paste_tensors;

/* These functions behave as their cull_nms_ namesakes do. The workspace is 0 in this version. */
cull_status cull_paste_options_init(cull_paste_options* options, size_t struct_size);

cull_status cull_paste_create(const cull_context* context, const cull_paste_options* options,
                              cull_paste** paste);

void cull_paste_destroy(cull_paste* paste);

cull_status cull_paste_output_shape(const cull_paste* paste, const cull_paste_tensors* tensors,
                                    int32_t* ndim, int64_t* shape);

cull_status cull_paste_workspace_size(const cull_paste* paste, const cull_paste_tensors* tensors,
                                      size_t* bytes);

cull_status cull_paste_run(const cull_paste* paste, const cull_paste_tensors* tensors,
                           void* workspace, size_t workspace_bytes, void* stream);

/* ---- RoIAlign -------------------------------------------------------------------------------- */
/* Resamples regions of a feature map to one size, as torchvision and ONNX do. On each axis, a
 * region's corners are multiplied by the spatial scale, less 0.5 if aligned. Unless aligned, its
 * size is raised to 1. It is cut into equal bins, and a bin has evenly spaced samples. A sample
 * below -1 or above the map's size is 0. Any other is clamped to the map and interpolated
 * bilinearly. A bin without samples gives 0.
 *
 * A region gives zeros if its image does not exist, or if a scaled corner is not finite or is
 * beyond 2^22. Values are computed in float64 for a float64 map and otherwise in float32. Both
 * passes give the same bits on every device and run, and for every layout, but for a NaN's payload
 * and the sign of a zero maximum. An average never reads a cell whose weight is 0. */

typedef struct cull_roi_align cull_roi_align;

typedef struct cull_roi_align_options {
  size_t struct_size;
  int64_t output_height; /* bins, from 1 to 2^15; default 1 */
  int64_t output_width;  /* default 1 */
  /* Samples of a bin on each axis, at most 2^15. 0 (default) or less: its size, rounded up. */
  int64_t sampling_ratio;
  /* Cells to a pixel: one for each level, falling, and then zeros. Default 1, 0, ... */
  double spatial_scales[CULL_MAX_LEVELS];
  /* Of several levels, a region takes the last on which the root of its area is at least
   * canonical_size / 2^canonical_level cells, or else the first, as torchvision's
   * MultiScaleRoIAlign chooses. If its area is negative, it gives zeros. */
  double canonical_size;   /* default 224 */
  int64_t canonical_level; /* from -30 to 30; default 4 */
  int32_t aligned;         /* 1 is ONNX's half_pixel; default 0, which is its output_half_pixel */
  /* CULL_POOL_AVERAGE (default) of a bin's samples. Or CULL_POOL_MAX, which as in ONNX is the
   * highest of their weighted corner terms, and not of their values. It skips NaN, so that
   * nothing but NaN gives -infinity. */
  int32_t reduction;
} cull_roi_align_options;

/* Give an input or levels. Channels-last is the same shape with other strides. A region is x1, y1,
 * x2, y2 in pixels, and `rois` says in one of five ways which image it belongs to:
 *   [K, 5]                     the image is its first number
 *   [K, 4] and batch_indices   as in ONNX
 *   [K, 4] and image_ends      the regions of one image after another
 *   [K, 4] alone               for a batch of one
 *   [B, M, 4] and any counts   as cull_detect gives them; K is B * M
 * Limits: B, C and K at most 2^31 - 1, H and W at most 2^20, and 2^40 elements in a tensor. */
typedef struct cull_roi_align_tensors {
  size_t struct_size;
  const DLTensor* input;                   /* optional in [B, C, H, W] float */
  const DLTensor* levels[CULL_MAX_LEVELS]; /* optional in: such maps of one B, C and dtype */
  const DLTensor* rois;                    /* in, real */
  const DLTensor* batch_indices;           /* optional in [K] integer */
  const DLTensor* image_ends; /* optional in [B] integer: how many regions this image and those
                                 before it have. Regions past the last give zeros. */
  const DLTensor* counts;     /* optional in [B] integer: later regions give zeros; clamped */
  const DLTensor* output;     /* out [K, C, output_height, output_width], of the maps' dtype */
} cull_roi_align_tensors;

/* These functions behave as their cull_nms_ namesakes do. */
cull_status cull_roi_align_options_init(cull_roi_align_options* options, size_t struct_size);

cull_status cull_roi_align_create(const cull_context* context,
                                  const cull_roi_align_options* options,
                                  cull_roi_align** roi_align);

void cull_roi_align_destroy(cull_roi_align* roi_align);

cull_status cull_roi_align_output_shape(const cull_roi_align* roi_align,
                                        const cull_roi_align_tensors* tensors, int32_t* ndim,
                                        int64_t* shape);

/* At most 96 bytes a region + 2 KB; 0 on the CPU. */
cull_status cull_roi_align_workspace_size(const cull_roi_align* roi_align,
                                          const cull_roi_align_tensors* tensors, size_t* bytes);

cull_status cull_roi_align_run(const cull_roi_align* roi_align,
                               const cull_roi_align_tensors* tensors, void* workspace,
                               size_t workspace_bytes, void* stream);

/* For the backward pass of an average. The regions are those of the forward run. Give grad_input or
 * grad_levels, of the maps' shapes and grad_output's dtype: every element is written. */
typedef struct cull_roi_align_backward_tensors {
  size_t struct_size;
  const DLTensor* grad_output;                  /* in [K, C, output_height, output_width] float */
  const DLTensor* rois;                         /* in */
  const DLTensor* batch_indices;                /* optional in */
  const DLTensor* image_ends;                   /* optional in */
  const DLTensor* counts;                       /* optional in */
  const DLTensor* grad_input;                   /* optional out */
  const DLTensor* grad_levels[CULL_MAX_LEVELS]; /* optional out */
} cull_roi_align_backward_tensors;

/* Reads the shapes of the outputs. At most 96 bytes a region + 2 KB; 0 on the CPU. */
cull_status cull_roi_align_backward_workspace_size(const cull_roi_align* roi_align,
                                                   const cull_roi_align_backward_tensors* tensors,
                                                   size_t* bytes);

/* Each cell adds its gradients in the order of the regions, without atomics. A maximum gets
 * CULL_UNSUPPORTED. */
cull_status cull_roi_align_backward_run(const cull_roi_align* roi_align,
                                        const cull_roi_align_backward_tensors* tensors,
                                        void* workspace, size_t workspace_bytes, void* stream);

/* ---- XLA ------------------------------------------------------------------------------------- */

/* The address of an XLA_FFI_Handler for kDLCPU or kDLCUDA, and otherwise NULL. It runs an operator
 * as a custom call, on XLA's stream and with a workspace from XLA's pool. Its attributes are:
 *   operator     text: "detect", "nms" or "sort"
 *   options      int64s: the bytes of that operator's options
 *   slots        int64s: for each operand and then each result, the offset of its field in the
 *                operator's tensors, in units of 8 bytes
 *   cpu_threads  an int64, as for a context */
void* cull_xla_handler(int32_t device_type);

#ifdef __cplusplus
}
#endif

#endif /* CULLKIT_CULLKIT_H */

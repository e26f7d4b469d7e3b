/* cullkit: exact, fast post-processing for object detectors. This header is the whole ABI.
 *
 * Errors    A function that returns cull_status gives CULL_OK, or a code and a message in
 *           cull_last_error(). After bad input nothing has been launched or written.
 * Structs   Each starts with its size in bytes. Fields are only ever appended, and those beyond
 *           struct_size take their defaults. Bytes that this library does not know must be zero.
 * Tensors   Borrowed for the call; NULL means absent. Any strides and byte_offset work, NULL
 *           strides mean row-major, and elements must be aligned to their own size. An empty
 *           tensor may have NULL data. The address range of an output may not meet that of
 *           another argument.
 * Streams   A cudaStream_t of any origin, or NULL for the legacy default stream. A CPU context
 *           ignores it and finishes its work before returning.
 * Threads   Contexts and operators never change and may be shared. Concurrent runs need their own
 *           outputs and workspaces. A handle may not be destroyed during a call that takes it.
 */
#ifndef CULLKIT_CULLKIT_H
#define CULLKIT_CULLKIT_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Version and errors ---------------------------------------------------------------------- */

enum { CULL_VERSION_MAJOR = 1, CULL_VERSION_MINOR = 0, CULL_VERSION_PATCH = 0 };

/* The loaded library's version: major * 10000 + minor * 100 + patch. */
int32_t cull_version(void);

typedef int32_t cull_status;
enum {
  CULL_OK = 0,
  CULL_INVALID_ARGUMENT = 1,    /* a bad value, shape, address or device */
  CULL_INVALID_DTYPE = 2,       /* a tensor's element type is not one that the argument takes */
  CULL_UNSUPPORTED = 3,         /* past a documented limit, or unknown to this version */
  CULL_WORKSPACE_TOO_SMALL = 4, /* the message gives the size needed */
  CULL_OUT_OF_MEMORY = 5,       /* host or device memory */
  CULL_NO_DEVICE = 6,           /* no such GPU, no driver, or a build without CUDA */
  CULL_CUDA_ERROR = 7,          /* may stem from earlier asynchronous work */
  CULL_INTERNAL_ERROR = 8
};

/* The constant's name, such as "CULL_OK". Static text, never NULL. */
const char* cull_status_name(cull_status status);

/* Why this thread's latest failed call failed. Never NULL; changes only on another failure. */
const char* cull_last_error(void);

/* For an option that is a cap or a count. */
enum { CULL_NO_LIMIT = -1 };

/* The DLPack type code of 8-bit booleans, which older DLPack headers lack. */
enum { CULL_DL_BOOL = 6 };

/* ---- Contexts -------------------------------------------------------------------------------- */

/* One device, with its memory pool or its thread count. */
typedef struct cull_context cull_context;

typedef struct cull_context_options {
  size_t struct_size;
  int32_t device_type; /* kDLCPU (default) or kDLCUDA */
  int32_t device_id;   /* the GPU's number; default 0 */
  int64_t cpu_threads; /* most threads in one CPU run: 1 starts none, 0 (default) is one a core */
} cull_context_options;

/* Counts the GPUs. With none, writes 0 and returns CULL_NO_DEVICE; the error text says why. */
cull_status cull_cuda_device_count(int32_t* count);

/* Writes the defaults. Pass sizeof *options. */
cull_status cull_context_options_init(cull_context_options* options, size_t struct_size);

/* NULL options mean the defaults. Writes NULL on failure. A CPU context never touches CUDA. */
cull_status cull_context_create(const cull_context_options* options, cull_context** context);

/* Operators keep what they need of a context, so it may be destroyed first. NULL does nothing. */
void cull_context_destroy(cull_context* context);

/* Names the device, such as "NVIDIA H200" or "CPU (avx2)". The context owns the text. */
const char* cull_context_name(const cull_context* context);

/* ---- Streams and buffers --------------------------------------------------------------------- */
/* These spare a program a second CUDA binding. They work on CPU contexts too, so that one code
 * path serves both devices. */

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
 * Keep both alive, and read the target only after cull_stream_wait. */
cull_status cull_buffer_copy(const cull_context* context, void* target, const void* source,
                             size_t bytes, void* stream);

/* ---- Non-maximum suppression ----------------------------------------------------------------- */
/* Greedy NMS of each image in a batch. Boxes are visited by falling score, the lower index first
 * among equals, and one is dropped when a kept box of its class overlaps it by more than the
 * threshold. Every device gives the same indices on every run.
 *
 * IoU is inter / ((area_a + area_b) - inter) without fused multiply-add, in float64 for float64
 * boxes and otherwise in float32; the threshold is rounded to that type. The score threshold is
 * likewise rounded by the scores' type. A pair with no intersection, or with a non-finite
 * coordinate, area or union, never drops. A NaN score is never selected. */

typedef struct cull_nms cull_nms;

enum {
  CULL_BOX_XYXY = 0,  /* two opposite corners, in either order */
  CULL_BOX_XYWH = 1,  /* a corner and the size */
  CULL_BOX_CXCYWH = 2 /* the centre and the size */
};

enum { CULL_METRIC_IOU = 0 };

typedef struct cull_nms_options {
  size_t struct_size;
  double iou_threshold;    /* in [0, 1]; default 0.5 */
  double score_threshold;  /* a score passes above it; -INFINITY (default) passes -inf too */
  int64_t max_candidates;  /* only this many best passing boxes go in; default CULL_NO_LIMIT */
  int64_t max_output;      /* most boxes kept in an image; default CULL_NO_LIMIT */
  int32_t box_format;      /* default CULL_BOX_XYXY */
  int32_t metric;          /* default CULL_METRIC_IOU */
  int32_t iou_inclusive;   /* 1: an overlap equal to the threshold drops; default 0 */
  int32_t score_inclusive; /* 1: a score equal to the threshold passes; default 0 */
} cull_nms_options;

/* B images of N boxes. For one image, leave the B axis out of every tensor; counts and
 * valid_counts may then be [] or [1]. "Float" is float16, bfloat16, float32 or float64, and each
 * tensor chooses its own. Limits: B and N at most 2^31 - 1, and B * N at most 2^34. */
typedef struct cull_nms_tensors {
  size_t struct_size;
  const DLTensor* boxes;        /* [B, N, 4] float */
  const DLTensor* scores;       /* [B, N] float */
  const DLTensor* classes;      /* optional [B, N] integer or float ids, compared by value */
  const DLTensor* valid_counts; /* optional [B] integer: only that prefix counts; clamped */
  const DLTensor* valid_mask;   /* optional [B, N] bool or integer: 0 leaves a box out */
  const DLTensor* indices;      /* out [B, M] int32 or int64: the kept boxes, best first, then -1.
                                   Any M works, and caps the result as max_output does. */
  const DLTensor* counts;       /* out [B] int32: how many were kept */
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
 * heap. Reads no data and ignores the outputs. */
cull_status cull_nms_workspace_size(const cull_nms* nms, const cull_nms_tensors* tensors,
                                    size_t* bytes);

/* Tensors must be on the context's device, or in pinned or managed memory.
 *
 * On a GPU this only queues work on the stream. The workspace is device memory of any alignment
 * and content. Given one, a run allocates nothing, never waits, and can be captured in a CUDA
 * graph, even as the first call. With NULL it borrows from the context's stream-ordered pool,
 * which is refused during capture. */
cull_status cull_nms_run(const cull_nms* nms, const cull_nms_tensors* tensors, void* workspace,
                         size_t workspace_bytes, void* stream);

/* ---- Sort, argsort and top-k ------------------------------------------------------------------
 */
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
 * Limits: at most 64 axes, 2^31 - 1 rows, as many elements in a row, and 2^34 in all. */
typedef struct cull_sort_tensors {
  size_t struct_size;
  const DLTensor* input;         /* float16, bfloat16, float32, float64, bool, or any integer */
  const DLTensor* valid_lengths; /* optional integers, of the input's shape without the axis: only
                                    that prefix of a row is sorted and the rest stays; clamped */
  const DLTensor* values;        /* out, of the input's dtype */
  const DLTensor* indices;       /* out: each value's place in its row. int32, int64, float64, or
                                    float32 for rows of at most 2^24 + 1 */
} cull_sort_tensors;

/* These six behave as their cull_nms_ namesakes do. */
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

#ifdef __cplusplus
}
#endif

#endif /* CULLKIT_CULLKIT_H */

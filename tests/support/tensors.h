/* Tensors on the test's device, written and read as row-major doubles. */
#ifndef TESTS_SUPPORT_TENSORS_H
#define TESTS_SUPPORT_TENSORS_H

#include "support/harness.h"

extern const DLDataType FLOAT16, BFLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8,
    UINT16, UINT32, UINT64, BOOL8;

typedef enum {
  DENSE,                 /* NULL strides */
  SCATTERED,             /* column-major and backwards, with gaps and a byte_offset */
  PINNED,                /* dense, in pinned host memory */
  CHANNELS_LAST,         /* dense, with axis 1 the fastest */
  SHIFTED,               /* row-major, one element past an aligned address */
  CROPPED,               /* row-major, cut from an array with 4 more columns and one more row */
  CHANNELS_LAST_SHIFTED, /* one element past an aligned address */
  CHANNELS_LAST_CROPPED  /* cut from an array with 4 more channels */
} Layout;

enum { MAX_AXES = 5 };

typedef struct {
  DLTensor dl;
  int64_t shape[MAX_AXES];
  int64_t strides[MAX_AXES];
  int64_t elements;
  size_t bytes;
} Tensor;

/* The byte that fills gaps and fresh tensors. */
enum { DIRT = 0x5b };

/* NULL values leave the tensor dirty. */
Tensor* tensor_new(DLDataType dtype, int ndim, const int64_t* shape, Layout layout,
                   const double* values);
void tensor_free(Tensor* tensor);
void tensor_write(Tensor* tensor, const double* values);

/* Each element's own bits, zero-extended. */
void tensor_write_bits(Tensor* tensor, const uint64_t* bits);
uint64_t bits_of(DLDataType dtype, double value);
double value_of(DLDataType dtype, uint64_t bits);

/* All three also check that the gaps are untouched. The caller frees the result. */
uint64_t* tensor_read_bits(const Tensor* tensor);
int64_t* tensor_read(const Tensor* tensor); /* for int32 and int64 */
void assert_untouched(const Tensor* tensor);

/* A dirty workspace at an odd address. The other two take NULL, for none. */
Tensor* workspace_new(size_t bytes);
void* workspace_data(const Tensor* workspace);
size_t workspace_bytes(const Tensor* workspace);

/* A value near `value` that the type holds exactly. */
double representable(DLDataType dtype, double value);

#endif

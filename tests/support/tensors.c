#include "support/tensors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const DLDataType FLOAT16 = {kDLFloat, 16, 1}, BFLOAT16 = {kDLBfloat, 16, 1},
                 FLOAT32 = {kDLFloat, 32, 1}, FLOAT64 = {kDLFloat, 64, 1}, INT8 = {kDLInt, 8, 1},
                 INT16 = {kDLInt, 16, 1}, INT32 = {kDLInt, 32, 1}, INT64 = {kDLInt, 64, 1},
                 UINT8 = {kDLUInt, 8, 1}, UINT16 = {kDLUInt, 16, 1}, UINT32 = {kDLUInt, 32, 1},
                 UINT64 = {kDLUInt, 64, 1}, BOOL8 = {CULL_DL_BOOL, 8, 1};

double representable(DLDataType dtype, double value) {
  if (dtype.bits == 64 || !isfinite(value)) return value;
  const float single = (float)value;
  if (dtype.bits == 32 || !isfinite(single)) return single;
  const int half = dtype.code == kDLFloat;
  if (half && fabsf(single) > 65504) return copysign(INFINITY, value);
  int exponent;
  frexpf(single, &exponent);
  const double step = half ? fmax(ldexp(1, exponent - 11), ldexp(1, -24))
                           : fmax(ldexp(1, exponent - 8), ldexp(1, -133));
  return trunc(single / step) * step;
}

static uint16_t half_bits(double value) {
  const int sign = signbit(value) ? 0x8000 : 0;
  if (!isfinite(value)) return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
  int exponent;
  frexp(fmax(fabs(value), ldexp(1, -14)), &exponent);
  return (uint16_t)(sign | (((exponent + 13) << 10) + (int)ldexp(fabs(value), 11 - exponent)));
}

/* Little-endian. */
static void encode(DLDataType dtype, double value, char* target) {
  const float single = (float)value;
  if (dtype.code == kDLBfloat) {
    memcpy(target, (const char*)&single + 2, 2);
  } else if (dtype.code != kDLFloat) {
    const uint64_t integer = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    memcpy(target, &integer, dtype.bits / 8);
  } else if (dtype.bits == 16) {
    const uint16_t bits = half_bits(value);
    memcpy(target, &bits, 2);
  } else {
    memcpy(target, dtype.bits == 32 ? (const void*)&single : (const void*)&value, dtype.bits / 8);
  }
}

static size_t offset_of(const Tensor* tensor, int64_t element) {
  int64_t offset = element;
  if (tensor->dl.strides != NULL) {
    offset = 0;
    for (int axis = tensor->dl.ndim - 1; axis >= 0; --axis) {
      offset += element % tensor->shape[axis] * tensor->strides[axis];
      element /= tensor->shape[axis];
    }
  }
  return tensor->dl.byte_offset + (size_t)(offset * (tensor->dl.dtype.bits / 8));
}

Tensor* tensor_new(DLDataType dtype, int ndim, const int64_t* shape, Layout layout,
                   const double* values) {
  Tensor* tensor = allocate(1, sizeof *tensor);
  tensor->dl = (DLTensor){.device = device, .ndim = ndim, .dtype = dtype, .shape = tensor->shape};
  tensor->elements = 1;
  for (int axis = 0; axis < ndim; ++axis) {
    tensor->shape[axis] = shape[axis];
    tensor->strides[axis] = -2 * tensor->elements;
    tensor->elements *= shape[axis];
  }
  tensor->bytes = (size_t)tensor->elements * dtype.bits / 8;
  if (layout == SCATTERED && tensor->elements > 0) {
    tensor->bytes *= 2;
    tensor->dl.strides = tensor->strides;
    tensor->dl.byte_offset = tensor->bytes - dtype.bits / 8;
  }
  if (layout == PINNED) tensor->dl.device = (DLDevice){kDLCUDAHost, 0};
  assert_ok(cull_buffer_create(context, layout == PINNED ? CULL_MEMORY_PINNED : CULL_MEMORY_DEVICE,
                               tensor->bytes, &tensor->dl.data));
  tensor_write(tensor, values);
  return tensor;
}

void tensor_free(Tensor* tensor) {
  if (tensor != NULL) assert_ok(cull_buffer_destroy(context, tensor->dl.data));
  free(tensor);
}

static void copy_and_wait(void* target, const void* source, size_t bytes) {
  assert_ok(cull_buffer_copy(context, target, source, bytes, stream));
  assert_ok(cull_stream_wait(context, stream));
}

void tensor_write(Tensor* tensor, const double* values) {
  char* staged = memset(allocate(tensor->bytes, 1), DIRT, tensor->bytes);
  for (int64_t i = 0; values != NULL && i < tensor->elements; ++i) {
    encode(tensor->dl.dtype, values[i], staged + offset_of(tensor, i));
  }
  copy_and_wait(tensor->dl.data, staged, tensor->bytes);
  free(staged);
}

static char* download(const Tensor* tensor) {
  char* staged = allocate(tensor->bytes, 1);
  copy_and_wait(staged, tensor->dl.data, tensor->bytes);
  return staged;
}

static void assert_dirt_and_free(char* staged, size_t bytes) {
  size_t changed = 0;
  for (size_t i = 0; i < bytes; ++i) changed += staged[i] != DIRT;
  free(staged);
  assert_int_equal(changed, 0);
}

int64_t* tensor_read(const Tensor* tensor) {
  char* staged = download(tensor);
  int64_t* values = allocate((size_t)tensor->elements, sizeof *values);
  for (int64_t i = 0; i < tensor->elements; ++i) {
    void* element = staged + offset_of(tensor, i);
    values[i] = tensor->dl.dtype.bits == 64 ? *(int64_t*)element : *(int32_t*)element;
    memset(element, DIRT, tensor->dl.dtype.bits / 8);
  }
  assert_dirt_and_free(staged, tensor->bytes);
  return values;
}

void assert_untouched(const Tensor* tensor) {
  assert_dirt_and_free(download(tensor), tensor->bytes);
}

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

uint64_t bits_of(DLDataType dtype, double value) {
  if (dtype.code != kDLFloat && dtype.code != kDLBfloat) {
    const uint64_t integer = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    return integer & UINT64_MAX >> (64 - dtype.bits);
  }
  if (dtype.code == kDLFloat && dtype.bits == 16) return half_bits(value);
  const union {
    double real;
    uint64_t bits;
  } wide = {value};
  const union {
    float real;
    uint32_t bits;
  } single = {(float)value};
  return dtype.bits == 64 ? wide.bits : single.bits >> (32 - dtype.bits);
}

static double half_value(uint64_t bits) {
  const int exponent = (int)(bits >> 10 & 31);
  const double fraction = (double)(bits & 1023);
  const double magnitude = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                           : exponent == 0 ? ldexp(fraction, -24)
                                           : ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

double value_of(DLDataType dtype, uint64_t bits) {
  const int spare = 64 - dtype.bits;
  if (dtype.code == kDLInt) return (double)((int64_t)(bits << spare) >> spare);
  if (dtype.code != kDLFloat && dtype.code != kDLBfloat) return (double)bits;
  if (dtype.code == kDLFloat && dtype.bits == 16) return half_value(bits);
  const union {
    uint64_t bits;
    double real;
  } wide = {bits};
  const union {
    uint32_t bits;
    float real;
  } single = {(uint32_t)(bits << spare >> 32)};
  return dtype.bits == 64 ? wide.real : single.real;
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
  if (layout == CHANNELS_LAST || layout == CHANNELS_LAST_SHIFTED ||
      layout == CHANNELS_LAST_CROPPED) {
    int64_t step = shape[1] + (layout == CHANNELS_LAST_CROPPED && tensor->elements > 0 ? 4 : 0);
    for (int axis = ndim - 1; axis > 1; step *= shape[axis--]) tensor->strides[axis] = step;
    tensor->strides[0] = step;
    tensor->strides[1] = 1;
    tensor->bytes = (size_t)(step * shape[0]) * dtype.bits / 8;
    tensor->dl.strides = tensor->strides;
  }
  if (layout == CROPPED && tensor->elements > 0) {
    int64_t step = 1;
    for (int axis = ndim - 1; axis >= 0; --axis) {
      tensor->strides[axis] = step;
      step *= shape[axis] + (axis == ndim - 1 ? 4 : axis == ndim - 2);
    }
    tensor->bytes = (size_t)step * dtype.bits / 8;
    tensor->dl.strides = tensor->strides;
  }
  if (layout == SHIFTED || layout == CHANNELS_LAST_SHIFTED) {
    tensor->bytes += tensor->dl.byte_offset = dtype.bits / 8;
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

/* Little-endian. */
void tensor_write_bits(Tensor* tensor, const uint64_t* bits) {
  char* staged = memset(allocate(tensor->bytes, 1), DIRT, tensor->bytes);
  for (int64_t i = 0; bits != NULL && i < tensor->elements; ++i) {
    memcpy(staged + offset_of(tensor, i), &bits[i], tensor->dl.dtype.bits / 8);
  }
  copy_and_wait(tensor->dl.data, staged, tensor->bytes);
  free(staged);
}

void tensor_write(Tensor* tensor, const double* values) {
  uint64_t* bits = values == NULL ? NULL : allocate((size_t)tensor->elements, sizeof *bits);
  for (int64_t i = 0; bits != NULL && i < tensor->elements; ++i) {
    bits[i] = bits_of(tensor->dl.dtype, values[i]);
  }
  tensor_write_bits(tensor, bits);
  free(bits);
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

uint64_t* tensor_read_bits(const Tensor* tensor) {
  char* staged = download(tensor);
  uint64_t* bits = allocate((size_t)tensor->elements, sizeof *bits);
  for (int64_t i = 0; i < tensor->elements; ++i) {
    char* element = staged + offset_of(tensor, i);
    memcpy(&bits[i], element, tensor->dl.dtype.bits / 8);
    memset(element, DIRT, tensor->dl.dtype.bits / 8);
  }
  assert_dirt_and_free(staged, tensor->bytes);
  return bits;
}

int64_t* tensor_read(const Tensor* tensor) {
  int64_t* values = (int64_t*)tensor_read_bits(tensor);
  for (int64_t i = 0; tensor->dl.dtype.bits == 32 && i < tensor->elements; ++i) {
    values[i] = (int32_t)values[i];
  }
  return values;
}

void assert_untouched(const Tensor* tensor) {
  assert_dirt_and_free(download(tensor), tensor->bytes);
}

Tensor* workspace_new(size_t bytes) {
  return tensor_new(UINT8, 1, (const int64_t[]){(int64_t)bytes + 1}, DENSE, NULL);
}

void* workspace_data(const Tensor* workspace) {
  return workspace == NULL ? NULL : (char*)workspace->dl.data + 1;
}

size_t workspace_bytes(const Tensor* workspace) {
  return workspace == NULL ? 0 : workspace->bytes - 1;
}

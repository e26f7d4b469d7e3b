#include "pool/oracle.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  int64_t size, windows, kernel, stride, dilation, before, after;
  int adaptive;
} Side;

/* A window's taps along one side, padding and overhang included. */
typedef struct {
  int64_t start, end, step;
} Taps;

/* Takes 0 to 2; a job with fewer spatial axes lacks the first. */
static Side side_of(const PoolJob* job, int of_three) {
  const cull_pool_options* o = &job->options;
  const int axis = of_three - (3 - o->spatial_axes);
  Side side = {.size = 1, .windows = 1, .kernel = 1, .stride = 1, .dilation = 1};
  if (axis < 0) return side;
  side.size = job->shape[2 + axis];
  if (o->adaptive) {
    side.adaptive = 1;
    side.windows = o->output_size[axis];
    return side;
  }
  side.kernel = o->kernel[axis];
  side.stride = o->stride[axis] ? o->stride[axis] : side.kernel;
  side.dilation = o->dilation[axis];
  side.before = o->pad_begin[axis];
  side.after = o->pad_end[axis];
  const int64_t extent = side.dilation * (side.kernel - 1) + 1;
  if (o->auto_pad == CULL_PAD_SAME_UPPER || o->auto_pad == CULL_PAD_SAME_LOWER) {
    side.windows = (int64_t)ceil((double)side.size / (double)side.stride);
    int at_end = o->auto_pad == CULL_PAD_SAME_UPPER;
    while (side.before + side.size + side.after < (side.windows - 1) * side.stride + extent) {
      ++*(at_end ? &side.after : &side.before);
      at_end = !at_end;
    }
    return side;
  }
  const double steps =
      (double)(side.before + side.size + side.after - extent) / (double)side.stride;
  const int up = o->ceil_mode && o->auto_pad == CULL_PAD_EXPLICIT;
  side.windows = (int64_t)(up ? ceil(steps) : floor(steps)) + 1;
  if (up && (side.windows - 1) * side.stride >= side.before + side.size) --side.windows;
  return side;
}

static Taps taps_of(const Side* side, int64_t window) {
  if (side->adaptive) {
    const double windows = (double)side->windows;
    return (Taps){(int64_t)floor((double)(window * side->size) / windows),
                  (int64_t)ceil((double)((window + 1) * side->size) / windows), 1};
  }
  const int64_t start = window * side->stride - side->before;
  return (Taps){start, start + side->kernel * side->dilation, side->dilation};
}

static int is_input(const Side* side, int64_t at) { return at >= 0 && at < side->size; }

int oracle_pooled_shape(const PoolJob* job, int64_t* shape) {
  shape[0] = job->shape[0];
  shape[1] = job->shape[1];
  for (int axis = 2; axis < job->ndim; ++axis) {
    const Side side = side_of(job, axis + 3 - job->ndim);
    shape[axis] = side.windows;
    if (side.windows < 1) return 0;
    for (int64_t window = 0; window < side.windows; ++window) {
      const Taps taps = taps_of(&side, window);
      int inputs = 0;
      for (int64_t at = taps.start; at < taps.end; at += taps.step) inputs += is_input(&side, at);
      if (inputs == 0) return 0;
    }
  }
  return 1;
}

typedef struct {
  const PoolJob* job;
  Side sides[3];
  int64_t plane, outputs;
  /* Of the window last listed: its inputs' places in the tensor, and an average's divisor. */
  int64_t *inputs, count;
  double divisor;
} Windows;

static Windows windows_new(const PoolJob* job) {
  Windows all = {.job = job, .plane = 1, .outputs = job->shape[0] * job->shape[1]};
  for (int i = 0; i < 3; ++i) {
    all.sides[i] = side_of(job, i);
    all.plane *= all.sides[i].size;
    all.outputs *= all.sides[i].windows;
  }
  all.inputs = allocate((size_t)all.plane, sizeof *all.inputs);
  return all;
}

static void list_window(Windows* all, int64_t output) {
  const Side* s = all->sides;
  Taps taps[3];
  for (int i = 2; i >= 0; output /= s[i--].windows) taps[i] = taps_of(&s[i], output % s[i].windows);
  int64_t padded = 0;
  all->count = 0;
  for (int64_t z = taps[0].start; z < taps[0].end; z += taps[0].step) {
    for (int64_t y = taps[1].start; y < taps[1].end; y += taps[1].step) {
      for (int64_t x = taps[2].start; x < taps[2].end; x += taps[2].step) {
        padded +=
            z < s[0].size + s[0].after && y < s[1].size + s[1].after && x < s[2].size + s[2].after;
        if (!is_input(&s[0], z) || !is_input(&s[1], y) || !is_input(&s[2], x)) continue;
        all->inputs[all->count++] = ((output * s[0].size + z) * s[1].size + y) * s[2].size + x;
      }
    }
  }
  const cull_pool_options* o = &all->job->options;
  all->divisor = (double)(o->divisor ? o->divisor : o->count_include_pad ? padded : all->count);
}

static int64_t find_maximum(const Windows* all) {
  const double* values = all->job->values;
  int64_t best = all->inputs[0];
  for (int64_t i = 1; i < all->count; ++i) {
    const int64_t at = all->inputs[i];
    if (values[at] > values[best] || isnan(values[at])) best = at;
  }
  return best;
}

static int64_t index_of(const Windows* all, int64_t at) {
  const Side* s = all->sides;
  const cull_pool_options* o = &all->job->options;
  const int64_t position = at % all->plane, x = position % s[2].size;
  const int64_t y = position / s[2].size % s[1].size, z = position / s[2].size / s[1].size;
  return (o->index_scope == CULL_INDEX_IN_TENSOR ? at - position : 0) +
         (o->column_major_indices ? z + s[0].size * (y + s[1].size * x) : position);
}

Pooled oracle_pool(const PoolJob* job) {
  Windows all = windows_new(job);
  const Pooled pooled = {allocate((size_t)all.outputs, sizeof(double)),
                         allocate((size_t)all.outputs, sizeof(int64_t))};
  for (int64_t output = 0; output < all.outputs; ++output) {
    list_window(&all, output);
    if (job->options.reduction == CULL_POOL_MAX) {
      const int64_t best = find_maximum(&all);
      pooled.values[output] = job->values[best];
      pooled.indices[output] = index_of(&all, best);
      continue;
    }
    for (int64_t i = 0; i < all.count; ++i) pooled.values[output] += job->values[all.inputs[i]];
    pooled.values[output] /= all.divisor;
  }
  free(all.inputs);
  return pooled;
}

double* oracle_pool_backward(const PoolJob* job, const double* grad_output) {
  Windows all = windows_new(job);
  double* grad_input = allocate((size_t)count_elements(job->ndim, job->shape), sizeof *grad_input);
  for (int64_t output = 0; output < all.outputs; ++output) {
    list_window(&all, output);
    if (job->options.reduction == CULL_POOL_MAX) {
      grad_input[find_maximum(&all)] += grad_output[output];
      continue;
    }
    for (int64_t i = 0; i < all.count; ++i) {
      grad_input[all.inputs[i]] += grad_output[output] / all.divisor;
    }
  }
  free(all.inputs);
  return grad_input;
}

/* Lays a head's values out as tensors. */
#include <math.h>
#include <stdlib.h>

#include "detect/head.h"

/* A tensor of an input, as [outer, channels, length] or with channels last. */
typedef struct {
  int first_level, end_level, channels_last;
  int64_t outer, channels, length;
} Block;

static int cells_of(const Level* level) { return level->rows * level->columns; }

static Block block_of(const Head* h, InputKind kind, int level, Random* random) {
  const Input* input = &h->inputs[kind];
  const int anchors = h->levels[level].anchors;
  Block block = {.first_level = level,
                 .end_level = input->is_whole ? h->level_count : level + 1,
                 .channels_last = h->options.layout == CULL_CHANNELS_LAST || has_rows(h),
                 .outer = (int64_t)h->images * (input->form == PLANES_OF_ANCHORS ? anchors : 1),
                 .channels = input->channels};
  if (input->form == FLAT_GROUPS || input->form == PLANES) block.channels *= anchors;
  for (int i = level; i < block.end_level; ++i) {
    block.length +=
        (int64_t)cells_of(&h->levels[i]) * (input->form == FLAT ? h->levels[i].anchors : 1);
  }
  if (h->is_two_stage && kind <= BOXES) block.length *= h->images, block.outer = 1;
  if (kind == BOXES && input->form < PLANES) {
    const int may_turn = input->is_alone && h->options.decode != CULL_DECODE_PLAIN &&
                         !h->has_box_for_each_class && !h->is_two_stage &&
                         block.length != block.channels;
    block.channels_last = !may_turn || below(random, 2);
  }
  return block;
}

static void copy_level(const Head* h, InputKind kind, const Block* block, int number,
                       int64_t first_along, double* stored) {
  const Input* input = &h->inputs[kind];
  const Level* level = &h->levels[number];
  const int64_t step = block->channels_last ? 1 : block->length;
  for (int64_t image = 0; image < h->images; ++image) {
    for (int box = 0; box < level->anchors * cells_of(level); ++box) {
      const Place place = place_of(h, level->first + box);
      int64_t outer = image, channel = 0;
      int64_t along =
          first_along + (input->form == FLAT ? box : place.row * level->columns + place.column);
      if (input->form == PLANES_OF_ANCHORS) outer = image * level->anchors + place.anchor;
      if (input->form == FLAT_GROUPS || input->form == PLANES)
        channel = (int64_t)place.anchor * input->channels;
      if (h->is_two_stage && kind <= BOXES) along += image * h->boxes, outer = 0;
      double* target = &stored[outer * block->length * block->channels + channel * step +
                               along * (block->channels_last ? block->channels : 1)];
      const double* source =
          &input->values[(image * h->boxes + level->first + box) * input->channels];
      for (int i = 0; i < input->channels; ++i) {
        target[i * step] = is_quantised(input) ? round(source[i] / input->scales[number]) +
                                                     input->zero_points[number]
                                               : source[i];
      }
    }
  }
}

/* Gives the number of axes. */
static int shape_of(const Head* h, InputKind kind, const Block* block, int64_t* shape,
                    Random* random) {
  const Input* input = &h->inputs[kind];
  const Level* level = &h->levels[block->first_level];
  const int has_anchor_axis = input->form == PLANES_OF_ANCHORS;
  const int64_t channels = block->channels;
  const int has_channel_axis = kind != OBJECTNESS || input->form != FLAT || below(random, 2);
  int ndim = 0;
  if (!h->is_two_stage || kind > BOXES) shape[ndim++] = h->images;
  if (has_anchor_axis) shape[ndim++] = level->anchors;
  if (has_channel_axis && !block->channels_last) shape[ndim++] = channels;
  if (input->form >= PLANES) shape[ndim++] = level->rows;
  shape[ndim++] = input->form >= PLANES ? level->columns : block->length;
  if (kind == BOXES && input->is_alone && h->has_box_for_each_class &&
      (h->options.decode == CULL_DECODE_PLAIN || below(random, 2))) {
    shape[ndim++] = h->classes;
    shape[ndim++] = channels / h->classes;
  } else if (has_channel_axis && block->channels_last) {
    shape[ndim++] = channels;
  }
  return ndim;
}

static const DLTensor* level_tensor(const Head* h, InputKind kind, int level, Random* random) {
  const Input* input = &h->inputs[kind];
  const Block block = block_of(h, kind, level, random);
  double* stored = allocate((size_t)(block.outer * block.channels * block.length), sizeof *stored);
  int64_t along = 0;
  for (int i = level; i < block.end_level; ++i) {
    copy_level(h, kind, &block, i, along, stored);
    along += (int64_t)cells_of(&h->levels[i]) * (input->form == FLAT ? h->levels[i].anchors : 1);
  }
  int64_t shape[MAX_AXES];
  const int ndim = shape_of(h, kind, &block, shape, random);
  const Tensor* tensor = held(input->dtype, ndim, shape, input->layout, stored);
  free(stored);
  return &tensor->dl;
}

static const DLTensor* small_tensor(DLDataType dtype, int ndim, const int64_t* shape,
                                    const double* values, Random* random) {
  return &held(dtype, ndim, shape, below(random, 4) ? DENSE : SCATTERED, values)->dl;
}

static const DLTensor* anchor_tensor(const Head* h, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT64, INT32};
  const DLDataType dtype = PICK(random, dtypes);
  if (h->options.decode == CULL_DECODE_ANCHORS) {
    return small_tensor(dtype, SHAPE(h->level_count, h->anchors, 2), h->anchor_values, random);
  }
  return h->has_anchors_of_each_image
             ? small_tensor(dtype, SHAPE(h->images, h->boxes, 4), h->anchor_values, random)
             : small_tensor(dtype, SHAPE(h->boxes, 4), h->anchor_values, random);
}

static const DLTensor* frame_tensor(const Head* h, const double* pairs, int is_whole,
                                    Random* random) {
  if (pairs == NULL) return NULL;
  const DLDataType dtypes[] = {FLOAT32, FLOAT64, FLOAT16, is_whole ? INT32 : FLOAT32};
  const DLDataType dtype = PICK(random, dtypes);
  double* singles = held_doubles(h->images);
  int is_square = 1;
  for (int64_t i = 0; i < h->images; ++i) {
    singles[i] = pairs[2 * i];
    is_square &= pairs[2 * i] == pairs[2 * i + 1];
  }
  return is_square ? small_tensor(dtype, SHAPE(h->images), singles, random)
                   : small_tensor(dtype, SHAPE(h->images, 2), pairs, random);
}

cull_detect_tensors head_tensors(const Head* h, Random* random) {
  cull_detect_tensors t = {.struct_size = sizeof t};
  const DLTensor** const lists[] = {t.levels, t.box_levels, t.objectness, t.extras};
  const DLTensor** const alone[] = {h->inputs[BOXES].is_given ? &t.scores : &t.head, &t.boxes};
  for (int kind = 0; kind < INPUT_KINDS; ++kind) {
    const Input* input = &h->inputs[kind];
    if (!input->is_given) continue;
    const DLTensor** const fields = kind <= BOXES && input->is_alone ? alone[kind] : lists[kind];
    for (int level = 0; level < (input->is_whole ? 1 : h->level_count); ++level) {
      fields[level] = level_tensor(h, (InputKind)kind, level, random);
    }
  }
  if (h->anchor_values) t.anchors = anchor_tensor(h, random);
  if (h->filter) {
    const DLDataType dtype = below(random, 2) ? BOOL8 : INT64;
    t.class_filter = small_tensor(dtype, SHAPE(h->classes), h->filter, random);
  }
  if (h->thresholds) {
    const DLDataType dtype = below(random, 2) ? FLOAT64 : score_real(h);
    t.score_thresholds = small_tensor(dtype, SHAPE(h->classes), h->thresholds, random);
  }
  t.scale = frame_tensor(h, h->scale, 0, random);
  t.offset = frame_tensor(h, h->offset, 1, random);
  t.clip = frame_tensor(h, h->clip, 1, random);
  return t;
}

/* Seeded values for a head, with boxes that overlap and thresholds that lie on scores. */
#include <math.h>
#include <stdlib.h>

#include "detect/head_formulas.h"

static double class_value(const Head* h, Random* random) {
  const int is_logit = h->options.sigmoid || h->options.softmax;
  const double share = uniform(random, 0, 1);
  switch (h->score_kind) {
    case EQUAL: return 0.5;
    case TIED: return is_logit ? floor(6 * share) - 4 : floor(5 * share) / 4;
    case SATURATED:
      if (is_logit) return below(random, 4) ? -85 - 30 * share : 12 + 12 * share;
      return below(random, 4) ? 1e-44 * floor(9 * share) : 1 - 1e-6 * share;
    default: return is_logit ? 14 * share * share * share - 8 : share * share * share;
  }
}

static void fill_scores(const Head* h, Numbers n, Random* random) {
  const double oddities[] = {NAN, INFINITY, -INFINITY, 0, -0.0, -0.5, 1.5};
  const double odd_objectness[] = {NAN, 0, -0.5, 1, 2};
  const double odd_classes[] = {NAN, INFINITY, -1, -0.25, 0.75, 1000};
  const int count = scores_of_a_box(h);
  for (int i = 0; i < count; ++i) n.classes[i] = class_value(h, random);
  if (has_rows(h)) n.classes[1] = below(random, h->classes + 1);
  if (n.objectness) *n.objectness = class_value(h, random);
  if (n.objectness && h->options.softmax) *n.objectness = below(random, 9) / 8.0;
  if (!h->has_odd_values || h->score_kind == EQUAL) return;
  if (below(random, 10) == 0) {
    const int label = below(random, count);
    n.classes[label] = PICK(random, oddities);
  }
  if (below(random, 50) == 0) fill(n.classes, count, below(random, 2) ? NAN : -INFINITY);
  if (n.objectness && below(random, 20) == 0) *n.objectness = PICK(random, odd_objectness);
  if (has_rows(h) && below(random, 10) == 0) n.classes[1] = PICK(random, odd_classes);
}

static double coded_number(const Head* h, int channel, Random* random) {
  const double weight = fmax(h->options.delta_weights[channel % 4], 1);
  if (h->options.bins > 1) return uniform(random, -4, 4) - 0.5 * (channel % h->options.bins);
  switch (h->options.decode) {
    case CULL_DECODE_DISTANCES: return uniform(random, -0.3, 3);
    case CULL_DECODE_DELTAS: return weight * uniform(random, -0.4, 0.4);
    default: return uniform(random, -0.5, 1.7);
  }
}

static void fill_coded_box(const Head* h, Numbers n, Random* random) {
  const double oddities[] = {NAN, INFINITY, -INFINITY, 100, -100, 0};
  const int count = 4 * (h->options.bins > 1 ? h->options.bins : 1);
  for (int i = 0; i < count; ++i) n.box[i] = coded_number(h, i, random);
  if (n.angle) *n.angle = uniform(random, -2, 2);
  if (!h->has_odd_values) return;
  if (below(random, 12) == 0) {
    const int channel = below(random, count);
    n.box[channel] = PICK(random, oddities);
  }
  if (n.angle && below(random, 40) == 0) *n.angle = PICK(random, oddities);
}

static double* scene_boxes(int32_t format, int images, int boxes, int may_be_odd, Random* random) {
  const SceneKind kinds[] = {CLUSTERS, CLUSTERS, FEW_CLUSTERS, LATTICE, SPARSE};
  const SceneKind kind = may_be_odd && below(random, 2) ? HOSTILE : PICK(random, kinds);
  const cull_nms_options options = {.box_format = format};
  const int64_t per_image = (int64_t)boxes * columns_of(format);
  double* values = held_doubles(images * per_image);
  double* unused_scores = held_doubles(boxes);
  for (int image = 0; image < images; ++image) {
    fill_image(&options, kind, boxes, &values[image * per_image], unused_scores, random);
  }
  return values;
}

static void fill_boxes(Head* h, Random* random) {
  const int labels = h->has_box_for_each_class ? h->classes : 1;
  const int is_plain = h->options.decode == CULL_DECODE_PLAIN || has_rows(h);
  const double* plain =
      is_plain ? scene_boxes(format_of(h), h->images, h->boxes * labels, h->has_odd_values, random)
               : NULL;
  /* A quantised head has one range for its scores and its boxes. */
  const Input* input = &h->inputs[h->inputs[BOXES].is_given ? BOXES : SCORES];
  const double unit = is_quantised(input) ? input->scales[0] / 2 : 1;
  if (is_plain) h->options.min_size *= unit;
  for (int64_t i = 0; i < (int64_t)h->images * h->boxes * labels; ++i) {
    const int64_t box = i / labels;
    const Numbers n = numbers_of(h, box / h->boxes, (int)(box % h->boxes), (int)(i % labels));
    if (plain == NULL) {
      fill_coded_box(h, n, random);
      continue;
    }
    for (int k = 0; k < 4; ++k) n.box[k] = unit * *plain++;
    if (n.angle) *n.angle = *plain++;
  }
}

static void draw_pair(const Head* h, const Input* input, double* scale, int* zero_point,
                      Random* random) {
  const int is_logit = h->options.sigmoid || h->options.softmax;
  const double scales[] = {0.0625, 0.1, 0.0713, 0.3};
  *scale = (float)(PICK(random, scales) / (is_logit || has_rows(h) || below(random, 2) ? 1 : 8));
  *zero_point = below(random, 80) - 40 + (input->dtype.code == kDLUInt ? 128 : 0);
}

static void draw_quantization(Head* h, Random* random) {
  cull_detect_options* o = &h->options;
  int quantised = 0, pairs = 0;
  for (int kind = 0; kind < INPUT_KINDS; ++kind) quantised += is_quantised(&h->inputs[kind]);
  for (int kind = 0; quantised > 0 && kind < INPUT_KINDS; ++kind) {
    Input* input = &h->inputs[kind];
    if (!input->is_given || (!is_quantised(input) && h->pairing != PAIR_FOR_EVERY_ARRAY)) continue;
    for (int level = 0; level < h->level_count; ++level) {
      if (pairs == 0 || (h->pairing != ONE_PAIR && (level == 0 || !input->is_whole))) {
        draw_pair(h, input, &o->quantization_scales[pairs], &o->zero_points[pairs], random);
        ++pairs;
      }
      input->scales[level] = o->quantization_scales[pairs - 1];
      input->zero_points[level] = o->zero_points[pairs - 1];
    }
  }
}

static double storable(const Input* input, int level, double value) {
  if (input->dtype.code == kDLFloat || input->dtype.code == kDLBfloat) {
    return representable(input->dtype, value);
  }
  if (!is_quantised(input)) return fmin(fmax(round(value), -30000), 30000);
  const double least = (input->dtype.code == kDLInt ? -128 : 0) - input->zero_points[level];
  const double steps = fmin(fmax(round(value / input->scales[level]), least), least + 255);
  return (float)(steps * input->scales[level]);
}

static void round_to_dtype(const Head* h, const Input* input) {
  for (int64_t box = 0; box < (int64_t)h->images * h->boxes; ++box) {
    const int level = place_of(h, (int)(box % h->boxes)).level;
    double* values = &input->values[box * input->channels];
    for (int i = 0; i < input->channels; ++i) values[i] = storable(input, level, values[i]);
  }
}

static void fill_anchors(Head* h, Random* random) {
  if (h->options.decode == CULL_DECODE_ANCHORS) {
    const int count = 2 * h->level_count * h->anchors;
    h->anchor_values = held_doubles(count);
    for (int i = 0; i < count; ++i) h->anchor_values[i] = 10 + below(random, 60);
  }
  if (h->options.decode == CULL_DECODE_DELTAS) {
    const int images = h->has_anchors_of_each_image ? h->images : 1;
    h->anchor_values = scene_boxes(CULL_BOX_XYXY, images, h->boxes, 0, random);
    for (int64_t i = 0; i < 4L * images * h->boxes; ++i) {
      h->anchor_values[i] = round(h->anchor_values[i]);
    }
  }
}

/* Multiples of the unit, in the upper three quarters of their range. */
static double* frame_pairs(const Head* h, double unit, int most, Random* random) {
  const int is_square = below(random, 2);
  double* pairs = held_doubles(2L * h->images);
  for (int i = 0; i < 2 * h->images; ++i) {
    pairs[i] = i % 2 && is_square ? pairs[i - 1] : unit * (most - below(random, most - most / 4));
  }
  return pairs;
}

/* The frame cuts off some boxes, but not most. Scenes without a grid have their middle at 0. */
static void fill_frame(Head* h, Random* random) {
  const int root = 4 + (int)sqrt(h->boxes);
  if (h->has_scale) h->scale = frame_pairs(h, 0.125, 16, random);
  if (h->has_offset) h->offset = frame_pairs(h, has_grid(h) ? 1 : -8, root, random);
  if (h->has_clip) h->clip = frame_pairs(h, has_grid(h) ? 8 : 16, root, random);
}

static int falling(const void* left, const void* right) {
  const double a = *(const double*)left, b = *(const double*)right;
  return (a < b) - (a > b);
}

/* A threshold is some candidate's true score, so the library's is within a rounding of it. */
static void choose_thresholds(Head* h, Random* random) {
  enum { SAMPLES = 300 };
  const double oddities[] = {-INFINITY, INFINITY, NAN, 0};
  double sample[SAMPLES] = {0};
  double* scores = held_doubles(scores_of_a_box(h));
  for (int i = 0; i < SAMPLES && h->images * h->boxes > 0; ++i) {
    const int box = below(random, h->images * h->boxes);
    true_scores(h, box / h->boxes, box % h->boxes, scores);
    sample[i] = fmax(scores[below(random, scores_of_a_box(h))], -1);
    for (int label = 0; !h->options.multi_label && label < scores_of_a_box(h); ++label) {
      sample[i] = fmax(sample[i], scores[label]);
    }
  }
  qsort(sample, SAMPLES, sizeof *sample, falling);
  /* A threshold on the highest score often passes nothing, so that is rare. */
  const double highest = below(random, 16) ? 0.999 * fmin(sample[0], 1) : INFINITY;
  for (int i = 0; i < SAMPLES; ++i) sample[i] = fmin(sample[i], highest);
  const int rank = (int)(fmax(h->passing, 6.0 / (h->boxes + 6)) * (SAMPLES - 1));
  h->options.score_threshold = h->passing < 1 ? sample[rank] : -INFINITY;
  if (!h->has_thresholds) return;
  h->options.score_threshold = 0.9; /* which the tensor replaces */
  h->thresholds = held_doubles(h->classes);
  for (int i = 0; i < h->classes; ++i) {
    const int is_odd = h->has_odd_values && below(random, 8) == 0;
    h->thresholds[i] = is_odd ? PICK(random, oddities) : sample[rank - below(random, rank / 2 + 1)];
  }
}

void fill_head(Head* h, Random* random) {
  const int64_t boxes = (int64_t)h->images * h->boxes;
  for (int kind = 0; kind < INPUT_KINDS; ++kind) {
    Input* input = &h->inputs[kind];
    if (input->is_given) input->values = held_doubles(boxes * input->channels);
  }
  draw_quantization(h, random);
  fill_anchors(h, random);
  fill_boxes(h, random);
  for (int64_t box = 0; box < boxes; ++box) {
    const Numbers n = numbers_of(h, box / h->boxes, (int)(box % h->boxes), 0);
    fill_scores(h, n, random);
    const double reach = h->options.keypoint_coding == CULL_KEYPOINTS_PIXELS ? 200 : 4;
    for (int i = 0; i < h->extras; ++i) n.extras[i] = (float)uniform(random, -reach / 2, reach);
  }
  for (int kind = 0; kind < INPUT_KINDS; ++kind) {
    if (h->inputs[kind].is_given) round_to_dtype(h, &h->inputs[kind]);
  }
  choose_thresholds(h, random);
  if (h->has_filter) h->filter = held_doubles(h->classes);
  for (int i = 0; h->filter && i < h->classes; ++i) h->filter[i] = below(random, 4) != 0;
  if (h->filter) h->filter[below(random, h->classes)] = 1;
  fill_frame(h, random);
}

#include "detect/head_formulas.h"

#include <math.h>

static double sigmoid(double logit) { return 1 / (1 + exp(-logit)); }

static double highest(const double* values, int count) {
  double top = -INFINITY;
  for (int i = 0; i < count; ++i) top = values[i] > top ? values[i] : top;
  return top;
}

void true_scores(const Head* h, int64_t image, int box, double* scores) {
  const Numbers n = numbers_of(h, image, box, 0);
  const int count = scores_of_a_box(h);
  const double top = highest(n.classes, count);
  double objectness = n.objectness ? rounded_to(score_real(h), *n.objectness) : 1;
  if (n.objectness && h->options.sigmoid) objectness = sigmoid(objectness);
  double sum = 0;
  for (int i = 0; i < count; ++i) {
    const double value = n.classes[i];
    scores[i] = h->options.softmax ? exp(value - top) : h->options.sigmoid ? sigmoid(value) : value;
    sum += scores[i];
  }
  for (int i = 0; i < count; ++i)
    scores[i] = objectness * scores[i] / (h->options.softmax ? sum : 1);
}

int named_class(const Head* h, int64_t image, int box) {
  const double label = floor(numbers_of(h, image, box, 0).classes[1] + 0.5);
  return label >= 0 && label < INT32_MAX ? (int)label : -1;
}

static double mean_bin(const double* logits, int bins) {
  const double top = highest(logits, bins);
  double sum = 0, weighted = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const double weight = exp(logits[bin] - top);
    sum += weight;
    weighted += bin * weight;
  }
  return weighted / sum;
}

static void note_term(TrueBox* box, double term) { box->terms = fmax(box->terms, fabs(term)); }

static void set_axis(const Head* h, TrueBox* box, int axis, double centre, double size) {
  const int rotated = is_rotated(format_of(h));
  box->at[axis] = rotated ? centre : centre - size / 2;
  box->at[2 + axis] = rotated ? size : centre + size / 2;
}

static void decode_distances(const Head* h, const double* numbers, Place place, TrueBox* box) {
  const int bins = h->options.bins;
  const double stride = h->options.strides[place.level];
  const double middle[] = {place.column + 0.5, place.row + 0.5};
  double sides[4];
  for (int64_t i = 0; i < 4; ++i) {
    sides[i] = bins > 1 ? mean_bin(&numbers[i * bins], bins) : numbers[i];
    note_term(box, sides[i] * stride);
  }
  const double along = (sides[2] - sides[0]) / 2, across = (sides[3] - sides[1]) / 2;
  const double cosine = cos(box->at[4]), sine = sin(box->at[4]);
  const double step[] = {along * cosine - across * sine, along * sine + across * cosine};
  for (int axis = 0; axis < 2; ++axis) {
    set_axis(h, box, axis, (middle[axis] + step[axis]) * stride,
             (sides[axis] + sides[2 + axis]) * stride);
  }
}

static void apply_deltas(const Head* h, const double* deltas, const double* anchor, TrueBox* box) {
  const double ones[] = {1, 1, 1, 1};
  const double* weights = h->options.delta_weights[0] != 0 ? h->options.delta_weights : ones;
  for (int axis = 0; axis < 2; ++axis) {
    const double side = anchor[2 + axis] - anchor[axis];
    const double growth = exp(deltas[2 + axis] / weights[2 + axis]);
    set_axis(h, box, axis, anchor[axis] + side / 2 + deltas[axis] / weights[axis] * side,
             side * (growth > 62.5 ? 62.5 : growth));
    note_term(box, anchor[axis]);
    note_term(box, side);
  }
}

static void decode_axis(const Head* h, const double* numbers, Place place, int axis, TrueBox* box) {
  const double stride = h->options.strides[place.level];
  const double cell = axis == 0 ? place.column : place.row;
  const double a = numbers[axis], b = numbers[2 + axis];
  if (h->options.decode == CULL_DECODE_GRID) {
    set_axis(h, box, axis, (cell + a) * stride, exp(b) * stride);
  } else if (h->options.decode == CULL_DECODE_ANCHORS) {
    const double anchor = h->anchor_values[(place.level * h->anchors + place.anchor) * 2 + axis];
    set_axis(h, box, axis, (cell + 2 * sigmoid(a) - 0.5) * stride, anchor * pow(2 * sigmoid(b), 2));
  } else if (format_of(h) == CULL_BOX_XYXY || format_of(h) == CULL_BOX_XYWH) {
    box->at[axis] = a;
    box->at[2 + axis] = format_of(h) == CULL_BOX_XYWH ? a + b : b;
  } else {
    set_axis(h, box, axis, a, b);
  }
}

TrueBox true_box(const Head* h, int64_t image, int number, int label) {
  const Numbers n = numbers_of(h, image, number, label);
  const Place place = place_of(h, number);
  TrueBox box = {.terms = h->options.strides[place.level] * (1 + place.row + place.column)};
  if (n.angle) {
    const int is_radians = h->options.angle_coding == CULL_ANGLE_RADIANS;
    box.at[4] = is_radians ? *n.angle : (sigmoid(*n.angle) - 0.25) * acos(-1);
  }
  if (h->options.decode == CULL_DECODE_DISTANCES) {
    decode_distances(h, n.box, place, &box);
  } else if (h->options.decode == CULL_DECODE_DELTAS) {
    const int64_t first = h->has_anchors_of_each_image ? image * h->boxes : 0;
    apply_deltas(h, n.box, &h->anchor_values[4 * (first + number)], &box);
  } else {
    for (int axis = 0; axis < 2; ++axis) decode_axis(h, n.box, place, axis, &box);
  }
  for (int axis = 0; n.angle == NULL && axis < 2; ++axis) {
    const double from = box.at[axis], to = box.at[2 + axis];
    if (to < from) box.at[axis] = to, box.at[2 + axis] = from;
  }
  for (int i = 0; i < 4; ++i) note_term(&box, box.at[i]);
  return box;
}

double true_keypoint(const Head* h, int64_t image, int box, int channel) {
  const double value = numbers_of(h, image, box, 0).extras[channel];
  const int axis = channel % h->options.keypoint_size;
  if (h->options.keypoint_coding == CULL_KEYPOINTS_PIXELS) return value;
  if (axis == 2) return sigmoid(value);
  const Place place = place_of(h, box);
  const double step = h->options.keypoint_coding == CULL_KEYPOINTS_YOLOV8 ? 2 * value : 0.5 + value;
  return ((axis == 0 ? place.column : place.row) + step) * h->options.strides[place.level];
}

double in_frame(const Head* h, DLDataType real, int64_t image, int axis, double value,
                int is_length) {
  const int64_t at = 2 * image + axis;
  if (h->offset && !is_length) value = rounded_to(real, value - h->offset[at]);
  if (h->scale) value = rounded_to(real, value / h->scale[at]);
  if (h->clip && value < 0) return 0;
  return h->clip && value > h->clip[at] ? h->clip[at] : value;
}

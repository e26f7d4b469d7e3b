/* Which channel of which input holds what. */
#include "detect/head.h"

static int is_angle_last(const Head* h) {
  return is_rotated(format_of(h)) && !h->options.angle_after_box &&
         (!h->inputs[BOXES].is_given || h->inputs[EXTRAS].is_given);
}

static int box_channels(const Head* h) {
  const int bins = h->options.bins > 0 ? h->options.bins : 1;
  return 4 * bins + (is_rotated(format_of(h)) && !is_angle_last(h));
}

static int first_class(const Head* h) {
  return h->inputs[BOXES].is_given ? 0 : box_channels(h) + h->options.has_objectness;
}

static int class_channels(const Head* h) { return has_rows(h) ? 2 : h->classes; }

void count_channels(Head* h) {
  const int after_classes = h->extras + is_angle_last(h);
  h->inputs[SCORES].channels =
      first_class(h) + class_channels(h) + (h->inputs[EXTRAS].is_given ? 0 : after_classes);
  h->inputs[BOXES].channels = box_channels(h) * (h->has_box_for_each_class ? h->classes : 1);
  h->inputs[OBJECTNESS].channels = 1;
  h->inputs[EXTRAS].channels = after_classes;
}

static double* values_of(const Head* h, InputKind kind, int64_t image, int box) {
  const Input* input = &h->inputs[kind];
  return input->is_given ? &input->values[(image * h->boxes + box) * input->channels] : NULL;
}

Numbers numbers_of(const Head* h, int64_t image, int box, int label) {
  const Input* scores = &h->inputs[SCORES];
  double* const first = &scores->values[(image * h->boxes + box) * scores->channels];
  Numbers n = {.box = values_of(h, BOXES, image, box),
               .objectness = values_of(h, OBJECTNESS, image, box),
               .classes = first + first_class(h),
               .extras = values_of(h, EXTRAS, image, box)};
  if (n.box == NULL) n.box = first;
  if (n.extras == NULL) n.extras = n.classes + class_channels(h);
  if (h->has_box_for_each_class) n.box += (int64_t)label * box_channels(h);
  if (h->options.has_objectness) n.objectness = n.classes - 1;
  if (is_rotated(format_of(h))) {
    n.angle = is_angle_last(h) ? n.extras + h->extras : n.box + box_channels(h) - 1;
  }
  return n;
}

Place place_of(const Head* h, int box) {
  int number = h->level_count - 1;
  while (box < h->levels[number].first) --number;
  const Level* level = &h->levels[number];
  const int within = box - level->first, cells = level->rows * level->columns;
  const int anchor = h->options.anchors_last ? within % level->anchors : within / cells;
  const int cell = h->options.anchors_last ? within / level->anchors : within % cells;
  return (Place){number, anchor, cell / level->columns, cell % level->columns};
}

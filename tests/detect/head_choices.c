/* Draws a head's form and options, and makes them agree. */
#include <math.h>

#include "detect/head.h"

static int one_in(Random* random, int count) { return below(random, count) == 0; }

Head plain_head(int images, int boxes, int classes) {
  Head h = {.images = images,
            .boxes = boxes,
            .classes = classes,
            .slots = 300,
            .anchors = 1,
            .level_count = 1,
            .passing = 0.2};
  assert_ok(cull_detect_options_init(&h.options, sizeof h.options));
  for (int kind = 0; kind < INPUT_KINDS; ++kind) h.inputs[kind].dtype = FLOAT32;
  h.inputs[SCORES].is_given = h.inputs[SCORES].is_alone = 1;
  return h;
}

static void draw_inputs(Head* h, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT32, FLOAT16, BFLOAT16, FLOAT64, INT8, UINT8};
  const Layout layouts[] = {DENSE,   DENSE,   DENSE,         DENSE,         SCATTERED, PINNED,
                            SHIFTED, CROPPED, CHANNELS_LAST, CHANNELS_LAST, CROPPED};
  const Form forms[] = {FLAT, FLAT, FLAT_GROUPS, PLANES, PLANES, PLANES, PLANES_OF_ANCHORS};
  for (int kind = 0; kind < INPUT_KINDS; ++kind) {
    Input* input = &h->inputs[kind];
    if (kind == SCORES || one_in(random, 2)) {
      input->dtype = PICK(random, dtypes);
      input->layout = PICK(random, layouts);
      input->form = PICK(random, forms);
    } else {
      *input = h->inputs[SCORES];
    }
    input->is_given = kind == SCORES || one_in(random, kind == BOXES ? 2 : 4);
    input->is_whole = one_in(random, 2);
    input->is_alone = one_in(random, 2);
  }
  if (one_in(random, 12)) h->inputs[BOXES].dtype = INT16;
  h->pairing = (Pairing)below(random, PAIR_FOR_EVERY_ARRAY + 1);
  h->level_count = one_in(random, 3) ? 1 : 1 + below(random, CULL_MAX_LEVELS);
  h->anchors = 1 + below(random, 3);
  h->options.layout = below(random, 2);
  h->has_rows_of_four = one_in(random, 2);
  h->has_empty_level = one_in(random, 6);
  h->has_odd_values = one_in(random, 2);
}

static void draw_decoding(Head* h, Random* random) {
  const int32_t decodes[] = {CULL_DECODE_PLAIN,     CULL_DECODE_PLAIN,       CULL_DECODE_DISTANCES,
                             CULL_DECODE_DISTANCES, CULL_DECODE_GRID,        CULL_DECODE_ANCHORS,
                             CULL_DECODE_ANCHORS,   CULL_DECODE_DELTAS,      CULL_DECODE_DELTAS,
                             CULL_DECODE_ROWS,      CULL_DECODE_ROTATED_ROWS};
  const int32_t bins[] = {0, 1, 4, 16, 16, 17, 40};
  const int extras[] = {0, 0, 1, 6, 6, 36};
  cull_detect_options* o = &h->options;
  o->decode = PICK(random, decodes);
  o->bins = PICK(random, bins);
  o->box_format = below(random, CULL_BOX_CXCYWHR + 1);
  o->angle_after_box = below(random, 2);
  o->angle_coding = below(random, 2);
  o->anchors_last = below(random, 2);
  if (one_in(random, 2)) {
    for (int i = 0; i < 4; ++i) o->delta_weights[i] = 2 + below(random, 9);
  }
  h->has_box_for_each_class = one_in(random, 3);
  h->has_anchors_of_each_image = one_in(random, 2);
  h->is_two_stage = one_in(random, 4);
  h->extras = PICK(random, extras);
  if (one_in(random, 2)) o->keypoint_size = 2 + below(random, 2);
  o->keypoint_coding = below(random, CULL_KEYPOINTS_YOLO26 + 1);
}

static void draw_scoring(Head* h, Random* random) {
  const double shares[] = {1, 1, 0.9, 0.5, 0.2, 0.05, 0.01};
  cull_detect_options* o = &h->options;
  h->score_kind = one_in(random, 2) ? SPREAD : (ScoreKind)below(random, SCORE_KINDS);
  h->passing = PICK(random, shares);
  h->has_filter = one_in(random, 4);
  h->has_thresholds = one_in(random, 4);
  o->sigmoid = one_in(random, 2);
  o->softmax = !o->sigmoid && one_in(random, 2);
  o->has_objectness = one_in(random, 3);
  o->multi_label = one_in(random, 2);
  o->score_inclusive = below(random, 2);
  if (one_in(random, 2)) o->num_classes = h->classes;
  if (h->classes == 1 && !one_in(random, 4)) return;
  if (one_in(random, 4)) o->background_class = below(random, h->classes);
  o->background_is_last = one_in(random, 8);
}

static void draw_selection(Head* h, Random* random) {
  const double overlaps[] = {0, 0.1, 0.3, 0.45, 0.5, 0.7, 1}, sizes[] = {0.001, 1, 4, 12};
  const int64_t caps[] = {CULL_NO_LIMIT, CULL_NO_LIMIT, 300, 300, 300, 100, 20, 1};
  cull_detect_options* o = &h->options;
  o->suppression = below(random, CULL_SUPPRESSION_NONE + 1);
  o->iou_threshold = PICK(random, overlaps);
  o->iou_inclusive = below(random, 2);
  o->metric = one_in(random, 2) ? CULL_METRIC_IOU : pick_metric(CULL_BOX_XYXY, random);
  o->class_agnostic = one_in(random, 3);
  o->within_levels = one_in(random, 4);
  o->max_detections = one_in(random, 40) ? 0 : PICK(random, caps);
  if (one_in(random, 4)) o->max_candidates = below(random, 2 * h->boxes + 2);
  if (one_in(random, 2)) {
    const int most = 1 + below(random, one_in(random, 2) ? 10 : h->boxes / 2 + 1);
    *(one_in(random, 2) ? &o->max_per_level : &o->max_per_class) = most;
  }
  o->caps_first = below(random, 2);
  o->finite_only = one_in(random, 5);
  if (one_in(random, 3)) o->min_size = PICK(random, sizes);
  o->clip_first = below(random, 2);
  h->slots = one_in(random, 4) ? 1200 : below(random, 400);
  if (one_in(random, 2)) return;
  h->has_scale = !one_in(random, 4);
  h->has_offset = !one_in(random, 4);
  h->has_clip = !one_in(random, 4);
}

Head random_head(int images, int boxes, int classes, Random* random) {
  Head h = plain_head(images, boxes, classes);
  draw_inputs(&h, random);
  draw_decoding(&h, random);
  draw_scoring(&h, random);
  draw_selection(&h, random);
  return h;
}

static void settle_decoding(Head* h) {
  cull_detect_options* o = &h->options;
  const int deltas = o->decode == CULL_DECODE_DELTAS;
  if (deltas && is_rotated(o->box_format)) o->box_format = CULL_BOX_XYXY;
  if (!deltas) fill(o->delta_weights, 4, 0);
  if (!deltas && o->decode != CULL_DECODE_ANCHORS) o->anchors_last = 0;
  if (o->decode != CULL_DECODE_DISTANCES) o->bins = 0;
  if (is_rotated(format_of(h))) {
    h->has_clip = 0;
    if (o->metric == CULL_METRIC_DIOU) o->metric = CULL_METRIC_PROBIOU;
  } else {
    o->angle_coding = CULL_ANGLE_RADIANS;
    if (o->metric == CULL_METRIC_PROBIOU) o->metric = CULL_METRIC_DIOU;
  }
  if (has_rows(h)) {
    o->softmax = o->multi_label = o->has_objectness = o->angle_after_box = 0;
    h->inputs[BOXES].is_given = h->inputs[OBJECTNESS].is_given = 0;
    if (o->background_is_last || o->max_per_class) o->num_classes = h->classes;
  }
  h->is_two_stage &= deltas && h->images > 1;
  if (h->is_two_stage) {
    h->level_count = h->has_anchors_of_each_image = 1;
    for (int kind = SCORES; kind <= BOXES; ++kind) {
      h->inputs[kind].is_given = h->inputs[kind].is_alone = 1;
      h->inputs[kind].form = FLAT;
    }
  }
  h->has_box_for_each_class &= h->inputs[BOXES].is_given && !has_grid(h);
}

static void settle_options(Head* h) {
  cull_detect_options* o = &h->options;
  if (h->inputs[BOXES].is_given || h->inputs[OBJECTNESS].is_given) o->has_objectness = 0;
  if (h->inputs[BOXES].is_given && h->extras > 0) h->inputs[EXTRAS].is_given = 1;
  if (o->keypoint_size && h->extras % o->keypoint_size == 0) {
    o->keypoint_count = h->extras / o->keypoint_size;
  }
  if (o->keypoint_count == 0) o->keypoint_size = 0;
  if (o->keypoint_count == 0 || !has_grid(h)) o->keypoint_coding = CULL_KEYPOINTS_PIXELS;
  const int hides_classes = h->extras > 0 && !o->keypoint_count && !h->inputs[EXTRAS].is_given;
  if (hides_classes && !has_rows(h)) o->num_classes = h->classes;
  if (o->background_is_last) o->background_class = -1;
  if (o->max_per_level) o->max_per_class = 0;
  if (!o->max_per_level && !o->max_per_class) o->caps_first = 0;
  if (!h->has_clip) o->clip_first = 0;
}

/* Only the shape of the scores, or a count of anchors that comes with the decode, gives a level
 * its anchors. */
static void settle_anchors(Head* h) {
  const int32_t decode = h->options.decode;
  const Form form = h->inputs[SCORES].form;
  const int shows_anchors = decode == CULL_DECODE_ANCHORS ||
                            (!has_grid(h) && form == PLANES_OF_ANCHORS) ||
                            (decode == CULL_DECODE_DELTAS && form == PLANES && h->boxes > 0);
  if (!shows_anchors) h->anchors = 1;
}

static void cover_network(Head* h, Random* random) {
  cull_detect_options* o = &h->options;
  const double growth = h->level_count > 4 || one_in(random, 4) ? 1.25 : 2;
  double strides[CULL_MAX_LEVELS] = {8};
  double cells_in_first = 1;
  for (int i = 1; i < h->level_count; ++i) {
    strides[i] = strides[i - 1] * growth;
    cells_in_first += 64 / (strides[i] * strides[i]);
  }
  const double area = 64.0 * h->boxes / h->anchors / cells_in_first;
  const double unit = !h->has_rows_of_four ? 1 : area > 1e5 ? 128 : 32;
  const double width = unit * (1 + floor(sqrt(area) * uniform(random, 0.6, 1.5) / unit));
  const double height = fmax(ceil(area / width), 1);
  /* With anchors, a flat level of fewer cells can have the length of one with more. */
  const int rounds_down = h->boxes < 1000 && h->anchors == 1 && one_in(random, 3);
  for (int i = 0; i < h->level_count; ++i) {
    const double rows = height / strides[i], columns = width / strides[i];
    h->levels[i] = (Level){.anchors = h->anchors,
                           .rows = (int)(rounds_down ? rows : ceil(rows)),
                           .columns = (int)(rounds_down ? columns : ceil(columns))};
    if (h->boxes == 0) h->levels[i].rows = h->levels[i].columns = 0;
    if (has_grid(h)) o->strides[i] = strides[i];
  }
  if (has_grid(h) && (h->inputs[SCORES].form < PLANES || one_in(random, 4))) {
    o->network_height = h->boxes == 0 ? 1 : (int64_t)height;
    o->network_width = h->boxes == 0 ? 1 : (int64_t)width;
  }
}

/* As in SSD, whose boxes' channels tell each level's anchors. */
static int may_vary_anchors(const Head* h) {
  const Input* boxes = &h->inputs[BOXES];
  if (has_grid(h) || h->anchors == 1) return 0;
  return h->inputs[SCORES].form == PLANES_OF_ANCHORS ||
         (boxes->is_given && boxes->form == PLANES && !h->has_box_for_each_class);
}

static void size_levels(Head* h, Random* random) {
  const int wanted = h->boxes;
  cover_network(h, random);
  if (h->has_empty_level && h->level_count > 1 && h->options.network_height == 0) {
    h->levels[below(random, h->level_count)].rows = 0;
  }
  h->boxes = 0;
  for (int i = 0; i < h->level_count; ++i) {
    Level* level = &h->levels[i];
    if (may_vary_anchors(h)) level->anchors += below(random, 2);
    if (!has_grid(h) && h->inputs[SCORES].form < PLANES) {
      level->columns = h->level_count == 1 ? wanted : level->rows * level->columns;
      level->rows = 1;
    }
    level->first = h->boxes;
    h->boxes += level->anchors * level->rows * level->columns;
  }
}

static void settle_form(Head* h, InputKind kind) {
  Input* input = &h->inputs[kind];
  for (int i = 0; i < h->level_count; ++i) {
    const Level* level = &h->levels[i];
    /* An empty level does not show whether its anchors are in its channels. */
    const int is_unclear = level->rows * level->columns == 0 || level->anchors != h->anchors;
    if (input->form == FLAT_GROUPS && (is_unclear || h->anchors == 1)) input->form = FLAT;
  }
  input->is_whole &= input->form < PLANES && (kind != SCORES || has_grid(h));
  input->is_whole |= h->level_count == 1;
  const int reads_planes = has_grid(h) || h->options.decode == CULL_DECODE_DELTAS;
  input->is_alone &= input->is_whole && (kind == SCORES ? input->form < PLANES || reads_planes
                                                        : kind == BOXES && input->form == FLAT);
}

void settle_head(Head* h, Random* random) {
  settle_decoding(h);
  settle_options(h);
  settle_anchors(h);
  size_levels(h, random);
  /* Without cells, a box for each class reads as a box for each anchor. */
  if (h->boxes == 0 && h->inputs[BOXES].form == PLANES) h->has_box_for_each_class = 0;
  for (int kind = 0; kind < INPUT_KINDS; ++kind) settle_form(h, (InputKind)kind);
  count_channels(h);
}

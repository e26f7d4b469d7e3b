/* Seeded heads against the oracle, and bad input. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "boxes/scenes.h"
#include "nms/oracle.h"
#include "stress/cases.h"
#include "support/held.h"

typedef struct {
  cull_detect_options options;
  cull_nms_options nms;
  DLDataType dtype, box_dtype; /* which differ only for separate boxes */
  int images, boxes, classes, extras, slots;
  int boxes_of_class; /* 0 for a head, 1 for separate boxes, or the number of classes */
  int is_dense;       /* or else by chance */
  double *corners, *channels, *filter, *scale, *offset, *clip;
  /* Expected. */
  double *out_boxes, *out_scores, *out_classes, *out_indices, *out_extras, *counts;
} Scene;

static int columns(const Scene* s) { return columns_of(s->options.box_format); }

static int angles_at_end(const Scene* s) {
  return !s->boxes_of_class && columns(s) == 5 && !s->options.angle_after_box;
}

static int first_class(const Scene* s) {
  return s->boxes_of_class ? 0 : columns(s) - angles_at_end(s) + s->options.has_objectness;
}

static int channel_count(const Scene* s) {
  return first_class(s) + s->classes + s->extras + angles_at_end(s);
}

static double* channel(const Scene* s, int64_t image, int64_t box, int64_t number) {
  return s->options.layout == CULL_CHANNELS_FIRST
             ? &s->channels[(image * channel_count(s) + number) * s->boxes + box]
             : &s->channels[(image * s->boxes + box) * channel_count(s) + number];
}

static const double* box_of(const Scene* s, int64_t image, int64_t box, int64_t label) {
  const int64_t at = image * s->boxes + box;
  return &s->corners[columns(s) * (s->boxes_of_class > 1 ? at * s->classes + label : at)];
}

static double rounded(const Scene* s, double value) { return rounded_to(s->dtype, value); }

/* Rising. Every float type holds these logits. Products of two of their sigmoids are equal, or else
 * far from each other and from every threshold, so the last bits of exp decide nothing. */
static const double LOGITS[] = {NAN, -INFINITY, -9, -4, -2.5, -1, -0.25, 0, 0.5, 1.75, 3, INFINITY};

static double activated(const Scene* s, double value) {
  return s->options.sigmoid ? rounded(s, 1 / (1 + exp(-value))) : value;
}

static double score_of(const Scene* s, int image, int box, int label) {
  if (label == s->options.background_class) return NAN;
  const double objectness =
      s->options.has_objectness ? activated(s, *channel(s, image, box, first_class(s) - 1)) : 1;
  return rounded(s, objectness * activated(s, *channel(s, image, box, first_class(s) + label)));
}

static int best_class(const Scene* s, int image, int box) {
  int best = 0;
  for (int label = 1; label < s->classes; ++label) {
    const double so_far = score_of(s, image, box, best);
    if (isnan(so_far) || score_of(s, image, box, label) > so_far) best = label;
  }
  return best;
}

static void expect_box(const Scene* s, int64_t image, const double* given, double* out) {
  if (columns(s) == 5) {
    memcpy(out, given, 5 * sizeof *out);
    for (int i = 0; s->scale != NULL && i < 4; ++i) {
      const double moved =
          i < 2 ? rounded_to(s->box_dtype, given[i] - s->offset[2 * image + i]) : given[i];
      out[i] = rounded_to(s->box_dtype, moved / s->scale[image]);
    }
    return;
  }
  for (int axis = 0; axis < 2; ++axis) {
    const int centred = s->options.box_format == CULL_BOX_CXCYWH;
    const double half = rounded_to(s->box_dtype, given[2 + axis] / 2);
    const double a = centred ? rounded_to(s->box_dtype, given[axis] - half) : given[axis];
    const double b = centred ? rounded_to(s->box_dtype, given[axis] + half) : given[2 + axis];
    for (int end = 0; end < 2; ++end) {
      double corner = (b < a) == end ? a : b;
      if (s->scale != NULL) {
        corner = rounded_to(
            s->box_dtype,
            rounded_to(s->box_dtype, corner - s->offset[2 * image + axis]) / s->scale[image]);
        if (corner < 0) corner = 0;
        if (corner > s->clip[2 * image + axis]) corner = s->clip[2 * image + axis];
      }
      out[2 * end + axis] = corner;
    }
  }
}

static void expect_image(const Scene* s, int image) {
  const int labels = s->options.multi_label ? s->classes : 1;
  Job job = job_new(1, s->boxes * labels);
  job.options = s->nms;
  job.slots = s->slots;
  job.box_type = s->box_dtype;
  job.score_type = s->dtype;
  job.classes = allocate((size_t)job.boxes_per_image, sizeof(double));
  for (int64_t i = 0; i < job.boxes_per_image; ++i) {
    const int box = (int)(i / labels);
    const int label = s->options.multi_label ? (int)(i % labels) : best_class(s, image, box);
    job.scores[i] = s->filter && s->filter[label] == 0 ? NAN : score_of(s, image, box, label);
    job.classes[i] = s->options.class_agnostic ? 0 : label;
    memcpy(&job.boxes[columns(s) * i], box_of(s, image, box, label), columns(s) * sizeof(double));
  }
  int64_t* kept = oracle_nms(&job);
  for (int slot = 0; slot < s->slots && kept[slot] >= 0; ++slot, ++s->counts[image]) {
    const int64_t at = (int64_t)image * s->slots + slot;
    const int box = (int)(kept[slot] / labels);
    const int label =
        s->options.multi_label ? (int)(kept[slot] % labels) : best_class(s, image, box);
    expect_box(s, image, box_of(s, image, box, label), &s->out_boxes[columns(s) * at]);
    s->out_scores[at] = job.scores[kept[slot]];
    s->out_classes[at] = label;
    s->out_indices[at] = box;
    for (int i = 0; i < s->extras; ++i) {
      s->out_extras[at * s->extras + i] = *channel(s, image, box, first_class(s) + s->classes + i);
    }
  }
  free(kept);
  job_free(&job);
}

static Scene random_options(int images, int boxes, int classes, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  const double score_thresholds[] = {-INFINITY, 0.05, 0.25, 0.25, 0.6, 0.9},
               overlaps[] = {0.3, 0.5, 0.7};
  const int32_t formats[] = {CULL_BOX_CXCYWH, CULL_BOX_CXCYWH, CULL_BOX_XYXY, CULL_BOX_CXCYWHR};
  const int64_t caps[] = {CULL_NO_LIMIT, 300, 300, 20, 0};
  Scene s = {.dtype = PICK(random, dtypes), .images = images, .boxes = boxes, .classes = classes};
  cull_detect_options* o = &s.options;
  assert_ok(cull_detect_options_init(o, sizeof *o));
  assert_ok(cull_nms_options_init(&s.nms, sizeof s.nms));
  s.nms.iou_threshold = o->iou_threshold = PICK(random, overlaps);
  s.nms.score_threshold = o->score_threshold = PICK(random, score_thresholds);
  s.nms.max_candidates = o->max_candidates = below(random, 4) ? CULL_NO_LIMIT : below(random, 3000);
  s.nms.max_output = o->max_detections = PICK(random, caps);
  s.nms.box_format = o->box_format = PICK(random, formats);
  s.nms.metric = o->metric =
      below(random, 2) ? CULL_METRIC_IOU : pick_metric(o->box_format, random);
  o->angle_after_box = below(random, 2);
  s.nms.iou_inclusive = o->iou_inclusive = below(random, 2);
  s.nms.score_inclusive = o->score_inclusive = below(random, 2);
  s.boxes_of_class = below(random, 3) ? 0 : below(random, 2) ? 1 : classes;
  s.box_dtype = s.boxes_of_class && below(random, 2) ? PICK(random, dtypes) : s.dtype;
  s.extras = s.boxes_of_class ? 0 : 3 * below(random, 2);
  s.slots = below(random, 2) ? 2000 : below(random, 400);
  o->num_classes = s.extras ? classes : CULL_NO_LIMIT;
  o->has_objectness = s.boxes_of_class ? 0 : below(random, 2);
  o->background_class = below(random, 3) ? -1 : below(random, classes);
  o->layout = below(random, 2);
  o->sigmoid = below(random, 3) == 0;
  o->multi_label = below(random, 2);
  o->class_agnostic = below(random, 3) == 0;
  return s;
}

static void fill_inputs(Scene* s, Random* random) {
  const double odd[] = {NAN, -0.5, 0, 0.25};
  const int64_t values = (int64_t)s->images * s->boxes * channel_count(s);
  const int per_box = s->boxes_of_class > 1 ? s->classes : 1;
  s->corners = random_boxes(&s->nms, s->box_dtype, s->images, s->boxes * per_box, random);
  s->channels = held_doubles(values);
  const double power = below(random, 2) ? 1 : 30;
  /* With only the lowest logits, even a box's best class has a negative one. */
  const int logits = LENGTH(LOGITS) - (below(random, 2) ? 0 : 5);
  for (int64_t i = 0; i < values; ++i) {
    const double plain = below(random, 50) ? pow(uniform(random, 0, 1), power) : PICK(random, odd);
    s->channels[i] =
        s->options.sigmoid ? LOGITS[below(random, logits)] : representable(s->dtype, plain);
  }
  for (int64_t box = 0; !s->boxes_of_class && box < (int64_t)s->images * s->boxes; ++box) {
    for (int i = 0; i < columns(s); ++i) {
      const int number = i == 4 && angles_at_end(s) ? channel_count(s) - 1 : i;
      *channel(s, box / s->boxes, box % s->boxes, number) = s->corners[box * columns(s) + i];
    }
  }
  if (below(random, 3) == 0) s->filter = held_doubles(s->classes);
  for (int i = 0; s->filter && i < s->classes; ++i) s->filter[i] = below(random, 3);
  if (below(random, 2)) return;
  double** letterbox[] = {&s->scale, &s->offset, &s->clip};
  for (int i = 0; i < LENGTH(letterbox); ++i) {
    *letterbox[i] = held_doubles(2 * (int64_t)s->images);
    for (int j = 0; j < 2 * s->images; ++j)
      (*letterbox[i])[j] = 0.5 + below(random, i == 2 ? 900 : 4);
  }
}

static void check_scene(Scene* s, Random* random) {
  fill_inputs(s, random);
  const int64_t images = s->images, slots = s->slots;
  double** expected[] = {&s->out_boxes,   &s->out_scores, &s->out_classes,
                         &s->out_indices, &s->out_extras, &s->counts};
  for (int i = 0; i < LENGTH(expected); ++i) *expected[i] = held_doubles(images * (5 * slots + 1));
  fill(s->out_classes, images * slots, -1);
  fill(s->out_indices, images * slots, -1);
  for (int image = 0; image < images; ++image) expect_image(s, image);

  const Layout layout = below(random, 4) || s->is_dense ? DENSE : SCATTERED;
  const DLDataType real = s->dtype.bits == 64 ? FLOAT64 : FLOAT32;
  const DLDataType box_real = s->box_dtype.bits == 64 ? FLOAT64 : FLOAT32;
  const int first = s->options.layout == CULL_CHANNELS_FIRST;
  const Tensor* channels =
      held(s->dtype,
           SHAPE(images, first ? channel_count(s) : s->boxes, first ? s->boxes : channel_count(s)),
           layout, s->channels);
  cull_detect_tensors t = {.struct_size = sizeof t};
  *(s->boxes_of_class ? &t.scores : &t.head) = &channels->dl;
  if (s->boxes_of_class == 1)
    t.boxes = &held(s->box_dtype, SHAPE(images, s->boxes, columns(s)), layout, s->corners)->dl;
  if (s->boxes_of_class > 1)
    t.boxes =
        &held(s->box_dtype, SHAPE(images, s->boxes, s->classes, columns(s)), layout, s->corners)
             ->dl;
  if (s->filter) t.class_filter = &held(INT32, SHAPE(s->classes), layout, s->filter)->dl;
  if (s->scale) {
    t.scale = &held(FLOAT16, SHAPE(images), layout, s->scale)->dl;
    t.offset = &held(FLOAT32, SHAPE(images, 2), layout, s->offset)->dl;
    if (columns(s) == 4) t.clip = &held(FLOAT64, SHAPE(images, 2), layout, s->clip)->dl;
  }
  const Tensor* boxes = held(box_real, SHAPE(images, slots, columns(s)), layout, NULL);
  const Tensor* scores = held(real, SHAPE(images, slots), layout, NULL);
  const Tensor* classes = held(INT32, SHAPE(images, slots), layout, NULL);
  const Tensor* indices = held(INT64, SHAPE(images, slots), layout, NULL);
  const Tensor* extras = held(s->dtype, SHAPE(images, slots, s->extras), layout, NULL);
  const Tensor* counts = held(INT32, SHAPE(images), layout, NULL);
  t.out_boxes = &boxes->dl, t.out_scores = &scores->dl, t.out_classes = &classes->dl;
  t.out_indices = &indices->dl, t.out_extras = &extras->dl, t.counts = &counts->dl;

  cull_detect* detect = NULL;
  size_t bytes = 0;
  assert_ok(cull_detect_create(context, &s->options, &detect));
  assert_ok(cull_detect_workspace_size(detect, &t, &bytes));
  const double per_box = s->options.multi_label ? 28.0 * s->classes : 160;
  const Tensor* workspace = held_workspace(bytes, 0x1p20 + per_box * s->images * s->boxes);
  assert_ok(cull_detect_run(detect, &t, workspace_data(workspace), bytes, stream));
  assert_holds(counts, s->counts);
  assert_holds(indices, s->out_indices);
  assert_holds(classes, s->out_classes);
  const double sigmoid_error = real.bits == 64 ? 1e-14 : 1e-6;
  expect_near(scores, s->out_scores, s->options.sigmoid ? sigmoid_error : 0, "scores");
  assert_holds(boxes, s->out_boxes);
  assert_holds(extras, s->out_extras);
  cull_detect_destroy(detect);
  release_all();
}

static void check_sizes(int rounds, uint64_t seed) {
  const int sizes[][3] = {{0, 5, 2},    {2, 0, 3},    {1, 1, 1},     {3, 70, 5},  {2, 300, 23},
                          {140, 30, 3}, {2, 2500, 2}, {1, 1100, 33}, {1, 40, 150}};
  Random random = {seed};
  for (int i = 0; i < rounds * LENGTH(sizes); ++i) {
    const int* size = sizes[i % LENGTH(sizes)];
    Scene scene = random_options(size[0], size[1], size[2], &random);
    check_scene(&scene, &random);
  }
}

void random_detect_case(Random* random, int most) {
  int size[3];
  size[0] = below(random, 3);
  size[1] = below(random, most / 2);
  size[2] = 1 + below(random, 12);
  Scene scene = random_options(size[0], size[1], size[2], random);
  scene.slots %= most;
  check_scene(&scene, random);
}

/* A GPU writes plain IoU's results from its NMS kernels, up to 1024 slots. */
static void check_usual_detectors(int rounds, uint64_t seed) {
  const int sizes[][4] = {
      {1, 2500, 3, 300}, {140, 30, 3, 200}, {2, 1500, 2, 1024}, {2, 1500, 2, 1025}};
  Random random = {seed};
  for (int i = 0; i < rounds * LENGTH(sizes); ++i) {
    const int* size = sizes[i % LENGTH(sizes)];
    Scene scene = random_options(size[0], size[1], size[2], &random);
    scene.nms.box_format = scene.options.box_format = CULL_BOX_CXCYWH;
    scene.nms.metric = scene.options.metric = CULL_METRIC_IOU;
    const DLDataType dtypes[] = {FLOAT32, FLOAT16, BFLOAT16};
    scene.box_dtype = scene.dtype = dtypes[i % LENGTH(dtypes)];
    scene.extras = 0;
    scene.slots = size[3];
    check_scene(&scene, &random);
  }
}

/* A GPU reads four boxes at a time from 2^15 boxes in all. */
static void check_large_heads(int scenes, uint64_t seed) {
  const int sizes[][3] = {{3, 11004, 23}, {1, 33000, 2}, {9, 3700, 11}, {4, 8400, 93}};
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, BFLOAT16};
  Random random = {seed};
  for (int i = 0; i < scenes; ++i) {
    const int* size = sizes[i % LENGTH(sizes)];
    Scene scene = random_options(size[0], size[1], size[2], &random);
    scene.box_dtype = scene.dtype = dtypes[i % LENGTH(dtypes)];
    scene.nms.max_candidates = scene.options.max_candidates = 3000;
    scene.nms.max_output = scene.options.max_detections = scene.slots = 1000;
    scene.options.layout = CULL_CHANNELS_FIRST;
    scene.options.has_objectness = scene.options.multi_label = 0;
    scene.options.background_class = -1;
    scene.options.sigmoid = i % 5 % 2;
    scene.boxes_of_class %= scene.classes;
    scene.is_dense = 1;
    check_scene(&scene, &random);
  }
}

/* Each geometry in each mix of precisions. Without a cap, a GPU decodes each box's best class. */
static void check_separate_boxes(int boxes, uint64_t seed) {
  const int32_t kinds[][2] = {{CULL_BOX_XYXY, CULL_METRIC_IOU},
                              {CULL_BOX_CXCYWH, CULL_METRIC_IOS},
                              {CULL_BOX_CXCYWHR, CULL_METRIC_IOU}};
  Random random = {seed};
  for (int i = 0; i < 8 * LENGTH(kinds); ++i) {
    Scene scene = random_options(2, boxes, 3, &random);
    scene.nms.box_format = scene.options.box_format = kinds[i / 8][0];
    scene.nms.metric = scene.options.metric = kinds[i / 8][1];
    scene.nms.max_candidates = scene.options.max_candidates = CULL_NO_LIMIT;
    scene.nms.max_output = scene.options.max_detections = CULL_NO_LIMIT;
    scene.box_dtype = i & 1 ? FLOAT64 : FLOAT32;
    scene.dtype = i & 2 ? FLOAT64 : FLOAT32;
    scene.options.multi_label = (i & 4) != 0;
    scene.options.num_classes = CULL_NO_LIMIT;
    scene.options.has_objectness = scene.extras = 0;
    scene.boxes_of_class = scene.classes;
    scene.slots = boxes;
    check_scene(&scene, &random);
  }
}

/* Every score passes. Past some 20,000 of them, a GPU's workspace has no room for their boxes. */
static void check_every_label(int images, int boxes, int slots, Random* random) {
  Scene scene = random_options(images, boxes, 12, random);
  scene.nms.score_threshold = scene.options.score_threshold = -INFINITY;
  scene.nms.max_candidates = scene.options.max_candidates = CULL_NO_LIMIT;
  scene.nms.max_output = scene.options.max_detections = CULL_NO_LIMIT;
  scene.options.multi_label = 1;
  scene.slots = slots;
  check_scene(&scene, random);
}

TEST(every_label) {
  Random random = {7};
  for (int i = 0; i < 12; ++i)
    check_every_label(1 + i % 3 / 2, i % 3 ? 900 : 3500, i % 2 ? 1000 : 3000, &random);
}

TEST(each_path_once) {
  check_every_label(1, 200, 1000, &(Random){8});
  check_sizes(3, 1);
  check_separate_boxes(1100, 6);
  check_usual_detectors(1, 4);
  check_large_heads(3, 9);
}

TEST(usual_detectors) { check_usual_detectors(15, 5); }

TEST(large_heads) { check_large_heads(12, 10); }

TEST(random_heads) { check_sizes(25, 2); }

/* With few objects the cap is never reached, so every candidate is visited. */
TEST(long_lists) {
  Random random = {3};
  for (int i = 0; i < 12; ++i) {
    Scene scene = random_options(2, i % 2 ? 70000 : 40000, 2, &random);
    scene.nms.iou_threshold = scene.options.iou_threshold = 0.05;
    scene.nms.max_output = scene.options.max_detections = scene.slots = 600;
    check_scene(&scene, &random);
  }
}

static Tensor* counts;

static void assert_nothing_written(void) { assert_untouched(counts); }

#define assert_refused(field, value, status, words)                                              \
  assert_refused_with(field, value, cull_detect_run(detect, &t, NULL, 0, stream), status, words, \
                      assert_nothing_written)

#define assert_option_refused(field, value)                                                 \
  assert_refused_with(options.field, value, cull_detect_create(context, &options, &detect), \
                      CULL_INVALID_ARGUMENT, #field, assert_nothing_written)

TEST(bad_input) {
  cull_detect* detect = NULL;
  cull_detect_options options;
  counts = held(INT32, SHAPE(2), DENSE, NULL);
  assert_ok(cull_detect_options_init(&options, sizeof options));
  assert_option_refused(iou_threshold, 1.5);
  assert_option_refused(score_threshold, NAN);
  assert_option_refused(max_detections, -2);
  assert_option_refused(num_classes, 0);
  assert_option_refused(background_class, -2);
  assert_option_refused(layout, 2);
  assert_option_refused(multi_label, 2);

  assert_refused_with(options.box_format, CULL_BOX_LIDAR,
                      cull_detect_create(context, &options, &detect), CULL_UNSUPPORTED,
                      "two dimensions", assert_nothing_written);

  options.background_class = 2;
  assert_ok(cull_detect_create(context, &options, &detect));
  Tensor* head = held(FLOAT32, SHAPE(2, 7, 50), DENSE, NULL);
  const Tensor* scores = held(FLOAT32, SHAPE(2, 9), DENSE, NULL);
  const DLTensor* wrong = &held(INT32, SHAPE(2, 8), DENSE, NULL)->dl;
  cull_detect_tensors t = {
      .struct_size = sizeof t, .head = &head->dl, .out_scores = &scores->dl, .counts = &counts->dl};
  int32_t ndim = 0;
  int64_t shape[2] = {0};
  assert_ok(cull_detect_output_shape(detect, &t, &ndim, shape));
  assert_true(ndim == 2 && shape[0] == 2 && shape[1] == 50);
  int64_t sizes[3] = {-1, -1, -1};
  t.clip = wrong;
  assert_int_equal(cull_detect_head_sizes(detect, &t, sizes, sizes + 1, NULL),
                   CULL_INVALID_ARGUMENT);
  assert_true(sizes[0] == -1 && sizes[1] == -1);
  assert_ok(cull_detect_head_sizes(detect, &t, sizes, sizes + 1, sizes + 2));
  assert_true(sizes[0] == 2 && sizes[1] == 4 && sizes[2] == 0);
  t.clip = NULL;
  assert_refused(t.head, NULL, CULL_INVALID_ARGUMENT, "a head alone");
  assert_refused(t.boxes, t.head, CULL_INVALID_ARGUMENT, "a head alone");
  assert_refused(head->dl.ndim, 2, CULL_INVALID_ARGUMENT, "head: expected shape [B, channels, N]");
  assert_refused(head->shape[1], 4, CULL_INVALID_ARGUMENT, "with 4 channels before 1 of classes");
  assert_refused(head->shape[1], 6, CULL_INVALID_ARGUMENT, "background_class: expected one of 2");
  assert_refused(head->shape[2], INT64_C(1) << 31, CULL_UNSUPPORTED, "under 2^31");
  assert_refused(t.class_filter, wrong, CULL_INVALID_ARGUMENT, "class_filter: expected shape [3]");
  assert_refused(t.scale, t.out_scores, CULL_INVALID_ARGUMENT, "scale: expected shape [2, 2]");
  assert_refused(t.out_indices, wrong, CULL_INVALID_ARGUMENT, "out_indices: expected shape [2, 9]");
  assert_refused(t.counts, NULL, CULL_INVALID_ARGUMENT, "counts");
  cull_detect_destroy(detect);
  release_all();
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once),  cmocka_unit_test(random_heads),
      cmocka_unit_test(usual_detectors), cmocka_unit_test(large_heads),
      cmocka_unit_test(long_lists),      cmocka_unit_test(every_label),
      cmocka_unit_test(bad_input),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

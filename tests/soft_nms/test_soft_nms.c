/* Soft-NMS: known values, seeded scenes against a naive replay, and bad input. */
#include <math.h>
#include <stdlib.h>

#include "boxes/scenes.h"
#include "stress/cases.h"
#include "support/held.h"

typedef struct {
  cull_soft_nms_options options;
  DLDataType box_type, score_type;
  int images, boxes, slots;
  Layout layout;
  double *rows, *scores, *classes, *valid_counts, *valid_mask;
  /* Results. */
  double *indices, *decayed, *counts;
} Scene;

static Scene scene_of(int images, int boxes) {
  Scene s = {
      .box_type = FLOAT32, .score_type = FLOAT32, .images = images, .boxes = boxes, .slots = boxes};
  assert_ok(cull_soft_nms_options_init(&s.options, sizeof s.options));
  return s;
}

static Tensor* per_box(const Scene* s, DLDataType dtype, const double* values) {
  return values ? tensor_new(dtype, SHAPE(s->images, s->boxes), s->layout, values) : NULL;
}

static const DLTensor* if_any(const Tensor* tensor) { return tensor ? &tensor->dl : NULL; }

/* Holds no tensor afterwards, so that the device may be switched. */
static void run(Scene* s) {
  const int columns = columns_of(s->options.box_format);
  Tensor* indices = tensor_new(INT32, SHAPE(s->images, s->slots), s->layout, NULL);
  Tensor* decayed = tensor_new(FLOAT64, SHAPE(s->images, s->slots), s->layout, NULL);
  Tensor* counts = tensor_new(INT32, SHAPE(s->images), s->layout, NULL);
  Tensor* inputs[] = {
      tensor_new(s->box_type, SHAPE(s->images, s->boxes, columns), s->layout, s->rows),
      per_box(s, s->score_type, s->scores), per_box(s, INT16, s->classes),
      per_box(s, BOOL8, s->valid_mask),
      s->valid_counts ? tensor_new(INT64, SHAPE(s->images), s->layout, s->valid_counts) : NULL};
  const cull_soft_nms_tensors t = {.struct_size = sizeof t,
                                   .boxes = if_any(inputs[0]),
                                   .scores = if_any(inputs[1]),
                                   .classes = if_any(inputs[2]),
                                   .valid_mask = if_any(inputs[3]),
                                   .valid_counts = if_any(inputs[4]),
                                   .indices = &indices->dl,
                                   .counts = &counts->dl,
                                   .out_scores = &decayed->dl};
  cull_soft_nms* soft = NULL;
  size_t bytes = 0;
  assert_ok(cull_soft_nms_create(context, &s->options, &soft));
  assert_ok(cull_soft_nms_workspace_size(soft, &t, &bytes));
  assert_true((double)bytes <= 1024 + 64.0 * s->images * s->boxes);
  Tensor* workspace = tensor_new(UINT8, SHAPE((int64_t)bytes + 1), DENSE, NULL);
  assert_ok(cull_soft_nms_run(soft, &t, workspace_data(workspace), bytes, stream));
  s->indices = held_values(indices), s->decayed = held_values(decayed),
  s->counts = held_values(counts);
  cull_soft_nms_destroy(soft);
  for (int i = 0; i < LENGTH(inputs); ++i) tensor_free(inputs[i]);
  tensor_free(indices), tensor_free(decayed), tensor_free(counts), tensor_free(workspace);
}

/* The second box overlaps the first by a half, and falls behind the third. */
TEST(known_values) {
  Scene s = scene_of(1, 3);
  s.rows = (double[]){0, 0, 8, 8, 0, 0, 8, 4, 20, 0, 28, 8};
  s.scores = (double[]){1, 0.75, 0.5};
  run(&s);
  assert_true(s.indices[0] == 0 && s.indices[1] == 2 && s.indices[2] == 1);
  assert_true(s.decayed[1] == 0.5 && fabs(s.decayed[2] - 0.75 * exp(-0.5)) < 1e-7);
  s.options.decay = CULL_DECAY_LINEAR;
  run(&s);
  assert_true(s.indices[2] == 1 && s.decayed[2] == 0.375);
  s.options.score_threshold = 0.375;
  run(&s);
  assert_true(s.counts[0] == 2 && s.indices[2] == -1 && s.decayed[2] == 0);
  s.options.iou_threshold = 0.5;
  run(&s);
  assert_true(s.indices[1] == 1 && s.decayed[1] == 0.75);
  release_all();
}

static double weight_of(const Scene* s, const Measure* measure, const Box* a, const Box* b) {
  if (apart(a, b)) return 1;
  const DLDataType type = s->box_type;
  const double overlap =
      (is_rotated(measure->format) ? rounded_overlap_of : overlap_of)(measure, a, b).value;
  if (s->options.decay == CULL_DECAY_LINEAR) {
    return overlap > rounded_to(type, s->options.iou_threshold) ? rounded_to(type, 1 - overlap) : 1;
  }
  const double power = rounded_to(type, overlap * overlap) / rounded_to(type, s->options.sigma);
  return overlap > 0 ? rounded_to(type, exp(-rounded_to(type, power))) : 1;
}

static int passes(const Scene* s, double score) {
  const double least = rounded_to(s->score_type, s->options.score_threshold);
  return s->options.score_inclusive ? score >= least : score > least;
}

/* Follows the library's choices, since exp may round otherwise here. Linear decay must be exact. */
static void replay(const Scene* s, int64_t image, Box* boxes, double* scores) {
  const Measure measure = {s->options.box_format, s->options.metric, s->box_type};
  const int exact = s->options.decay == CULL_DECAY_LINEAR;
  const double slack = exact ? 1 : 1 + 1e-4;
  const double tiny = exact ? 0 : 1e-37;
  const int64_t first = image * s->boxes;
  for (int i = 0; i < s->boxes; ++i) {
    boxes[i] = read_box(&measure, &s->rows[(first + i) * columns_of(measure.format)]);
    const int valid = (!s->valid_counts || i < s->valid_counts[image]) &&
                      (!s->valid_mask || s->valid_mask[first + i] != 0);
    scores[i] = valid && passes(s, s->scores[first + i]) ? s->scores[first + i] : NAN;
  }
  for (int slot = 0; slot < s->slots; ++slot) {
    const int kept = (int)s->indices[image * s->slots + slot];
    const double decayed = s->decayed[image * s->slots + slot];
    int best = -1;
    for (int i = 0; slot <= s->counts[image] && i < s->boxes; ++i) {
      if (best < 0 ? !isnan(scores[i]) : scores[i] > scores[best]) best = i;
    }
    if (slot >= s->counts[image]) {
      assert_true(kept == -1 && decayed == 0);
      assert_true(slot == s->options.max_output || best < 0 ||
                  !passes(s, scores[best] / slack - tiny));
      continue;
    }
    assert_true(kept >= 0 && kept < s->boxes && slot != s->options.max_output &&
                passes(s, decayed));
    assert_true(exact ? kept == best : scores[kept] * slack + tiny >= scores[best]);
    assert_true(decayed <= scores[kept] * slack + tiny && scores[kept] <= decayed * slack + tiny);
    scores[kept] = NAN;
    for (int i = 0; i < s->boxes; ++i) {
      if (isnan(scores[i]) || (s->classes && s->classes[first + i] != s->classes[first + kept]))
        continue;
      const double weight = weight_of(s, &measure, &boxes[kept], &boxes[i]);
      scores[i] = rounded_to(s->score_type, scores[i] * rounded_to(s->score_type, weight));
    }
  }
}

static double* maybe_whole_numbers(Random* random, int64_t count, int bound) {
  if (below(random, 3) != 0) return NULL;
  double* values = held_doubles(count);
  for (int64_t i = 0; i < count; ++i) values[i] = below(random, bound);
  return values;
}

static Scene random_scene(int images, int boxes, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT64, FLOAT16};
  const double floors[] = {0, 0.001, 0.25}, odd[] = {NAN, INFINITY, -0.5, 0, -0.0, 0.25};
  const int64_t total = (int64_t)images * boxes;
  Scene s = scene_of(images, boxes);
  cull_nms_options geometry = {.iou_threshold = below(random, 4) / 4.0};
  pick_geometry(&geometry, random);
  s.options.box_format = geometry.box_format, s.options.metric = geometry.metric;
  s.options.iou_threshold = geometry.iou_threshold;
  s.options.decay = below(random, 2);
  s.options.sigma = uniform(random, 0.05, 1);
  s.options.score_threshold = PICK(random, floors);
  s.options.score_inclusive = below(random, 2);
  if (below(random, 3) == 0 || boxes > 4000) s.options.max_output = below(random, 400);
  if (below(random, 4) == 0) s.slots = below(random, boxes + 9);
  s.box_type = PICK(random, dtypes), s.score_type = PICK(random, dtypes);
  s.layout = below(random, 4) ? DENSE : SCATTERED;
  s.rows = random_boxes(&geometry, s.box_type, images, boxes, random);
  s.scores = held_doubles(total);
  const int levels = below(random, 3) ? 1 << 24 : 8;
  for (int64_t i = 0; i < total; ++i) {
    const double score =
        below(random, 50) ? below(random, levels) / (double)levels : PICK(random, odd);
    s.scores[i] = representable(s.score_type, score);
  }
  s.classes = maybe_whole_numbers(random, total, 3);
  s.valid_mask = maybe_whole_numbers(random, total, 2);
  s.valid_counts = maybe_whole_numbers(random, images, boxes + 5);
  return s;
}

static void check_random_scene(int images, int boxes, Random* random) {
  Scene s = random_scene(images, boxes, random);
  run(&s);
  Box* decoded = allocate((size_t)boxes, sizeof(Box));
  double* scores = held_doubles(boxes);
  for (int image = 0; image < images; ++image) replay(&s, image, decoded, scores);
  free(decoded);
  release_all();
}

static void check_sizes(int rounds, uint64_t seed) {
  const int sizes[][2] = {{0, 5},    {2, 0},    {1, 1},    {3, 64},  {2, 300},
                          {140, 40}, {1, 1025}, {1, 1700}, {1, 6000}};
  Random random = {seed};
  for (int i = 0; i < rounds * LENGTH(sizes); ++i) {
    check_random_scene(sizes[i % LENGTH(sizes)][0], sizes[i % LENGTH(sizes)][1], &random);
  }
}

void random_soft_nms_case(Random* random, int most) {
  const int images = below(random, 3);
  check_random_scene(images, below(random, most / 2), random);
}

TEST(each_path_once) { check_sizes(1, 1); }

TEST(random_scenes) { check_sizes(20, 2); }

/* For scenes too large to replay. Every bit must be the CPU's, even a zero's sign. */
static void check_beside_cpu(Scene* s) {
  Scene on_cpu = *s;
  run(s);
  switch_to_cpu();
  run(&on_cpu);
  switch_back();
  const size_t row_bytes = sizeof(double) * (size_t)s->slots;
  assert_memory_equal(s->counts, on_cpu.counts, sizeof(double) * (size_t)s->images);
  assert_memory_equal(s->indices, on_cpu.indices, row_bytes * (size_t)s->images);
  assert_memory_equal(s->decayed, on_cpu.decayed, row_bytes * (size_t)s->images);
  release_all();
}

/* On a GPU, an image of this many boxes gets a team of blocks. */
enum { TEAM_BOXES = 4096 };

/* Unlike random_scene, it has the kind's own scores, such as a chain's falling ones. */
static Scene scene_of_kind(SceneKind kind, int32_t format, int images, int boxes, Random* random) {
  Scene s = scene_of(images, boxes);
  const cull_nms_options geometry = {.iou_threshold = 0.5, .box_format = format};
  s.options.box_format = format;
  s.rows = held_doubles((int64_t)images * boxes * columns_of(format));
  s.scores = held_doubles((int64_t)images * boxes);
  for (int64_t first = 0; first < (int64_t)images * boxes; first += boxes)
    fill_image(&geometry, kind, boxes, &s.rows[first * columns_of(format)], &s.scores[first],
               random);
  return s;
}

TEST(each_path_once_in_teams) {
  const SceneKind kinds[] = {CLUSTERS, FEW_CLUSTERS, CHAIN, LATTICE,
                             CLUSTERS, CHAIN,        CHAIN, FEW_CLUSTERS};
  Random random = {3};
  if (device.device_type == kDLCPU) return;
  for (int i = 0; i < LENGTH(kinds); ++i) {
    const int32_t format = i % 2 ? CULL_BOX_CXCYWHR : CULL_BOX_XYXY;
    Scene s = scene_of_kind(kinds[i], format, 1, TEAM_BOXES + i, &random);
    s.box_type = i / 2 % 2 ? FLOAT64 : FLOAT32, s.score_type = i / 4 ? FLOAT64 : FLOAT32;
    s.options.max_output = i == 0 ? 300 : i == 2 ? 60 : 20 + i % 2;
    if (kinds[i] != CHAIN) s.classes = maybe_whole_numbers(&random, s.boxes, 3);
    check_beside_cpu(&s);
  }
}

TEST(every_kind_of_scene_in_teams) {
  Random random = {4};
  if (device.device_type == kDLCPU) return;
  for (int i = 0; i < 2 * SCENE_KINDS; ++i) {
    Scene s = scene_of_kind((SceneKind)(i / 2), CULL_BOX_XYXY, 1, TEAM_BOXES, &random);
    s.options.decay = i % 2;
    s.box_type = below(&random, 2) ? FLOAT64 : FLOAT32;
    check_beside_cpu(&s);
  }
}

/* One warp keeps a chain's boxes in turn. Runs of tied scores cross the bounds of its windows. */
TEST(tied_chains_in_teams) {
  const int32_t formats[] = {CULL_BOX_XYXY, CULL_BOX_CXCYWHR};
  const int runs[] = {7, 300, TEAM_BOXES};
  Random random = {6};
  if (device.device_type == kDLCPU) return;
  for (int i = 0; i < 4 * LENGTH(runs); ++i) {
    Scene s = scene_of_kind(CHAIN, PICK(&random, formats), 1, TEAM_BOXES, &random);
    for (int box = 0; box < s.boxes; ++box) {
      const int place = (i % 2 ? box : s.boxes - 1 - box) / runs[i / 4];
      s.scores[box] = 1.0 / (place + 1);
    }
    s.score_type = i / 2 % 2 ? FLOAT64 : FLOAT32;
    s.options.decay = below(&random, 2);
    check_beside_cpu(&s);
  }
}

/* The last two have more blocks than a card holds at once, and several boxes to a thread. */
TEST(random_scenes_in_teams) {
  const int sizes[][2] = {{1, TEAM_BOXES - 1}, {1, TEAM_BOXES}, {3, 4500},  {1, 9001},
                          {16, TEAM_BOXES},    {20, 8200},      {1, 140001}};
  Random random = {5};
  if (device.device_type == kDLCPU) return;
  for (int i = 0; i < 4 * LENGTH(sizes); ++i) {
    Scene s = random_scene(sizes[i % LENGTH(sizes)][0], sizes[i % LENGTH(sizes)][1], &random);
    if (s.images * s.boxes < 20000 && below(&random, 4)) s.options.max_output = CULL_NO_LIMIT;
    check_beside_cpu(&s);
  }
}

static Tensor* counts;

static void assert_nothing_written(void) { assert_untouched(counts); }

#define assert_option_refused(field, value)                                                 \
  assert_refused_with(options.field, value, cull_soft_nms_create(context, &options, &soft), \
                      CULL_INVALID_ARGUMENT, #field, assert_nothing_written)

TEST(bad_input) {
  cull_soft_nms* soft = NULL;
  cull_soft_nms_options options = scene_of(0, 0).options;
  counts = held(INT32, SHAPE(1), DENSE, NULL);
  assert_option_refused(sigma, 0);
  assert_option_refused(sigma, NAN);
  assert_option_refused(score_threshold, -0.1);
  assert_option_refused(iou_threshold, 2);
  assert_option_refused(decay, 2);
  assert_option_refused(metric, CULL_METRIC_PROBIOU);
  assert_option_refused(metric, 4);
  assert_ok(cull_soft_nms_create(context, &options, &soft));
  const cull_soft_nms_tensors t = {.struct_size = sizeof t,
                                   .boxes = &held(FLOAT32, SHAPE(9, 4), DENSE, NULL)->dl,
                                   .scores = &held(FLOAT32, SHAPE(9), DENSE, NULL)->dl,
                                   .indices = &held(INT64, SHAPE(5), DENSE, NULL)->dl,
                                   .counts = &counts->dl,
                                   .out_scores = &held(FLOAT32, SHAPE(4), DENSE, NULL)->dl};
  assert_status(cull_soft_nms_run(soft, &t, NULL, 0, stream), CULL_INVALID_ARGUMENT,
                "out_scores: expected shape [5]");
  assert_nothing_written();
  cull_soft_nms_destroy(soft);
  release_all();
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(known_values),
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(random_scenes),
      cmocka_unit_test(each_path_once_in_teams),
      cmocka_unit_test(every_kind_of_scene_in_teams),
      cmocka_unit_test(tied_chains_in_teams),
      cmocka_unit_test(random_scenes_in_teams),
      cmocka_unit_test(bad_input),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Heads on both sides of each limit by which a GPU chooses its kernels. */
#include "detect/head.h"

enum {
  GREEDY = CULL_SUPPRESSION_GREEDY,
  FAST = CULL_SUPPRESSION_FAST,
  NONE = CULL_SUPPRESSION_NONE
};

static void set_dtypes(Head* h, DLDataType of_scores, DLDataType of_boxes) {
  for (int kind = 0; kind < INPUT_KINDS; ++kind) {
    h->inputs[kind].dtype = kind == BOXES ? of_boxes : of_scores;
  }
}

static void set_planes(Head* h, int levels) {
  h->level_count = levels;
  for (int kind = 0; kind < INPUT_KINDS; ++kind) h->inputs[kind].form = PLANES;
}

static void keep(Head* h, int32_t suppression, int most) {
  h->options.suppression = suppression;
  h->options.max_detections = h->slots = most;
}

/* Bit 0 of the number makes the scores float64, and bit 1 the boxes. */
static void mix_precisions(Head* h, int number) {
  h->inputs[BOXES].is_given |= number % 4 == 1 || number % 4 == 2;
  set_dtypes(h, number & 1 ? FLOAT64 : FLOAT32, number & 2 ? FLOAT64 : FLOAT32);
}

/* The closer axis in memory, its alignment, the dtype and the activation choose what scores. */
static void check_scoring(int count, int values, Random* random) {
  const int class_counts[] = {1, 2, 3, 8, 9, 80, 91, 300};
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, INT8, FLOAT64, UINT8, BFLOAT16, FLOAT32};
  for (int i = 0; i < count; ++i) {
    const int classes = class_counts[i / 4 % LENGTH(class_counts)];
    const int is_aligned = i / 2 % 2;
    const int boxes = 4 * (values / (4 * classes + 32) + 1);
    Head h = plain_head(2, boxes + (is_aligned ? 0 : below(random, 2)), classes);
    set_dtypes(&h, dtypes[i % LENGTH(dtypes)], dtypes[i % LENGTH(dtypes)]);
    h.options.layout = i % 2;
    h.has_rows_of_four = is_aligned || below(random, 2);
    if (!is_aligned && h.has_rows_of_four) h.inputs[SCORES].layout = SHIFTED;
    h.options.sigmoid = i % 3 == 1;
    h.options.softmax = i % 3 == 2;
    h.options.multi_label = below(random, 2);
    h.options.has_objectness = below(random, 4) == 0;
    h.options.background_class = classes == 1 || below(random, 3) ? -1 : below(random, classes);
    h.inputs[BOXES].is_given = below(random, 2);
    h.has_thresholds = below(random, 5) == 0;
    h.has_filter = below(random, 5) == 0;
    h.has_odd_values = below(random, 2);
    h.score_kind = below(random, 2) ? SPREAD : (ScoreKind)below(random, SCORE_KINDS);
    h.passing = below(random, 4) ? 0.05 : 1;
    if (below(random, 2)) {
      h.options.decode = CULL_DECODE_DISTANCES;
      set_planes(&h, 3);
    }
    keep(&h, below(random, 3) ? GREEDY : NONE, 100);
    check_head(&h, random);
  }
}

/* Every decode in every mix of precisions, with every other choice drawn. */
static void check_decodes(int rounds, int boxes, Random* random) {
  const int32_t decodes[][2] = {
      {CULL_DECODE_PLAIN},         {CULL_DECODE_DISTANCES, 1},  {CULL_DECODE_DISTANCES, 4},
      {CULL_DECODE_DISTANCES, 16}, {CULL_DECODE_DISTANCES, 17}, {CULL_DECODE_DISTANCES, 40},
      {CULL_DECODE_GRID},          {CULL_DECODE_ANCHORS},       {CULL_DECODE_DELTAS},
      {CULL_DECODE_ROWS},          {CULL_DECODE_ROTATED_ROWS}};
  for (int i = 0; i < rounds * LENGTH(decodes); ++i) {
    Head h = random_head(2, boxes, 3, random);
    h.options.decode = decodes[i % LENGTH(decodes)][0];
    h.options.bins = decodes[i % LENGTH(decodes)][1];
    mix_precisions(&h, i);
    keep(&h, h.options.suppression, 100);
    check_head(&h, random);
  }
}

/* Raw levels of one dtype, with one label for each box and no option that sifts. */
static void check_usual_heads(int count, int boxes, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, INT8, UINT8};
  const int32_t decodes[] = {CULL_DECODE_DISTANCES, CULL_DECODE_GRID, CULL_DECODE_ANCHORS};
  const int class_counts[] = {80, 1, 7, 91, 200};
  for (int i = 0; i < count; ++i) {
    Head h = plain_head(2, boxes + 4 * below(random, 20), class_counts[i % LENGTH(class_counts)]);
    set_dtypes(&h, dtypes[i % LENGTH(dtypes)], dtypes[i % LENGTH(dtypes)]);
    set_planes(&h, 3);
    h.options.decode = decodes[i % LENGTH(decodes)];
    h.options.bins = h.options.decode == CULL_DECODE_DISTANCES ? 16 : 1;
    h.options.has_objectness = h.options.decode != CULL_DECODE_DISTANCES;
    h.options.layout = below(random, 2);
    h.options.sigmoid = below(random, 4) != 0;
    h.has_rows_of_four = below(random, 3) != 0;
    h.has_filter = below(random, 5) == 0;
    h.has_odd_values = below(random, 2);
    h.score_kind = (ScoreKind)below(random, SCORE_KINDS);
    h.passing = below(random, 4) ? 0.1 : 1;
    keep(&h, below(random, 3) ? GREEDY : NONE, 100);
    check_head(&h, random);
  }
}

/* DETR's form: the best few of every query's every class. */
static void check_queries(int count, int most_queries, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, BFLOAT16};
  const int kept[] = {300, 1, 100, 512, 513};
  for (int i = 0; i < count; ++i) {
    Head h = plain_head(2, most_queries - below(random, most_queries), 1 + below(random, 100));
    set_dtypes(&h, dtypes[i % LENGTH(dtypes)], dtypes[i % LENGTH(dtypes)]);
    h.inputs[BOXES].is_given = below(random, 2);
    h.options.multi_label = 1;
    h.options.layout = below(random, 2);
    h.options.sigmoid = below(random, 3) != 0;
    if (below(random, 6) == 0) h.options.box_format = CULL_BOX_CXCYWHR;
    h.has_scale = h.has_offset = h.has_clip = below(random, 2);
    h.has_odd_values = below(random, 2);
    h.score_kind = (ScoreKind)(i % SCORE_KINDS);
    h.passing = below(random, 3) ? 1 : 0.01;
    keep(&h, NONE, kept[i / 3 % LENGTH(kept)]);
    check_head(&h, random);
  }
}

typedef enum { NO_CAP, OF_LEVELS, OF_CLASSES, OF_IMAGE } CapKind;

typedef struct {
  int32_t suppression;
  int kept;
  int images, boxes, classes;
  int multi_label;
  double passing;
  CapKind cap_kind;
  int cap;
  ScoreKind score_kind;
} Selection;

/* The number chooses the precisions, and whether the head has extras, is sifted and is decoded. */
static void check_selection(const Selection* s, int number, Random* random) {
  Head h = plain_head(s->images, s->boxes, s->classes);
  cull_detect_options* o = &h.options;
  keep(&h, s->suppression, s->kept);
  mix_precisions(&h, number);
  o->multi_label = s->multi_label;
  o->layout = below(random, 2);
  o->sigmoid = below(random, 2);
  o->class_agnostic = below(random, 4) == 0;
  o->iou_threshold = s->kept > 1024 ? 0.7 : 0.45;
  h.passing = s->passing;
  h.score_kind = s->score_kind;
  h.extras = below(random, 2) ? 0 : 2;
  h.has_scale = h.has_offset = h.has_clip = below(random, 2);
  if (s->cap_kind == OF_LEVELS) o->max_per_level = s->cap;
  if (s->cap_kind == OF_CLASSES) o->max_per_class = s->cap;
  if (s->cap_kind == OF_IMAGE) o->max_candidates = s->cap;
  if (s->cap_kind == OF_LEVELS || below(random, 3) == 0) {
    o->decode = below(random, 2) ? CULL_DECODE_DISTANCES : CULL_DECODE_DELTAS;
    o->within_levels = below(random, 2);
    set_planes(&h, 3);
  }
  if (below(random, s->cap_kind == NO_CAP ? 4 : 2) == 0) {
    o->min_size = 4;
    o->caps_first = below(random, 2);
    o->clip_first = below(random, 2);
    h.has_odd_values = 1;
  }
  if (below(random, 5) == 0) {
    o->box_format = CULL_BOX_CXCYWHR;
    o->metric = s->boxes < 5000 ? CULL_METRIC_PROBIOU : CULL_METRIC_IOU;
  }
  check_head(&h, random);
}

static void check_selections(const Selection* list, int count, int rounds, uint64_t seed) {
  Random random = {seed};
  for (int i = 0; i < rounds * count; ++i) {
    const int round = i / count;
    check_selection(&list[i % count], round == 0 ? 0 : i % count + round, &random);
  }
}

static const Selection SMALL_SELECTIONS[] = {
    {NONE, 300, 2, 100, 2, 0, 1, NO_CAP, 0, SPREAD},
    {NONE, 100, 2, 300, 9, 1, 1, NO_CAP, 0, SPREAD},
    {NONE, 100, 1, 5000, 2, 0, 0.01, NO_CAP, 0, SPREAD},
    {NONE, 100, 1, 5000, 1, 0, 1, NO_CAP, 0, EQUAL},
    {NONE, 1025, 1, 1500, 2, 0, 1, NO_CAP, 0, TIED},
    {NONE, 1025, 1, 700, 3, 1, 0.9, OF_CLASSES, 400, SPREAD},
    {NONE, 50, 2, 400, 3, 1, 0.5, OF_LEVELS, 20, TIED},
    {GREEDY, 100, 2, 400, 3, 0, 0.3, NO_CAP, 0, SPREAD},
    {GREEDY, 100, 2, 400, 3, 1, 0.3, NO_CAP, 0, SPREAD},
    {GREEDY, 100, 2, 400, 3, 0, 1, OF_LEVELS, 30, SPREAD},
    {GREEDY, 100, 2, 400, 3, 1, 1, OF_CLASSES, 30, TIED},
    {GREEDY, 100, 1, 1500, 2, 0, 1, OF_IMAGE, 200, SPREAD},
    {GREEDY, 1025, 1, 1500, 2, 0, 1, NO_CAP, 0, SPREAD},
    {GREEDY, 1025, 1, 700, 2, 1, 1, NO_CAP, 0, SPREAD},
    {GREEDY, 1025, 1, 1500, 2, 1, 1, OF_LEVELS, 1100, SPREAD},
    {GREEDY, 50, 1, 3000, 1, 0, 1, OF_CLASSES, 2100, SPREAD},
    {GREEDY, 50, 1, 3000, 2, 1, 1, OF_IMAGE, 5100, SPREAD},
    {FAST, 100, 2, 400, 3, 0, 0.5, NO_CAP, 0, SPREAD},
    {FAST, 1025, 1, 700, 2, 1, 1, OF_LEVELS, 600, SPREAD},
    {GREEDY, 5, 140, 12, 2, 1, 0.5, OF_LEVELS, 4, SPREAD},
};

TEST(each_path_once) {
  Random random = {1};
  check_scoring(32, 1500, &random);
  check_decodes(2, 60, &random);
  check_usual_heads(4, 60, &random);
  check_queries(8, 80, &random);
  check_selections(SMALL_SELECTIONS, LENGTH(SMALL_SELECTIONS), 2, 2);
  const Selection long_lists[] = {{NONE, 100, 1, 33000, 1, 0, 0.01, NO_CAP, 0, SPREAD},
                                  {GREEDY, 20, 1, 66000, 1, 0, 0.01, OF_LEVELS, 100, SPREAD}};
  check_selections(long_lists, LENGTH(long_lists), 1, 3);
}

TEST(every_way_to_score) {
  Random random = {4};
  check_scoring(32 * 7, 10000, &random);
}

TEST(every_decode) {
  Random random = {5};
  check_decodes(8, 1200, &random);
}

TEST(usual_heads) {
  Random random = {11};
  check_usual_heads(60, 600, &random);
}

TEST(best_of_queries) {
  Random random = {12};
  check_queries(60, 400, &random);
  check_queries(6, 2600, &random);
}

TEST(small_selections) { check_selections(SMALL_SELECTIONS, LENGTH(SMALL_SELECTIONS), 9, 6); }

TEST(best_without_suppression) {
  const Selection list[] = {
      {NONE, 1, 2, 3000, 2, 0, 1, NO_CAP, 0, TIED},
      {NONE, 300, 2, 299, 1, 0, 1, NO_CAP, 0, SPREAD},
      {NONE, 300, 2, 301, 5, 1, 1, NO_CAP, 0, SATURATED},
      {NONE, 100, 3, 100, 91, 0, 1, NO_CAP, 0, SPREAD},
      {NONE, 300, 2, 300, 80, 1, 1, NO_CAP, 0, SPREAD},
      {NONE, 300, 1, 300, 80, 1, 1, NO_CAP, 0, EQUAL},
      {NONE, 300, 1, 8400, 8, 1, 0.003, NO_CAP, 0, SPREAD},
      {NONE, 1024, 2, 1024, 2, 0, 1, NO_CAP, 0, SPREAD},
      {NONE, 1024, 2, 1100, 3, 1, 0.3, NO_CAP, 0, TIED},
      {NONE, 1024, 1, 20000, 2, 0, 1, NO_CAP, 0, SPREAD},
      {NONE, 1025, 2, 600, 1, 0, 1, NO_CAP, 0, SPREAD},
      {NONE, 1025, 1, 9000, 3, 1, 0.02, NO_CAP, 0, SPREAD},
      {NONE, 3000, 1, 9000, 2, 0, 1, NO_CAP, 0, EQUAL},
      {NONE, 9000, 2, 4000, 3, 1, 0.8, NO_CAP, 0, TIED},
      {NONE, 2000, 1, 9000, 2, 1, 1, OF_IMAGE, 700, SPREAD},
      {NONE, 10, 140, 60, 3, 1, 1, NO_CAP, 0, TIED},
  };
  check_selections(list, LENGTH(list), 4, 7);
}

/* The workspace was sized for sorting every candidate, and selecting the best would need more. */
TEST(outputs_shorter_than_the_cap) {
  Random random = {13};
  for (int i = 0; i < 4; ++i) {
    Head h = plain_head(2, 6000, 2);
    mix_precisions(&h, i % 2 * 3);
    keep(&h, NONE, i < 2 ? 1100 : 40);
    h.options.max_detections = CULL_NO_LIMIT;
    h.passing = 1;
    check_head(&h, &random);
  }
}

TEST(caps_of_each_size) {
  const int caps[] = {1, 1024, 1025, 2048, 2049, 5100};
  Random random = {8};
  for (int i = 0; i < 9 * LENGTH(caps); ++i) {
    const int cap = caps[i / 9];
    Selection s = {.suppression = i % 3, .images = 1 + (cap < 2000), .classes = 2};
    s.cap_kind = (CapKind)(OF_LEVELS + i / 3 % 3);
    s.cap = cap;
    s.multi_label = below(&random, 2);
    s.boxes = 200 + cap * (s.multi_label ? 3 : 6) / 2;
    s.kept = below(&random, 2) ? 300 : 1100;
    /* Without suppression, only a long result shows where the cap fell. */
    if (s.suppression == NONE) s.kept = 3 * cap + 10;
    s.passing = below(&random, 2) ? 1 : 0.9;
    s.score_kind = below(&random, 2) ? SPREAD : (ScoreKind)below(&random, SCORE_KINDS);
    check_selection(&s, below(&random, 2) ? 0 : i, &random);
  }
}

/* A low threshold keeps few boxes, so that the last candidate under each cap is still visited. */
TEST(caps_that_suppression_exhausts) {
  const int caps[] = {700, 1100, 2100, 5100};
  Random random = {9};
  for (int i = 0; i < 4 * LENGTH(caps); ++i) {
    Head h = plain_head(1, 2 * caps[i / 4], 2);
    h.options.decode = CULL_DECODE_DISTANCES;
    set_planes(&h, 2);
    keep(&h, GREEDY, i & 1 ? 1024 : 4000);
    *(i & 2 ? &h.options.max_per_level : &h.options.max_per_class) = caps[i / 4];
    h.options.multi_label = !(i & 2) || below(&random, 2);
    h.options.iou_threshold = 0;
    h.options.class_agnostic = 1;
    h.options.within_levels = below(&random, 2);
    h.passing = 1;
    check_head(&h, &random);
  }
}

TEST(long_lists) {
  const Selection list[] = {
      {NONE, 300, 1, 32768, 1, 0, 1, NO_CAP, 0, SPREAD},
      {NONE, 300, 2, 32769, 1, 0, 1, NO_CAP, 0, TIED},
      {NONE, 1024, 1, 70000, 2, 1, 1, NO_CAP, 0, EQUAL},
      {NONE, 1500, 1, 70000, 1, 0, 0.01, NO_CAP, 0, SPREAD},
      {GREEDY, 300, 1, 34000, 2, 0, 0.01, NO_CAP, 0, SPREAD},
      {GREEDY, 300, 1, 66000, 2, 1, 1, NO_CAP, 0, SPREAD},
      {GREEDY, 1100, 1, 66000, 1, 0, 1, OF_LEVELS, 1000, TIED},
      {GREEDY, 300, 1, 34000, 2, 1, 0.5, OF_CLASSES, 400, SPREAD},
      {FAST, 300, 1, 34000, 1, 0, 0.1, NO_CAP, 0, SPREAD},
      {FAST, 1100, 1, 66000, 1, 0, 1, OF_IMAGE, 3000, SPREAD},
      {GREEDY, 100, 140, 300, 2, 1, 0.5, OF_CLASSES, 50, SPREAD},
      {FAST, 100, 140, 300, 2, 0, 0.5, OF_LEVELS, 50, SPREAD},
  };
  check_selections(list, LENGTH(list), 2, 10);
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(every_way_to_score),
      cmocka_unit_test(every_decode),
      cmocka_unit_test(usual_heads),
      cmocka_unit_test(best_of_queries),
      cmocka_unit_test(small_selections),
      cmocka_unit_test(best_without_suppression),
      cmocka_unit_test(outputs_shorter_than_the_cap),
      cmocka_unit_test(caps_of_each_size),
      cmocka_unit_test(caps_that_suppression_exhausts),
      cmocka_unit_test(long_lists),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

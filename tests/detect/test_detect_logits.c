/* Negative logits, whose sigmoids are known, under thresholds on both sides of one half. */
#include "support/held.h"

/* Enough boxes and classes to fill a vector along either axis and leave some over. */
enum { BOXES = 37, CLASSES = 21 };

typedef struct {
  double logit, sigmoid;
} Known;

/* By falling value. */
static const Known KNOWN[] = {{3, 0.9525741268224334},      {1, 0.7310585786300049},
                              {-0.25, 0.43782349911420193}, {-1, 0.2689414213699951},
                              {-2, 0.11920292202211755},    {-6, 0.0024726231566347743}};

/* Box i's best class is class_of(i), whose logit is the ith known one, round and round. */
static int class_of(int box) { return 5 * box % CLASSES; }

/* The boxes lie apart, so only their scores decide. `objectness` may be NULL. */
static const DLTensor* make_head(DLDataType dtype, int32_t layout, const Known* objectness) {
  const int first_class = objectness != NULL ? 5 : 4;
  const int channels = first_class + CLASSES;
  const int first = layout == CULL_CHANNELS_FIRST;
  double* head = held_doubles((int64_t)BOXES * channels);
  for (int box = 0; box < BOXES; ++box) {
    double row[5 + CLASSES] = {4.0 * box, 0, 2, 2, objectness != NULL ? objectness->logit : 0};
    fill(&row[first_class], CLASSES, -20);
    row[first_class + class_of(box)] = KNOWN[box % LENGTH(KNOWN)].logit;
    for (int i = 0; i < channels; ++i) head[first ? i * BOXES + box : box * channels + i] = row[i];
  }
  return &held(dtype, SHAPE(1, first ? channels : BOXES, first ? BOXES : channels), DENSE, head)
              ->dl;
}

static void check_head(DLDataType dtype, const cull_detect_options* options,
                       const Known* objectness) {
  double expected_indices[BOXES], expected_classes[BOXES], expected_scores[BOXES] = {0};
  fill(expected_indices, BOXES, -1);
  fill(expected_classes, BOXES, -1);
  int kept = 0;
  for (int rank = 0; rank < LENGTH(KNOWN); ++rank) {
    const double score = KNOWN[rank].sigmoid * (objectness != NULL ? objectness->sigmoid : 1);
    if (score <= options->score_threshold) break;
    for (int box = rank; box < BOXES; box += LENGTH(KNOWN), ++kept) {
      expected_indices[kept] = box;
      expected_classes[kept] = class_of(box);
      expected_scores[kept] = score;
    }
  }

  const Tensor* scores = held(FLOAT32, SHAPE(1, BOXES), DENSE, NULL);
  const Tensor* classes = held(INT32, SHAPE(1, BOXES), DENSE, NULL);
  const Tensor* indices = held(INT32, SHAPE(1, BOXES), DENSE, NULL);
  const Tensor* counts = held(INT32, SHAPE(1), DENSE, NULL);
  const cull_detect_tensors tensors = {.struct_size = sizeof tensors,
                                       .head = make_head(dtype, options->layout, objectness),
                                       .out_scores = &scores->dl,
                                       .out_classes = &classes->dl,
                                       .out_indices = &indices->dl,
                                       .counts = &counts->dl};
  cull_detect* detect = NULL;
  assert_ok(cull_detect_create(context, options, &detect));
  assert_ok(cull_detect_run(detect, &tensors, NULL, 0, stream));
  assert_int_equal((int)held_values(counts)[0], kept);
  assert_holds(indices, expected_indices);
  assert_holds(classes, expected_classes);
  expect_near(scores, expected_scores, 1e-6, "scores");
  cull_detect_destroy(detect);
  release_all();
}

static void check_heads(const Known* objectness) {
  const DLDataType dtypes[] = {FLOAT16, FLOAT32, FLOAT64};
  const double thresholds[] = {1e-6, 0.1, 0.25, 0.4, 0.5, 0.6, 0.8};
  cull_detect_options options;
  assert_ok(cull_detect_options_init(&options, sizeof options));
  options.sigmoid = 1;
  options.has_objectness = objectness != NULL;
  for (int variant = 0; variant < 4 * LENGTH(dtypes); ++variant) {
    options.layout = variant % 2 ? CULL_CHANNELS_LAST : CULL_CHANNELS_FIRST;
    options.multi_label = variant / 2 % 2;
    for (int i = 0; i < LENGTH(thresholds); ++i) {
      options.score_threshold = thresholds[i];
      check_head(dtypes[variant / 4], &options, objectness);
    }
  }
}

TEST(class_logits) { check_heads(NULL); }

TEST(objectness_logits) {
  for (int i = 0; i < LENGTH(KNOWN); ++i) check_heads(&KNOWN[i]);
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(class_logits),
                                     cmocka_unit_test(objectness_logits)};
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* A workspace keeps to the header's bound, and suffices for any smaller B or N. */
#include "detect/head.h"

static size_t workspace_for(const cull_detect* detect, const Head* h, int64_t images,
                            int64_t boxes) {
  const int is_first = h->options.layout == CULL_CHANNELS_FIRST;
  const int64_t channels = h->inputs[SCORES].channels;
  int64_t shapes[][3] = {{images, is_first ? channels : boxes, is_first ? boxes : channels},
                         {images, h->level_count * boxes, columns_of(format_of(h))},
                         {h->classes}};
  const DLTensor level = {NULL, device, 3, h->inputs[SCORES].dtype, shapes[0], NULL, 0};
  const DLTensor all_boxes = {NULL, device, 3, h->inputs[BOXES].dtype, shapes[1], NULL, 0};
  const DLTensor thresholds = {NULL, device, 1, FLOAT32, shapes[2], NULL, 0};
  cull_detect_tensors t = {.struct_size = sizeof t};
  for (int i = 0; i < h->level_count; ++i) t.levels[i] = &level;
  if (h->inputs[BOXES].is_given) t.boxes = &all_boxes;
  if (h->has_thresholds) t.score_thresholds = &thresholds;
  size_t bytes = 0;
  assert_ok(cull_detect_workspace_size(detect, &t, &bytes));
  const double bound = workspace_bound(h, &h->options, images * h->level_count * boxes);
  if ((double)bytes > bound) {
    describe_head(h);
    fail_msg("%ld images of %ld boxes a level take %zu bytes, over %.0f", (long)images, (long)boxes,
             bytes, bound);
  }
  return bytes;
}

static Head random_options(Random* random) {
  const int class_counts[] = {1, 2, 9, 80, 300};
  const int64_t caps[] = {1, 300, 1024, 1025, 2049, 6000};
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, FLOAT64};
  Head h = plain_head(0, 0, PICK(random, class_counts));
  cull_detect_options* o = &h.options;
  h.inputs[SCORES].dtype = PICK(random, dtypes);
  h.inputs[BOXES].dtype = PICK(random, dtypes);
  h.inputs[BOXES].is_given = below(random, 2);
  o->layout = below(random, 2);
  o->multi_label = below(random, 2);
  o->class_agnostic = below(random, 4) == 0;
  o->box_format = below(random, CULL_BOX_CXCYWHR + 1);
  o->metric = pick_metric(o->box_format, random);
  o->max_detections = below(random, 4) ? PICK(random, caps) : CULL_NO_LIMIT;
  if (below(random, 4) == 0) o->max_candidates = PICK(random, caps);
  if (below(random, 4)) {
    h.level_count = 1 + below(random, CULL_MAX_LEVELS);
    h.has_thresholds = below(random, 4) == 0;
    o->suppression = below(random, CULL_SUPPRESSION_NONE + 1);
    o->softmax = below(random, 2);
    o->finite_only = below(random, 2);
    o->within_levels = below(random, 2);
    int64_t* cap = below(random, 2) ? &o->max_per_level : &o->max_per_class;
    if (below(random, 2)) *cap = PICK(random, caps), o->caps_first = below(random, 2);
  }
  count_channels(&h);
  return h;
}

TEST(workspaces_grow_within_their_bounds) {
  const int64_t batches[] = {1, 2, 3, 8, 33, 66, 67, 132, 133, 300, 5000};
  Random random = {1};
  for (int i = 0; i < 300; ++i) {
    const Head h = random_options(&random);
    cull_detect* detect = NULL;
    assert_ok(cull_detect_create(context, &h.options, &detect));
    size_t for_fewer_boxes[LENGTH(batches)] = {0};
    for (int64_t boxes = 1; boxes < 100000; boxes += 1 + boxes / 3) {
      size_t for_fewer_images = 0;
      for (int j = 0; j < LENGTH(batches) && batches[j] * boxes < 5000000; ++j) {
        const size_t bytes = workspace_for(detect, &h, batches[j], boxes);
        if (bytes < for_fewer_images || bytes < for_fewer_boxes[j]) {
          describe_head(&h);
          fail_msg("%ld images of %ld boxes a level take less than fewer do", (long)batches[j],
                   (long)boxes);
        }
        for_fewer_images = for_fewer_boxes[j] = bytes;
      }
    }
    cull_detect_destroy(detect);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(workspaces_grow_within_their_bounds)};
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

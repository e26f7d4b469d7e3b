/* Input as people have it gives the same result as clean input. */
#include "stress/cases.h"
#include "support/held.h"
#include "support/random.h"

/* Each function below runs an operator on the tensors given, and gives its main result. */

static const Tensor* nms_of(const Tensor* boxes, const Tensor* scores, const Tensor* valid,
                            int32_t format) {
  cull_nms_options options;
  assert_ok(cull_nms_options_init(&options, sizeof options));
  options.box_format = format;
  options.score_threshold = 2.5;
  cull_nms_tensors t = {.struct_size = sizeof t, .boxes = &boxes->dl, .scores = &scores->dl};
  if (valid != NULL) t.valid_counts = &valid->dl;
  cull_nms* nms = NULL;
  int32_t ndim = 0;
  int64_t shape[2] = {0};
  assert_ok(cull_nms_create(context, &options, &nms));
  assert_ok(cull_nms_output_shape(nms, &t, &ndim, shape));
  const Tensor* indices = held(INT64, ndim, shape, DENSE, NULL);
  t.indices = &indices->dl;
  t.counts = &held(INT32, SHAPE(ndim == 2 ? shape[0] : 1, 1), DENSE, NULL)->dl;
  assert_ok(cull_nms_run(nms, &t, NULL, 0, stream));
  cull_nms_destroy(nms);
  return indices;
}

static const Tensor* soft_nms_of(const Tensor* boxes, const Tensor* scores) {
  const Tensor* decayed = held(FLOAT64, SHAPE(boxes->shape[0], 9), DENSE, NULL);
  const cull_soft_nms_tensors t = {.struct_size = sizeof t,
                                   .boxes = &boxes->dl,
                                   .scores = &scores->dl,
                                   .indices = &held(INT32, 2, decayed->shape, DENSE, NULL)->dl,
                                   .counts = &held(INT32, 1, decayed->shape, DENSE, NULL)->dl,
                                   .out_scores = &decayed->dl};
  cull_soft_nms* nms = NULL;
  assert_ok(cull_soft_nms_create(context, NULL, &nms));
  assert_ok(cull_soft_nms_run(nms, &t, NULL, 0, stream));
  cull_soft_nms_destroy(nms);
  return decayed;
}

static const Tensor* overlaps_of(const Tensor* boxes, const Tensor* others) {
  cull_overlap_tensors t = {sizeof t, &boxes->dl, &others->dl, NULL};
  cull_overlap* overlap = NULL;
  int32_t ndim = 0;
  int64_t shape[3] = {0};
  assert_ok(cull_overlap_create(context, NULL, &overlap));
  assert_ok(cull_overlap_output_shape(overlap, &t, &ndim, shape));
  const Tensor* overlaps = held(FLOAT64, ndim, shape, DENSE, NULL);
  t.overlaps = &overlaps->dl;
  assert_ok(cull_overlap_run(overlap, &t, NULL, 0, stream));
  cull_overlap_destroy(overlap);
  return overlaps;
}

static const Tensor* class_nms_of(const Tensor* boxes, const Tensor* scores, int64_t cap) {
  cull_class_nms_options options;
  assert_ok(cull_class_nms_options_init(&options, sizeof options));
  options.iou_threshold = 0.5;
  options.max_output_per_class = cap;
  cull_class_nms_tensors t = {.struct_size = sizeof t, .boxes = &boxes->dl, .scores = &scores->dl};
  cull_class_nms* nms = NULL;
  int32_t ndim = 0;
  int64_t shape[2] = {0};
  assert_ok(cull_class_nms_create(context, &options, &nms));
  assert_ok(cull_class_nms_output_shape(nms, &t, &ndim, shape));
  const Tensor* selected = held(INT64, ndim, shape, DENSE, NULL);
  t.selected = &selected->dl, t.counts = scalar(INT32, 0);
  assert_ok(cull_class_nms_run(nms, &t, NULL, 0, stream));
  cull_class_nms_destroy(nms);
  return selected;
}

static cull_status detect_into(const Tensor* out_boxes, cull_detect_tensors t) {
  t.struct_size = sizeof t;
  t.out_boxes = &out_boxes->dl;
  t.counts = &held(INT32, SHAPE(out_boxes->shape[0], 1), DENSE, NULL)->dl;
  cull_detect* detect = NULL;
  assert_ok(cull_detect_create(context, NULL, &detect));
  const cull_status status = cull_detect_run(detect, &t, NULL, 0, stream);
  cull_detect_destroy(detect);
  return status;
}

static const Tensor* detections_of(int64_t images, cull_detect_tensors t) {
  const Tensor* boxes = held(FLOAT64, SHAPE(images, 20, 4), DENSE, NULL);
  assert_ok(detect_into(boxes, t));
  return boxes;
}

static const Tensor* masks_of(const Tensor* prototypes, const Tensor* coefficients,
                              const Tensor* boxes, const Tensor* counts) {
  const cull_masks_options options = {sizeof options, 700, 30, 40, 0, 0, CULL_MASKS_DENSE};
  cull_masks_tensors t = {.struct_size = sizeof t,
                          .prototypes = &prototypes->dl,
                          .coefficients = &coefficients->dl,
                          .boxes = &boxes->dl,
                          .counts = &counts->dl};
  cull_masks* masks = NULL;
  int32_t ndim = 0;
  int64_t shape[4] = {0};
  assert_ok(cull_masks_create(context, &options, &masks));
  assert_ok(cull_masks_output_shape(masks, &t, &ndim, shape));
  const Tensor* out = held(BOOL8, ndim, shape, DENSE, NULL);
  t.out_masks = &out->dl;
  assert_ok(cull_masks_run(masks, &t, NULL, 0, stream));
  cull_masks_destroy(masks);
  return out;
}

static const Tensor* pasted_of(const Tensor* masks, const Tensor* boxes) {
  const cull_paste_options options = {sizeof options, 15, 30, 40, CULL_MASKS_DENSE};
  cull_paste_tensors t = {.struct_size = sizeof t, .masks = &masks->dl, .boxes = &boxes->dl};
  cull_paste* paste = NULL;
  int32_t ndim = 0;
  int64_t shape[4] = {0};
  assert_ok(cull_paste_create(context, &options, &paste));
  assert_ok(cull_paste_output_shape(paste, &t, &ndim, shape));
  const Tensor* out = held(BOOL8, ndim, shape, DENSE, NULL);
  t.out_masks = &out->dl;
  assert_ok(cull_paste_run(paste, &t, NULL, 0, stream));
  cull_paste_destroy(paste);
  return out;
}

static const Tensor* aligned_of(cull_roi_align_tensors t) {
  t.struct_size = sizeof t;
  cull_roi_align* align = NULL;
  int32_t ndim = 0;
  int64_t shape[4] = {0};
  assert_ok(cull_roi_align_create(context, NULL, &align));
  assert_ok(cull_roi_align_output_shape(align, &t, &ndim, shape));
  const Tensor* output = held(FLOAT32, ndim, shape, DENSE, NULL);
  t.output = &output->dl;
  assert_ok(cull_roi_align_run(align, &t, NULL, 0, stream));
  cull_roi_align_destroy(align);
  return output;
}

#define assert_same(got, clean) assert_holds(got, held_values(clean))

static double* whole_numbers(Random* random, int64_t count, int low, int high) {
  double* values = held_doubles(count);
  for (int64_t i = 0; i < count; ++i) values[i] = low + below(random, high - low);
  return values;
}

static void check_integers(int64_t images, int64_t count, DLDataType dtype, Random* random) {
  const int32_t formats[] = {CULL_BOX_XYXY, CULL_BOX_CXCYWH, CULL_BOX_CXCYWHR, CULL_BOX_XYZXYZ};
  const int64_t columns[] = {4, 4, 5, 6};
  const int low = dtype.code == kDLInt ? -20 : 0, kind = below(random, LENGTH(formats));
  const int high = dtype.bits == 8 ? 127 : dtype.bits == 16 ? 30000 : 1 << 30;
  const double* numbers = whole_numbers(random, images * count * 6, low, high);
  const double* ranks = whole_numbers(random, images * count, low, high);
  const double* frame = whole_numbers(random, images * 2, 1, high);
  const Layout layout = below(random, 2) ? DENSE : SCATTERED;
  const Tensor* heads = held(FLOAT32, SHAPE(images, 1, count), layout, ranks);
  const Tensor* results[2][6];
  for (int clean = 0; clean < 2; ++clean) {
    const DLDataType type = clean ? FLOAT64 : dtype;
    const Tensor* shaped = held(type, SHAPE(images, count, columns[kind]), layout, numbers);
    const Tensor* boxes = held(type, SHAPE(images, count, 4), layout, numbers);
    const Tensor* scores = held(type, SHAPE(images, count), layout, ranks);
    const DLTensor* pairs = &held(type, SHAPE(images, 2), layout, frame)->dl;
    const Tensor** result = results[clean];
    *result++ = nms_of(shaped, scores, NULL, formats[kind]);
    *result++ = nms_of(boxes, heads, NULL, CULL_BOX_XYWH);
    *result++ = soft_nms_of(boxes, scores);
    *result++ = overlaps_of(boxes, held(FLOAT32, SHAPE(images, count > 0, 4), layout, numbers));
    *result++ = class_nms_of(boxes, scores, kind % 2 ? 5 : INT64_MAX);
    *result = detections_of(
        images, (cull_detect_tensors){
                    .boxes = &boxes->dl, .scores = &heads->dl, .offset = pairs, .clip = pairs});
  }
  for (int i = 0; i < LENGTH(results[0]); ++i) assert_same(results[0][i], results[1][i]);
  release_all();
}

void random_integer_case(Random* random, int most) {
  const DLDataType dtypes[] = {INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64};
  const int images = 1 + below(random, 2), count = below(random, most);
  check_integers(images, count, PICK(random, dtypes), random);
}

TEST(each_path_once_with_integers) {
  const DLDataType dtypes[] = {INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64};
  const int sizes[][2] = {{2, 40}, {1, 700}, {1, 2600}};
  Random random = {1};
  for (int i = 0; i < LENGTH(dtypes) * LENGTH(sizes); ++i) {
    const int* size = sizes[i % LENGTH(sizes)];
    check_integers(size[0], size[1], dtypes[i % LENGTH(dtypes)], &random);
  }
}

TEST(long_lists_of_integer_scores) {
  enum { BOXES = 40000 };
  const DLDataType dtypes[] = {INT16, UINT32, INT64};
  Random random = {4};
  for (int i = 0; i < 2 * LENGTH(dtypes); ++i) {
    const double* corners = whole_numbers(&random, 4L * BOXES, 0, 60);
    const double* ranks = whole_numbers(&random, 2L * BOXES, 0, 30000);
    const Tensor* boxes = held(FLOAT32, SHAPE(1, BOXES, 4), DENSE, corners);
    const int64_t cap = i % 2 ? 5 : 900;
    assert_same(class_nms_of(boxes, held(dtypes[i / 2], SHAPE(1, 2, BOXES), DENSE, ranks), cap),
                class_nms_of(boxes, held(FLOAT64, SHAPE(1, 2, BOXES), DENSE, ranks), cap));
    release_all();
  }
}

TEST(the_areas_of_integer_boxes_do_not_overflow) {
  const Tensor* first = held(INT32, SHAPE(1, 4), DENSE, (const double[]){0, 0, 70000, 40000});
  const Tensor* second = held(INT32, SHAPE(1, 4), DENSE, (const double[]){0, 10000, 70000, 50000});
  assert_holds(overlaps_of(first, second), (const double[]){0.6});
  release_all();
}

TEST(axes_of_size_1_come_and_go) {
  enum { B = 2, N = 30 };
  Random random = {2};
  const double* numbers = whole_numbers(&random, (int64_t)B * N * 5, 1, 40);
  for (Layout layout = DENSE; layout <= SCATTERED; ++layout) {
#define OF(...) held(FLOAT32, SHAPE(__VA_ARGS__), layout, numbers)
#define COUNTS(...) held(INT32, SHAPE(__VA_ARGS__), layout, numbers)
#define DETECT(images, ...) detections_of(images, (cull_detect_tensors){__VA_ARGS__})
    assert_same(nms_of(OF(N, 4), OF(N, 1), NULL, 0), nms_of(OF(N, 4), OF(N), NULL, 0));
    assert_same(nms_of(OF(1, N, 4), OF(N), NULL, 0), nms_of(OF(N, 4), OF(N), NULL, 0));
    assert_same(nms_of(OF(B, N, 1, 4), OF(B, N, 1), COUNTS(B, 1), 0),
                nms_of(OF(B, N, 4), OF(B, N), COUNTS(B), 0));
    assert_same(class_nms_of(OF(N, 4), OF(3, N), 4), class_nms_of(OF(1, N, 4), OF(1, 3, N), 4));
    assert_same(class_nms_of(OF(N, 4), OF(N, 1), 4), class_nms_of(OF(1, N, 4), OF(1, 1, N), 4));
    assert_same(class_nms_of(OF(B, N, 1, 4), OF(B, 3, N, 1), 4),
                class_nms_of(OF(B, N, 4), OF(B, 3, N), 4));
    assert_same(DETECT(1, .head = &OF(7, N)->dl), DETECT(1, .head = &OF(1, 7, N)->dl));
    assert_same(DETECT(B, .head = &OF(B, 5, N, 1)->dl, .scale = &OF(B, 1)->dl),
                DETECT(B, .head = &OF(B, 5, N)->dl, .scale = &OF(B)->dl));
    assert_same(DETECT(B, .boxes = &OF(B, N, 1, 4)->dl, .scores = &OF(B, 3, N)->dl),
                DETECT(B, .boxes = &OF(B, N, 4)->dl, .scores = &OF(B, 3, N)->dl));
    assert_same(DETECT(1, .boxes = &OF(N, 4)->dl, .scores = &OF(N, 1)->dl),
                DETECT(1, .boxes = &OF(1, N, 4)->dl, .scores = &OF(1, 1, N)->dl));
  }
  release_all();
}

TEST(masks_and_regions_take_axes_of_size_1) {
  enum { B = 2, M = 12, SIDE = 40 };
  Random random = {3};
  const double* numbers = whole_numbers(&random, (int64_t)B * SIDE * SIDE, 1, SIDE);
  const double* images = whole_numbers(&random, M, 0, B);
  const Layout layout = DENSE;
#define ALIGN(...) aligned_of((cull_roi_align_tensors){.input = __VA_ARGS__})
  assert_same(masks_of(OF(B, 2, 5, 6), OF(B, M, 1, 2), OF(B, M, 1, 4), COUNTS(B, 1)),
              masks_of(OF(B, 2, 5, 6), OF(B, M, 2), OF(B, M, 4), COUNTS(B)));
  assert_same(masks_of(OF(1, 2, 5, 6), OF(M, 2), OF(M, 4), COUNTS(1)),
              masks_of(OF(2, 5, 6), OF(1, M, 2), OF(1, M, 4), COUNTS(1, 1)));
  assert_same(pasted_of(OF(1, M, 5, 5), OF(M, 4)), pasted_of(OF(M, 1, 5, 5), OF(1, M, 4)));
  const DLTensor *one = &OF(1, 1, SIDE, SIDE)->dl, *two = &OF(B, 1, SIDE, SIDE)->dl;
  const DLTensor* rois = &OF(M, 4)->dl;
  assert_same(ALIGN(one, .rois = rois, .counts = scalar(INT32, 7)),
              ALIGN(one, .rois = &OF(1, M, 4)->dl, .counts = scalar(UINT8, 7)));
  assert_same(
      ALIGN(two, .rois = rois, .batch_indices = &held(INT32, SHAPE(M, 1), DENSE, images)->dl),
      ALIGN(two, .rois = rois, .batch_indices = &held(INT64, SHAPE(M), DENSE, images)->dl));
  release_all();
}

TEST(an_empty_list_is_no_boxes) {
  const Tensor* none = held(FLOAT32, SHAPE(0), DENSE, NULL);
  assert_int_equal(nms_of(none, none, NULL, CULL_BOX_CXCYWHR)->elements, 0);
  assert_int_equal(class_nms_of(none, none, 4)->elements, 0);
  assert_int_equal(overlaps_of(held(FLOAT32, SHAPE(3, 4), DENSE, NULL), none)->shape[0], 3);
  const Tensor* maps = held(FLOAT32, SHAPE(2, 3, 4, 4), DENSE, NULL);
  assert_int_equal(ALIGN(&maps->dl, .rois = &none->dl)->elements, 0);
  assert_int_equal(pasted_of(none, none)->elements, 0);
  const Tensor* prototypes = held(FLOAT32, SHAPE(3, 4, 4), DENSE, NULL);
  assert_int_equal(masks_of(prototypes, none, none, held(INT32, SHAPE(1), DENSE, NULL))->elements,
                   0);
  assert_holds(DETECT(1, .head = &none->dl), held_doubles(80));
  assert_holds(DETECT(1, .boxes = &none->dl, .scores = &none->dl), held_doubles(80));
  release_all();
}

/* Each of these has a reading that fits, but that nobody means. */
TEST(axes_of_size_1_do_not_excuse_a_wrong_layout) {
#define BLANK(...) (&held(FLOAT32, SHAPE(__VA_ARGS__), DENSE, NULL)->dl)
#define REFUSED(images, words, ...)                                          \
  assert_status(detect_into(held(FLOAT32, SHAPE(images, 9, 4), DENSE, NULL), \
                            (cull_detect_tensors){__VA_ARGS__}),             \
                CULL_INVALID_ARGUMENT, words)
  REFUSED(1, "layout", .boxes = BLANK(1, 9, 4), .scores = BLANK(1, 9, 1));
  REFUSED(1, "layout", .head = BLANK(1, 3, 84));
  REFUSED(2, "offset", .head = BLANK(2, 5, 9), .offset = BLANK(1, 2));
  const cull_nms_tensors t = {.struct_size = sizeof t, .boxes = BLANK(9, 1, 4), .scores = BLANK(9)};
  cull_nms* nms = NULL;
  size_t bytes = 0;
  assert_ok(cull_nms_create(context, NULL, &nms));
  assert_status(cull_nms_workspace_size(nms, &t, &bytes), CULL_INVALID_ARGUMENT, "scores");
  cull_nms_destroy(nms);
  release_all();
}

/* The header warns of this. A cap of 0 is valid, so the library cannot tell it from a choice. */
TEST(options_without_init_have_caps_of_0) {
  const cull_nms_options options = {.struct_size = sizeof options, .iou_threshold = 0.5};
  const Tensor* counts = held(INT32, SHAPE(1), DENSE, NULL);
  const double box[] = {1, 1, 2, 2};
  const cull_nms_tensors t = {.struct_size = sizeof t,
                              .boxes = &held(FLOAT32, SHAPE(1, 4), DENSE, box)->dl,
                              .scores = scalar(FLOAT32, 1),
                              .indices = &held(INT32, SHAPE(1), DENSE, NULL)->dl,
                              .counts = &counts->dl};
  cull_nms* nms = NULL;
  assert_ok(cull_nms_create(context, &options, &nms));
  assert_ok(cull_nms_run(nms, &t, NULL, 0, stream));
  assert_holds(counts, (const double[]){0});
  cull_nms_destroy(nms);
  release_all();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once_with_integers),
      cmocka_unit_test(long_lists_of_integer_scores),
      cmocka_unit_test(the_areas_of_integer_boxes_do_not_overflow),
      cmocka_unit_test(axes_of_size_1_come_and_go),
      cmocka_unit_test(masks_and_regions_take_axes_of_size_1),
      cmocka_unit_test(an_empty_list_is_no_boxes),
      cmocka_unit_test(axes_of_size_1_do_not_excuse_a_wrong_layout),
      cmocka_unit_test(options_without_init_have_caps_of_0),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

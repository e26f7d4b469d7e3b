/* Runs a head twice. The last bits of exp are the library's own, so a run that keeps everything
 * gives each score and box, which must be near the formulas. From those, the oracle's detections
 * must then be exact. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "detect/head_formulas.h"
#include "detect/head_oracle.h"

/* Each is NULL if the run left that output out. */
typedef struct {
  int64_t slots;
  const double *boxes, *scores, *classes, *indices, *extras, *keypoints, *counts;
} Results;

void describe_head(const Head* h) {
  const cull_detect_options* o = &h->options;
  printf(
      "%d images, %d boxes, %d classes, %d levels, %d slots; decode %d, bins %d, format %d, "
      "metric %d, layout %d; sigmoid %d, softmax %d, multi_label %d, threshold %g, thresholds "
      "%d; suppression %d, max_detections %ld, max_candidates %ld, max_per_level %ld, "
      "max_per_class %ld, caps_first %d, min_size %g, finite_only %d, clip_first %d, "
      "within_levels %d, class_agnostic %d\n",
      h->images, h->boxes, h->classes, h->level_count, h->slots, o->decode, o->bins, format_of(h),
      o->metric, o->layout, o->sigmoid, o->softmax, o->multi_label, o->score_threshold,
      h->has_thresholds, o->suppression, (long)o->max_detections, (long)o->max_candidates,
      (long)o->max_per_level, (long)o->max_per_class, o->caps_first, o->min_size, o->finite_only,
      o->clip_first, o->within_levels, o->class_agnostic);
  for (int kind = 0; kind < INPUT_KINDS; ++kind) {
    const Input* input = &h->inputs[kind];
    if (!input->is_given) continue;
    printf("input %d: type code %d of %d bits, form %d, layout %d, %d channels\n", kind,
           input->dtype.code, input->dtype.bits, input->form, input->layout, input->channels);
  }
}

static void fail_on(const Head* h, const char* what, int64_t image, int64_t place, double got,
                    double expected) {
  describe_head(h);
  fail_msg("%s %ld of image %ld is %.17g, not %.17g", what, (long)place, (long)image, got,
           expected);
}

static void expect(const Head* h, const char* what, int64_t image, int64_t place, double got,
                   double expected, double error) {
  if (got == expected || (isfinite(expected) && fabs(got - expected) <= error)) return;
  if (!isnan(got) || !isnan(expected)) fail_on(h, what, image, place, got, expected);
}

double workspace_bound(const Head* h, const cull_detect_options* o, int64_t boxes) {
  const double candidates = (double)boxes * (o->multi_label ? h->classes : 1);
  int is_plain = h->level_count == 1 && !h->has_thresholds;
  for (size_t at = offsetof(cull_detect_options, suppression); at < sizeof *o; ++at) {
    is_plain &= ((const char*)o)[at] == 0;
  }
  if (device.device_type == kDLCPU) return 0;
  return is_plain ? 0x1p20 + (o->multi_label ? 28 : 160) * candidates : 0x1p21 + 320 * candidates;
}

/* Without a generator, every output is given, dense, and in the type that it is computed in. */
static const DLTensor* output(DLDataType dtype, int ndim, const int64_t* shape, Random* random) {
  if (random == NULL) return &held(dtype, ndim, shape, DENSE, NULL)->dl;
  if (below(random, 10) == 0) return NULL;
  if (below(random, 4) == 0) dtype.bits = 64;
  return &held(dtype, ndim, shape, below(random, 4) ? DENSE : SCATTERED, NULL)->dl;
}

static const double* values_in(const DLTensor* tensor) {
  return tensor == NULL ? NULL : held_values((const Tensor*)tensor);
}

static Results run(const Head* h, const cull_detect_options* options, cull_detect_tensors t,
                   int64_t slots, Random* random) {
  const int64_t images = h->images;
  t.out_boxes = output(box_real(h), SHAPE(images, slots, columns_of(format_of(h))), random);
  t.out_scores = output(score_real(h), SHAPE(images, slots), random);
  t.out_classes = output(INT32, SHAPE(images, slots), random);
  if (random != NULL) t.out_extras = output(extra_real(h), SHAPE(images, slots, h->extras), random);
  if (random != NULL && options->keypoint_count > 0) {
    t.out_keypoints =
        output(extra_real(h), SHAPE(images, slots, options->keypoint_count, options->keypoint_size),
               random);
  }
  const int has_slots = t.out_boxes || t.out_scores || t.out_classes;
  t.out_indices = output(INT32, SHAPE(images, slots), has_slots ? random : NULL);
  const Tensor* counts = held(INT32, SHAPE(images), DENSE, NULL);
  t.counts = &counts->dl;

  cull_detect* detect = NULL;
  size_t bytes = 0;
  int32_t ndim = 0;
  int64_t shape[2] = {0};
  assert_ok(cull_detect_create(context, options, &detect));
  const cull_status status = cull_detect_output_shape(detect, &t, &ndim, shape);
  if (status != CULL_OK) describe_head(h);
  assert_ok(status);
  int64_t sizes[3] = {0};
  assert_ok(cull_detect_head_sizes(detect, &t, &sizes[0], &sizes[1], &sizes[2]));
  assert_int_equal(sizes[0], images);
  assert_int_equal(sizes[1], format_of(h) == CULL_BOX_CXCYWHR ? 5 : 4);
  if (t.out_extras) assert_int_equal(sizes[2], t.out_extras->shape[2]);
  assert_ok(cull_detect_workspace_size(detect, &t, &bytes));
  const Tensor* workspace = held_workspace(bytes, workspace_bound(h, options, images * h->boxes));
  assert_ok(cull_detect_run(detect, &t, workspace_data(workspace), bytes, stream));
  cull_detect_destroy(detect);
  const Results results = {slots,
                           values_in(t.out_boxes),
                           values_in(t.out_scores),
                           values_in(t.out_classes),
                           values_in(t.out_indices),
                           values_in(t.out_extras),
                           values_in(t.out_keypoints),
                           held_values(counts)};
  assert_true(ndim == 2 && shape[0] == images);
  for (int64_t i = 0; i < images; ++i) assert_true(results.counts[i] <= (double)shape[1]);
  return results;
}

static Results run_keeping_everything(const Head* h, cull_detect_tensors t) {
  cull_detect_options o = h->options;
  o.suppression = CULL_SUPPRESSION_NONE;
  o.score_threshold = -INFINITY;
  o.max_candidates = o.max_detections = CULL_NO_LIMIT;
  o.multi_label = !has_rows(h);
  if (has_rows(h)) o.num_classes = CULL_NO_LIMIT;
  o.background_class = -1;
  o.min_size = 0;
  o.max_per_level = o.max_per_class = 0;
  o.background_is_last = o.finite_only = o.caps_first = o.clip_first = 0;
  t.class_filter = t.score_thresholds = t.scale = t.offset = t.clip = NULL;
  return run(h, &o, t, (int64_t)h->boxes * scores_of_a_box(h), NULL);
}

static double error_of(DLDataType real, double size) {
  return real.bits == 64 ? 1e-13 * size + 1e-300 : 1e-5 * size + 1e-37;
}

static void check_decoded(const Head* h, int64_t image, int box, int label, const double* got) {
  const TrueBox expected = true_box(h, image, box, label);
  const int columns = columns_of(format_of(h));
  int is_finite = 1, should_be_finite = 1;
  for (int i = 0; i < columns; ++i) {
    is_finite &= isfinite(got[i]) != 0;
    should_be_finite &= isfinite(rounded_to(box_real(h), expected.at[i])) != 0;
  }
  expect(h, "the finiteness of decoded box", image, box, is_finite, should_be_finite, 0);
  for (int i = 0; is_finite && i < columns; ++i) {
    const double size = i < 4 ? expected.terms : 1 + fabs(expected.at[i]);
    expect(h, "a side of decoded box", image, box, got[i], expected.at[i],
           error_of(box_real(h), size));
  }
}

static void take_census(const Head* h, int64_t image, const Results* all, Census* census) {
  const int each = scores_of_a_box(h), columns = columns_of(format_of(h));
  fill(census->scores, all->slots, NAN);
  for (int64_t slot = 0; slot < (int64_t)all->counts[image]; ++slot) {
    const int64_t at = image * all->slots + slot;
    const int box = (int)all->indices[at], label = has_rows(h) ? 0 : (int)all->classes[at];
    assert_true(box >= 0 && box < h->boxes && label >= 0 && label < each);
    assert_true(isnan(census->scores[box * each + label]));
    census->scores[box * each + label] = all->scores[at];
    census->boxes[box * each + label] = &all->boxes[at * columns];
  }
}

static void check_census(const Head* h, int64_t image, const Census* census, double* scores) {
  const int each = scores_of_a_box(h), columns = columns_of(format_of(h));
  for (int box = 0; box < h->boxes; ++box) {
    true_scores(h, image, box, scores);
    if (has_rows(h) && named_class(h, image, box) < 0) scores[0] = NAN;
    const double* shared = NULL;
    for (int label = 0; label < each; ++label) {
      const int at = box * each + label;
      const double expected = rounded_to(score_real(h), scores[label]);
      const int is_exact = !h->options.sigmoid && !h->options.softmax;
      expect(h, "raw score", image, at, census->scores[at], expected,
             is_exact ? 0 : error_of(score_real(h), fabs(expected)));
      if (isnan(expected)) continue;
      if (shared == NULL || h->has_box_for_each_class) {
        check_decoded(h, image, box, label, shared = census->boxes[at]);
      }
      for (int i = 0; i < columns; ++i) {
        expect(h, "a side of shared box", image, at, census->boxes[at][i], shared[i], 0);
      }
    }
  }
}

static void check_extras(const Head* h, int64_t image, int64_t slot, const Detection* d,
                         const Results* got) {
  const int64_t first = (image * h->slots + slot) * h->extras;
  const DLDataType real = extra_real(h);
  for (int i = 0; got->extras && i < h->extras; ++i) {
    const double value = d ? numbers_of(h, image, d->box, 0).extras[i] : 0;
    expect(h, "an extra of slot", image, slot, got->extras[first + i], value, 0);
  }
  for (int i = 0; got->keypoints && i < h->extras; ++i) {
    const int axis = i % h->options.keypoint_size;
    double value = d ? true_keypoint(h, image, d->box, i) : 0;
    const int is_exact = d == NULL || h->options.keypoint_coding == CULL_KEYPOINTS_PIXELS;
    const double error = is_exact ? 0 : error_of(real, axis < 2 ? fabs(value) + 200 : 1);
    if (d && axis < 2) value = in_frame(h, real, image, axis, value, 0);
    expect(h, "a keypoint of slot", image, slot, got->keypoints[first + i], value, error);
  }
}

static void check_slot(const Head* h, int64_t image, int64_t slot, const Detection* d,
                       const Results* got) {
  const int64_t at = image * h->slots + slot;
  const int columns = columns_of(format_of(h));
  double box[5] = {0};
  if (d) frame_box(h, image, d->decoded, box);
  if (got->indices) expect(h, "index", image, slot, got->indices[at], d ? d->box : -1, 0);
  if (got->classes) expect(h, "class", image, slot, got->classes[at], d ? d->label : -1, 0);
  if (got->scores) expect(h, "score", image, slot, got->scores[at], d ? d->score : 0, 0);
  for (int i = 0; got->boxes && i < columns; ++i) {
    expect(h, "a side of box", image, slot, got->boxes[at * columns + i], box[i], 0);
  }
  check_extras(h, image, slot, d, got);
}

void check_head(Head* h, Random* random) {
  settle_head(h, random);
  fill_head(h, random);
  const cull_detect_tensors inputs = head_tensors(h, random);
  /* The stress run records only the first call. */
  const Results got = run(h, &h->options, inputs, h->slots, random);
  const Results all = run_keeping_everything(h, inputs);

  Census census = {held_doubles(all.slots),
                   (const double**)allocate((size_t)all.slots, sizeof(double*))};
  Detection* found = allocate((size_t)all.slots, sizeof *found);
  double* scores = held_doubles(scores_of_a_box(h));
  for (int64_t image = 0; image < h->images; ++image) {
    take_census(h, image, &all, &census);
    check_census(h, image, &census, scores);
    const int count = oracle_detect(h, image, &census, found);
    for (int slot = 0; slot < h->slots; ++slot) {
      check_slot(h, image, slot, slot < count ? &found[slot] : NULL, &got);
    }
    expect(h, "count", image, 0, got.counts[image], count, 0);
  }
  free(found);
  free((void*)census.boxes);
  release_all();
}

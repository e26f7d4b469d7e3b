/* Bad input to cull_roi_align gets a message that names it, and nothing is written. */
#include <math.h>

#include "roi_align/job.h"
#include "support/held.h"

static RoiCall* call;

/* Six regions of 2 x 3 bins, on two images of 3 channels. */
static RoiJob job_of(RoiForm form, int level_count) {
  RoiJob job = roi_job_new(2, 3, 0, 0, 6);
  job.form = form, job.level_count = level_count, job.is_list = level_count > 1;
  job.options.output_height = 2, job.options.output_width = 3;
  double* zeros = job.rois = job.gradients = held_doubles(1000);
  if (form != IN_FIRST_COLUMN) job.integers = zeros;
  for (int i = 0; i < level_count; ++i) {
    job.levels[i] = (RoiLevel){8 >> i, 12 >> i, zeros};
    job.options.spatial_scales[i] = ldexp(1, -i);
  }
  return job;
}

static void open_call(Pass pass, RoiJob job) {
  call = roi_call_new(&job, pass, (RoiLayouts){DENSE, DENSE, DENSE});
}

static void free_call(void) {
  roi_call_free(call);
  release_all();
}

/* The call was good but for what each check spoiled. */
static void close_call(void) {
  assert_ok(roi_call_run(call, NULL, 0));
  free_call();
}

static void assert_nothing_written(void) {
  if (call->pass == FORWARD) assert_untouched(call->bins);
  for (int i = 0; call->pass == BACKWARD && call->maps[i]; ++i) assert_untouched(call->maps[i]);
}

#define assert_refused(field, value, status, words)                             \
  assert_refused_with(field, value, roi_call_run(call, NULL, 0), status, words, \
                      assert_nothing_written)
#define assert_invalid(field, value, words) \
  assert_refused(field, value, CULL_INVALID_ARGUMENT, words)
#define assert_dtype_refused(tensor, value, words) \
  assert_refused((tensor)->dl.dtype, value, CULL_INVALID_DTYPE, words)

/* A field of the call's own pass. */
#define FIELD(of_forward, of_backward) \
  (*(call->pass == FORWARD ? &call->forward.of_forward : &call->backward.of_backward))
#define SHARED(name) FIELD(name, name)

static cull_roi_align* refused;

static void assert_no_handle(void) { assert_null(refused); }

#define assert_option_gets(field, value, status, words)                                         \
  assert_refused_with(options.field, value, cull_roi_align_create(context, &options, &refused), \
                      status, words, assert_no_handle)
#define assert_option_refused(field, value, words) \
  assert_option_gets(field, value, CULL_INVALID_ARGUMENT, words)

TEST(options) {
  cull_roi_align_options options;
  assert_ok(cull_roi_align_options_init(&options, sizeof options));
  assert_true(options.output_height == 1 && options.output_width == 1 &&
              options.sampling_ratio == 0);
  assert_true(options.spatial_scales[0] == 1 && options.spatial_scales[1] == 0);
  assert_true(options.canonical_size == 224 && options.canonical_level == 4);
  assert_true(options.aligned == 0 && options.reduction == CULL_POOL_AVERAGE);
  assert_option_refused(output_height, 0, "output_height: expected");
  assert_option_refused(output_width, -1, "output_width: expected");
  assert_option_gets(output_height, (1 << 15) + 1, CULL_UNSUPPORTED, "output_height: expected");
  assert_option_gets(output_width, INT64_MAX, CULL_UNSUPPORTED, "output_width: expected");
  assert_option_gets(sampling_ratio, (1 << 15) + 1, CULL_UNSUPPORTED, "sampling_ratio: expected");
  assert_option_refused(canonical_level, 31, "canonical_level: expected");
  assert_option_refused(canonical_level, -31, "canonical_level: expected");
  assert_option_refused(aligned, 2, "aligned: expected");
  assert_option_refused(reduction, 7, "reduction: expected");
  const double bad[] = {0, -1, NAN, INFINITY};
  for (int i = 0; i < LENGTH(bad); ++i) {
    assert_option_refused(spatial_scales[0], bad[i], "spatial_scales");
    assert_option_refused(canonical_size, bad[i], "canonical_size: expected");
  }
  assert_option_refused(spatial_scales[1], 2, "spatial_scales");
  assert_option_refused(spatial_scales[1], NAN, "spatial_scales");
  assert_option_refused(spatial_scales[2], 0.5, "spatial_scales");
}

TEST(one_map) {
  for (Pass pass = FORWARD; pass <= BACKWARD; ++pass) {
    open_call(pass, job_of(IN_FIRST_COLUMN, 1));
    Tensor *map = call->maps[0], *bins = call->bins;
    const char* map_name = pass == FORWARD ? "input" : "grad_input";
    const char* bins_name = pass == FORWARD ? "output" : "grad_output";
    assert_invalid(FIELD(input, grad_input), NULL, map_name);
    assert_invalid(FIELD(levels[0], grad_levels[0]), &map->dl, map_name);
    assert_invalid(FIELD(output, grad_output), NULL, bins_name);
    assert_dtype_refused(map, INT32, map_name);
    assert_dtype_refused(bins, INT32, bins_name);
    assert_dtype_refused(bins, FLOAT16, "output");
    assert_invalid(map->dl.ndim, 3, map_name);
    assert_invalid(map->dl.data, NULL, map_name);
    assert_invalid(bins->dl.ndim, 3, bins_name);
    for (int axis = 0; axis < 4; ++axis) assert_invalid(bins->shape[axis], 1, bins_name);
    assert_invalid(bins->dl.data, map->dl.data, bins_name);
    Tensor* written = pass == FORWARD ? bins : map;
    assert_invalid(call->rois->dl.data, written->dl.data, "rois");

    assert_refused(map->shape[0], INT64_C(1) << 31, CULL_UNSUPPORTED, map_name);
    assert_refused(map->shape[2], (1 << 20) + 1, CULL_UNSUPPORTED, map_name);
    assert_refused(map->shape[3], (1 << 20) + 1, CULL_UNSUPPORTED, map_name);
    assert_refused(map->dl.shape, ((int64_t[]){2, 3, 1 << 20, 1 << 20}), CULL_UNSUPPORTED,
                   map_name);
    close_call();
  }
}

TEST(levels) {
  for (Pass pass = FORWARD; pass <= BACKWARD; ++pass) {
    open_call(pass, job_of(IN_FIRST_COLUMN, 3));
    Tensor* second = call->maps[1];
    assert_invalid(FIELD(levels[1], grad_levels[1]), NULL, "levels");
    assert_invalid(FIELD(levels[2], grad_levels[2]), NULL, "spatial_scales");
    assert_invalid(FIELD(levels[3], grad_levels[3]),
                   &held(FLOAT32, SHAPE(2, 3, 1, 1), DENSE, NULL)->dl, "spatial_scales");
    assert_dtype_refused(second, FLOAT16, "levels[1]");
    assert_invalid(second->dl.ndim, 3, "levels[1]");
    assert_invalid(second->shape[0], 1, "levels[1]");
    assert_invalid(second->shape[1], 2, "levels[1]");
    if (pass == BACKWARD) assert_invalid(second->dl.data, call->maps[0]->dl.data, "grad_levels[1]");
    close_call();
  }
}

TEST(regions) {
  for (Pass pass = FORWARD; pass <= BACKWARD; ++pass) {
    open_call(pass, job_of(IN_FIRST_COLUMN, 1));
    const DLTensor* of_images = &held(INT32, SHAPE(2), DENSE, NULL)->dl;
    const DLTensor* of_regions = &held(INT32, SHAPE(6), DENSE, NULL)->dl;
    assert_invalid(SHARED(rois), NULL, "rois: expected a tensor");
    assert_dtype_refused(call->rois, BOOL8, "rois: expected");
    assert_invalid(call->rois->shape[1], 3, "rois: expected");
    assert_invalid(call->rois->shape[1], 4, "rois"); /* in which of the two images? */
    assert_refused(call->rois->shape[0], INT64_C(1) << 31, CULL_UNSUPPORTED, "rois");
    assert_invalid(SHARED(batch_indices), of_regions, "batch_indices");
    assert_invalid(SHARED(image_ends), of_images, "image_ends");
    assert_invalid(SHARED(counts), of_images, "counts");
    close_call();
  }
}

TEST(the_images_of_regions) {
  const RoiForm forms[] = {BY_BATCH_INDICES, BY_IMAGE_ENDS, PADDED};
  const char* const names[] = {"batch_indices", "image_ends", "counts"};
  for (int i = 0; i < 2 * LENGTH(forms); ++i) {
    const int own = i / 2;
    open_call(i % 2 ? BACKWARD : FORWARD, job_of(forms[own], 1));
    const DLTensor** fields[] = {&SHARED(batch_indices), &SHARED(image_ends), &SHARED(counts)};
    assert_dtype_refused(call->integers, FLOAT32, names[own]);
    assert_invalid(call->integers->shape[0], 1, names[own]);
    for (int other = 0; other < LENGTH(forms); ++other) {
      const Tensor* surplus = held(INT32, SHAPE(other == 0 ? 6 : 2), DENSE, NULL);
      if (other != own) assert_invalid(*fields[other], &surplus->dl, names[other]);
    }
    if (forms[own] == PADDED) assert_invalid(call->rois->shape[0], 1, "rois");
    close_call();
  }
}

TEST(a_maximum_has_no_backward_pass) {
  RoiJob job = job_of(IN_FIRST_COLUMN, 1);
  job.options.reduction = CULL_POOL_MAX;
  open_call(BACKWARD, job);
  assert_status(roi_call_run(call, NULL, 0), CULL_UNSUPPORTED, "reduction");
  assert_nothing_written();
  free_call();
}

/* The larger of these shapes have no memory behind them. */
TEST(the_workspace_is_linear_in_the_regions) {
  for (Pass pass = FORWARD; pass <= BACKWARD; ++pass) {
    open_call(pass, job_of(IN_FIRST_COLUMN, 3));
    size_t for_fewer = 0;
    for (int64_t regions = 0; regions <= INT32_MAX; regions += 1 + regions / 8) {
      call->rois->shape[0] = call->bins->shape[0] = regions;
      size_t bytes = 0;
      assert_ok(roi_call_workspace_size(call, &bytes));
      assert_true(bytes <= roi_workspace_bound(regions));
      assert_true(bytes >= for_fewer);
      for_fewer = bytes;
    }
    free_call();
  }
}

TEST(a_short_workspace_is_refused) {
  for (Pass pass = FORWARD; pass <= BACKWARD; ++pass) {
    RoiJob job = job_of(IN_FIRST_COLUMN, 1);
    job.regions = 3000;
    job.rois = job.gradients = held_doubles(roi_bin_elements(&job));
    open_call(pass, job);
    size_t bytes = 0;
    assert_ok(roi_call_workspace_size(call, &bytes));
    void* workspace =
        workspace_data(held_workspace(bytes, (double)roi_workspace_bound(job.regions)));
    if (bytes > 0) {
      assert_status(roi_call_run(call, workspace, bytes - 1), CULL_WORKSPACE_TOO_SMALL,
                    "workspace: expected at least");
      assert_nothing_written();
    }
    close_call();
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(options),
      cmocka_unit_test(one_map),
      cmocka_unit_test(levels),
      cmocka_unit_test(regions),
      cmocka_unit_test(the_images_of_regions),
      cmocka_unit_test(a_maximum_has_no_backward_pass),
      cmocka_unit_test(the_workspace_is_linear_in_the_regions),
      cmocka_unit_test(a_short_workspace_is_refused),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Peaks of heat maps: known values, seeded maps against the oracle, and bad input. */
#include <math.h>
#include <stdlib.h>

#include "boxes/overlaps.h"
#include "stress/cases.h"
#include "support/held.h"

typedef enum {
  NOISE,
  BLOBS,
  PLATEAUS,
  CONSTANT,
  SIGNED_ZEROS,
  RAMP,
  ODD_VALUES,
  MAP_KINDS
} MapKind;

typedef struct {
  int64_t images, channels, rows, columns;
  int64_t k, kernel;
  MapKind kind;
  Layout layout;
} Size;

typedef struct {
  Size size;
  DLDataType dtype;
  double threshold;
  int64_t slots;
  double* heat;
} Map;

typedef struct {
  double score;
  int64_t index;
} Peak;

static int64_t cells_of(const Size* s) { return s->channels * s->rows * s->columns; }

static int is_peak(const Size* s, const double* plane, int64_t row, int64_t column) {
  const int64_t reach = s->kernel / 2;
  const double value = plane[row * s->columns + column];
  for (int64_t y = row > reach ? row - reach : 0; y < s->rows && y - row <= reach; ++y) {
    for (int64_t x = column > reach ? column - reach : 0; x < s->columns && x - column <= reach;
         ++x) {
      if (!(plane[y * s->columns + x] <= value)) return 0;
    }
  }
  return 1;
}

static int best_first(const void* left, const void* right) {
  const Peak *a = left, *b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return a->index < b->index ? -1 : 1;
}

/* Gives the count. */
static int64_t oracle_peaks(const Map* m, int64_t image, double* scores, double* indices) {
  const Size* s = &m->size;
  const int64_t area = s->rows * s->columns;
  const double* heat = &m->heat[image * cells_of(s)];
  Peak* peaks = allocate((size_t)cells_of(s), sizeof *peaks);
  int64_t count = 0;
  for (int64_t i = 0; i < cells_of(s); ++i) {
    const int passes = m->threshold == -INFINITY || heat[i] > rounded_to(m->dtype, m->threshold);
    if (passes && is_peak(s, &heat[i - i % area], i % area / s->columns, i % s->columns)) {
      peaks[count++] = (Peak){heat[i], i};
    }
  }
  qsort(peaks, (size_t)count, sizeof *peaks, best_first);
  if (s->k != CULL_NO_LIMIT && count > s->k) count = s->k;
  if (count > m->slots) count = m->slots;
  for (int64_t slot = 0; slot < m->slots; ++slot) {
    scores[slot] = slot < count ? peaks[slot].score : 0;
    indices[slot] = slot < count ? (double)peaks[slot].index : -1;
  }
  free(peaks);
  return count;
}

static double workspace_bound(const Size* s, DLDataType dtype) {
  const double images = (double)s->images, cells = images * (double)cells_of(s);
  const double for_any_k = 64 * cells + 0x1p20;
  if (device.device_type == kDLCPU) return 0;
  if (s->k == CULL_NO_LIMIT || s->k > 1024 || dtype.bits == 64) return for_any_k;
  return fmin(for_any_k, 4 * cells + 0x1p15 * images);
}

static cull_peaks* create(int64_t k, int64_t kernel, double threshold) {
  const cull_peaks_options options = {sizeof options, threshold, k, kernel};
  cull_peaks* peaks = NULL;
  assert_ok(cull_peaks_create(context, &options, &peaks));
  return peaks;
}

static void assert_map_gives(const Map* m, const double* expected_scores,
                             const double* expected_indices, const double* expected_counts,
                             Random* random) {
  const Size* s = &m->size;
  const Layout layout = below(random, 4) ? DENSE : SCATTERED;
  const DLDataType score_type = below(random, 4) ? m->dtype : FLOAT64;
  const DLDataType index_type = below(random, 2) ? INT32 : INT64;
  const Tensor* scores =
      below(random, 8) ? held(score_type, SHAPE(s->images, m->slots), layout, NULL) : NULL;
  const Tensor* indices = held(index_type, SHAPE(s->images, m->slots), layout, NULL);
  const Tensor* counts = held(INT32, SHAPE(s->images), layout, NULL);
  const Tensor* heat =
      held(m->dtype, SHAPE(s->images, s->channels, s->rows, s->columns), s->layout, m->heat);
  const cull_peaks_tensors t = {sizeof t, &heat->dl, scores ? &scores->dl : NULL, &indices->dl,
                                &counts->dl};
  cull_peaks* peaks = create(s->k, s->kernel, m->threshold);
  size_t bytes = 0;
  assert_ok(cull_peaks_workspace_size(peaks, &t, &bytes));
  const Tensor* workspace = held_workspace(bytes, workspace_bound(s, m->dtype));
  /* The second run meets the first one's state in the workspace. */
  for (int run = 0; run < 2; ++run) {
    assert_ok(cull_peaks_run(peaks, &t, workspace_data(workspace), bytes, stream));
    assert_holds(counts, expected_counts);
    assert_holds(indices, expected_indices);
    if (scores) assert_holds(scores, expected_scores);
  }
  cull_peaks_destroy(peaks);
  release_all();
}

TEST(known_values) {
  Random random = {1};
  Map m = {{1, 2, 2, 4, 5, 3, NOISE, DENSE},
           FLOAT32,
           -INFINITY,
           6,
           VALUES(1, 1, 0, 3, 0, 0, 0, 2, NAN, 9, 0, 1, 0, 0, 0, 0)};
  assert_map_gives(&m, VALUES(3, 1, 1, 1, 0, 0), VALUES(3, 0, 1, 11, -1, -1), VALUES(4), &random);
  m.threshold = 1;
  assert_map_gives(&m, VALUES(3, 0, 0, 0, 0, 0), VALUES(3, -1, -1, -1, -1, -1), VALUES(1), &random);
  m.size.kernel = 1;
  assert_map_gives(&m, VALUES(9, 3, 2, 0, 0, 0), VALUES(9, 3, 7, -1, -1, -1), VALUES(3), &random);
}

static double heat_at(const Size* s, int64_t cell, double constant, Random* random) {
  const double oddities[] = {NAN, INFINITY, -INFINITY, -INFINITY, 0, -0.0, 1e-42, -1e-42};
  const int64_t row = cell / s->columns;
  const double x = (double)(cell % s->columns), y = (double)row;
  switch (s->kind) {
    case BLOBS: return pow(sin(x / 3) * sin(y / 4), 8) * uniform(random, 0.9, 1);
    case PLATEAUS: return below(random, 40) ? fmod(floor(x / 3) + floor(y / 2), 4) / 4 : 1;
    case CONSTANT: return constant;
    case SIGNED_ZEROS: return below(random, 4) ? copysign(0, uniform(random, -1, 1)) : -1;
    /* Each peak is better than all before it, which defeats a running cutoff. */
    case RAMP: return (cell + row) % 2 ? -1 : (double)cell / 64;
    case ODD_VALUES: return below(random, 12) ? uniform(random, -1, 1) : PICK(random, oddities);
    default: return uniform(random, -1, 1);
  }
}

static void check_map(Size size, DLDataType dtype, int may_pass_few, Random* random) {
  const double constants[] = {0, 0.5, -3, INFINITY, -INFINITY, NAN};
  const double thresholds[] = {0, -0.0, 0.1, 0.5, 0.75, 0.99, -1, INFINITY};
  const int64_t cells = cells_of(&size);
  Map m = {size, dtype, -INFINITY, size.k == CULL_NO_LIMIT ? cells : size.k,
           held_doubles(size.images * cells)};
  const double constant = may_pass_few ? PICK(random, constants) : 0.5;
  for (int64_t i = 0; i < size.images * cells; ++i) {
    m.heat[i] = representable(dtype, heat_at(&size, i, constant, random));
  }
  if (may_pass_few && below(random, 2)) m.threshold = PICK(random, thresholds);
  if (may_pass_few && below(random, 4) == 0) m.slots = below(random, (int)m.slots + 20);
  double* scores = held_doubles(size.images * m.slots);
  double* indices = held_doubles(size.images * m.slots);
  double* counts = held_doubles(size.images);
  for (int64_t i = 0; i < size.images; ++i) {
    counts[i] = (double)oracle_peaks(&m, i, &scores[i * m.slots], &indices[i * m.slots]);
  }
  assert_map_gives(&m, scores, indices, counts, random);
}

static void check_any_map(Size size, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  const Layout layouts[] = {DENSE,     DENSE,  DENSE,   CHANNELS_LAST, CHANNELS_LAST,
                            SCATTERED, PINNED, SHIFTED, CROPPED};
  size.kind = (MapKind)below(random, MAP_KINDS);
  size.layout = PICK(random, layouts);
  const DLDataType dtype = PICK(random, dtypes);
  check_map(size, dtype, 1, random);
}

void random_peaks_case(Random* random, int most) {
  const int64_t kernels[] = {1, 3, 3, 3, 5, 9, 101, INT64_MAX};
  const int side = 2 + (int)sqrt(most);
  Size size = {.images = below(random, 4)};
  size.channels = below(random, 20) ? 1 + below(random, 5) : 0;
  size.rows = below(random, 6) ? below(random, side) : 1;
  size.columns = below(random, 6) ? below(random, 2 * side) : 1;
  size.k = below(random, 6) ? below(random, below(random, 2) ? 20 : most) : CULL_NO_LIMIT;
  size.kernel = PICK(random, kernels);
  check_any_map(size, random);
}

TEST(small_maps) {
  Random random = {2};
  for (int i = 0; i < 1500; ++i) random_peaks_case(&random, i % 4 ? 100 : 1500);
}

TEST(every_kernel_and_k) {
  const int64_t shapes[][4] = {{2, 3, 64, 64},  {1, 5, 37, 131},  {2, 1, 1, 9001}, {1, 2, 5000, 1},
                               {1, 80, 16, 12}, {1, 1, 130, 260}, {3, 1000, 2, 2}};
  const int64_t kernels[] = {1, 3, 3, 5, 9};
  const int64_t ks[] = {0, 1, 100, 1024, 1025, 3000, 40000, CULL_NO_LIMIT};
  Random random = {3};
  for (int i = 0; i < LENGTH(shapes) * LENGTH(kernels) * LENGTH(ks); ++i) {
    const int64_t* shape = shapes[i % LENGTH(shapes)];
    check_any_map((Size){shape[0], shape[1], shape[2], shape[3], ks[i % LENGTH(ks)],
                         kernels[i % LENGTH(kernels)], NOISE, DENSE},
                  &random);
  }
}

static const Size SMALL_SIZES[] = {{2, 3, 32, 32, 100, 3, NOISE, DENSE},
                                   {2, 3, 19, 37, 100, 3, ODD_VALUES, DENSE},
                                   {1, 8, 20, 24, 100, 3, BLOBS, CHANNELS_LAST},
                                   {1, 3, 20, 24, 50, 3, PLATEAUS, SHIFTED},
                                   {1, 2, 60, 64, 1024, 3, CONSTANT, DENSE},
                                   {1, 2, 60, 64, 1025, 3, SIGNED_ZEROS, DENSE},
                                   {1, 1, 96, 128, 20, 3, RAMP, DENSE},
                                   {2, 2, 30, 40, 100, 1, NOISE, CROPPED},
                                   {2, 2, 30, 40, 100, 5, NOISE, DENSE},
                                   {1, 2, 30, 41, 2000, 9, PLATEAUS, SCATTERED},
                                   {2, 2, 9, 12, 10, 101, NOISE, DENSE},
                                   {140, 1, 6, 8, 5, 3, NOISE, DENSE},
                                   {2, 2, 1, 300, 20, 3, NOISE, DENSE},
                                   {2, 2, 300, 1, 20, 3, NOISE, DENSE},
                                   {2, 2, 8, 8, 0, 3, NOISE, DENSE},
                                   {2, 2, 0, 8, 4, 3, NOISE, DENSE}};

TEST(each_path_once) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  Random random = {4};
  for (int i = 0; i < LENGTH(SMALL_SIZES) * LENGTH(dtypes); ++i) {
    check_map(SMALL_SIZES[i / LENGTH(dtypes)], dtypes[i % LENGTH(dtypes)], 0, &random);
  }
}

TEST(large_maps) {
  const Size sizes[] = {
      {1, 80, 128, 128, 100, 3, BLOBS, DENSE},     {1, 1, 1031, 1027, 5000, 9, NOISE, DENSE},
      {1, 20, 128, 128, 1024, 3, RAMP, DENSE},     {2, 10, 90, 180, 500, 3, NOISE, CHANNELS_LAST},
      {1, 2, 400, 400, 100, 3, CONSTANT, DENSE},   {1, 1, 480, 640, 1025, 5, PLATEAUS, DENSE},
      {140, 2, 32, 32, 100, 3, ODD_VALUES, DENSE}, {70000, 1, 2, 2, 2, 3, NOISE, DENSE}};
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  Random random = {5};
  for (int i = 0; i < LENGTH(sizes); ++i)
    check_map(sizes[i], dtypes[i % LENGTH(dtypes)], 0, &random);
}

static size_t workspace_for(const cull_peaks* peaks, DLDataType dtype, const Size* s) {
  int64_t shape[] = {s->images, s->channels, s->rows, s->columns};
  const DLTensor heat = {.device = device, .ndim = 4, .dtype = dtype, .shape = shape};
  const cull_peaks_tensors t = {.struct_size = sizeof t, .heat = &heat};
  size_t bytes = 0;
  assert_ok(cull_peaks_workspace_size(peaks, &t, &bytes));
  assert_true((double)bytes <= workspace_bound(s, dtype));
  return bytes;
}

TEST(a_workspace_serves_smaller_maps) {
  const int64_t ks[] = {1, 100, 1024, 1025, CULL_NO_LIMIT};
  for (int i = 0; i < 2 * LENGTH(ks); ++i) {
    const DLDataType dtype = i % 2 ? FLOAT64 : FLOAT32;
    cull_peaks* peaks = create(ks[i / 2], 3, -INFINITY);
    for (int64_t images = 1; images < 300; images += 1 + images / 2) {
      for (int64_t side = 1; side < 600; side += 1 + side / 4) {
        const Size size = {images, 3, side, side, ks[i / 2], 3, NOISE, DENSE};
        Size more_images = size, more_cells = size;
        more_images.images += 1 + images / 2;
        more_cells.rows = more_cells.columns += 1 + side / 4;
        const size_t bytes = workspace_for(peaks, dtype, &size);
        assert_true(bytes <= workspace_for(peaks, dtype, &more_images));
        assert_true(bytes <= workspace_for(peaks, dtype, &more_cells));
      }
    }
    cull_peaks_destroy(peaks);
  }
}

static Tensor* outputs[3];

static void assert_nothing_written(void) {
  for (int i = 0; i < LENGTH(outputs); ++i) assert_untouched(outputs[i]);
}

#define assert_refused(field, value, status, words)                                            \
  assert_refused_with(field, value, cull_peaks_run(peaks, &t, NULL, 0, stream), status, words, \
                      assert_nothing_written)

#define assert_option_refused(field, value)                                               \
  assert_refused_with(options.field, value, cull_peaks_create(context, &options, &peaks), \
                      CULL_INVALID_ARGUMENT, #field ": expected", assert_nothing_written)

TEST(bad_input) {
  Tensor* heat = held(FLOAT32, SHAPE(2, 3, 4, 5), DENSE, NULL);
  Tensor* scores = outputs[0] = held(FLOAT32, SHAPE(2, 7), DENSE, NULL);
  Tensor* indices = outputs[1] = held(INT32, SHAPE(2, 7), DENSE, NULL);
  Tensor* counts = outputs[2] = held(INT32, SHAPE(2), DENSE, NULL);
  cull_peaks* peaks = NULL;
  cull_peaks_options options;
  assert_ok(cull_peaks_options_init(&options, sizeof options));
  assert_true(options.k == 100 && options.kernel == 3 && options.score_threshold == -INFINITY);
  assert_option_refused(kernel, 0);
  assert_option_refused(kernel, 4);
  assert_option_refused(kernel, -1);
  assert_option_refused(k, -2);
  assert_option_refused(score_threshold, NAN);

  assert_ok(cull_peaks_create(context, NULL, &peaks));
  cull_peaks_tensors t = {sizeof t, &heat->dl, &scores->dl, &indices->dl, &counts->dl};
  int32_t ndim = 0;
  int64_t shape[2] = {0};
  assert_ok(cull_peaks_output_shape(peaks, &t, &ndim, shape));
  assert_true(ndim == 2 && shape[0] == 2 && shape[1] == 60);
  assert_refused(t.heat, NULL, CULL_INVALID_ARGUMENT, "heat: expected a tensor");
  assert_refused(t.indices, NULL, CULL_INVALID_ARGUMENT, "indices: expected a tensor");
  assert_refused(t.counts, NULL, CULL_INVALID_ARGUMENT, "counts: expected a tensor");
  assert_refused(heat->dl.ndim, 3, CULL_INVALID_ARGUMENT, "heat: expected shape [B, C, H, W]");
  assert_refused(heat->dl.dtype, INT32, CULL_INVALID_DTYPE, "heat: expected float");
  assert_refused(heat->shape[0], INT64_C(1) << 30, CULL_UNSUPPORTED, "2^34 cells");
  assert_refused(heat->shape[2], INT64_C(1) << 28, CULL_UNSUPPORTED, "C * H * W under 2^31");
  assert_refused(indices->dl.dtype, FLOAT32, CULL_INVALID_DTYPE, "indices");
  assert_refused(indices->dl.ndim, 1, CULL_INVALID_ARGUMENT, "indices: expected shape [B, M]");
  assert_refused(indices->shape[0], 1, CULL_INVALID_ARGUMENT, "indices: expected shape [2, 7]");
  assert_refused(scores->shape[1], 6, CULL_INVALID_ARGUMENT, "out_scores: expected shape [2, 7]");
  assert_refused(counts->shape[0], 1, CULL_INVALID_ARGUMENT, "counts: expected shape [2]");
  assert_refused(scores->dl.data, heat->dl.data, CULL_INVALID_ARGUMENT, "out_scores");
  cull_peaks_destroy(peaks);
  release_all();
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(known_values), cmocka_unit_test(each_path_once),
      cmocka_unit_test(small_maps),   cmocka_unit_test(every_kernel_and_k),
      cmocka_unit_test(large_maps),   cmocka_unit_test(a_workspace_serves_smaller_maps),
      cmocka_unit_test(bad_input),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Seeded masks, from prototypes and pasted: against the oracle, in every format and layout, and
 * against the CPU. */
#include <math.h>
#include <stdlib.h>

#include "boxes/regions.h"
#include "masks/oracle.h"
#include "stress/cases.h"
#include "support/held.h"

enum { FORMATS = 3 };

typedef struct {
  int64_t images, detections, height, width, prototypes, rows, columns;
  RegionKind kind;
  Layout sources, output;
} Size;

static double* draw_values(int64_t count, double low, double high, DLDataType dtype,
                           Random* random) {
  double* values = held_doubles(count);
  for (int64_t i = 0; i < count; ++i) values[i] = fitted_to(dtype, uniform(random, low, high));
  return values;
}

static MaskJob job_of(const Size* s, int is_paste, DLDataType dtype, DLDataType coefficient_type,
                      DLDataType box_type, Random* random) {
  MaskJob j = {is_paste,
               s->images,
               s->detections,
               s->height,
               s->width,
               s->prototypes,
               s->rows,
               s->columns,
               .threshold = is_paste ? 0.5 : 0,
               .dtype = dtype,
               .coefficient_type = coefficient_type,
               .box_type = box_type,
               .count_type = INT32,
               .frame_type = FLOAT32};
  const int64_t masks = j.images * j.detections;
  j.sources = draw_values(mask_source_count(&j), is_paste ? 0 : -1, 1, dtype, random);
  /* The mix is about 1 in size, however many prototypes there are. */
  const double reach = 2 / sqrt((double)j.prototypes + 1);
  if (!is_paste)
    j.coefficients = draw_values(masks * j.prototypes, -reach, reach, coefficient_type, random);
  j.boxes = held_doubles(4 * masks);
  for (int64_t i = 0; i < masks; ++i) {
    draw_region(s->kind, (double)j.width, (double)j.height, box_type, random, &j.boxes[4 * i]);
  }
  return j;
}

static void add_counts(MaskJob* j, Random* random) {
  j->count_type = any_integer_type(random);
  j->counts = held_doubles(j->images);
  for (int64_t i = 0; i < j->images; ++i)
    j->counts[i] = draw_count(j->detections, j->count_type, random);
}

/* Gives a scale, an offset or a clip: shares of `side`, some of them odd if asked. */
static double* draw_frame(const MaskJob* j, double low, double high, const double* sides,
                          int is_odd, Random* random) {
  const double oddities[] = {0,    -0.0, -1, -0.3, NAN, INFINITY, -INFINITY, 1e-30,
                             1e-3, 1,    2,  7,    40,  1e6,      1e30,      -1e30};
  double* values = held_doubles(2 * j->images);
  for (int64_t i = 0; i < 2 * j->images; ++i) {
    const double value = is_odd && below(random, 3) == 0
                             ? PICK(random, oddities)
                             : uniform(random, low, high) * sides[i % 2];
    values[i] = fitted_to(j->frame_type, value);
  }
  return values;
}

static void add_frame(MaskJob* j, int is_odd, Random* random) {
  const double sides[] = {(double)j->width + 1, (double)j->height + 1};
  j->network_width = below(random, 4) ? 1 + below(random, 2 * (int)sides[0]) : 0;
  j->network_height = below(random, 4) ? 1 + below(random, 2 * (int)sides[1]) : 0;
  const double network[] = {j->network_width ? (double)j->network_width : sides[0],
                            j->network_height ? (double)j->network_height : sides[1]};
  j->frame_type = is_odd ? any_real_type(random) : FLOAT32;
  j->is_frame_square = below(random, 4) == 0;
  if (below(random, 5))
    j->scale = draw_frame(j, 0.5, 1.2, VALUES(network[0] / sides[0], network[1] / sides[1]), is_odd,
                          random);
  if (below(random, 3)) j->offset = draw_frame(j, -0.1, 0.3, network, is_odd, random);
  if (below(random, 2)) j->clip = draw_frame(j, 0.6, 1.1, sides, is_odd, random);
}

static void plant_oddities(double* values, int64_t count, Random* random) {
  const double oddities[] = {NAN, NAN, INFINITY, -INFINITY};
  for (int planted = 0; planted < 3 && count > 0; ++planted) {
    const int at = below(random, (int)count);
    values[at] = PICK(random, oddities);
  }
}

/* The forms come first, since the stress run repeats a case's first call. */
static void check_job(const MaskJob* job, const MaskForm* forms, int form_count) {
  const MaskForm plain = {.format = CULL_MASKS_DENSE};
  uint64_t* results[FORMATS];
  for (int i = 0; i < form_count; ++i) results[i] = run_mask_job(job, &forms[i]);
  uint64_t* dense = run_mask_job(job, &plain);
  assert_masks_follow_the_header(job, dense);
  for (int i = 0; i < form_count; ++i) {
    assert_same_masks(job, forms[i].format, results[i], dense);
    free(results[i]);
  }
  if (device.device_type != kDLCPU) {
    switch_to_cpu();
    uint64_t* on_cpu = run_mask_job(job, &plain);
    switch_back();
    assert_same_masks(job, CULL_MASKS_DENSE, dense, on_cpu);
    free(on_cpu);
  }
  free(dense);
  release_all();
}

static void check_every_format(const MaskJob* job, const Size* size) {
  MaskForm forms[FORMATS];
  for (int i = 0; i < FORMATS; ++i) {
    forms[i] = (MaskForm){.format = i, .sources = size->sources, .output = size->output};
  }
  check_job(job, forms, FORMATS);
}

static MaskForm any_form(const MaskJob* job, Random* random) {
  const Layout layouts[] = {DENSE,
                            DENSE,
                            DENSE,
                            SCATTERED,
                            PINNED,
                            SHIFTED,
                            CROPPED,
                            CHANNELS_LAST,
                            CHANNELS_LAST,
                            CHANNELS_LAST_SHIFTED,
                            CHANNELS_LAST_CROPPED};
  MaskForm form = {.format = below(random, FORMATS)};
  form.sources = PICK(random, layouts);
  form.others = below(random, 4) ? DENSE : SCATTERED;
  form.output = below(random, 3) ? PICK(random, layouts) : DENSE;
  form.lacks_batch_axis = job->images == 1 && below(random, 2);
  form.has_channel_axis = below(random, 2);
  form.is_uint8 = below(random, 2);
  return form;
}

static void check_any_job(int is_paste, int most, Random* random) {
  const RegionKind kinds[] = {PLAIN_REGIONS, PLAIN_REGIONS,   ODD_REGIONS,
                              ODD_REGIONS,   FILLING_REGIONS, LARGE_REGIONS};
  const double thresholds[] = {0, -0.0, 0.5, 0.1, 0.9, -0.3, -0.01, -5, INFINITY, -INFINITY};
  const int side = 2 * (int)sqrt(most);
  Size size = {.images = below(random, 20) ? 1 + below(random, 3) : 0};
  size.detections = below(random, below(random, 10) ? 7 : side / 2 + 20);
  size.height = below(random, 30) ? 1 + below(random, side) : 0;
  size.width = below(random, 30) ? 1 + below(random, 3 * side) : 0;
  if (below(random, 4) == 0) size.width = (size.width + 15) / 16 * 16;
  size.prototypes = below(random, 6) ? below(random, 9) : 30 + below(random, 5);
  size.rows = 1 + below(random, side / 2 + 2);
  size.columns = below(random, 2) ? size.rows : 1 + below(random, side / 2 + 2);
  size.kind = PICK(random, kinds);
  const DLDataType dtype = any_float_type(random);
  const DLDataType coefficient_type = below(random, 3) ? dtype : any_float_type(random);
  const DLDataType box_type = any_real_type(random);
  MaskJob job = job_of(&size, is_paste, dtype, coefficient_type, box_type, random);
  if (below(random, 2)) job.threshold = PICK(random, thresholds);
  if (below(random, 3) == 0) add_counts(&job, random);
  if (!is_paste && below(random, 3)) add_frame(&job, below(random, 2), random);
  if (below(random, 8) == 0) plant_oddities(job.sources, mask_source_count(&job), random);
  if (!is_paste && below(random, 16) == 0) {
    plant_oddities(job.coefficients, job.images * job.detections * job.prototypes, random);
  }
  const MaskForm form = any_form(&job, random);
  check_job(&job, &form, 1);
}

void random_masks_case(Random* random, int most) { check_any_job(0, most, random); }

void random_paste_case(Random* random, int most) { check_any_job(1, most, random); }

TEST(random_prototypes) {
  Random random = {1};
  for (int i = 0; i < 1200; ++i) random_masks_case(&random, i % 16 ? 70 : 1500);
}

TEST(random_small_masks) {
  Random random = {2};
  for (int i = 0; i < 800; ++i) random_paste_case(&random, i % 16 ? 70 : 1500);
}

static const Size SMALL_SIZES[] = {
    {2, 3, 32, 64, 32, 8, 16, PLAIN_REGIONS, DENSE, DENSE},
    {1, 3, 24, 128, 32, 6, 32, LARGE_REGIONS, CHANNELS_LAST, DENSE},
    {2, 6, 19, 37, 7, 5, 9, ODD_REGIONS, DENSE, DENSE},
    {1, 3, 21, 75, 33, 7, 7, PLAIN_REGIONS, CHANNELS_LAST, SHIFTED},
    {1, 2, 12, 64, 8, 6, 8, FILLING_REGIONS, SHIFTED, SHIFTED},
    {1, 3, 14, 44, 1, 9, 11, LARGE_REGIONS, CROPPED, CROPPED},
    {2, 3, 11, 29, 3, 4, 6, LARGE_REGIONS, SCATTERED, SCATTERED},
    {1, 4, 9, 40, 16, 5, 5, PLAIN_REGIONS, CHANNELS_LAST_SHIFTED, CHANNELS_LAST},
    {1, 2, 10, 18, 300, 4, 5, FILLING_REGIONS, DENSE, DENSE},
    {1, 2, 9, 13, 2, 50, 70, FILLING_REGIONS, DENSE, DENSE},
    {1, 2, 5, 2101, 2, 3, 530, FILLING_REGIONS, DENSE, DENSE},
    {1, 2, 700, 3, 2, 180, 2, FILLING_REGIONS, DENSE, DENSE},
    {1, 300, 6, 10, 2, 3, 3, SMALL_REGIONS, DENSE, DENSE},
    {1, 2, 1, 1, 1, 1, 1, LARGE_REGIONS, DENSE, DENSE},
    {2, 2, 5, 9, 0, 2, 2, PLAIN_REGIONS, DENSE, DENSE},
    {2, 0, 5, 9, 4, 2, 2, PLAIN_REGIONS, DENSE, DENSE}};

TEST(each_path_once) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  Random random = {3};
  for (int i = 0; i < 2 * LENGTH(dtypes) * LENGTH(SMALL_SIZES); ++i) {
    const Size* size = &SMALL_SIZES[i / 2 / LENGTH(dtypes)];
    const DLDataType dtype = dtypes[i / 2 % LENGTH(dtypes)];
    MaskJob job = job_of(size, i % 2, dtype, dtype, FLOAT32, &random);
    if (size->kind == ODD_REGIONS) job.threshold = -0.25;
    if (size->images > 1) add_counts(&job, &random), job.counts[0] = (double)job.detections;
    if (size->images > 1 && !job.is_paste) add_frame(&job, 0, &random);
    check_every_format(&job, size);
  }
}

TEST(each_path_once_with_very_long_rows) {
  const Size sizes[] = {{1, 2, 3, 9001, 2, 2, 2250, FILLING_REGIONS, DENSE, DENSE},
                        {1, 2, 2, 9024, 1, 2, 28, FILLING_REGIONS, DENSE, DENSE},
                        {1, 2, 3, 300, 1, 2, 20000, FILLING_REGIONS, DENSE, DENSE}};
  Random random = {4};
  for (int i = 0; i < 2 * LENGTH(sizes); ++i) {
    const MaskJob job = job_of(&sizes[i / 2], i % 2, FLOAT32, FLOAT32, FLOAT32, &random);
    check_every_format(&job, &sizes[i / 2]);
  }
}

TEST(each_path_once_with_odd_scales) {
  const double scales[] = {0, -1, -0.3, NAN, INFINITY, 1e-30, 0.01, 9, 1e6, 1e30};
  const Size size = {1, 2, 13, 45, 3, 12, 20, LARGE_REGIONS, DENSE, DENSE};
  Random random = {5};
  for (int i = 0; i < LENGTH(scales); ++i) {
    MaskJob job = job_of(&size, 0, FLOAT32, FLOAT32, FLOAT32, &random);
    const double scale = fitted_to(FLOAT32, scales[i]);
    job.scale = VALUES(scale, scale), job.offset = VALUES(scale < 0 ? 40 : 2, scale < 0 ? 11 : 1);
    check_every_format(&job, &size);
  }
}

TEST(large_problems) {
  const Size sizes[] = {{1, 4, 480, 640, 32, 120, 160, PLAIN_REGIONS, DENSE, DENSE},
                        {2, 3, 333, 501, 32, 28, 28, LARGE_REGIONS, CHANNELS_LAST, DENSE},
                        {1, 70000, 2, 3, 1, 2, 2, LARGE_REGIONS, DENSE, DENSE},
                        {70000, 1, 2, 3, 1, 2, 2, LARGE_REGIONS, DENSE, DENSE},
                        {1, 1, 70000, 2, 2, 30, 2, FILLING_REGIONS, DENSE, DENSE},
                        {1, 2, 20, 30, 4096, 4, 4, FILLING_REGIONS, DENSE, DENSE}};
  Random random = {6};
  for (int i = 0; i < 2 * LENGTH(sizes); ++i) {
    const MaskJob job = job_of(&sizes[i / 2], i % 2, FLOAT32, FLOAT32, FLOAT32, &random);
    check_every_format(&job, &sizes[i / 2]);
  }
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(each_path_once_with_very_long_rows),
      cmocka_unit_test(each_path_once_with_odd_scales),
      cmocka_unit_test(random_prototypes),
      cmocka_unit_test(random_small_masks),
      cmocka_unit_test(large_problems),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

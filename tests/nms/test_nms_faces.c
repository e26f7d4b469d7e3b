/* A face detector's raw output, from the folder that CULLKIT_DATA names (see docs/development.md).
 * About half of each image's scores tie with another. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "nms/job.h"
#include "nms/oracle.h"

enum { IMAGES = 8, BOXES = 17640 };

/* The values are the end of an .npy file. */
static void read_floats(const char* name, double* values, long count) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("CULLKIT_DATA"), name);
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    fail_msg("cannot open %s", path);
    return;
  }
  float* singles = allocate((size_t)count, sizeof *singles);
  const int whole = fseek(file, -count * (long)sizeof *singles, SEEK_END) == 0 &&
                    fread(singles, sizeof *singles, (size_t)count, file) == (size_t)count;
  for (long i = 0; i < count; ++i) values[i] = singles[i];
  free(singles);
  fclose(file);
  assert_true(whole);
}

static void check_faces(double score_threshold, const int* counts) {
  Job job = job_new(IMAGES, BOXES);
  read_floats("faces_boxes.npy", job.boxes, 4L * IMAGES * BOXES);
  read_floats("faces_scores.npy", job.scores, (long)IMAGES * BOXES);
  job.options.score_threshold = score_threshold;
  int64_t* expected = oracle_nms(&job);
  assert_job_gives(&job, expected);
  for (int64_t image = 0; image < IMAGES; ++image) {
    const int64_t* row = expected + image * BOXES;
    assert_true(row[counts[image] - 1] >= 0 && row[counts[image]] == -1);
    Job alone = job;
    alone.images = 1;
    alone.boxes += 4 * image * BOXES;
    alone.scores += image * BOXES;
    assert_job_gives(&alone, row);
  }
  free(expected);
  job_free(&job);
}

TEST(every_box) {
  check_faces(-INFINITY, (const int[]){10500, 11084, 11719, 11949, 10290, 11769, 10173, 9153});
}

TEST(confident_boxes) { check_faces(0.3, (const int[]){52, 4, 6, 2, 251, 2, 77, 110}); }

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_box),
      cmocka_unit_test(confident_boxes),
  };
  if (getenv("CULLKIT_DATA") == NULL) exit_skipped("CULLKIT_DATA is not set");
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Seeded heads of every form, with every option, against the oracle. */
#include "detect/head.h"
#include "stress/cases.h"

static const int CLASS_COUNTS[] = {1, 2, 3, 8, 9, 80, 91, 300};

static void check_random_head(int images, int boxes, int classes, Random* random) {
  Head head = random_head(images, boxes, classes, random);
  check_head(&head, random);
}

void random_head_case(Random* random, int most) {
  const int images = below(random, 4);
  const int classes =
      most < 60 || below(random, 4) ? 1 + below(random, 9) : PICK(random, CLASS_COUNTS);
  const int boxes = below(random, 2 + (classes > 9 ? most / 10 : most));
  Head head = random_head(images, boxes, classes, random);
  if (head.slots > most) head.slots = most;
  check_head(&head, random);
}

TEST(small_heads) {
  Random random = {1};
  for (int i = 0; i < 1200; ++i) random_head_case(&random, i % 4 ? 60 : 400);
}

TEST(empty_heads) {
  Random random = {2};
  for (int i = 0; i < 300; ++i) check_random_head(i % 3, i % 3 ? 0 : i % 40, 1 + i % 4, &random);
}

TEST(every_class_count) {
  Random random = {3};
  for (int i = 0; i < 15 * LENGTH(CLASS_COUNTS); ++i) {
    const int classes = CLASS_COUNTS[i % LENGTH(CLASS_COUNTS)];
    check_random_head(1 + i % 3 / 2, classes > 9 ? 12000 / classes : 1500, classes, &random);
  }
}

TEST(large_batches) {
  Random random = {4};
  for (int i = 0; i < 20; ++i) {
    Head head = random_head(140, 30, 1 + i % 4, &random);
    head.slots = 1 + head.slots % 47;
    check_head(&head, &random);
  }
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(small_heads),
      cmocka_unit_test(empty_heads),
      cmocka_unit_test(every_class_count),
      cmocka_unit_test(large_batches),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* The cases that every binding runs too. Reads vectors.txt from the working directory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/held.h"

enum { MOST_TENSORS = 8 };

typedef struct {
  char name[32];
  int count;
  const DLTensor* given[MOST_TENSORS]; /* in the file's order: inputs, and then outputs */
  Tensor* tensors[MOST_TENSORS];
  double* expected[MOST_TENSORS]; /* NULL for an input */
} Case;

/* Takes a line from its dtype on. */
static void read_tensor(const char* line, Case* c, int is_output) {
  const DLDataType type = line[0] == 'f' ? FLOAT32 : strncmp(line, "int32", 5) == 0 ? INT32 : INT64;
  char* next = strchr(line, ' ');
  int64_t shape[MAX_AXES];
  int ndim = 0;
  int64_t elements = 1;
  do {
    elements *= shape[ndim++] = strtol(next + 1, &next, 10);
  } while (*next == ',');
  double* values = held_doubles(elements);
  for (int64_t i = 0; i < elements; ++i) values[i] = strtof(next, &next);
  c->tensors[c->count] = held(type, ndim, shape, DENSE, is_output ? NULL : values);
  c->given[c->count] = &c->tensors[c->count]->dl;
  c->expected[c->count++] = is_output ? values : NULL;
}

/* `options` is a statement that changes `o`, and the rest are the fields of the tensors. */
#define RUN_AS(operator, run, type, options, ...)                      \
  do {                                                                 \
    cull_##operator##_options o;                                       \
    cull_##operator* handle = NULL;                                    \
    assert_ok(cull_##operator##_options_init(&o, sizeof o));           \
    options;                                                           \
    assert_ok(cull_##operator##_create(context, &o, &handle));         \
    const type tensors = {.struct_size = sizeof tensors, __VA_ARGS__}; \
    assert_ok(run(handle, &tensors, NULL, 0, stream));                 \
    cull_##operator##_destroy(handle);                                 \
  } while (0)

#define CASE(title, operator, options, ...) \
  if (strcmp(c->name, title) == 0)          \
  RUN_AS(operator, cull_##operator##_run, cull_##operator##_tensors, options, __VA_ARGS__)

#define BACKWARD_CASE(title, operator, options)                                               \
  if (strcmp(c->name, title) == 0)                                                            \
  RUN_AS(operator, cull_##operator##_backward_run, cull_pool_backward_tensors, options, t[0], \
         t[1], t[2])

static void overlapping_windows(cull_pool_options* o) {
  for (int axis = 0; axis < 2; ++axis) {
    o->kernel[axis] = 3, o->stride[axis] = 2, o->pad_begin[axis] = o->pad_end[axis] = 1;
  }
}

/* An unknown case leaves its outputs dirty, and so fails. */
static void check_case(const Case* c) {
  const DLTensor* const* t = c->given;
  CASE("nms", nms, (o.iou_threshold = 0.25, o.max_output = 12), t[0], t[1], t[2], .indices = t[3],
       t[4]);
  CASE("nms_rotated", nms,
       (o.box_format = CULL_BOX_CXCYWHR, o.metric = CULL_METRIC_IOS, o.score_threshold = 0.125),
       t[0], t[1], .indices = t[2], t[3], t[4]);
  CASE("soft_nms", soft_nms, (o.sigma = 0.25, o.max_output = 10), t[0], t[1], .indices = t[2],
       .out_scores = t[3], .counts = t[4]);
  CASE("overlap", overlap, o.metric = CULL_METRIC_DIOU, t[0], t[1], t[2]);
  CASE("detect", detect, (o.score_threshold = 0.75, o.max_detections = 16), t[0], .out_boxes = t[1],
       t[2], t[3], t[4], .counts = t[5]);
  CASE("class_nms", class_nms,
       (o.iou_threshold = 0.25, o.score_threshold = 0.875, o.max_output_per_class = 3), t[0], t[1],
       .selected = t[2], .counts = t[3]);
  CASE("tvm_filter", tvm_filter, o.score_threshold = 0.5, t[0], .counts = t[1], .out_data = t[2],
       t[3]);
  CASE("tvm_nms", tvm_nms, (o.iou_threshold = 0.25, o.top_k = 20), t[0], .out_indices = t[1],
       .counts = t[2]);
  CASE("sort", sort, o.axis = 0, t[0], .values = t[1], t[2]);
  CASE("topk", sort, (o.k = 5, o.descending = 1), t[0], .values = t[1], t[2]);
  CASE("max_pool", pool, overlapping_windows(&o), t[0], t[1], t[2]);
  BACKWARD_CASE("max_pool_backward", pool, overlapping_windows(&o));
  CASE("avg_pool", pool,
       (o.reduction = CULL_POOL_AVERAGE, o.kernel[0] = o.kernel[1] = 2, o.ceil_mode = 1), t[0],
       .output = t[1]);
  CASE("unpool", unpool, (o.output_size[0] = 5, o.output_size[1] = 6), t[0], t[1], t[2]);
  BACKWARD_CASE("unpool_backward", unpool, (o.output_size[0] = 5, o.output_size[1] = 6));
  for (int i = 0; i < c->count; ++i) {
    if (c->expected[i] != NULL) expect_values(c->tensors[i], c->expected[i], c->name);
  }
  release_all();
}

TEST(every_case) {
  FILE* file = fopen("vectors.txt", "r");
  if (file == NULL) {
    fail_msg("vectors.txt is not in the working directory");
    return;
  }
  Case c = {0};
  static char line[1 << 16];
  while (fgets(line, sizeof line, file) != NULL) {
    int name_end = 0;
    char role[8] = "";
    char name[sizeof c.name] = "";
    if (line[0] == '#' || sscanf(line, "%7s %31s %n", role, name, &name_end) != 2) continue;
    if (strcmp(role, "case") == 0) {
      check_case(&c);
      c = (Case){0};
      memcpy(c.name, name, sizeof name);
    } else {
      read_tensor(line + name_end, &c, strcmp(role, "out") == 0);
    }
  }
  fclose(file);
  assert_true(c.count > 0);
  check_case(&c);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_case)};
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

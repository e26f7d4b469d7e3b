/* The cases that every binding runs too. Reads vectors.txt from the working directory. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/held.h"
#include "support/operators.h"

enum { MOST_SLOTS = 64 };

typedef struct {
  char name[64];
  const Operator* op;
  void* handle;
  int32_t ndim; /* and shape: what output_shape should give */
  int64_t shape[MAX_AXES];
  struct {
    size_t struct_size;
    const DLTensor* slots[MOST_SLOTS];
  } arguments;
  const Tensor* outputs[MOST_SLOTS];
  const double* expected[MOST_SLOTS];
} Case;

/* Continues the line that strtok was last given. */
static char* next_word(void) {
  char* word = strtok(NULL, " =\n");
  if (word == NULL) {
    fail_msg("a line of vectors.txt ends early");
    abort();
  }
  return word;
}

/* Gives the number of axes. */
static int32_t read_shape(char* word, int64_t* shape) {
  int32_t ndim = 0;
  for (; isdigit(*word); word += *word == ',') {
    assert_true(ndim < MAX_AXES);
    shape[ndim++] = strtol(word, &word, 10);
  }
  return ndim;
}

static void set_option(char* options, const Option* option, char* word) {
  const size_t entry_bytes = option->type == INT32_OPTION ? sizeof(int32_t) : sizeof(int64_t);
  const int is_constant = isupper(*word);
  for (size_t at = 0; at == 0 || *word++ == ','; at += entry_bytes) {
    assert_true(at < option->bytes);
    const double value = is_constant ? constant_named(word) : strtod(word, &word);
    void* entry = options + option->offset + at;
    if (option->type == DOUBLE_OPTION) *(double*)entry = value;
    if (option->type == INT32_OPTION) *(int32_t*)entry = (int32_t)value;
    if (option->type == INT64_OPTION) *(int64_t*)entry = (int64_t)value;
  }
}

static void open_case(Case* c) {
  *c = (Case){.arguments.struct_size = sizeof c->arguments};
  snprintf(c->name, sizeof c->name, "%s", next_word());
  const Operator* op = c->op = operator_named(next_word());
  assert_true(op->slot_count <= MOST_SLOTS);
  c->ndim = read_shape(next_word(), c->shape);
  char* options = allocate(op->options_bytes, 1);
  assert_ok(op->options_init(options, op->options_bytes));
  for (const char* name = NULL; (name = strtok(NULL, "=\n")) != NULL;) {
    set_option(options, option_named(op, name), next_word());
  }
  assert_ok(op->create(context, options, &c->handle));
  free(options);
}

static DLDataType dtype_named(const char* name) {
  if (strcmp(name, "float32") == 0) return FLOAT32;
  if (strcmp(name, "bool") == 0) return BOOL8;
  if (strcmp(name, "int8") == 0) return INT8;
  if (strcmp(name, "uint8") == 0) return UINT8;
  if (strcmp(name, "int32") == 0) return INT32;
  assert_string_equal(name, "int64");
  return INT64;
}

static void read_tensor(Case* c, int is_output) {
  const size_t slot = slot_named(c->op, next_word());
  assert_int_equal(c->op->slots[slot].is_output, is_output);
  const DLDataType dtype = dtype_named(next_word());
  int64_t shape[MAX_AXES];
  const int32_t ndim = read_shape(next_word(), shape);
  Tensor* tensor = held(dtype, ndim, shape, DENSE, NULL);
  double* values = held_doubles(tensor->elements);
  for (int64_t i = 0; i < tensor->elements; ++i) values[i] = strtof(next_word(), NULL);
  c->arguments.slots[slot] = &tensor->dl;
  if (is_output) {
    c->outputs[slot] = tensor;
    c->expected[slot] = values;
  } else {
    tensor_write(tensor, values);
  }
}

static void check_case(const Case* c) {
  if (c->op->output_shape != NULL) {
    int32_t ndim = 0;
    int64_t shape[CULL_MAX_AXES];
    assert_ok(c->op->output_shape(c->handle, &c->arguments, &ndim, shape));
    assert_int_equal(ndim, c->ndim);
    assert_memory_equal(shape, c->shape, ndim * sizeof *shape);
  }
  assert_ok(c->op->run(c->handle, &c->arguments, NULL, 0, stream));
  c->op->destroy(c->handle);
  for (size_t slot = 0; slot < c->op->slot_count; ++slot) {
    if (c->outputs[slot] != NULL) expect_values(c->outputs[slot], c->expected[slot], c->name);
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
  char* has_case = allocate(OPERATOR_COUNT, 1);
  static char line[1 << 16];
  while (fgets(line, sizeof line, file) != NULL) {
    const char* kind = strtok(line, " ");
    if (strcmp(kind, "case") == 0) {
      if (c.op != NULL) check_case(&c);
      open_case(&c);
      has_case[c.op - OPERATORS] = 1;
    } else if (c.op != NULL) {
      read_tensor(&c, strcmp(kind, "out") == 0);
    }
  }
  fclose(file);
  if (c.op != NULL) check_case(&c);
  for (size_t i = 0; i < OPERATOR_COUNT; ++i) {
    if (!has_case[i]) fail_msg("%s has no case: add one to record.py", OPERATORS[i].name);
  }
  free(has_case);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_case)};
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

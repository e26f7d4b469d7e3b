#include "support/operators.h"

#include <stdlib.h>
#include <string.h>

#include "support/harness.h"

typedef struct {
  const char* name;
  int value;
} Constant;

/* C may not call a function through a pointer of another type, so each gets an untyped twin. */
#define OPERATOR(op)                                                                           \
  static cull_status op##_options_init(void* options, size_t bytes) {                          \
    return cull_##op##_options_init(options, bytes);                                           \
  }                                                                                            \
  static cull_status op##_create(const cull_context* on, const void* options, void** handle) { \
    return cull_##op##_create(on, options, (cull_##op**)handle);                               \
  }                                                                                            \
  static void op##_destroy(void* handle) { cull_##op##_destroy(handle); }                      \
  static cull_status op##_output_shape(const void* handle, const void* tensors, int32_t* ndim, \
                                       int64_t* shape) {                                       \
    return cull_##op##_output_shape(handle, tensors, ndim, shape);                             \
  }

#define PASS(pass)                                                                        \
  static cull_status pass##_workspace_size(const void* handle, const void* tensors,       \
                                           size_t* bytes) {                               \
    return cull_##pass##_workspace_size(handle, tensors, bytes);                          \
  }                                                                                       \
  static cull_status pass##_run(const void* handle, const void* tensors, void* workspace, \
                                size_t bytes, void* queue) {                              \
    return cull_##pass##_run(handle, tensors, workspace, bytes, queue);                   \
  }

#define OPTION(op, field, type) \
  {#field, type, offsetof(cull_##op##_options, field), sizeof((cull_##op##_options){0}.field)}

#define ENTRY(pass, op, output_shape)                                                      \
  {#pass,        op##_options,         LENGTH(op##_options),  sizeof(cull_##op##_options), \
   pass##_slots, LENGTH(pass##_slots), op##_options_init,     op##_create,                 \
   op##_destroy, output_shape,         pass##_workspace_size, pass##_run}

#include "support/operators.inc"

const size_t OPERATOR_COUNT = LENGTH(OPERATORS);

/* Searches an array of structs that start with their name. */
static size_t index_of(const char* name, const void* items, size_t count, size_t item_bytes) {
  for (size_t i = 0; i < count; ++i) {
    const char* const* item_name = (const char* const*)((const char*)items + i * item_bytes);
    if (strcmp(*item_name, name) == 0) return i;
  }
  fail_msg("the header has no %s", name);
  abort();
}

const Operator* operator_named(const char* name) {
  return &OPERATORS[index_of(name, OPERATORS, OPERATOR_COUNT, sizeof(Operator))];
}

const Option* option_named(const Operator* op, const char* name) {
  return &op->options[index_of(name, op->options, op->option_count, sizeof(Option))];
}

size_t slot_named(const Operator* op, const char* name) {
  return index_of(name, op->slots, op->slot_count, sizeof(Slot));
}

int constant_named(const char* name) {
  return CONSTANTS[index_of(name, CONSTANTS, LENGTH(CONSTANTS), sizeof(Constant))].value;
}

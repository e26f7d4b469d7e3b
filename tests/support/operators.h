/* Every operator of the header as data. All operators' functions have one form, so with untyped
 * pointers one piece of code serves them all. */
#ifndef TESTS_SUPPORT_OPERATORS_H
#define TESTS_SUPPORT_OPERATORS_H

#include <cullkit/cullkit.h>

typedef enum { DOUBLE_OPTION, INT32_OPTION, INT64_OPTION } OptionType;

typedef struct {
  const char* name;
  OptionType type; /* of each entry, if the option is an array */
  size_t offset, bytes;
} Option;

/* A field of a struct of tensors, with the role that the header gives it. */
typedef struct {
  const char* name;
  int is_output, is_optional;
} Slot;

/* A backward pass counts as an operator, which shares its forward pass's handle and options. */
typedef struct {
  const char* name;
  const Option* options; /* after struct_size */
  size_t option_count, options_bytes;
  const Slot* slots; /* after struct_size */
  size_t slot_count;
  cull_status (*options_init)(void* options, size_t bytes);
  cull_status (*create)(const cull_context* context, const void* options, void** handle);
  void (*destroy)(void* handle);
  /* NULL for a backward pass. */
  cull_status (*output_shape)(const void* handle, const void* tensors, int32_t* ndim,
                              int64_t* shape);
  cull_status (*workspace_size)(const void* handle, const void* tensors, size_t* bytes);
  cull_status (*run)(const void* handle, const void* tensors, void* workspace, size_t bytes,
                     void* stream);
} Operator;

extern const Operator OPERATORS[];
extern const size_t OPERATOR_COUNT;

/* Each lookup fails the test if the header has no such name. */
const Operator* operator_named(const char* name);
const Option* option_named(const Operator* op, const char* name);
size_t slot_named(const Operator* op, const char* name);
int constant_named(const char* name);

#endif

#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/random.h"

struct Tape tape;
cull_context* context;
DLDevice device;
void* stream;

void expect_status(cull_status got, cull_status expected, const char* words, const char* file,
                   int line) {
  if (got == expected && (got == CULL_OK || strstr(cull_last_error(), words) != NULL)) return;
  fail_msg("%s:%d: expected %s \"%s\", got %s \"%s\"", file, line, cull_status_name(expected),
           words, cull_status_name(got), got == CULL_OK ? "" : cull_last_error());
}

void exit_skipped(const char* reason) {
  printf("skipped: %s\n", reason);
  exit(77); /* ctest's SKIP_RETURN_CODE */
}

void open_device(int argc, char** argv) {
  if (argc < 2 || (strcmp(argv[1], "cpu") != 0 && strcmp(argv[1], "cuda") != 0)) {
    printf("usage: %s cpu|cuda [test name pattern]\n", argv[0]);
    exit(EXIT_FAILURE);
  }
  if (argc > 2) cmocka_set_test_filter(argv[2]);
  device.device_type = strcmp(argv[1], "cuda") == 0 ? kDLCUDA : kDLCPU;

  cull_context_options options;
  cull_context_options_init(&options, sizeof options);
  options.device_type = (int32_t)device.device_type;
  options.cpu_threads = 3;
  cull_status status = cull_context_create(&options, &context);
  if (status == CULL_OK) status = cull_stream_create(context, &stream);
  if (status != CULL_OK) {
    const char* required = getenv("CULLKIT_REQUIRE_GPU");
    if (status == CULL_NO_DEVICE && (required == NULL || strcmp(required, "1") != 0)) {
      exit_skipped(cull_last_error());
    }
    printf("failed: %s\n", cull_last_error());
    exit(EXIT_FAILURE);
  }
  const char* isa = getenv("CULLKIT_MAX_ISA");
  if (device.device_type == kDLCPU && isa && !strstr(cull_context_name(context), isa)) {
    exit_skipped("this processor or build lacks the instructions that CULLKIT_MAX_ISA names");
  }
  printf("on %s\n", cull_context_name(context));
}

static struct {
  cull_context* context; /* NULL unless switched */
  DLDevice device;
  void* stream;
} set_aside;

void switch_to_cpu(void) {
  assert_null(set_aside.context);
  set_aside.context = context, set_aside.device = device, set_aside.stream = stream;
  device = (DLDevice){kDLCPU, 0}, stream = NULL;
  assert_ok(cull_context_create(NULL, &context));
}

void switch_back(void) {
  cull_context_destroy(context);
  context = set_aside.context, device = set_aside.device, stream = set_aside.stream;
  set_aside.context = NULL;
}

int close_device(void** state) {
  (void)state;
  const cull_status status = cull_stream_destroy(context, stream);
  cull_context_destroy(context);
  return status;
}

void* allocate(size_t count, size_t size) {
  void* memory = calloc(count + 1, size);
  if (memory == NULL) abort();
  return memory;
}

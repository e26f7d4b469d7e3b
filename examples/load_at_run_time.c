/* Runs NMS without linking to cullkit, as a plug-in host would. The header gives the types alone.
 * Usage: load_at_run_time [libcullkit.so.1] */
#include <cullkit/cullkit.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void* found(void* handle) {
  if (handle != NULL) return handle;
  fprintf(stderr, "%s. Install cullkit, or add its folder to LD_LIBRARY_PATH.\n", dlerror());
  exit(EXIT_FAILURE);
}

/* Hides the header's declaration behind a pointer of the same name and type. */
#define LOAD(name)                                         \
  __typeof__(name)* pointer_##name = NULL;                 \
  *(void**)&pointer_##name = found(dlsym(library, #name)); \
  __typeof__(name)* const name = pointer_##name /* NOLINT(bugprone-macro-parentheses) */

int main(int argc, char** argv) {
  void* const library = found(dlopen(argc > 1 ? argv[1] : "libcullkit.so.1", RTLD_NOW));
  LOAD(cull_version);
  LOAD(cull_last_error);
  LOAD(cull_context_create);
  LOAD(cull_context_destroy);
  LOAD(cull_nms_create);
  LOAD(cull_nms_run);
  LOAD(cull_nms_destroy);
  if (cull_version() < CULL_VERSION_MAJOR * 10000 + CULL_VERSION_MINOR * 100) {
    fprintf(stderr, "This cullkit is older than the header.\n");
    return EXIT_FAILURE;
  }

  float boxes[3][4] = {{0, 0, 10, 10}, {1, 1, 11, 11}, {20, 20, 30, 30}};
  float scores[3] = {0.9F, 0.8F, 0.7F};
  int32_t kept[3] = {0};
  int32_t count = 0;
  int64_t shape[] = {3, 4};
  const DLDevice cpu = {kDLCPU, 0};
  const cull_nms_tensors tensors = {
      .struct_size = sizeof tensors,
      .boxes = &(DLTensor){boxes, cpu, 2, {kDLFloat, 32, 1}, shape, NULL, 0},
      .scores = &(DLTensor){scores, cpu, 1, {kDLFloat, 32, 1}, shape, NULL, 0},
      .indices = &(DLTensor){kept, cpu, 1, {kDLInt, 32, 1}, shape, NULL, 0},
      .counts = &(DLTensor){&count, cpu, 0, {kDLInt, 32, 1}, NULL, NULL, 0}};

  cull_context* context = NULL;
  cull_nms* nms = NULL;
  cull_status status = cull_context_create(NULL, &context);
  if (status == CULL_OK) status = cull_nms_create(context, NULL, &nms);
  if (status == CULL_OK) status = cull_nms_run(nms, &tensors, NULL, 0, NULL);
  if (status == CULL_OK) {
    printf("Kept %d boxes: %d and %d.\n", count, kept[0], kept[1]);
  } else {
    fprintf(stderr, "%s\n", cull_last_error());
  }
  cull_nms_destroy(nms);
  cull_context_destroy(context);
  dlclose(library);
  return status == CULL_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Runs NMS on a made-up scene, on the GPU if there is one, and draws it before and after.
 * Usage: draw_nms [picture.svg] */
#include <cullkit/cullkit.h>
#include <stdio.h>
#include <stdlib.h>

enum { OBJECTS = 12, COUNT = 25 * OBJECTS, WIDTH = 480, HEIGHT = 360, MARGIN = 30 };

static float boxes[COUNT][4];
static float scores[COUNT];

static void check(cull_status status) {
  if (status == CULL_OK) return;
  fprintf(stderr, "%s: %s\n", cull_status_name(status), cull_last_error());
  exit(EXIT_FAILURE);
}

/* From -1 to 1. */
static float noise(void) {
  static uint32_t state = 7;
  state = state * 1664525U + 1013904223U;
  return (float)(state >> 8) / (1 << 23) - 1;
}

/* As from a detector: many guesses at each object, the closer ones scoring higher. */
static void make_scene(void) {
  for (int object = 0; object < OBJECTS; ++object) {
    const int column = object % 4;
    const int row = object / 4;
    const float centre[2] = {80 + 107 * (float)column + 20 * noise(),
                             75 + 105 * (float)row + 15 * noise()};
    const float half[2] = {38 + 12 * noise(), 38 + 12 * noise()};
    for (int i = object; i < COUNT; i += OBJECTS) {
      scores[i] = 1;
      for (int edge = 0; edge < 4; ++edge) {
        const float error = noise();
        boxes[i][edge] =
            centre[edge % 2] + half[edge % 2] * ((edge < 2 ? -1.0F : 1.0F) + error / 4);
        scores[i] -= error * error / 4;
      }
    }
  }
}

static cull_context* open_best_device(DLDevice* device) {
  cull_context_options options;
  cull_context* context = NULL;
  check(cull_context_options_init(&options, sizeof options));
  options.device_type = kDLCUDA;
  if (cull_context_create(&options, &context) != CULL_OK) {
    printf("No GPU: %s.\n", cull_last_error());
    options.device_type = kDLCPU;
    check(cull_context_create(&options, &context));
  }
  *device = (DLDevice){(DLDeviceType)options.device_type, 0};
  return context;
}

/* Returns how many boxes were kept. */
static int32_t run_nms(const cull_context* context, DLDevice device, int32_t* kept) {
  const DLDataType float32 = {kDLFloat, 32, 1};
  const DLDataType int32 = {kDLInt, 32, 1};
  int64_t shape[] = {COUNT, 4};
  int32_t count = 0;
  DLTensor box_tensor = {.device = device, .ndim = 2, .dtype = float32, .shape = shape};
  DLTensor score_tensor = {.device = device, .ndim = 1, .dtype = float32, .shape = shape};
  DLTensor kept_tensor = {.device = device, .ndim = 1, .dtype = int32, .shape = shape};
  DLTensor count_tensor = {.device = device, .ndim = 0, .dtype = int32};
  check(cull_buffer_create(context, CULL_MEMORY_DEVICE, sizeof boxes, &box_tensor.data));
  check(cull_buffer_create(context, CULL_MEMORY_DEVICE, sizeof scores, &score_tensor.data));
  check(cull_buffer_create(context, CULL_MEMORY_DEVICE, COUNT * sizeof *kept, &kept_tensor.data));
  check(cull_buffer_create(context, CULL_MEMORY_DEVICE, sizeof count, &count_tensor.data));

  cull_nms_options options;
  cull_nms* nms = NULL;
  check(cull_nms_options_init(&options, sizeof options));
  options.iou_threshold = 0.45;
  check(cull_nms_create(context, &options, &nms));

  const cull_nms_tensors tensors = {.struct_size = sizeof tensors,
                                    .boxes = &box_tensor,
                                    .scores = &score_tensor,
                                    .indices = &kept_tensor,
                                    .counts = &count_tensor};
  check(cull_buffer_copy(context, box_tensor.data, boxes, sizeof boxes, NULL));
  check(cull_buffer_copy(context, score_tensor.data, scores, sizeof scores, NULL));
  check(cull_nms_run(nms, &tensors, NULL, 0, NULL));
  check(cull_buffer_copy(context, kept, kept_tensor.data, COUNT * sizeof *kept, NULL));
  check(cull_buffer_copy(context, &count, count_tensor.data, sizeof count, NULL));
  check(cull_stream_wait(context, NULL));

  cull_nms_destroy(nms);
  check(cull_buffer_destroy(context, box_tensor.data));
  check(cull_buffer_destroy(context, score_tensor.data));
  check(cull_buffer_destroy(context, kept_tensor.data));
  check(cull_buffer_destroy(context, count_tensor.data));
  return count;
}

/* NULL indices mean every box. */
static void draw_panel(FILE* svg, int left, const char* title, const int32_t* indices, int count) {
  fprintf(svg, "<g transform='translate(%d %d)'><text x='%d'>%s: %d boxes</text>\n", left, MARGIN,
          MARGIN, title, count);
  for (int i = 0; i < count; ++i) {
    const int index = indices == NULL ? i : indices[i];
    const float* box = boxes[index];
    fprintf(svg,
            "<path d='M%.0f %.0fH%.0fV%.0fH%.0fz' fill='none' stroke='%s' stroke-width='%.1f'/>\n",
            box[0], box[1], box[2], box[3], box[0], indices == NULL ? "#c2410c" : "#0369a1",
            indices == NULL ? scores[index] : 2.5);
  }
  fprintf(svg, "</g>\n");
}

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "nms.svg";
  int32_t kept[COUNT];
  DLDevice device;
  make_scene();
  cull_context* context = open_best_device(&device);
  const int32_t count = run_nms(context, device, kept);
  printf("Kept %d of %d boxes on %s.\n", count, COUNT, cull_context_name(context));
  cull_context_destroy(context);

  FILE* svg = fopen(path, "w");
  if (svg == NULL) {
    perror(path);
    return EXIT_FAILURE;
  }
  fprintf(svg,
          "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif'>"
          "<rect width='100%%' height='100%%' fill='white'/>\n",
          2 * WIDTH, HEIGHT + MARGIN);
  draw_panel(svg, 0, "Before", NULL, COUNT);
  draw_panel(svg, WIDTH, "After", kept, count);
  fprintf(svg, "</svg>\n");
  printf("Drew them in %s.\n", path);
  return fclose(svg) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

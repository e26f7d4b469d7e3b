/* Turns a made-up segmentation head into masks at a frame's size, on the GPU if there is one, and
 * draws them.
 * Usage: draw_masks [picture.svg] */
#include <cullkit/cullkit.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 360, NETWORK = 320, STRIDE = 4, CELLS = NETWORK / STRIDE };
enum { PROTOTYPES = 8, OBJECTS = 6, GUESSES = 3 * OBJECTS, MOST = 10 };

/* The network's outputs. A guess has a box, the score of its one class, and its coefficients. */
static float prototypes[PROTOTYPES][CELLS][CELLS];
static float head[4 + 1 + PROTOTYPES][GUESSES];

static float boxes[MOST][4];
static int32_t labels[HEIGHT][WIDTH];

/* In the network's pixels. The tilt is from -3 to 3. */
typedef struct {
  int x, y, half_width, half_height, tilt;
} Ellipse;

typedef struct {
  cull_context* context;
  void* stream;
  DLManagedTensor* tensors[16];
  int tensor_count;
} Device;

static void check(cull_status status) {
  if (status == CULL_OK) return;
  fprintf(stderr, "%s: %s\n", cull_status_name(status), cull_last_error());
  exit(EXIT_FAILURE);
}

/* Like a sine, from -256 to 256, with a period of 64. */
static int wave(int place) {
  const int arch = (place % 32) * (32 - place % 32);
  return place % 64 < 32 ? arch : -arch;
}

/* The first six mix into any ellipse, and the last two ripple its edge. */
static void make_prototypes(void) {
  for (int cell = 0; cell < CELLS * CELLS; ++cell) {
    const int x = cell % CELLS * STRIDE + STRIDE / 2;
    const int y = cell / CELLS * STRIDE + STRIDE / 2;
    const int values[] = {
        1, x, y, x * x, x * y, y * y, wave(x + y / 2), wave(y + (NETWORK - x) / 3)};
    for (int i = 0; i < PROTOTYPES; ++i)
      prototypes[i][cell / CELLS][cell % CELLS] = (float)values[i];
  }
}

/* Of each object there are three guesses, the later ones to its right and with lower scores. */
static void make_head(void) {
  static const Ellipse objects[OBJECTS] = {{104, 178, 34, 42, -1}, {222, 198, 44, 28, 1},
                                           {58, 128, 42, 40, 2},   {184, 140, 46, 52, -1},
                                           {296, 112, 38, 26, -2}, {36, 224, 20, 16, 0}};
  for (int guess = 0; guess < GUESSES; ++guess) {
    const Ellipse e = objects[guess % OBJECTS];
    const int64_t x = e.x + 2 * (guess / OBJECTS);
    const int64_t y = e.y;
    /* The ellipse is where xx dx^2 + xy dx dy + yy dy^2 is under the peak. */
    const int64_t xx = 16LL * e.half_height * e.half_height;
    const int64_t xy = -8LL * e.tilt * e.half_width * e.half_height;
    const int64_t yy = 16LL * e.half_width * e.half_width;
    const int64_t peak = xx * yy * (16 - e.tilt * e.tilt) / 256;
    const int64_t constant = peak - xx * x * x - xy * x * y - yy * y * y;
    const int64_t mix[] = {constant, 2 * xx * x + xy * y, 2 * yy * y + xy * x, -xx, -xy,
                           -yy,      peak / 2000,         peak / 2000};
    const int64_t box[] = {x, y, e.half_width * 9 / 4, e.half_height * 9 / 4};
    for (int i = 0; i < 4; ++i) head[i][guess] = (float)box[i];
    head[4][guess] = (float)(95 - 3 * guess) / 100;
    for (int i = 0; i < PROTOTYPES; ++i) head[5 + i][guess] = (float)mix[i] / (float)peak;
  }
}

static Device open_best_device(void) {
  Device device = {0};
  cull_context_options options;
  check(cull_context_options_init(&options, sizeof options));
  options.device_type = kDLCUDA;
  if (cull_context_create(&options, &device.context) != CULL_OK)
    check(cull_context_create(NULL, &device.context));
  check(cull_stream_create(device.context, &device.stream));
  return device;
}

static void close_device(const Device* device) {
  for (int i = 0; i < device->tensor_count; ++i) device->tensors[i]->deleter(device->tensors[i]);
  check(cull_stream_destroy(device->context, device->stream));
  cull_context_destroy(device->context);
}

/* It lasts until the device is closed. */
static const DLTensor* new_tensor(Device* device, DLDataType dtype, int ndim, int64_t* shape) {
  const DLTensor like = {.ndim = ndim, .dtype = dtype, .shape = shape};
  DLManagedTensor** tensor = &device->tensors[device->tensor_count++];
  check(cull_tensor_create(device->context, &like, tensor));
  return &(*tensor)->dl_tensor;
}

static const DLTensor* upload_pair(Device* device, const double pair[2]) {
  const DLTensor* tensor = new_tensor(device, (DLDataType){kDLFloat, 64, 1}, 2, (int64_t[]){1, 2});
  check(cull_buffer_write(device->context, tensor->data, pair, 2 * sizeof *pair, device->stream));
  return tensor;
}

static void copy(const Device* device, void* target, const void* source, size_t bytes) {
  check(cull_buffer_copy(device->context, target, source, bytes, device->stream));
}

static void queue_detect(const Device* device, const cull_detect_tensors* tensors) {
  cull_detect_options options;
  check(cull_detect_options_init(&options, sizeof options));
  options.num_classes = 1; /* the channels after it are the extras */
  cull_detect* detector = NULL;
  check(cull_detect_create(device->context, &options, &detector));
  check(cull_detect_run(detector, tensors, NULL, 0, device->stream));
  cull_detect_destroy(detector);
}

/* `found` is what cull_detect was given. Its results need not be ready. */
static void queue_masks(const Device* device, const cull_detect_tensors* found,
                        const DLTensor* prototype_tensor, const DLTensor* label_tensor) {
  cull_masks_options options;
  check(cull_masks_options_init(&options, sizeof options));
  options.height = HEIGHT;
  options.width = WIDTH;
  options.network_height = options.network_width = NETWORK;
  options.format = CULL_MASKS_LABELS;
  const cull_masks_tensors tensors = {.struct_size = sizeof tensors,
                                      .prototypes = prototype_tensor,
                                      .coefficients = found->out_extras,
                                      .boxes = found->out_boxes,
                                      .counts = found->counts,
                                      .scale = found->scale,
                                      .offset = found->offset,
                                      .out_masks = label_tensor};
  cull_masks* masks = NULL;
  check(cull_masks_create(device->context, &options, &masks));
  check(cull_masks_run(masks, &tensors, NULL, 0, device->stream));
  cull_masks_destroy(masks);
}

/* Fills the boxes and the labels, and returns how many objects there are. */
static int32_t segment(Device* device) {
  const DLDataType float32 = {kDLFloat, 32, 1};
  const DLDataType int32 = {kDLInt, 32, 1};
  double scale[2];
  double offset[2];
  double clip[2];
  check(cull_letterbox(NETWORK, NETWORK, HEIGHT, WIDTH, scale, offset, clip));

  cull_detect_tensors found = {.struct_size = sizeof found};
  found.head = new_tensor(device, float32, 3, (int64_t[]){1, 4 + 1 + PROTOTYPES, GUESSES});
  found.scale = upload_pair(device, scale);
  found.offset = upload_pair(device, offset);
  found.clip = upload_pair(device, clip);
  found.out_boxes = new_tensor(device, float32, 3, (int64_t[]){1, MOST, 4});
  found.out_extras = new_tensor(device, float32, 3, (int64_t[]){1, MOST, PROTOTYPES});
  found.counts = new_tensor(device, int32, 1, (int64_t[]){1});
  const DLTensor* prototype_tensor =
      new_tensor(device, float32, 4, (int64_t[]){1, PROTOTYPES, CELLS, CELLS});
  const DLTensor* label_tensor = new_tensor(device, int32, 3, (int64_t[]){1, HEIGHT, WIDTH});
  copy(device, found.head->data, head, sizeof head);
  copy(device, prototype_tensor->data, prototypes, sizeof prototypes);

  queue_detect(device, &found);
  queue_masks(device, &found, prototype_tensor, label_tensor);

  int32_t count = 0;
  copy(device, &count, found.counts->data, sizeof count);
  copy(device, boxes, found.out_boxes->data, sizeof boxes);
  copy(device, labels, label_tensor->data, sizeof labels);
  check(cull_stream_wait(device->context, device->stream));
  return count;
}

/* Its box, and a line for each run of its pixels. */
static void draw_object(FILE* svg, int label) {
  static const char* const colours[] = {"#0369a1", "#c2410c", "#ca8a04",
                                        "#15803d", "#7e22ce", "#be185d"};
  const float* box = boxes[label];
  fprintf(svg, "<g stroke='%s'><path d='M%.0f %.0fH%.0fV%.0fH%.0fz' stroke-width='2'/>\n",
          colours[label % 6], box[0], box[1], box[2], box[3], box[0]);
  fprintf(svg, "<path stroke-width='1.5' opacity='.7' d='");
  for (int y = 0; y < HEIGHT; ++y) {
    for (int x = 0; x < WIDTH; ++x) {
      const int start = x;
      while (x < WIDTH && labels[y][x] == label) ++x;
      if (x > start) fprintf(svg, "M%d %dh%d", start, y, x - start);
    }
  }
  fprintf(svg, "'/></g>\n");
}

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "masks.svg";
  make_prototypes();
  make_head();
  Device device = open_best_device();
  const int32_t count = segment(&device);
  int pixels = 0;
  for (int i = 0; i < HEIGHT * WIDTH; ++i) pixels += labels[i / WIDTH][i % WIDTH] >= 0;
  printf("%d masks cover %d pixels on %s.\n", count, pixels, cull_context_name(device.context));
  close_device(&device);

  FILE* svg = fopen(path, "w");
  if (svg == NULL) {
    perror(path);
    return EXIT_FAILURE;
  }
  fprintf(svg,
          "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' fill='none'>"
          "<rect width='100%%' height='100%%' fill='#f1f5f9'/>\n",
          WIDTH, HEIGHT);
  for (int label = count - 1; label >= 0; --label) draw_object(svg, label);
  fprintf(svg, "</svg>\n");
  printf("Drew them in %s.\n", path);
  return fclose(svg) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

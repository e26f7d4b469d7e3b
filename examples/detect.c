/* Turns a made-up YOLO head into detections, on the GPU if there is one, with nothing but cullkit.
 * Usage: detect */
#include <cullkit/cullkit.h>
#include <stdio.h>
#include <stdlib.h>

enum { CLASSES = 80, ANCHORS = 8400, MOST = 100 };

static float network_output[4 + CLASSES][ANCHORS];

static void check(cull_status status) {
  if (status == CULL_OK) return;
  fprintf(stderr, "%s: %s\n", cull_status_name(status), cull_last_error());
  exit(EXIT_FAILURE);
}

static void add_guess(int anchor, float x, float y, int label, float score) {
  const float box[] = {x, y, 40, 60};
  for (int i = 0; i < 4; ++i) network_output[i][anchor] = box[i];
  network_output[4 + label][anchor] = score;
}

static cull_context* open_best_device(void) {
  cull_context_options options;
  cull_context* context = NULL;
  check(cull_context_options_init(&options, sizeof options));
  options.device_type = kDLCUDA;
  if (cull_context_create(&options, &context) != CULL_OK)
    check(cull_context_create(NULL, &context));
  return context;
}

/* Of 32-bit elements. */
static DLManagedTensor* new_tensor(const cull_context* context, uint8_t code, int ndim,
                                   int64_t* shape) {
  const DLTensor like = {.ndim = ndim, .dtype = {code, 32, 1}, .shape = shape};
  DLManagedTensor* tensor = NULL;
  check(cull_tensor_create(context, &like, &tensor));
  return tensor;
}

/* head is [B, 4 + C, N]. The outputs are [B, M, 4], [B, M], [B, M] and [B]. */
static void detect(const cull_context* context, const DLTensor* head, const DLTensor* boxes,
                   const DLTensor* scores, const DLTensor* classes, const DLTensor* counts,
                   void* stream) {
  const cull_detect_tensors tensors = {.struct_size = sizeof tensors,
                                       .head = head,
                                       .out_boxes = boxes,
                                       .out_scores = scores,
                                       .out_classes = classes,
                                       .counts = counts};
  cull_detect* detector = NULL;
  check(cull_detect_create(context, NULL, &detector)); /* NULL: the default thresholds */
  check(cull_detect_run(detector, &tensors, NULL, 0, stream));
  cull_detect_destroy(detector);
}

int main(void) {
  add_guess(10, 100, 100, 3, 0.9F);
  add_guess(11, 102, 101, 3, 0.8F);
  add_guess(5000, 400, 300, 17, 0.6F);

  cull_context* context = open_best_device();
  void* stream = NULL;
  check(cull_stream_create(context, &stream));
  int64_t shape[] = {1, MOST, 4};
  DLManagedTensor* head = new_tensor(context, kDLFloat, 3, (int64_t[]){1, 4 + CLASSES, ANCHORS});
  DLManagedTensor* outputs[] = {
      new_tensor(context, kDLFloat, 3, shape), new_tensor(context, kDLFloat, 2, shape),
      new_tensor(context, kDLInt, 2, shape), new_tensor(context, kDLInt, 1, shape)};

  check(cull_buffer_copy(context, head->dl_tensor.data, network_output, sizeof network_output,
                         stream));
  detect(context, &head->dl_tensor, &outputs[0]->dl_tensor, &outputs[1]->dl_tensor,
         &outputs[2]->dl_tensor, &outputs[3]->dl_tensor, stream);

  float boxes[MOST][4];
  float scores[MOST];
  int32_t classes[MOST];
  int32_t count = 0;
  void* const targets[] = {boxes, scores, classes, &count};
  const size_t bytes[] = {sizeof boxes, sizeof scores, sizeof classes, sizeof count};
  for (int i = 0; i < 4; ++i) {
    check(cull_buffer_copy(context, targets[i], outputs[i]->dl_tensor.data, bytes[i], stream));
  }
  check(cull_stream_wait(context, stream));

  printf("%d detections on %s:\n", count, cull_context_name(context));
  for (int i = 0; i < count; ++i) {
    printf("class %d, score %.2f, from (%g, %g) to (%g, %g)\n", classes[i], scores[i], boxes[i][0],
           boxes[i][1], boxes[i][2], boxes[i][3]);
  }

  head->deleter(head);
  for (int i = 0; i < 4; ++i) outputs[i]->deleter(outputs[i]);
  check(cull_stream_destroy(context, stream));
  cull_context_destroy(context);
  return EXIT_SUCCESS;
}

/* Versions, statuses, contexts, buffers and the layout of the structs. */
#include <string.h>

#include "support/harness.h"

TEST(version_matches_the_header) {
  assert_int_equal(cull_version(),
                   CULL_VERSION_MAJOR * 10000 + CULL_VERSION_MINOR * 100 + CULL_VERSION_PATCH);
}

TEST(every_status_has_a_name) {
  for (cull_status status = CULL_OK; status <= CULL_INTERNAL_ERROR; ++status) {
    assert_memory_equal(cull_status_name(status), "CULL_", 5);
  }
  assert_string_equal(cull_status_name(-1), "unknown status");
}

#define assert_offset(type, field, offset) assert_int_equal(offsetof(type, field), offset)

/* There is no padding in which a later field could hide. */
TEST(structs_keep_their_layout) {
  assert_offset(cull_context_options, device_type, 8);
  assert_offset(cull_context_options, device_id, 12);
  assert_offset(cull_context_options, cpu_threads, 16);
  assert_int_equal(sizeof(cull_context_options), 24);

  assert_offset(cull_nms_options, iou_threshold, 8);
  assert_offset(cull_nms_options, score_threshold, 16);
  assert_offset(cull_nms_options, max_candidates, 24);
  assert_offset(cull_nms_options, max_output, 32);
  assert_offset(cull_nms_options, box_format, 40);
  assert_offset(cull_nms_options, metric, 44);
  assert_offset(cull_nms_options, iou_inclusive, 48);
  assert_offset(cull_nms_options, score_inclusive, 52);
  assert_int_equal(sizeof(cull_nms_options), 56);

  assert_offset(cull_nms_tensors, boxes, 8);
  assert_offset(cull_nms_tensors, scores, 16);
  assert_offset(cull_nms_tensors, classes, 24);
  assert_offset(cull_nms_tensors, valid_counts, 32);
  assert_offset(cull_nms_tensors, valid_mask, 40);
  assert_offset(cull_nms_tensors, indices, 48);
  assert_offset(cull_nms_tensors, counts, 56);
  assert_offset(cull_nms_tensors, suppressors, 64);
  assert_int_equal(sizeof(cull_nms_tensors), 72);

  assert_offset(cull_soft_nms_options, iou_threshold, 8);
  assert_offset(cull_soft_nms_options, sigma, 16);
  assert_offset(cull_soft_nms_options, score_threshold, 24);
  assert_offset(cull_soft_nms_options, max_output, 32);
  assert_offset(cull_soft_nms_options, decay, 40);
  assert_offset(cull_soft_nms_options, box_format, 44);
  assert_offset(cull_soft_nms_options, metric, 48);
  assert_offset(cull_soft_nms_options, score_inclusive, 52);
  assert_int_equal(sizeof(cull_soft_nms_options), 56);

  assert_offset(cull_soft_nms_tensors, boxes, 8);
  assert_offset(cull_soft_nms_tensors, scores, 16);
  assert_offset(cull_soft_nms_tensors, classes, 24);
  assert_offset(cull_soft_nms_tensors, valid_counts, 32);
  assert_offset(cull_soft_nms_tensors, valid_mask, 40);
  assert_offset(cull_soft_nms_tensors, indices, 48);
  assert_offset(cull_soft_nms_tensors, counts, 56);
  assert_offset(cull_soft_nms_tensors, out_scores, 64);
  assert_int_equal(sizeof(cull_soft_nms_tensors), 72);

  assert_offset(cull_overlap_options, box_format, 8);
  assert_offset(cull_overlap_options, metric, 12);
  assert_int_equal(sizeof(cull_overlap_options), 16);

  assert_offset(cull_overlap_tensors, boxes, 8);
  assert_offset(cull_overlap_tensors, others, 16);
  assert_offset(cull_overlap_tensors, overlaps, 24);
  assert_int_equal(sizeof(cull_overlap_tensors), 32);

  assert_offset(cull_detect_options, iou_threshold, 8);
  assert_offset(cull_detect_options, score_threshold, 16);
  assert_offset(cull_detect_options, max_candidates, 24);
  assert_offset(cull_detect_options, max_detections, 32);
  assert_offset(cull_detect_options, num_classes, 40);
  assert_offset(cull_detect_options, background_class, 48);
  assert_offset(cull_detect_options, layout, 56);
  assert_offset(cull_detect_options, box_format, 60);
  assert_offset(cull_detect_options, has_objectness, 64);
  assert_offset(cull_detect_options, sigmoid, 68);
  assert_offset(cull_detect_options, multi_label, 72);
  assert_offset(cull_detect_options, class_agnostic, 76);
  assert_offset(cull_detect_options, iou_inclusive, 80);
  assert_offset(cull_detect_options, score_inclusive, 84);
  assert_offset(cull_detect_options, metric, 88);
  assert_offset(cull_detect_options, angle_after_box, 92);
  assert_int_equal(sizeof(cull_detect_options), 96);

  assert_offset(cull_detect_tensors, head, 8);
  assert_offset(cull_detect_tensors, boxes, 16);
  assert_offset(cull_detect_tensors, scores, 24);
  assert_offset(cull_detect_tensors, class_filter, 32);
  assert_offset(cull_detect_tensors, scale, 40);
  assert_offset(cull_detect_tensors, offset, 48);
  assert_offset(cull_detect_tensors, clip, 56);
  assert_offset(cull_detect_tensors, out_boxes, 64);
  assert_offset(cull_detect_tensors, out_scores, 72);
  assert_offset(cull_detect_tensors, out_classes, 80);
  assert_offset(cull_detect_tensors, out_indices, 88);
  assert_offset(cull_detect_tensors, out_extras, 96);
  assert_offset(cull_detect_tensors, counts, 104);
  assert_int_equal(sizeof(cull_detect_tensors), 112);

  assert_offset(cull_class_nms_options, iou_threshold, 8);
  assert_offset(cull_class_nms_options, score_threshold, 16);
  assert_offset(cull_class_nms_options, max_output_per_class, 24);
  assert_offset(cull_class_nms_options, box_format, 32);
  assert_offset(cull_class_nms_options, dialect, 36);
  assert_int_equal(sizeof(cull_class_nms_options), 40);

  assert_offset(cull_class_nms_tensors, boxes, 8);
  assert_offset(cull_class_nms_tensors, scores, 16);
  assert_offset(cull_class_nms_tensors, max_output_per_class, 24);
  assert_offset(cull_class_nms_tensors, iou_threshold, 32);
  assert_offset(cull_class_nms_tensors, score_threshold, 40);
  assert_offset(cull_class_nms_tensors, selected, 48);
  assert_offset(cull_class_nms_tensors, selected_scores, 56);
  assert_offset(cull_class_nms_tensors, counts, 64);
  assert_int_equal(sizeof(cull_class_nms_tensors), 72);

  assert_offset(cull_tvm_filter_options, score_threshold, 8);
  assert_offset(cull_tvm_filter_options, id_index, 16);
  assert_offset(cull_tvm_filter_options, score_index, 20);
  assert_int_equal(sizeof(cull_tvm_filter_options), 24);

  assert_offset(cull_tvm_filter_tensors, data, 8);
  assert_offset(cull_tvm_filter_tensors, score_threshold, 16);
  assert_offset(cull_tvm_filter_tensors, out_data, 24);
  assert_offset(cull_tvm_filter_tensors, out_indices, 32);
  assert_offset(cull_tvm_filter_tensors, counts, 40);
  assert_int_equal(sizeof(cull_tvm_filter_tensors), 48);

  assert_offset(cull_tvm_nms_options, iou_threshold, 8);
  assert_offset(cull_tvm_nms_options, max_output_size, 16);
  assert_offset(cull_tvm_nms_options, top_k, 24);
  assert_offset(cull_tvm_nms_options, coord_start, 32);
  assert_offset(cull_tvm_nms_options, score_index, 40);
  assert_offset(cull_tvm_nms_options, id_index, 44);
  assert_offset(cull_tvm_nms_options, force_suppress, 48);
  assert_offset(cull_tvm_nms_options, invalid_to_bottom, 52);
  assert_int_equal(sizeof(cull_tvm_nms_options), 56);

  assert_offset(cull_tvm_nms_tensors, data, 8);
  assert_offset(cull_tvm_nms_tensors, valid_counts, 16);
  assert_offset(cull_tvm_nms_tensors, indices, 24);
  assert_offset(cull_tvm_nms_tensors, max_output_size, 32);
  assert_offset(cull_tvm_nms_tensors, iou_threshold, 40);
  assert_offset(cull_tvm_nms_tensors, out_indices, 48);
  assert_offset(cull_tvm_nms_tensors, out_data, 56);
  assert_offset(cull_tvm_nms_tensors, out_boxes, 64);
  assert_offset(cull_tvm_nms_tensors, out_scores, 72);
  assert_offset(cull_tvm_nms_tensors, out_classes, 80);
  assert_offset(cull_tvm_nms_tensors, counts, 88);
  assert_int_equal(sizeof(cull_tvm_nms_tensors), 96);

  assert_offset(cull_sort_options, k, 8);
  assert_offset(cull_sort_options, axis, 16);
  assert_offset(cull_sort_options, descending, 20);
  assert_int_equal(sizeof(cull_sort_options), 24);

  assert_offset(cull_sort_tensors, input, 8);
  assert_offset(cull_sort_tensors, valid_counts, 16);
  assert_offset(cull_sort_tensors, values, 24);
  assert_offset(cull_sort_tensors, indices, 32);
  assert_int_equal(sizeof(cull_sort_tensors), 40);

  assert_offset(cull_pool_options, kernel, 8);
  assert_offset(cull_pool_options, stride, 32);
  assert_offset(cull_pool_options, dilation, 56);
  assert_offset(cull_pool_options, pad_begin, 80);
  assert_offset(cull_pool_options, pad_end, 104);
  assert_offset(cull_pool_options, output_size, 128);
  assert_offset(cull_pool_options, divisor, 152);
  assert_offset(cull_pool_options, spatial_axes, 160);
  assert_offset(cull_pool_options, reduction, 164);
  assert_offset(cull_pool_options, adaptive, 168);
  assert_offset(cull_pool_options, auto_pad, 172);
  assert_offset(cull_pool_options, ceil_mode, 176);
  assert_offset(cull_pool_options, count_include_pad, 180);
  assert_offset(cull_pool_options, index_scope, 184);
  assert_offset(cull_pool_options, column_major_indices, 188);
  assert_int_equal(sizeof(cull_pool_options), 192);

  assert_offset(cull_pool_tensors, input, 8);
  assert_offset(cull_pool_tensors, output, 16);
  assert_offset(cull_pool_tensors, indices, 24);
  assert_int_equal(sizeof(cull_pool_tensors), 32);

  assert_offset(cull_pool_backward_tensors, grad_output, 8);
  assert_offset(cull_pool_backward_tensors, indices, 16);
  assert_offset(cull_pool_backward_tensors, grad_input, 24);
  assert_int_equal(sizeof(cull_pool_backward_tensors), 32);

  assert_offset(cull_unpool_options, output_size, 8);
  assert_int_equal(sizeof(cull_unpool_options), 32);

  assert_offset(cull_unpool_tensors, input, 8);
  assert_offset(cull_unpool_tensors, indices, 16);
  assert_offset(cull_unpool_tensors, output, 24);
  assert_int_equal(sizeof(cull_unpool_tensors), 32);
}

TEST(bad_contexts_are_refused) {
  cull_context_options options;
  cull_context* made = context;
  assert_ok(cull_context_options_init(&options, sizeof options));
  options.device_type = kDLVulkan;
  assert_status(cull_context_create(&options, &made), CULL_INVALID_ARGUMENT, "device_type");
  assert_null(made);
  options.device_type = kDLCUDA;
  options.device_id = 4096;
  assert_status(cull_context_create(&options, &made), CULL_NO_DEVICE, "");
  options.cpu_threads = -1;
  assert_status(cull_context_create(&options, &made), CULL_INVALID_ARGUMENT, "cpu_threads");
  assert_status(cull_context_create(NULL, NULL), CULL_INVALID_ARGUMENT, "context");
}

TEST(no_gpu_comes_with_a_reason) {
  int32_t count = -1;
  const cull_status status = cull_cuda_device_count(&count);
  assert_int_equal(status, count > 0 ? CULL_OK : CULL_NO_DEVICE);
  assert_true(count > 0 || (count == 0 && strlen(cull_last_error()) > 0));
}

TEST(error_text_outlasts_a_success) {
  assert_status(cull_stream_wait(NULL, NULL), CULL_INVALID_ARGUMENT, "context");
  assert_ok(cull_stream_wait(context, stream));
  assert_string_equal(cull_last_error(), "context: expected a pointer, got NULL");
}

TEST(buffers_carry_bytes_there_and_back) {
  for (int32_t memory = CULL_MEMORY_DEVICE; memory <= CULL_MEMORY_PINNED; ++memory) {
    const char sent[] = "boxes";
    char received[sizeof sent] = "";
    void* buffer = NULL;
    assert_ok(cull_buffer_create(context, memory, sizeof sent, &buffer));
    assert_int_equal((uintptr_t)buffer % 256, 0);
    assert_ok(cull_buffer_copy(context, buffer, sent, sizeof sent, stream));
    assert_ok(cull_buffer_copy(context, received, buffer, sizeof sent, stream));
    assert_ok(cull_stream_wait(context, stream));
    assert_string_equal(received, sent);
    assert_ok(cull_buffer_destroy(context, buffer));
  }
}

TEST(bad_buffers_are_refused) {
  void* buffer = context;
  assert_status(cull_buffer_create(context, CULL_MEMORY_DEVICE, (size_t)1 << 60, &buffer),
                CULL_OUT_OF_MEMORY, "");
  assert_null(buffer);
  assert_status(cull_buffer_create(context, 9, 1, &buffer), CULL_INVALID_ARGUMENT, "memory");
  assert_status(cull_buffer_copy(context, NULL, "a", 1, stream), CULL_INVALID_ARGUMENT, "target");
  assert_ok(cull_buffer_destroy(context, NULL));
}

TEST(a_managed_tensor_outlives_its_context) {
  const cull_context_options options = {sizeof options, (int32_t)device.device_type, 0, 0};
  cull_context* own = NULL;
  int64_t shape[] = {2, 3, 4};
  DLTensor like = {.ndim = 3, .dtype = {kDLInt, 16, 1}, .shape = shape};
  DLManagedTensor* tensor = NULL;
  assert_ok(cull_context_create(&options, &own));
  assert_ok(cull_tensor_create(own, &like, &tensor));
  cull_context_destroy(own);
  const DLTensor* made = &tensor->dl_tensor;
  assert_int_equal(made->device.device_type, device.device_type);
  assert_memory_equal(made->shape, shape, sizeof shape);
  assert_memory_equal(made->strides, ((int64_t[]){12, 4, 1}), sizeof shape);
  const int16_t sent[24] = {[23] = 7};
  int16_t received[24] = {0};
  assert_ok(cull_buffer_copy(context, made->data, sent, sizeof sent, stream));
  assert_ok(cull_buffer_copy(context, received, made->data, sizeof sent, stream));
  assert_ok(cull_stream_wait(context, stream));
  assert_int_equal(received[23], 7);
  tensor->deleter(tensor);

  shape[0] = INT64_MAX / 2;
  assert_status(cull_tensor_create(context, &like, &tensor), CULL_UNSUPPORTED, "2^63 bytes");
  assert_null(tensor);
  like.dtype.lanes = 2;
  assert_status(cull_tensor_create(context, &like, &tensor), CULL_INVALID_DTYPE, "like");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(version_matches_the_header),
      cmocka_unit_test(every_status_has_a_name),
      cmocka_unit_test(structs_keep_their_layout),
      cmocka_unit_test(bad_contexts_are_refused),
      cmocka_unit_test(no_gpu_comes_with_a_reason),
      cmocka_unit_test(error_text_outlasts_a_success),
      cmocka_unit_test(buffers_carry_bytes_there_and_back),
      cmocka_unit_test(bad_buffers_are_refused),
      cmocka_unit_test(a_managed_tensor_outlives_its_context),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}

/* Code generated from cullkit.h by ./dev generate. DO NOT EDIT. */
/* clang-format off */
OPERATOR(nms)
static const Option nms_options[] = {
  OPTION(nms, iou_threshold, DOUBLE_OPTION),
  OPTION(nms, score_threshold, DOUBLE_OPTION),
  OPTION(nms, max_candidates, INT64_OPTION),
  OPTION(nms, max_output, INT64_OPTION),
  OPTION(nms, box_format, INT32_OPTION),
  OPTION(nms, metric, INT32_OPTION),
  OPTION(nms, iou_inclusive, INT32_OPTION),
  OPTION(nms, score_inclusive, INT32_OPTION),
  OPTION(nms, suppression, INT64_OPTION),
};
OPERATOR(soft_nms)
static const Option soft_nms_options[] = {
  OPTION(soft_nms, iou_threshold, DOUBLE_OPTION),
  OPTION(soft_nms, sigma, DOUBLE_OPTION),
  OPTION(soft_nms, score_threshold, DOUBLE_OPTION),
  OPTION(soft_nms, max_output, INT64_OPTION),
  OPTION(soft_nms, decay, INT32_OPTION),
  OPTION(soft_nms, box_format, INT32_OPTION),
  OPTION(soft_nms, metric, INT32_OPTION),
  OPTION(soft_nms, score_inclusive, INT32_OPTION),
};
OPERATOR(overlap)
static const Option overlap_options[] = {
  OPTION(overlap, box_format, INT32_OPTION),
  OPTION(overlap, metric, INT32_OPTION),
};
OPERATOR(detect)
static const Option detect_options[] = {
  OPTION(detect, iou_threshold, DOUBLE_OPTION),
  OPTION(detect, score_threshold, DOUBLE_OPTION),
  OPTION(detect, max_candidates, INT64_OPTION),
  OPTION(detect, max_detections, INT64_OPTION),
  OPTION(detect, num_classes, INT64_OPTION),
  OPTION(detect, background_class, INT64_OPTION),
  OPTION(detect, layout, INT32_OPTION),
  OPTION(detect, box_format, INT32_OPTION),
  OPTION(detect, has_objectness, INT32_OPTION),
  OPTION(detect, sigmoid, INT32_OPTION),
  OPTION(detect, multi_label, INT32_OPTION),
  OPTION(detect, class_agnostic, INT32_OPTION),
  OPTION(detect, iou_inclusive, INT32_OPTION),
  OPTION(detect, score_inclusive, INT32_OPTION),
  OPTION(detect, metric, INT32_OPTION),
  OPTION(detect, angle_after_box, INT32_OPTION),
  OPTION(detect, suppression, INT32_OPTION),
  OPTION(detect, within_levels, INT32_OPTION),
  OPTION(detect, clip_first, INT32_OPTION),
  OPTION(detect, softmax, INT32_OPTION),
  OPTION(detect, background_is_last, INT32_OPTION),
  OPTION(detect, finite_only, INT32_OPTION),
  OPTION(detect, min_size, DOUBLE_OPTION),
  OPTION(detect, max_per_level, INT64_OPTION),
  OPTION(detect, max_per_class, INT64_OPTION),
  OPTION(detect, caps_first, INT32_OPTION),
  OPTION(detect, decode, INT32_OPTION),
  OPTION(detect, strides, DOUBLE_OPTION),
  OPTION(detect, network_height, INT64_OPTION),
  OPTION(detect, network_width, INT64_OPTION),
  OPTION(detect, delta_weights, DOUBLE_OPTION),
  OPTION(detect, bins, INT32_OPTION),
  OPTION(detect, anchors_last, INT32_OPTION),
  OPTION(detect, angle_coding, INT32_OPTION),
  OPTION(detect, keypoint_coding, INT32_OPTION),
  OPTION(detect, keypoint_count, INT32_OPTION),
  OPTION(detect, keypoint_size, INT32_OPTION),
  OPTION(detect, quantization_scales, DOUBLE_OPTION),
  OPTION(detect, zero_points, INT32_OPTION),
};
OPERATOR(peaks)
static const Option peaks_options[] = {
  OPTION(peaks, score_threshold, DOUBLE_OPTION),
  OPTION(peaks, k, INT64_OPTION),
  OPTION(peaks, kernel, INT64_OPTION),
};
OPERATOR(class_nms)
static const Option class_nms_options[] = {
  OPTION(class_nms, iou_threshold, DOUBLE_OPTION),
  OPTION(class_nms, score_threshold, DOUBLE_OPTION),
  OPTION(class_nms, max_output_per_class, INT64_OPTION),
  OPTION(class_nms, box_format, INT32_OPTION),
  OPTION(class_nms, dialect, INT32_OPTION),
  OPTION(class_nms, skip_padding, INT64_OPTION),
};
OPERATOR(tvm_filter)
static const Option tvm_filter_options[] = {
  OPTION(tvm_filter, score_threshold, DOUBLE_OPTION),
  OPTION(tvm_filter, id_index, INT32_OPTION),
  OPTION(tvm_filter, score_index, INT32_OPTION),
};
OPERATOR(tvm_nms)
static const Option tvm_nms_options[] = {
  OPTION(tvm_nms, iou_threshold, DOUBLE_OPTION),
  OPTION(tvm_nms, max_output_size, INT64_OPTION),
  OPTION(tvm_nms, top_k, INT64_OPTION),
  OPTION(tvm_nms, coord_start, INT64_OPTION),
  OPTION(tvm_nms, score_index, INT32_OPTION),
  OPTION(tvm_nms, id_index, INT32_OPTION),
  OPTION(tvm_nms, force_suppress, INT32_OPTION),
  OPTION(tvm_nms, invalid_to_bottom, INT32_OPTION),
  OPTION(tvm_nms, soft_nms_sigma, DOUBLE_OPTION),
  OPTION(tvm_nms, score_threshold, DOUBLE_OPTION),
};
OPERATOR(sort)
static const Option sort_options[] = {
  OPTION(sort, k, INT64_OPTION),
  OPTION(sort, axis, INT32_OPTION),
  OPTION(sort, descending, INT32_OPTION),
};
OPERATOR(pool)
static const Option pool_options[] = {
  OPTION(pool, kernel, INT64_OPTION),
  OPTION(pool, stride, INT64_OPTION),
  OPTION(pool, dilation, INT64_OPTION),
  OPTION(pool, pad_begin, INT64_OPTION),
  OPTION(pool, pad_end, INT64_OPTION),
  OPTION(pool, output_size, INT64_OPTION),
  OPTION(pool, divisor, INT64_OPTION),
  OPTION(pool, spatial_axes, INT32_OPTION),
  OPTION(pool, reduction, INT32_OPTION),
  OPTION(pool, adaptive, INT32_OPTION),
  OPTION(pool, auto_pad, INT32_OPTION),
  OPTION(pool, ceil_mode, INT32_OPTION),
  OPTION(pool, count_include_pad, INT32_OPTION),
  OPTION(pool, index_scope, INT32_OPTION),
  OPTION(pool, column_major_indices, INT32_OPTION),
};
OPERATOR(unpool)
static const Option unpool_options[] = {
  OPTION(unpool, output_size, INT64_OPTION),
};
OPERATOR(onnx_unpool)
static const Option onnx_unpool_options[] = {
  OPTION(onnx_unpool, kernel, INT64_OPTION),
  OPTION(onnx_unpool, stride, INT64_OPTION),
  OPTION(onnx_unpool, pad_begin, INT64_OPTION),
  OPTION(onnx_unpool, pad_end, INT64_OPTION),
  OPTION(onnx_unpool, output_size, INT64_OPTION),
  OPTION(onnx_unpool, spatial_axes, INT32_OPTION),
  OPTION(onnx_unpool, indices_in_output, INT32_OPTION),
};
OPERATOR(masks)
static const Option masks_options[] = {
  OPTION(masks, threshold, DOUBLE_OPTION),
  OPTION(masks, height, INT64_OPTION),
  OPTION(masks, width, INT64_OPTION),
  OPTION(masks, network_height, INT64_OPTION),
  OPTION(masks, network_width, INT64_OPTION),
  OPTION(masks, format, INT64_OPTION),
};
OPERATOR(paste)
static const Option paste_options[] = {
  OPTION(paste, threshold, DOUBLE_OPTION),
  OPTION(paste, height, INT64_OPTION),
  OPTION(paste, width, INT64_OPTION),
  OPTION(paste, format, INT64_OPTION),
};
OPERATOR(roi_align)
static const Option roi_align_options[] = {
  OPTION(roi_align, output_height, INT64_OPTION),
  OPTION(roi_align, output_width, INT64_OPTION),
  OPTION(roi_align, sampling_ratio, INT64_OPTION),
  OPTION(roi_align, spatial_scales, DOUBLE_OPTION),
  OPTION(roi_align, canonical_size, DOUBLE_OPTION),
  OPTION(roi_align, canonical_level, INT64_OPTION),
  OPTION(roi_align, aligned, INT32_OPTION),
  OPTION(roi_align, reduction, INT32_OPTION),
};
PASS(nms)
static const Slot nms_slots[] = {
  {"boxes", .is_output = 0, .is_optional = 0},
  {"scores", .is_output = 0, .is_optional = 0},
  {"classes", .is_output = 0, .is_optional = 1},
  {"valid_counts", .is_output = 0, .is_optional = 1},
  {"valid_mask", .is_output = 0, .is_optional = 1},
  {"indices", .is_output = 1, .is_optional = 0},
  {"counts", .is_output = 1, .is_optional = 0},
  {"suppressors", .is_output = 1, .is_optional = 1},
};
PASS(soft_nms)
static const Slot soft_nms_slots[] = {
  {"boxes", .is_output = 0, .is_optional = 0},
  {"scores", .is_output = 0, .is_optional = 0},
  {"classes", .is_output = 0, .is_optional = 1},
  {"valid_counts", .is_output = 0, .is_optional = 1},
  {"valid_mask", .is_output = 0, .is_optional = 1},
  {"indices", .is_output = 1, .is_optional = 0},
  {"counts", .is_output = 1, .is_optional = 0},
  {"out_scores", .is_output = 1, .is_optional = 1},
};
PASS(overlap)
static const Slot overlap_slots[] = {
  {"boxes", .is_output = 0, .is_optional = 0},
  {"others", .is_output = 0, .is_optional = 0},
  {"overlaps", .is_output = 1, .is_optional = 0},
};
PASS(detect)
static const Slot detect_slots[] = {
  {"head", .is_output = 0, .is_optional = 1},
  {"boxes", .is_output = 0, .is_optional = 1},
  {"scores", .is_output = 0, .is_optional = 1},
  {"class_filter", .is_output = 0, .is_optional = 1},
  {"scale", .is_output = 0, .is_optional = 1},
  {"offset", .is_output = 0, .is_optional = 1},
  {"clip", .is_output = 0, .is_optional = 1},
  {"out_boxes", .is_output = 1, .is_optional = 1},
  {"out_scores", .is_output = 1, .is_optional = 1},
  {"out_classes", .is_output = 1, .is_optional = 1},
  {"out_indices", .is_output = 1, .is_optional = 1},
  {"out_extras", .is_output = 1, .is_optional = 1},
  {"counts", .is_output = 1, .is_optional = 0},
  {"levels[0]", .is_output = 0, .is_optional = 1},
  {"levels[1]", .is_output = 0, .is_optional = 1},
  {"levels[2]", .is_output = 0, .is_optional = 1},
  {"levels[3]", .is_output = 0, .is_optional = 1},
  {"levels[4]", .is_output = 0, .is_optional = 1},
  {"levels[5]", .is_output = 0, .is_optional = 1},
  {"levels[6]", .is_output = 0, .is_optional = 1},
  {"levels[7]", .is_output = 0, .is_optional = 1},
  {"box_levels[0]", .is_output = 0, .is_optional = 1},
  {"box_levels[1]", .is_output = 0, .is_optional = 1},
  {"box_levels[2]", .is_output = 0, .is_optional = 1},
  {"box_levels[3]", .is_output = 0, .is_optional = 1},
  {"box_levels[4]", .is_output = 0, .is_optional = 1},
  {"box_levels[5]", .is_output = 0, .is_optional = 1},
  {"box_levels[6]", .is_output = 0, .is_optional = 1},
  {"box_levels[7]", .is_output = 0, .is_optional = 1},
  {"objectness[0]", .is_output = 0, .is_optional = 1},
  {"objectness[1]", .is_output = 0, .is_optional = 1},
  {"objectness[2]", .is_output = 0, .is_optional = 1},
  {"objectness[3]", .is_output = 0, .is_optional = 1},
  {"objectness[4]", .is_output = 0, .is_optional = 1},
  {"objectness[5]", .is_output = 0, .is_optional = 1},
  {"objectness[6]", .is_output = 0, .is_optional = 1},
  {"objectness[7]", .is_output = 0, .is_optional = 1},
  {"extras[0]", .is_output = 0, .is_optional = 1},
  {"extras[1]", .is_output = 0, .is_optional = 1},
  {"extras[2]", .is_output = 0, .is_optional = 1},
  {"extras[3]", .is_output = 0, .is_optional = 1},
  {"extras[4]", .is_output = 0, .is_optional = 1},
  {"extras[5]", .is_output = 0, .is_optional = 1},
  {"extras[6]", .is_output = 0, .is_optional = 1},
  {"extras[7]", .is_output = 0, .is_optional = 1},
  {"anchors", .is_output = 0, .is_optional = 1},
  {"score_thresholds", .is_output = 0, .is_optional = 1},
  {"out_keypoints", .is_output = 1, .is_optional = 1},
};
PASS(peaks)
static const Slot peaks_slots[] = {
  {"heat", .is_output = 0, .is_optional = 0},
  {"out_scores", .is_output = 1, .is_optional = 1},
  {"indices", .is_output = 1, .is_optional = 0},
  {"counts", .is_output = 1, .is_optional = 0},
};
PASS(class_nms)
static const Slot class_nms_slots[] = {
  {"boxes", .is_output = 0, .is_optional = 0},
  {"scores", .is_output = 0, .is_optional = 0},
  {"max_output_per_class", .is_output = 0, .is_optional = 1},
  {"iou_threshold", .is_output = 0, .is_optional = 1},
  {"score_threshold", .is_output = 0, .is_optional = 1},
  {"selected", .is_output = 1, .is_optional = 0},
  {"selected_scores", .is_output = 1, .is_optional = 1},
  {"counts", .is_output = 1, .is_optional = 0},
};
PASS(tvm_filter)
static const Slot tvm_filter_slots[] = {
  {"data", .is_output = 0, .is_optional = 0},
  {"score_threshold", .is_output = 0, .is_optional = 1},
  {"out_data", .is_output = 1, .is_optional = 1},
  {"out_indices", .is_output = 1, .is_optional = 1},
  {"counts", .is_output = 1, .is_optional = 0},
};
PASS(tvm_nms)
static const Slot tvm_nms_slots[] = {
  {"data", .is_output = 0, .is_optional = 0},
  {"valid_counts", .is_output = 0, .is_optional = 1},
  {"indices", .is_output = 0, .is_optional = 1},
  {"max_output_size", .is_output = 0, .is_optional = 1},
  {"iou_threshold", .is_output = 0, .is_optional = 1},
  {"out_indices", .is_output = 1, .is_optional = 1},
  {"out_data", .is_output = 1, .is_optional = 1},
  {"out_boxes", .is_output = 1, .is_optional = 1},
  {"out_scores", .is_output = 1, .is_optional = 1},
  {"out_classes", .is_output = 1, .is_optional = 1},
  {"counts", .is_output = 1, .is_optional = 0},
};
PASS(sort)
static const Slot sort_slots[] = {
  {"input", .is_output = 0, .is_optional = 0},
  {"valid_counts", .is_output = 0, .is_optional = 1},
  {"values", .is_output = 1, .is_optional = 1},
  {"indices", .is_output = 1, .is_optional = 1},
};
PASS(pool)
static const Slot pool_slots[] = {
  {"input", .is_output = 0, .is_optional = 0},
  {"output", .is_output = 1, .is_optional = 0},
  {"indices", .is_output = 1, .is_optional = 1},
};
PASS(pool_backward)
static const Slot pool_backward_slots[] = {
  {"grad_output", .is_output = 0, .is_optional = 0},
  {"indices", .is_output = 0, .is_optional = 1},
  {"grad_input", .is_output = 1, .is_optional = 0},
};
PASS(unpool)
static const Slot unpool_slots[] = {
  {"input", .is_output = 0, .is_optional = 0},
  {"indices", .is_output = 0, .is_optional = 0},
  {"output", .is_output = 1, .is_optional = 0},
};
PASS(unpool_backward)
static const Slot unpool_backward_slots[] = {
  {"grad_output", .is_output = 0, .is_optional = 0},
  {"indices", .is_output = 0, .is_optional = 1},
  {"grad_input", .is_output = 1, .is_optional = 0},
};
PASS(onnx_unpool)
static const Slot onnx_unpool_slots[] = {
  {"input", .is_output = 0, .is_optional = 0},
  {"indices", .is_output = 0, .is_optional = 0},
  {"output", .is_output = 1, .is_optional = 0},
};
PASS(masks)
static const Slot masks_slots[] = {
  {"prototypes", .is_output = 0, .is_optional = 0},
  {"coefficients", .is_output = 0, .is_optional = 0},
  {"boxes", .is_output = 0, .is_optional = 0},
  {"counts", .is_output = 0, .is_optional = 1},
  {"scale", .is_output = 0, .is_optional = 1},
  {"offset", .is_output = 0, .is_optional = 1},
  {"clip", .is_output = 0, .is_optional = 1},
  {"out_masks", .is_output = 1, .is_optional = 0},
};
PASS(paste)
static const Slot paste_slots[] = {
  {"masks", .is_output = 0, .is_optional = 0},
  {"boxes", .is_output = 0, .is_optional = 0},
  {"counts", .is_output = 0, .is_optional = 1},
  {"out_masks", .is_output = 1, .is_optional = 0},
};
PASS(roi_align)
static const Slot roi_align_slots[] = {
  {"input", .is_output = 0, .is_optional = 1},
  {"levels[0]", .is_output = 0, .is_optional = 1},
  {"levels[1]", .is_output = 0, .is_optional = 1},
  {"levels[2]", .is_output = 0, .is_optional = 1},
  {"levels[3]", .is_output = 0, .is_optional = 1},
  {"levels[4]", .is_output = 0, .is_optional = 1},
  {"levels[5]", .is_output = 0, .is_optional = 1},
  {"levels[6]", .is_output = 0, .is_optional = 1},
  {"levels[7]", .is_output = 0, .is_optional = 1},
  {"rois", .is_output = 0, .is_optional = 0},
  {"batch_indices", .is_output = 0, .is_optional = 1},
  {"image_ends", .is_output = 0, .is_optional = 1},
  {"counts", .is_output = 0, .is_optional = 1},
  {"output", .is_output = 1, .is_optional = 0},
};
PASS(roi_align_backward)
static const Slot roi_align_backward_slots[] = {
  {"grad_output", .is_output = 0, .is_optional = 0},
  {"rois", .is_output = 0, .is_optional = 0},
  {"batch_indices", .is_output = 0, .is_optional = 1},
  {"image_ends", .is_output = 0, .is_optional = 1},
  {"counts", .is_output = 0, .is_optional = 1},
  {"grad_input", .is_output = 1, .is_optional = 1},
  {"grad_levels[0]", .is_output = 1, .is_optional = 1},
  {"grad_levels[1]", .is_output = 1, .is_optional = 1},
  {"grad_levels[2]", .is_output = 1, .is_optional = 1},
  {"grad_levels[3]", .is_output = 1, .is_optional = 1},
  {"grad_levels[4]", .is_output = 1, .is_optional = 1},
  {"grad_levels[5]", .is_output = 1, .is_optional = 1},
  {"grad_levels[6]", .is_output = 1, .is_optional = 1},
  {"grad_levels[7]", .is_output = 1, .is_optional = 1},
};
const Operator OPERATORS[] = {
  ENTRY(nms, nms, nms_output_shape),
  ENTRY(soft_nms, soft_nms, soft_nms_output_shape),
  ENTRY(overlap, overlap, overlap_output_shape),
  ENTRY(detect, detect, detect_output_shape),
  ENTRY(peaks, peaks, peaks_output_shape),
  ENTRY(class_nms, class_nms, class_nms_output_shape),
  ENTRY(tvm_filter, tvm_filter, tvm_filter_output_shape),
  ENTRY(tvm_nms, tvm_nms, tvm_nms_output_shape),
  ENTRY(sort, sort, sort_output_shape),
  ENTRY(pool, pool, pool_output_shape),
  ENTRY(pool_backward, pool, NULL),
  ENTRY(unpool, unpool, unpool_output_shape),
  ENTRY(unpool_backward, unpool, NULL),
  ENTRY(onnx_unpool, onnx_unpool, onnx_unpool_output_shape),
  ENTRY(masks, masks, masks_output_shape),
  ENTRY(paste, paste, paste_output_shape),
  ENTRY(roi_align, roi_align, roi_align_output_shape),
  ENTRY(roi_align_backward, roi_align, NULL),
};
static const Constant CONSTANTS[] = {
  {"CULL_VERSION_MAJOR", CULL_VERSION_MAJOR},
  {"CULL_VERSION_MINOR", CULL_VERSION_MINOR},
  {"CULL_VERSION_PATCH", CULL_VERSION_PATCH},
  {"CULL_OK", CULL_OK},
  {"CULL_INVALID_ARGUMENT", CULL_INVALID_ARGUMENT},
  {"CULL_INVALID_DTYPE", CULL_INVALID_DTYPE},
  {"CULL_UNSUPPORTED", CULL_UNSUPPORTED},
  {"CULL_WORKSPACE_TOO_SMALL", CULL_WORKSPACE_TOO_SMALL},
  {"CULL_OUT_OF_MEMORY", CULL_OUT_OF_MEMORY},
  {"CULL_NO_DEVICE", CULL_NO_DEVICE},
  {"CULL_CUDA_ERROR", CULL_CUDA_ERROR},
  {"CULL_INTERNAL_ERROR", CULL_INTERNAL_ERROR},
  {"CULL_NO_LIMIT", CULL_NO_LIMIT},
  {"CULL_MAX_AXES", CULL_MAX_AXES},
  {"CULL_DL_BOOL", CULL_DL_BOOL},
  {"CULL_DL_FLOAT8_E4M3FN", CULL_DL_FLOAT8_E4M3FN},
  {"CULL_DL_FLOAT8_E5M2", CULL_DL_FLOAT8_E5M2},
  {"CULL_MEMORY_DEVICE", CULL_MEMORY_DEVICE},
  {"CULL_MEMORY_PINNED", CULL_MEMORY_PINNED},
  {"CULL_BOX_XYXY", CULL_BOX_XYXY},
  {"CULL_BOX_XYWH", CULL_BOX_XYWH},
  {"CULL_BOX_CXCYWH", CULL_BOX_CXCYWH},
  {"CULL_BOX_CXCYWHR", CULL_BOX_CXCYWHR},
  {"CULL_BOX_XYZXYZ", CULL_BOX_XYZXYZ},
  {"CULL_BOX_LIDAR", CULL_BOX_LIDAR},
  {"CULL_METRIC_IOU", CULL_METRIC_IOU},
  {"CULL_METRIC_IOS", CULL_METRIC_IOS},
  {"CULL_METRIC_DIOU", CULL_METRIC_DIOU},
  {"CULL_METRIC_PROBIOU", CULL_METRIC_PROBIOU},
  {"CULL_SUPPRESSION_GREEDY", CULL_SUPPRESSION_GREEDY},
  {"CULL_SUPPRESSION_FAST", CULL_SUPPRESSION_FAST},
  {"CULL_SUPPRESSION_NONE", CULL_SUPPRESSION_NONE},
  {"CULL_DECAY_GAUSSIAN", CULL_DECAY_GAUSSIAN},
  {"CULL_DECAY_LINEAR", CULL_DECAY_LINEAR},
  {"CULL_CHANNELS_FIRST", CULL_CHANNELS_FIRST},
  {"CULL_CHANNELS_LAST", CULL_CHANNELS_LAST},
  {"CULL_MAX_LEVELS", CULL_MAX_LEVELS},
  {"CULL_MAX_HEAD_ARRAYS", CULL_MAX_HEAD_ARRAYS},
  {"CULL_DECODE_PLAIN", CULL_DECODE_PLAIN},
  {"CULL_DECODE_DISTANCES", CULL_DECODE_DISTANCES},
  {"CULL_DECODE_GRID", CULL_DECODE_GRID},
  {"CULL_DECODE_ANCHORS", CULL_DECODE_ANCHORS},
  {"CULL_DECODE_DELTAS", CULL_DECODE_DELTAS},
  {"CULL_DECODE_ROWS", CULL_DECODE_ROWS},
  {"CULL_DECODE_ROTATED_ROWS", CULL_DECODE_ROTATED_ROWS},
  {"CULL_ANGLE_RADIANS", CULL_ANGLE_RADIANS},
  {"CULL_ANGLE_YOLOV8", CULL_ANGLE_YOLOV8},
  {"CULL_KEYPOINTS_PIXELS", CULL_KEYPOINTS_PIXELS},
  {"CULL_KEYPOINTS_YOLOV8", CULL_KEYPOINTS_YOLOV8},
  {"CULL_KEYPOINTS_YOLO26", CULL_KEYPOINTS_YOLO26},
  {"CULL_DIALECT_ONNX", CULL_DIALECT_ONNX},
  {"CULL_DIALECT_TVM", CULL_DIALECT_TVM},
  {"CULL_POOL_MAX", CULL_POOL_MAX},
  {"CULL_POOL_AVERAGE", CULL_POOL_AVERAGE},
  {"CULL_PAD_EXPLICIT", CULL_PAD_EXPLICIT},
  {"CULL_PAD_SAME_UPPER", CULL_PAD_SAME_UPPER},
  {"CULL_PAD_SAME_LOWER", CULL_PAD_SAME_LOWER},
  {"CULL_PAD_VALID", CULL_PAD_VALID},
  {"CULL_INDEX_IN_PLANE", CULL_INDEX_IN_PLANE},
  {"CULL_INDEX_IN_TENSOR", CULL_INDEX_IN_TENSOR},
  {"CULL_MASKS_DENSE", CULL_MASKS_DENSE},
  {"CULL_MASKS_BITS", CULL_MASKS_BITS},
  {"CULL_MASKS_LABELS", CULL_MASKS_LABELS},
};

// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.
// The options of cullkit.h, which says what each means. All start at their defaults.
// clang-format off
#pragma once

#include "fields.hpp"

namespace cullkit {

struct ContextOptions {
 private:
  static const cull_context_options& defaults() {
    return detail::defaults(cull_context_options_init);
  }

 public:
  DLDeviceType device_type = static_cast<DLDeviceType>(defaults().device_type);
  int32_t device_id = defaults().device_id;
  int64_t cpu_threads = defaults().cpu_threads;
};

template <>
struct detail::Fields<ContextOptions> {
  using Raw = cull_context_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("device_type", &ContextOptions::device_type, &Raw::device_type);
    visit("device_id", &ContextOptions::device_id, &Raw::device_id);
    visit("cpu_threads", &ContextOptions::cpu_threads, &Raw::cpu_threads);
  }
};

struct NmsOptions {
 private:
  static const cull_nms_options& defaults() {
    return detail::defaults(cull_nms_options_init);
  }

 public:
  double iou_threshold = defaults().iou_threshold;
  double score_threshold = defaults().score_threshold;
  int64_t max_candidates = defaults().max_candidates;
  int64_t max_output = defaults().max_output;
  BoxFormat box_format = static_cast<BoxFormat>(defaults().box_format);
  Metric metric = static_cast<Metric>(defaults().metric);
  bool iou_inclusive = static_cast<bool>(defaults().iou_inclusive);
  bool score_inclusive = static_cast<bool>(defaults().score_inclusive);
  Suppression suppression = static_cast<Suppression>(defaults().suppression);
};

template <>
struct detail::Fields<NmsOptions> {
  using Raw = cull_nms_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("iou_threshold", &NmsOptions::iou_threshold, &Raw::iou_threshold);
    visit("score_threshold", &NmsOptions::score_threshold, &Raw::score_threshold);
    visit("max_candidates", &NmsOptions::max_candidates, &Raw::max_candidates);
    visit("max_output", &NmsOptions::max_output, &Raw::max_output);
    visit("box_format", &NmsOptions::box_format, &Raw::box_format);
    visit("metric", &NmsOptions::metric, &Raw::metric);
    visit("iou_inclusive", &NmsOptions::iou_inclusive, &Raw::iou_inclusive);
    visit("score_inclusive", &NmsOptions::score_inclusive, &Raw::score_inclusive);
    visit("suppression", &NmsOptions::suppression, &Raw::suppression);
  }
};

struct SoftNmsOptions {
 private:
  static const cull_soft_nms_options& defaults() {
    return detail::defaults(cull_soft_nms_options_init);
  }

 public:
  double iou_threshold = defaults().iou_threshold;
  double sigma = defaults().sigma;
  double score_threshold = defaults().score_threshold;
  int64_t max_output = defaults().max_output;
  Decay decay = static_cast<Decay>(defaults().decay);
  BoxFormat box_format = static_cast<BoxFormat>(defaults().box_format);
  Metric metric = static_cast<Metric>(defaults().metric);
  bool score_inclusive = static_cast<bool>(defaults().score_inclusive);
};

template <>
struct detail::Fields<SoftNmsOptions> {
  using Raw = cull_soft_nms_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("iou_threshold", &SoftNmsOptions::iou_threshold, &Raw::iou_threshold);
    visit("sigma", &SoftNmsOptions::sigma, &Raw::sigma);
    visit("score_threshold", &SoftNmsOptions::score_threshold, &Raw::score_threshold);
    visit("max_output", &SoftNmsOptions::max_output, &Raw::max_output);
    visit("decay", &SoftNmsOptions::decay, &Raw::decay);
    visit("box_format", &SoftNmsOptions::box_format, &Raw::box_format);
    visit("metric", &SoftNmsOptions::metric, &Raw::metric);
    visit("score_inclusive", &SoftNmsOptions::score_inclusive, &Raw::score_inclusive);
  }
};

struct OverlapOptions {
 private:
  static const cull_overlap_options& defaults() {
    return detail::defaults(cull_overlap_options_init);
  }

 public:
  BoxFormat box_format = static_cast<BoxFormat>(defaults().box_format);
  Metric metric = static_cast<Metric>(defaults().metric);
};

template <>
struct detail::Fields<OverlapOptions> {
  using Raw = cull_overlap_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("box_format", &OverlapOptions::box_format, &Raw::box_format);
    visit("metric", &OverlapOptions::metric, &Raw::metric);
  }
};

struct DetectOptions {
 private:
  static const cull_detect_options& defaults() {
    return detail::defaults(cull_detect_options_init);
  }

 public:
  double iou_threshold = defaults().iou_threshold;
  double score_threshold = defaults().score_threshold;
  int64_t max_candidates = defaults().max_candidates;
  int64_t max_detections = defaults().max_detections;
  int64_t num_classes = defaults().num_classes;
  int64_t background_class = defaults().background_class;
  Layout layout = static_cast<Layout>(defaults().layout);
  BoxFormat box_format = static_cast<BoxFormat>(defaults().box_format);
  bool has_objectness = static_cast<bool>(defaults().has_objectness);
  bool sigmoid = static_cast<bool>(defaults().sigmoid);
  bool multi_label = static_cast<bool>(defaults().multi_label);
  bool class_agnostic = static_cast<bool>(defaults().class_agnostic);
  bool iou_inclusive = static_cast<bool>(defaults().iou_inclusive);
  bool score_inclusive = static_cast<bool>(defaults().score_inclusive);
  Metric metric = static_cast<Metric>(defaults().metric);
  bool angle_after_box = static_cast<bool>(defaults().angle_after_box);
  Suppression suppression = static_cast<Suppression>(defaults().suppression);
  bool within_levels = static_cast<bool>(defaults().within_levels);
  bool clip_first = static_cast<bool>(defaults().clip_first);
  bool softmax = static_cast<bool>(defaults().softmax);
  bool background_is_last = static_cast<bool>(defaults().background_is_last);
  bool finite_only = static_cast<bool>(defaults().finite_only);
  double min_size = defaults().min_size;
  int64_t max_per_level = defaults().max_per_level;
  int64_t max_per_class = defaults().max_per_class;
  bool caps_first = static_cast<bool>(defaults().caps_first);
  Decode decode = static_cast<Decode>(defaults().decode);
  std::array<double, 8> strides = detail::array_of(defaults().strides);
  int64_t network_height = defaults().network_height;
  int64_t network_width = defaults().network_width;
  std::array<double, 4> delta_weights = detail::array_of(defaults().delta_weights);
  int32_t bins = defaults().bins;
  bool anchors_last = static_cast<bool>(defaults().anchors_last);
  AngleCoding angle_coding = static_cast<AngleCoding>(defaults().angle_coding);
  KeypointCoding keypoint_coding = static_cast<KeypointCoding>(defaults().keypoint_coding);
  int32_t keypoint_count = defaults().keypoint_count;
  int32_t keypoint_size = defaults().keypoint_size;
  std::array<double, 32> quantization_scales = detail::array_of(defaults().quantization_scales);
  std::array<int32_t, 32> zero_points = detail::array_of(defaults().zero_points);
};

template <>
struct detail::Fields<DetectOptions> {
  using Raw = cull_detect_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("iou_threshold", &DetectOptions::iou_threshold, &Raw::iou_threshold);
    visit("score_threshold", &DetectOptions::score_threshold, &Raw::score_threshold);
    visit("max_candidates", &DetectOptions::max_candidates, &Raw::max_candidates);
    visit("max_detections", &DetectOptions::max_detections, &Raw::max_detections);
    visit("num_classes", &DetectOptions::num_classes, &Raw::num_classes);
    visit("background_class", &DetectOptions::background_class, &Raw::background_class);
    visit("layout", &DetectOptions::layout, &Raw::layout);
    visit("box_format", &DetectOptions::box_format, &Raw::box_format);
    visit("has_objectness", &DetectOptions::has_objectness, &Raw::has_objectness);
    visit("sigmoid", &DetectOptions::sigmoid, &Raw::sigmoid);
    visit("multi_label", &DetectOptions::multi_label, &Raw::multi_label);
    visit("class_agnostic", &DetectOptions::class_agnostic, &Raw::class_agnostic);
    visit("iou_inclusive", &DetectOptions::iou_inclusive, &Raw::iou_inclusive);
    visit("score_inclusive", &DetectOptions::score_inclusive, &Raw::score_inclusive);
    visit("metric", &DetectOptions::metric, &Raw::metric);
    visit("angle_after_box", &DetectOptions::angle_after_box, &Raw::angle_after_box);
    visit("suppression", &DetectOptions::suppression, &Raw::suppression);
    visit("within_levels", &DetectOptions::within_levels, &Raw::within_levels);
    visit("clip_first", &DetectOptions::clip_first, &Raw::clip_first);
    visit("softmax", &DetectOptions::softmax, &Raw::softmax);
    visit("background_is_last", &DetectOptions::background_is_last, &Raw::background_is_last);
    visit("finite_only", &DetectOptions::finite_only, &Raw::finite_only);
    visit("min_size", &DetectOptions::min_size, &Raw::min_size);
    visit("max_per_level", &DetectOptions::max_per_level, &Raw::max_per_level);
    visit("max_per_class", &DetectOptions::max_per_class, &Raw::max_per_class);
    visit("caps_first", &DetectOptions::caps_first, &Raw::caps_first);
    visit("decode", &DetectOptions::decode, &Raw::decode);
    visit("strides", &DetectOptions::strides, &Raw::strides);
    visit("network_height", &DetectOptions::network_height, &Raw::network_height);
    visit("network_width", &DetectOptions::network_width, &Raw::network_width);
    visit("delta_weights", &DetectOptions::delta_weights, &Raw::delta_weights);
    visit("bins", &DetectOptions::bins, &Raw::bins);
    visit("anchors_last", &DetectOptions::anchors_last, &Raw::anchors_last);
    visit("angle_coding", &DetectOptions::angle_coding, &Raw::angle_coding);
    visit("keypoint_coding", &DetectOptions::keypoint_coding, &Raw::keypoint_coding);
    visit("keypoint_count", &DetectOptions::keypoint_count, &Raw::keypoint_count);
    visit("keypoint_size", &DetectOptions::keypoint_size, &Raw::keypoint_size);
    visit("quantization_scales", &DetectOptions::quantization_scales, &Raw::quantization_scales);
    visit("zero_points", &DetectOptions::zero_points, &Raw::zero_points);
  }
};

struct PeaksOptions {
 private:
  static const cull_peaks_options& defaults() {
    return detail::defaults(cull_peaks_options_init);
  }

 public:
  double score_threshold = defaults().score_threshold;
  int64_t k = defaults().k;
  int64_t kernel = defaults().kernel;
};

template <>
struct detail::Fields<PeaksOptions> {
  using Raw = cull_peaks_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("score_threshold", &PeaksOptions::score_threshold, &Raw::score_threshold);
    visit("k", &PeaksOptions::k, &Raw::k);
    visit("kernel", &PeaksOptions::kernel, &Raw::kernel);
  }
};

struct ClassNmsOptions {
 private:
  static const cull_class_nms_options& defaults() {
    return detail::defaults(cull_class_nms_options_init);
  }

 public:
  double iou_threshold = defaults().iou_threshold;
  double score_threshold = defaults().score_threshold;
  int64_t max_output_per_class = defaults().max_output_per_class;
  BoxFormat box_format = static_cast<BoxFormat>(defaults().box_format);
  Dialect dialect = static_cast<Dialect>(defaults().dialect);
  bool skip_padding = static_cast<bool>(defaults().skip_padding);
};

template <>
struct detail::Fields<ClassNmsOptions> {
  using Raw = cull_class_nms_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("iou_threshold", &ClassNmsOptions::iou_threshold, &Raw::iou_threshold);
    visit("score_threshold", &ClassNmsOptions::score_threshold, &Raw::score_threshold);
    visit("max_output_per_class", &ClassNmsOptions::max_output_per_class, &Raw::max_output_per_class);
    visit("box_format", &ClassNmsOptions::box_format, &Raw::box_format);
    visit("dialect", &ClassNmsOptions::dialect, &Raw::dialect);
    visit("skip_padding", &ClassNmsOptions::skip_padding, &Raw::skip_padding);
  }
};

struct TvmFilterOptions {
 private:
  static const cull_tvm_filter_options& defaults() {
    return detail::defaults(cull_tvm_filter_options_init);
  }

 public:
  double score_threshold = defaults().score_threshold;
  int32_t id_index = defaults().id_index;
  int32_t score_index = defaults().score_index;
};

template <>
struct detail::Fields<TvmFilterOptions> {
  using Raw = cull_tvm_filter_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("score_threshold", &TvmFilterOptions::score_threshold, &Raw::score_threshold);
    visit("id_index", &TvmFilterOptions::id_index, &Raw::id_index);
    visit("score_index", &TvmFilterOptions::score_index, &Raw::score_index);
  }
};

struct TvmNmsOptions {
 private:
  static const cull_tvm_nms_options& defaults() {
    return detail::defaults(cull_tvm_nms_options_init);
  }

 public:
  double iou_threshold = defaults().iou_threshold;
  int64_t max_output_size = defaults().max_output_size;
  int64_t top_k = defaults().top_k;
  int64_t coord_start = defaults().coord_start;
  int32_t score_index = defaults().score_index;
  int32_t id_index = defaults().id_index;
  bool force_suppress = static_cast<bool>(defaults().force_suppress);
  bool invalid_to_bottom = static_cast<bool>(defaults().invalid_to_bottom);
  double soft_nms_sigma = defaults().soft_nms_sigma;
  double score_threshold = defaults().score_threshold;
};

template <>
struct detail::Fields<TvmNmsOptions> {
  using Raw = cull_tvm_nms_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("iou_threshold", &TvmNmsOptions::iou_threshold, &Raw::iou_threshold);
    visit("max_output_size", &TvmNmsOptions::max_output_size, &Raw::max_output_size);
    visit("top_k", &TvmNmsOptions::top_k, &Raw::top_k);
    visit("coord_start", &TvmNmsOptions::coord_start, &Raw::coord_start);
    visit("score_index", &TvmNmsOptions::score_index, &Raw::score_index);
    visit("id_index", &TvmNmsOptions::id_index, &Raw::id_index);
    visit("force_suppress", &TvmNmsOptions::force_suppress, &Raw::force_suppress);
    visit("invalid_to_bottom", &TvmNmsOptions::invalid_to_bottom, &Raw::invalid_to_bottom);
    visit("soft_nms_sigma", &TvmNmsOptions::soft_nms_sigma, &Raw::soft_nms_sigma);
    visit("score_threshold", &TvmNmsOptions::score_threshold, &Raw::score_threshold);
  }
};

struct SortOptions {
 private:
  static const cull_sort_options& defaults() {
    return detail::defaults(cull_sort_options_init);
  }

 public:
  int64_t k = defaults().k;
  int32_t axis = defaults().axis;
  bool descending = static_cast<bool>(defaults().descending);
};

template <>
struct detail::Fields<SortOptions> {
  using Raw = cull_sort_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("k", &SortOptions::k, &Raw::k);
    visit("axis", &SortOptions::axis, &Raw::axis);
    visit("descending", &SortOptions::descending, &Raw::descending);
  }
};

struct PoolOptions {
 private:
  static const cull_pool_options& defaults() {
    return detail::defaults(cull_pool_options_init);
  }

 public:
  std::array<int64_t, 3> kernel = detail::array_of(defaults().kernel);
  std::array<int64_t, 3> stride = detail::array_of(defaults().stride);
  std::array<int64_t, 3> dilation = detail::array_of(defaults().dilation);
  std::array<int64_t, 3> pad_begin = detail::array_of(defaults().pad_begin);
  std::array<int64_t, 3> pad_end = detail::array_of(defaults().pad_end);
  std::array<int64_t, 3> output_size = detail::array_of(defaults().output_size);
  int64_t divisor = defaults().divisor;
  int32_t spatial_axes = defaults().spatial_axes;
  Reduction reduction = static_cast<Reduction>(defaults().reduction);
  bool adaptive = static_cast<bool>(defaults().adaptive);
  AutoPad auto_pad = static_cast<AutoPad>(defaults().auto_pad);
  bool ceil_mode = static_cast<bool>(defaults().ceil_mode);
  bool count_include_pad = static_cast<bool>(defaults().count_include_pad);
  IndexScope index_scope = static_cast<IndexScope>(defaults().index_scope);
  bool column_major_indices = static_cast<bool>(defaults().column_major_indices);
};

template <>
struct detail::Fields<PoolOptions> {
  using Raw = cull_pool_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("kernel", &PoolOptions::kernel, &Raw::kernel);
    visit("stride", &PoolOptions::stride, &Raw::stride);
    visit("dilation", &PoolOptions::dilation, &Raw::dilation);
    visit("pad_begin", &PoolOptions::pad_begin, &Raw::pad_begin);
    visit("pad_end", &PoolOptions::pad_end, &Raw::pad_end);
    visit("output_size", &PoolOptions::output_size, &Raw::output_size);
    visit("divisor", &PoolOptions::divisor, &Raw::divisor);
    visit("spatial_axes", &PoolOptions::spatial_axes, &Raw::spatial_axes);
    visit("reduction", &PoolOptions::reduction, &Raw::reduction);
    visit("adaptive", &PoolOptions::adaptive, &Raw::adaptive);
    visit("auto_pad", &PoolOptions::auto_pad, &Raw::auto_pad);
    visit("ceil_mode", &PoolOptions::ceil_mode, &Raw::ceil_mode);
    visit("count_include_pad", &PoolOptions::count_include_pad, &Raw::count_include_pad);
    visit("index_scope", &PoolOptions::index_scope, &Raw::index_scope);
    visit("column_major_indices", &PoolOptions::column_major_indices, &Raw::column_major_indices);
  }
};

struct UnpoolOptions {
 private:
  static const cull_unpool_options& defaults() {
    return detail::defaults(cull_unpool_options_init);
  }

 public:
  std::array<int64_t, 3> output_size = detail::array_of(defaults().output_size);
};

template <>
struct detail::Fields<UnpoolOptions> {
  using Raw = cull_unpool_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("output_size", &UnpoolOptions::output_size, &Raw::output_size);
  }
};

struct OnnxUnpoolOptions {
 private:
  static const cull_onnx_unpool_options& defaults() {
    return detail::defaults(cull_onnx_unpool_options_init);
  }

 public:
  std::array<int64_t, 3> kernel = detail::array_of(defaults().kernel);
  std::array<int64_t, 3> stride = detail::array_of(defaults().stride);
  std::array<int64_t, 3> pad_begin = detail::array_of(defaults().pad_begin);
  std::array<int64_t, 3> pad_end = detail::array_of(defaults().pad_end);
  std::array<int64_t, 3> output_size = detail::array_of(defaults().output_size);
  int32_t spatial_axes = defaults().spatial_axes;
  bool indices_in_output = static_cast<bool>(defaults().indices_in_output);
};

template <>
struct detail::Fields<OnnxUnpoolOptions> {
  using Raw = cull_onnx_unpool_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("kernel", &OnnxUnpoolOptions::kernel, &Raw::kernel);
    visit("stride", &OnnxUnpoolOptions::stride, &Raw::stride);
    visit("pad_begin", &OnnxUnpoolOptions::pad_begin, &Raw::pad_begin);
    visit("pad_end", &OnnxUnpoolOptions::pad_end, &Raw::pad_end);
    visit("output_size", &OnnxUnpoolOptions::output_size, &Raw::output_size);
    visit("spatial_axes", &OnnxUnpoolOptions::spatial_axes, &Raw::spatial_axes);
    visit("indices_in_output", &OnnxUnpoolOptions::indices_in_output, &Raw::indices_in_output);
  }
};

struct MasksOptions {
 private:
  static const cull_masks_options& defaults() {
    return detail::defaults(cull_masks_options_init);
  }

 public:
  double threshold = defaults().threshold;
  int64_t height = defaults().height;
  int64_t width = defaults().width;
  int64_t network_height = defaults().network_height;
  int64_t network_width = defaults().network_width;
  MaskFormat format = static_cast<MaskFormat>(defaults().format);
};

template <>
struct detail::Fields<MasksOptions> {
  using Raw = cull_masks_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("threshold", &MasksOptions::threshold, &Raw::threshold);
    visit("height", &MasksOptions::height, &Raw::height);
    visit("width", &MasksOptions::width, &Raw::width);
    visit("network_height", &MasksOptions::network_height, &Raw::network_height);
    visit("network_width", &MasksOptions::network_width, &Raw::network_width);
    visit("format", &MasksOptions::format, &Raw::format);
  }
};

struct PasteOptions {
 private:
  static const cull_paste_options& defaults() {
    return detail::defaults(cull_paste_options_init);
  }

 public:
  double threshold = defaults().threshold;
  int64_t height = defaults().height;
  int64_t width = defaults().width;
  MaskFormat format = static_cast<MaskFormat>(defaults().format);
};

template <>
struct detail::Fields<PasteOptions> {
  using Raw = cull_paste_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("threshold", &PasteOptions::threshold, &Raw::threshold);
    visit("height", &PasteOptions::height, &Raw::height);
    visit("width", &PasteOptions::width, &Raw::width);
    visit("format", &PasteOptions::format, &Raw::format);
  }
};

struct RoiAlignOptions {
 private:
  static const cull_roi_align_options& defaults() {
    return detail::defaults(cull_roi_align_options_init);
  }

 public:
  int64_t output_height = defaults().output_height;
  int64_t output_width = defaults().output_width;
  int64_t sampling_ratio = defaults().sampling_ratio;
  std::array<double, 8> spatial_scales = detail::array_of(defaults().spatial_scales);
  double canonical_size = defaults().canonical_size;
  int64_t canonical_level = defaults().canonical_level;
  bool aligned = static_cast<bool>(defaults().aligned);
  Reduction reduction = static_cast<Reduction>(defaults().reduction);
};

template <>
struct detail::Fields<RoiAlignOptions> {
  using Raw = cull_roi_align_options;
  template <class Visit>
  static void each(Visit visit) {
    visit("output_height", &RoiAlignOptions::output_height, &Raw::output_height);
    visit("output_width", &RoiAlignOptions::output_width, &Raw::output_width);
    visit("sampling_ratio", &RoiAlignOptions::sampling_ratio, &Raw::sampling_ratio);
    visit("spatial_scales", &RoiAlignOptions::spatial_scales, &Raw::spatial_scales);
    visit("canonical_size", &RoiAlignOptions::canonical_size, &Raw::canonical_size);
    visit("canonical_level", &RoiAlignOptions::canonical_level, &Raw::canonical_level);
    visit("aligned", &RoiAlignOptions::aligned, &Raw::aligned);
    visit("reduction", &RoiAlignOptions::reduction, &Raw::reduction);
  }
};

}  // namespace cullkit

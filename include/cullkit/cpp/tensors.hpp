// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.
// Each operator's tensors, whose shapes are in cullkit.h. All start absent.
// clang-format off
#pragma once

#include "fields.hpp"

namespace cullkit {

struct NmsTensors {
  View boxes{};
  View scores{};
  View classes{};
  View valid_counts{};
  View valid_mask{};
  MutableView indices{};
  MutableView counts{};
  MutableView suppressors{};
};

template <>
struct detail::Fields<NmsTensors> {
  using Raw = cull_nms_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("boxes", &NmsTensors::boxes, &Raw::boxes);
    visit("scores", &NmsTensors::scores, &Raw::scores);
    visit("classes", &NmsTensors::classes, &Raw::classes);
    visit("valid_counts", &NmsTensors::valid_counts, &Raw::valid_counts);
    visit("valid_mask", &NmsTensors::valid_mask, &Raw::valid_mask);
    visit("indices", &NmsTensors::indices, &Raw::indices);
    visit("counts", &NmsTensors::counts, &Raw::counts);
    visit("suppressors", &NmsTensors::suppressors, &Raw::suppressors);
  }
};

struct SoftNmsTensors {
  View boxes{};
  View scores{};
  View classes{};
  View valid_counts{};
  View valid_mask{};
  MutableView indices{};
  MutableView counts{};
  MutableView out_scores{};
};

template <>
struct detail::Fields<SoftNmsTensors> {
  using Raw = cull_soft_nms_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("boxes", &SoftNmsTensors::boxes, &Raw::boxes);
    visit("scores", &SoftNmsTensors::scores, &Raw::scores);
    visit("classes", &SoftNmsTensors::classes, &Raw::classes);
    visit("valid_counts", &SoftNmsTensors::valid_counts, &Raw::valid_counts);
    visit("valid_mask", &SoftNmsTensors::valid_mask, &Raw::valid_mask);
    visit("indices", &SoftNmsTensors::indices, &Raw::indices);
    visit("counts", &SoftNmsTensors::counts, &Raw::counts);
    visit("out_scores", &SoftNmsTensors::out_scores, &Raw::out_scores);
  }
};

struct OverlapTensors {
  View boxes{};
  View others{};
  MutableView overlaps{};
};

template <>
struct detail::Fields<OverlapTensors> {
  using Raw = cull_overlap_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("boxes", &OverlapTensors::boxes, &Raw::boxes);
    visit("others", &OverlapTensors::others, &Raw::others);
    visit("overlaps", &OverlapTensors::overlaps, &Raw::overlaps);
  }
};

struct DetectTensors {
  View head{};
  View boxes{};
  View scores{};
  View class_filter{};
  View scale{};
  View offset{};
  View clip{};
  MutableView out_boxes{};
  MutableView out_scores{};
  MutableView out_classes{};
  MutableView out_indices{};
  MutableView out_extras{};
  MutableView counts{};
  std::vector<View> levels{};
  std::vector<View> box_levels{};
  std::vector<View> objectness{};
  std::vector<View> extras{};
  View anchors{};
  View score_thresholds{};
  MutableView out_keypoints{};
};

template <>
struct detail::Fields<DetectTensors> {
  using Raw = cull_detect_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("head", &DetectTensors::head, &Raw::head);
    visit("boxes", &DetectTensors::boxes, &Raw::boxes);
    visit("scores", &DetectTensors::scores, &Raw::scores);
    visit("class_filter", &DetectTensors::class_filter, &Raw::class_filter);
    visit("scale", &DetectTensors::scale, &Raw::scale);
    visit("offset", &DetectTensors::offset, &Raw::offset);
    visit("clip", &DetectTensors::clip, &Raw::clip);
    visit("out_boxes", &DetectTensors::out_boxes, &Raw::out_boxes);
    visit("out_scores", &DetectTensors::out_scores, &Raw::out_scores);
    visit("out_classes", &DetectTensors::out_classes, &Raw::out_classes);
    visit("out_indices", &DetectTensors::out_indices, &Raw::out_indices);
    visit("out_extras", &DetectTensors::out_extras, &Raw::out_extras);
    visit("counts", &DetectTensors::counts, &Raw::counts);
    visit("levels", &DetectTensors::levels, &Raw::levels);
    visit("box_levels", &DetectTensors::box_levels, &Raw::box_levels);
    visit("objectness", &DetectTensors::objectness, &Raw::objectness);
    visit("extras", &DetectTensors::extras, &Raw::extras);
    visit("anchors", &DetectTensors::anchors, &Raw::anchors);
    visit("score_thresholds", &DetectTensors::score_thresholds, &Raw::score_thresholds);
    visit("out_keypoints", &DetectTensors::out_keypoints, &Raw::out_keypoints);
  }
};

struct PeaksTensors {
  View heat{};
  MutableView out_scores{};
  MutableView indices{};
  MutableView counts{};
};

template <>
struct detail::Fields<PeaksTensors> {
  using Raw = cull_peaks_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("heat", &PeaksTensors::heat, &Raw::heat);
    visit("out_scores", &PeaksTensors::out_scores, &Raw::out_scores);
    visit("indices", &PeaksTensors::indices, &Raw::indices);
    visit("counts", &PeaksTensors::counts, &Raw::counts);
  }
};

struct ClassNmsTensors {
  View boxes{};
  View scores{};
  View max_output_per_class{};
  View iou_threshold{};
  View score_threshold{};
  MutableView selected{};
  MutableView selected_scores{};
  MutableView counts{};
};

template <>
struct detail::Fields<ClassNmsTensors> {
  using Raw = cull_class_nms_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("boxes", &ClassNmsTensors::boxes, &Raw::boxes);
    visit("scores", &ClassNmsTensors::scores, &Raw::scores);
    visit("max_output_per_class", &ClassNmsTensors::max_output_per_class, &Raw::max_output_per_class);
    visit("iou_threshold", &ClassNmsTensors::iou_threshold, &Raw::iou_threshold);
    visit("score_threshold", &ClassNmsTensors::score_threshold, &Raw::score_threshold);
    visit("selected", &ClassNmsTensors::selected, &Raw::selected);
    visit("selected_scores", &ClassNmsTensors::selected_scores, &Raw::selected_scores);
    visit("counts", &ClassNmsTensors::counts, &Raw::counts);
  }
};

struct TvmFilterTensors {
  View data{};
  View score_threshold{};
  MutableView out_data{};
  MutableView out_indices{};
  MutableView counts{};
};

template <>
struct detail::Fields<TvmFilterTensors> {
  using Raw = cull_tvm_filter_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("data", &TvmFilterTensors::data, &Raw::data);
    visit("score_threshold", &TvmFilterTensors::score_threshold, &Raw::score_threshold);
    visit("out_data", &TvmFilterTensors::out_data, &Raw::out_data);
    visit("out_indices", &TvmFilterTensors::out_indices, &Raw::out_indices);
    visit("counts", &TvmFilterTensors::counts, &Raw::counts);
  }
};

struct TvmNmsTensors {
  View data{};
  View valid_counts{};
  View indices{};
  View max_output_size{};
  View iou_threshold{};
  MutableView out_indices{};
  MutableView out_data{};
  MutableView out_boxes{};
  MutableView out_scores{};
  MutableView out_classes{};
  MutableView counts{};
};

template <>
struct detail::Fields<TvmNmsTensors> {
  using Raw = cull_tvm_nms_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("data", &TvmNmsTensors::data, &Raw::data);
    visit("valid_counts", &TvmNmsTensors::valid_counts, &Raw::valid_counts);
    visit("indices", &TvmNmsTensors::indices, &Raw::indices);
    visit("max_output_size", &TvmNmsTensors::max_output_size, &Raw::max_output_size);
    visit("iou_threshold", &TvmNmsTensors::iou_threshold, &Raw::iou_threshold);
    visit("out_indices", &TvmNmsTensors::out_indices, &Raw::out_indices);
    visit("out_data", &TvmNmsTensors::out_data, &Raw::out_data);
    visit("out_boxes", &TvmNmsTensors::out_boxes, &Raw::out_boxes);
    visit("out_scores", &TvmNmsTensors::out_scores, &Raw::out_scores);
    visit("out_classes", &TvmNmsTensors::out_classes, &Raw::out_classes);
    visit("counts", &TvmNmsTensors::counts, &Raw::counts);
  }
};

struct SortTensors {
  View input{};
  View valid_counts{};
  MutableView values{};
  MutableView indices{};
};

template <>
struct detail::Fields<SortTensors> {
  using Raw = cull_sort_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("input", &SortTensors::input, &Raw::input);
    visit("valid_counts", &SortTensors::valid_counts, &Raw::valid_counts);
    visit("values", &SortTensors::values, &Raw::values);
    visit("indices", &SortTensors::indices, &Raw::indices);
  }
};

struct PoolTensors {
  View input{};
  MutableView output{};
  MutableView indices{};
};

template <>
struct detail::Fields<PoolTensors> {
  using Raw = cull_pool_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("input", &PoolTensors::input, &Raw::input);
    visit("output", &PoolTensors::output, &Raw::output);
    visit("indices", &PoolTensors::indices, &Raw::indices);
  }
};

struct PoolBackwardTensors {
  View grad_output{};
  View indices{};
  MutableView grad_input{};
};

template <>
struct detail::Fields<PoolBackwardTensors> {
  using Raw = cull_pool_backward_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("grad_output", &PoolBackwardTensors::grad_output, &Raw::grad_output);
    visit("indices", &PoolBackwardTensors::indices, &Raw::indices);
    visit("grad_input", &PoolBackwardTensors::grad_input, &Raw::grad_input);
  }
};

struct UnpoolTensors {
  View input{};
  View indices{};
  MutableView output{};
};

template <>
struct detail::Fields<UnpoolTensors> {
  using Raw = cull_unpool_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("input", &UnpoolTensors::input, &Raw::input);
    visit("indices", &UnpoolTensors::indices, &Raw::indices);
    visit("output", &UnpoolTensors::output, &Raw::output);
  }
};

struct OnnxUnpoolTensors {
  View input{};
  View indices{};
  MutableView output{};
};

template <>
struct detail::Fields<OnnxUnpoolTensors> {
  using Raw = cull_onnx_unpool_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("input", &OnnxUnpoolTensors::input, &Raw::input);
    visit("indices", &OnnxUnpoolTensors::indices, &Raw::indices);
    visit("output", &OnnxUnpoolTensors::output, &Raw::output);
  }
};

struct MasksTensors {
  View prototypes{};
  View coefficients{};
  View boxes{};
  View counts{};
  View scale{};
  View offset{};
  View clip{};
  MutableView out_masks{};
};

template <>
struct detail::Fields<MasksTensors> {
  using Raw = cull_masks_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("prototypes", &MasksTensors::prototypes, &Raw::prototypes);
    visit("coefficients", &MasksTensors::coefficients, &Raw::coefficients);
    visit("boxes", &MasksTensors::boxes, &Raw::boxes);
    visit("counts", &MasksTensors::counts, &Raw::counts);
    visit("scale", &MasksTensors::scale, &Raw::scale);
    visit("offset", &MasksTensors::offset, &Raw::offset);
    visit("clip", &MasksTensors::clip, &Raw::clip);
    visit("out_masks", &MasksTensors::out_masks, &Raw::out_masks);
  }
};

struct PasteTensors {
  View masks{};
  View boxes{};
  View counts{};
  MutableView out_masks{};
};

template <>
struct detail::Fields<PasteTensors> {
  using Raw = cull_paste_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("masks", &PasteTensors::masks, &Raw::masks);
    visit("boxes", &PasteTensors::boxes, &Raw::boxes);
    visit("counts", &PasteTensors::counts, &Raw::counts);
    visit("out_masks", &PasteTensors::out_masks, &Raw::out_masks);
  }
};

struct RoiAlignTensors {
  View input{};
  std::vector<View> levels{};
  View rois{};
  View batch_indices{};
  View image_ends{};
  View counts{};
  MutableView output{};
};

template <>
struct detail::Fields<RoiAlignTensors> {
  using Raw = cull_roi_align_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("input", &RoiAlignTensors::input, &Raw::input);
    visit("levels", &RoiAlignTensors::levels, &Raw::levels);
    visit("rois", &RoiAlignTensors::rois, &Raw::rois);
    visit("batch_indices", &RoiAlignTensors::batch_indices, &Raw::batch_indices);
    visit("image_ends", &RoiAlignTensors::image_ends, &Raw::image_ends);
    visit("counts", &RoiAlignTensors::counts, &Raw::counts);
    visit("output", &RoiAlignTensors::output, &Raw::output);
  }
};

struct RoiAlignBackwardTensors {
  View grad_output{};
  View rois{};
  View batch_indices{};
  View image_ends{};
  View counts{};
  MutableView grad_input{};
  std::vector<MutableView> grad_levels{};
};

template <>
struct detail::Fields<RoiAlignBackwardTensors> {
  using Raw = cull_roi_align_backward_tensors;
  template <class Visit>
  static void each(Visit visit) {
    visit("grad_output", &RoiAlignBackwardTensors::grad_output, &Raw::grad_output);
    visit("rois", &RoiAlignBackwardTensors::rois, &Raw::rois);
    visit("batch_indices", &RoiAlignBackwardTensors::batch_indices, &Raw::batch_indices);
    visit("image_ends", &RoiAlignBackwardTensors::image_ends, &Raw::image_ends);
    visit("counts", &RoiAlignBackwardTensors::counts, &Raw::counts);
    visit("grad_input", &RoiAlignBackwardTensors::grad_input, &Raw::grad_input);
    visit("grad_levels", &RoiAlignBackwardTensors::grad_levels, &Raw::grad_levels);
  }
};

}  // namespace cullkit

// Code generated from cullkit.h by ./dev generate. DO NOT EDIT.
// The inputs of the one-call forms, which are those of their operators.
// clang-format off
#pragma once

#include "letterbox.hpp"
#include "tensors.hpp"

namespace cullkit {

struct DetectInputs {
  View head{};
  View boxes{};
  View scores{};
  View class_filter{};
  View scale{};
  View offset{};
  View clip{};
  std::vector<View> levels{};
  std::vector<View> box_levels{};
  std::vector<View> objectness{};
  std::vector<View> extras{};
  View anchors{};
  View score_thresholds{};
  // In place of scale, offset and clip: one for all images, or one for each.
  std::vector<Letterbox> letterboxes{};
};

namespace detail {
inline DetectTensors tensors_of(const DetectInputs& inputs) {
  DetectTensors tensors;
  tensors.head = inputs.head;
  tensors.boxes = inputs.boxes;
  tensors.scores = inputs.scores;
  tensors.class_filter = inputs.class_filter;
  tensors.scale = inputs.scale;
  tensors.offset = inputs.offset;
  tensors.clip = inputs.clip;
  tensors.levels = inputs.levels;
  tensors.box_levels = inputs.box_levels;
  tensors.objectness = inputs.objectness;
  tensors.extras = inputs.extras;
  tensors.anchors = inputs.anchors;
  tensors.score_thresholds = inputs.score_thresholds;
  return tensors;
}
}  // namespace detail

struct NmsInputs {
  View boxes{};
  View scores{};
  View classes{};
  View valid_counts{};
  View valid_mask{};
};

namespace detail {
inline NmsTensors tensors_of(const NmsInputs& inputs) {
  NmsTensors tensors;
  tensors.boxes = inputs.boxes;
  tensors.scores = inputs.scores;
  tensors.classes = inputs.classes;
  tensors.valid_counts = inputs.valid_counts;
  tensors.valid_mask = inputs.valid_mask;
  return tensors;
}
}  // namespace detail

}  // namespace cullkit

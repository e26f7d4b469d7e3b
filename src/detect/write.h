// Stage 4 of detect: the kept candidates go into the caller's tensors, in the image's coordinates.
#pragma once

#include "core/exponential.h"
#include "detect/frame.h"
#include "detect/head.h"
#include "nms/segments.h"

namespace cull::detect {

struct Writing {
  Frame frame;
  bool rotated = false;
  bool clip_first = false;  // decoded boxes are in the image's coordinates already

  int64_t slots = 0;
  View out_boxes, out_scores, out_classes, out_indices, counts;

  template <class Real, class Score>
  CULL_HOST_DEVICE void store(int64_t image, int64_t slot, nms::Candidate found, Score score,
                              const Row<Real>& row) const {
    if (out_classes) out_classes(image, slot).set_integer(found.label);
    if (out_indices) out_indices(image, slot).set_integer(found.box);
    if (out_scores) out_scores(image, slot).set_real(score);
    if (!out_boxes) return;
    with_float32_apart(out_boxes.holds<float>(), [&] {
      for (int i = 0; i < 4; ++i) out_boxes(image, slot, i).set_real(row.at[i]);
    });
    if (rotated) out_boxes(image, slot, 4).set_real(row.at[4]);
  }
};

// What an unused slot holds, beside zeros.
CULL_HOST_DEVICE nms::Candidate no_candidate() { return {-1, -1}; }

// The channels after the classes, as they are or as keypoints.
struct Extras {
  int64_t channels = 0;
  Dtype dtype = Dtype::kFloat32;  // that they are computed in
  int32_t keypoint_size = 0;
  int32_t keypoint_coding = CULL_KEYPOINTS_PIXELS;
  View out_extras;
  ViewOf<4> out_keypoints;

  [[nodiscard]] CULL_HOST_DEVICE int64_t wanted() const {
    return out_extras || out_keypoints ? channels : 0;
  }

  // `level` has cells and extras, and is null for an unused slot.
  template <class AnyLevel>
  CULL_HOST_DEVICE void write(const Frame& frame, const AnyLevel* level, Place place, int64_t image,
                              int64_t slot, int64_t channel) const {
    dtype == Dtype::kFloat32 ? write_as<float>(frame, level, place, image, slot, channel)
                             : write_as<double>(frame, level, place, image, slot, channel);
  }

 private:
  template <class Real, class AnyLevel>
  CULL_HOST_DEVICE void write_as(const Frame& frame, const AnyLevel* level, Place place,
                                 int64_t image, int64_t slot, int64_t channel) const {
    Real value = 0;
    if (level) value = level->extras.template read<Real>(level->extras.at(image, place), channel);
    if (out_extras) out_extras(image, slot, channel).set_real(value);
    if (!out_keypoints) return;
    const int64_t point = keypoint_size == 2 ? channel / 2 : channel / 3;
    const auto axis = static_cast<int>(channel - point * keypoint_size);
    if (level) value = decoded(level->cells, place, axis, value);
    if (level && axis < 2) value = frame.to_image(frame.axis_of<Real>(image, axis), value);
    out_keypoints(image, slot, point, axis).set_real(value);
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real decoded(const Cells& cells, Place place, int axis,
                                              Real value) const {
    if (keypoint_coding == CULL_KEYPOINTS_PIXELS) return value;
    if (axis == 2) return sigmoid(value);
    const auto cell = static_cast<Real>(axis == 0 ? place.column : place.row);
    const Real in_cells =
        keypoint_coding == CULL_KEYPOINTS_YOLOV8 ? 2 * value + cell : value + (cell + Real{0.5});
    return in_cells * static_cast<Real>(cells.stride);
  }
};

}  // namespace cull::detect
